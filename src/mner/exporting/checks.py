"""An export against its source, on validation posts."""

from collections.abc import Sequence
from typing import NamedTuple

from mner.result import Result
from mner.scoring.scores import score_entities, score_results

_F1_LOST, _F1_LOST_BY_SKIPPING = 0.002, 0.001
_AGREEMENT = 0.97
# Validation posts on which pictures never help would allow skipping them all. An unsure text still gets its picture.
_THRESHOLDS = (0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999)


class Comparison(NamedTuple):
    source_f1: float
    f1: float
    agreement: float  # F1 of the export's entities against the source's

    @classmethod
    def of(cls, source: Sequence[Result], export: Sequence[Result]) -> Comparison:
        shared = score_entities((a.entities, b.entities) for a, b in zip(source, export, strict=True)).strict
        agreement = shared.f1 if shared.gold + shared.predicted else 1.0
        return cls(score_results(source).strict.f1, score_results(export).strict.f1, agreement)

    @property
    def passed(self) -> bool:
        return self.f1 >= self.source_f1 - _F1_LOST and self.agreement >= _AGREEMENT


class Skipping(NamedTuple):
    threshold: float
    share: float
    f1: float


def choose_skipping(results: Sequence[Result]) -> Skipping | None:
    """The lowest threshold that costs next to no F1, from results for which every picture was read."""
    pictured = [result.text_sureness for result in results if result.image_relevance is not None]
    full = score_results(results).strict.f1
    for threshold in _THRESHOLDS if pictured else ():
        answers = [
            result.entities if result.text_only is None or (result.text_sureness or 0) < threshold else result.text_only
            for result in results
        ]
        f1 = score_entities(zip((result.post.entities or [] for result in results), answers, strict=True)).strict.f1
        if f1 >= full - _F1_LOST_BY_SKIPPING:
            return Skipping(threshold, sum((sureness or 0) >= threshold for sureness in pictured) / len(pictured), f1)
    return None
