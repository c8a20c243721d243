"""Precision, recall and F1 of exact entity matches, overall and by label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mner.post import Entity
from mner.result import Result


@dataclass(frozen=True)
class Score:
    gold: int
    predicted: int
    correct: int
    by_label: dict[str, Score] = field(default_factory=dict)
    placed: int = 0  # predictions with the right boundaries, whatever their label

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.gold + self.predicted) if self.correct else 0.0

    @property
    def boundary_f1(self) -> float:
        return 2 * self.placed / (self.gold + self.predicted) if self.placed else 0.0

    @property
    def category_accuracy(self) -> float:
        """Of the predictions with the right boundaries, the share with the right label."""
        return self.correct / self.placed if self.placed else 0.0

    def figures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("precision", "recall", "f1", "gold", "predicted", "correct")}

    def to_dict(self, decompose: bool = False) -> dict[str, Any]:
        parts = {"boundary_f1": self.boundary_f1, "category_accuracy": self.category_accuracy} if decompose else {}
        return self.figures() | parts | {"by_label": {label: score.figures() for label, score in self.by_label.items()}}


@dataclass(frozen=True)
class Scores:
    """`strict` leaves out the entities that an `I-` tag opened; `lenient` counts them."""

    strict: Score
    lenient: Score

    def to_dict(self, decompose: bool = False) -> dict[str, Any]:
        return {"strict": self.strict.to_dict(decompose), "lenient": self.lenient.to_dict(decompose)}


def score_entities(pairs: Iterable[tuple[Sequence[Entity], Sequence[Entity]]]) -> Scores:
    """Score the (gold, predicted) entities of each post."""
    counts: dict[bool, list[Counter[str]]] = {lenient: [Counter(), Counter(), Counter()] for lenient in (False, True)}
    placed = dict.fromkeys(counts, 0)
    for pair in pairs:
        for lenient, counters in counts.items():
            gold, predicted = ({span_key(e) for e in side if lenient or not e.orphan} for side in pair)
            for counter, spans in zip(counters, (gold, predicted, gold & predicted), strict=True):
                counter.update(label for _, _, label in spans)
            placed[lenient] += (Counter(span[:2] for span in gold) & Counter(span[:2] for span in predicted)).total()
    return Scores(*(replace(_score(*counts[lenient]), placed=placed[lenient]) for lenient in (False, True)))


def score_results(results: Iterable[Result]) -> Scores:
    """Score a tagger's answers to labelled posts."""
    return score_entities((result.post.entities or [], result.entities) for result in results)


def span_key(entity: Entity) -> tuple[int, int, str]:
    """Space at an entity's edge, as a mouse selection leaves it, makes no difference."""
    text = entity.text
    return entity.start + len(text) - len(text.lstrip()), entity.end - len(text) + len(text.rstrip()), entity.label


def _score(gold: Counter[str], predicted: Counter[str], correct: Counter[str]) -> Score:
    by_label = {label: Score(gold[label], predicted[label], correct[label]) for label in sorted(gold | predicted)}
    return Score(gold.total(), predicted.total(), correct.total(), by_label)
