"""Whether entities' scores are probabilities: of those scored 0.8, about 80% should be right."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mner.post import Entity
from mner.scoring.scores import span_key

_BINS = 10


class Bin(NamedTuple):
    entities: int
    score: float
    accuracy: float


def scored_entities(
    pairs: Iterable[tuple[Sequence[Entity], Sequence[Entity]]],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The score of each predicted entity that has one, and 1 or 0 for whether it is strictly right."""
    rows = []
    for gold, predicted in pairs:
        right = {span_key(entity) for entity in gold if not entity.orphan}
        rows += [(entity.score, span_key(entity) in right) for entity in predicted if entity.score is not None]
    table = np.array(rows, np.float64).reshape(-1, 2)
    return table[:, 0], table[:, 1]


def reliability(scores: NDArray[np.float64], correct: NDArray[np.float64]) -> list[Bin]:
    """Ten bins of equal width, less the empty ones."""
    places = (scores * _BINS).astype(int).clip(0, _BINS - 1)
    members = (places == place for place in np.unique(places))
    return [Bin(int(own.sum()), float(scores[own].mean()), float(correct[own].mean())) for own in members]


def calibration_error(bins: Sequence[Bin]) -> float:
    """The expected calibration error."""
    return sum(own.entities * abs(own.score - own.accuracy) for own in bins) / max(1, sum(b.entities for b in bins))
