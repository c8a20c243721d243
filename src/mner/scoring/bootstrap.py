"""The paired bootstrap: whether one system's F1 is higher than another's on the same posts, or only seems so."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mner.post import Entity
from mner.scoring.scores import span_key

RESAMPLES = 10_000
_CELLS = 4_000_000  # held at once

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Difference:
    """A's F1 minus B's, its 95% interval, and the one-sided p-value for "A is no better than B"."""

    f1_a: float
    f1_b: float
    difference: float
    interval: tuple[float, float]
    p_value: float
    posts: int

    @property
    def is_noise(self) -> bool:
        return self.interval[0] <= 0 <= self.interval[1]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"interval": list(self.interval), "resamples": RESAMPLES}


def post_counts(pairs: Iterable[tuple[Sequence[Entity], Sequence[Entity]]], lenient: bool = False) -> Counts:
    """For each post, the two halves of F1: twice its correct entities, and its gold and predicted ones together."""
    rows = []
    for pair in pairs:
        gold, predicted = ({span_key(e) for e in side if lenient or not e.orphan} for side in pair)
        rows.append((2 * len(gold & predicted), len(gold) + len(predicted)))
    return np.array(rows, np.int64).reshape(-1, 2)


def paired_bootstrap(a: Sequence[Counts], b: Sequence[Counts], seed: int = 0) -> Difference:
    """Each side has the `post_counts` of one or more runs. Runs are resampled as well as posts."""
    random = np.random.default_rng(seed)
    # Posts with the same counts are interchangeable, so it is enough to draw how many there are of each kind.
    kinds, members = np.unique(np.concatenate([*a, *b], 1), axis=0, return_counts=True)
    posts, step = int(members.sum()), max(1, _CELLS // len(kinds))
    sizes = [min(step, RESAMPLES - done) for done in range(0, RESAMPLES, step)]
    totals = [random.multinomial(posts, members / posts, size).astype(float) @ kinds.astype(float) for size in sizes]
    sides = np.split(_f1(np.concatenate(totals)), [len(a)], 1)
    first, second = (np.take_along_axis(f1, random.integers(f1.shape[1], size=f1.shape), 1).mean(1) for f1 in sides)
    f1_a, f1_b = (float(f1.mean()) for f1 in np.split(_f1(members @ kinds), [len(a)]))
    low, high = np.percentile(first - second, [2.5, 97.5]).tolist()
    p_value = (int((first - second <= 1e-12).sum()) + 1) / (RESAMPLES + 1)
    return Difference(f1_a, f1_b, f1_a - f1_b, (low, high), p_value, posts)


def _f1(totals: NDArray[Any]) -> NDArray[np.float64]:
    correct, entities = totals[..., ::2], totals[..., 1::2].clip(min=1)  # as one expression, this takes mypy minutes
    return correct / entities
