"""The one path from scores to entities: the best tag sequence, and each entity's marginal probability."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mner.batching import group_by_length

Floats = NDArray[np.floating]

_FLOOR = -200.0  # keeps every allowed tag sequence above zero in float64
_GROUP_WORDS = 8192


class Transitions(NamedTuple):
    """A linear-chain CRF's log scores. Minus infinity forbids a move."""

    start: Floats  # (tags,)
    between: Floats  # (from tag, to tag)
    end: Floats  # (tags,)


class WordSpan(NamedTuple):
    first: int
    last: int
    label: int
    score: float


class Decoded(NamedTuple):
    spans: list[WordSpan]
    sureness: float  # the probability of the least likely tag that was chosen


def decode(emissions: Sequence[Floats], transitions: Transitions) -> list[Decoded]:
    """The entities of each post, from its (words, tags) scores."""
    decoded = [Decoded([], 1.0) for _ in emissions]
    for group in group_by_length([len(scores) for scores in emissions], _GROUP_WORDS):
        if not (group := [index for index in group if len(emissions[index])]):
            continue
        lengths = np.array([len(emissions[index]) for index in group])
        scores = np.zeros((lengths.max(), len(group), len(transitions.start)))
        for column, index in enumerate(group):
            scores[: lengths[column], column] = emissions[index]
        scores[0] += transitions.start
        scores[lengths - 1, np.arange(len(group))] += transitions.end
        real = np.arange(len(scores))[:, None] < lengths
        tags = _viterbi(scores, real, transitions.between)
        marginal, carry_on = _posterior(scores, real, transitions.between)
        sureness = np.take_along_axis(marginal, tags[..., None], 2)[..., 0].min(0, where=real, initial=1).tolist()
        for column, index in enumerate(group):
            path = tags[: lengths[column], column].tolist()
            decoded[index] = Decoded(_spans(path, marginal[:, column], carry_on[:, column]), sureness[column])
    return decoded


def _viterbi(scores: Floats, real: NDArray[np.bool_], between: Floats) -> NDArray[np.intp]:
    """(words, posts, tags) scores to (words, posts) tags."""
    best = scores[0]
    back = np.empty(scores.shape, np.intp)
    stay = np.arange(scores.shape[2])
    for word in range(1, len(scores)):
        moves = best[:, None, :] + between.T
        live = real[word, :, None]
        back[word] = np.where(live, moves.argmax(2), stay)
        best = np.where(live, moves.max(2) + scores[word], best)
    tags = np.empty(real.shape, np.intp)
    tags[-1] = best.argmax(1)
    posts = np.arange(real.shape[1])
    for word in range(len(scores) - 1, 0, -1):
        tags[word - 1] = back[word, posts, tags[word]]
    return tags


def _posterior(scores: Floats, real: NDArray[np.bool_], between: Floats) -> tuple[Floats, Floats]:
    """Forward-backward. For each word and tag: its probability, and that of its entity going on to the next word."""
    weights = np.where(np.isneginf(scores), 0, np.exp(np.maximum(scores - scores.max(2, keepdims=True), _FLOOR)))
    moves = np.exp(between.astype(np.float64))
    forward, backward = weights.copy(), np.ones_like(weights)
    for word in range(1, len(weights)):
        forward[word] *= forward[word - 1] @ moves
        forward[word] /= forward[word].sum(1, keepdims=True)
    tags = np.arange(len(moves))
    inside = tags + tags % 2
    carry_on = np.zeros_like(weights)
    for word in range(len(weights) - 2, -1, -1):
        ahead = weights[word + 1] * backward[word + 1]
        total = ahead @ moves.T
        live = real[word + 1, :, None]
        carry_on[word] = live * ahead[:, inside] * moves[tags, inside] / total
        backward[word] = np.where(live, total / total.sum(1, keepdims=True), 1)
    marginal = forward * backward
    return marginal / marginal.sum(2, keepdims=True), carry_on


def _spans(path: list[int], marginal: Floats, carry_on: Floats) -> list[WordSpan]:
    """Read entities off a tag sequence. Where the transitions let `I-` open one, its probability counts that too."""
    spans = []
    stop = 0
    for first, tag in enumerate(path):
        if tag == 0 or first < stop:
            continue
        inside = tag + tag % 2
        stop = first + 1
        while stop < len(path) and path[stop] == inside:
            stop += 1
        pair = slice(inside - 1, inside + 1)
        opens = marginal[first, pair].copy()
        if first:
            opens[1] -= marginal[first - 1, pair] @ carry_on[first - 1, pair]
        if stop == first + 1:
            score = opens @ (1 - carry_on[first, pair])
        else:
            middle = carry_on[first + 1 : stop - 1, inside].prod()
            score = opens @ carry_on[first, pair] * middle * (1 - carry_on[stop - 1, inside])
        spans.append(WordSpan(first, stop - 1, inside // 2 - 1, min(1.0, max(0.0, float(score)))))
    return spans
