"""What became of each entity: right, or which kind of wrong."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from mner.post import Entity
from mner.scoring.scores import span_key

type Kind = Literal["correct", "type", "boundary", "missed", "spurious"]
MISTAKES: tuple[Kind, ...] = ("missed", "spurious", "boundary", "type")


class Outcome(NamedTuple):
    kind: Kind
    gold: Entity | None
    predicted: Entity | None


def outcomes(gold: Sequence[Entity], predicted: Sequence[Entity]) -> list[Outcome]:
    """Each entity that strict scoring counts is in exactly one outcome. Exact matches are paired first."""
    wanted, given = ({span_key(e): e for e in side if not e.orphan} for side in (gold, predicted))
    found = [Outcome("correct", wanted.pop(key), given.pop(key)) for key in sorted(wanted.keys() & given.keys())]
    by_place = {key[:2]: key for key in given}
    for key in list(wanted):
        if other := by_place.pop(key[:2], None):
            found.append(Outcome("type", wanted.pop(key), given.pop(other)))
    left = sorted(given, reverse=True)
    for key in sorted(wanted):
        while left and left[-1][1] <= key[0]:
            found.append(Outcome("spurious", None, given[left.pop()]))
        overlaps = left and left[-1][0] < key[1]
        found.append(
            Outcome("boundary", wanted[key], given[left.pop()]) if overlaps else Outcome("missed", wanted[key], None)
        )
    return found + [Outcome("spurious", None, given[key]) for key in left]
