"""Windows to entities, through any back end. Validation and tagging both come this way."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from mner.batching import Batch, Window, collate, group_by_length, make_windows
from mner.decoding import Floats, Transitions, decode
from mner.images.pixels import Pixels
from mner.post import Entity, Post, Span
from mner.text.pieces import Piecer
from mner.text.words import SplitRule

_IMAGE_COST = 16  # in pieces, for sizing batches


class Backend(Protocol):
    """A model that can be run on arrays."""

    @property
    def batch_pieces(self) -> int:
        """How many pieces, padding included, it likes to be given at once."""

    def transitions(self) -> Transitions: ...

    def regions(self, pixels: Sequence[Pixels]) -> Sequence[Any]:
        """Each picture's region features, in the form that `emissions` takes."""

    def emissions(self, batch: Batch, regions: Sequence[Any]) -> Floats:
        """(windows, words, tags) scores. `regions` follows `batch.images`."""


class Prepared(NamedTuple):
    text: str
    words: Sequence[Span]
    windows: list[Window]

    @classmethod
    def of(cls, post: Post, rule: SplitRule, piecer: Piecer, images: tuple[int, ...]) -> "Prepared":
        words = rule.words(post)
        return cls(post.text, words, make_windows(post.text, words, piecer, images))


def predict(
    posts: Sequence[Prepared], backend: Backend, labels: Sequence[str], regions: Callable[[list[int]], Sequence[Any]]
) -> list[list[Entity]]:
    """The entities of each post. A long post's windows are joined before decoding, so no entity is cut."""
    transitions = backend.transitions()
    emissions = [np.empty((len(post.words), len(transitions.start)), np.float32) for post in posts]
    windows = [(window, scores) for post, scores in zip(posts, emissions, strict=True) for window in post.windows]
    costs = [len(window.pieces) + _IMAGE_COST * len(window.images) for window, _ in windows]
    for group in group_by_length(costs, backend.batch_pieces):
        batch = collate([windows[index][0] for index in group])
        for index, row in zip(group, backend.emissions(batch, regions(batch.images)), strict=True):
            window, scores = windows[index]
            core = window.core
            scores[core.start : core.stop] = row[core.start - window.first : core.stop - window.first]
    found = []
    for post, spans in zip(posts, decode(emissions, transitions), strict=True):
        places = [(post.words[span.first][0], post.words[span.last][1], span) for span in spans]
        found.append([Entity(a, b, labels[span.label], post.text[a:b], round(span.score, 6)) for a, b, span in places])
    return found
