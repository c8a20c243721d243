"""A system's figures."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mner.formats.fields import as_list
from mner.formats.spans import read_spans
from mner.post import Entity, Post
from mner.scoring.calibration import calibration_error, reliability, scored_entities
from mner.scoring.joining import comparable
from mner.scoring.mistakes import MISTAKES, outcomes
from mner.scoring.scores import score_entities


def name_of(post: Post, entity: Entity) -> str:
    return "".join(post.text[entity.start : entity.end].split()).casefold()


class System:
    """One prediction file. `joined` pairs each gold post with its answer."""

    def __init__(self, name: str, joined: Sequence[tuple[Post, Post]]) -> None:
        self.name, self.joined = name, joined
        self.pairs = [comparable(*pair) for pair in joined]
        self.scores = score_entities(self.pairs)
        self.outcomes = [outcomes(*pair) for pair in self.pairs]
        self.effects = [self._effect(index) for index in range(len(joined))]
        kinds = Counter(outcome.kind for post in self.outcomes for outcome in post)
        self.mistakes = {kind: kinds[kind] for kind in MISTAKES}
        self.bins = reliability(*scored_entities(self.pairs))
        self.calibration_error = calibration_error(self.bins)

    def _effect(self, index: int) -> str | None:
        """Whether the picture fixed or broke this post, if the system says what the text alone gave."""
        gold, predicted = self.joined[index]
        if (alone := text_only(predicted)) is None:
            return None
        before = outcomes(*comparable(gold, Post(predicted.text, entities=alone)))
        wrong = [sum(outcome.kind != "correct" for outcome in side) for side in (before, self.outcomes[index])]
        return "fixed" if wrong[1] < wrong[0] else "broke" if wrong[1] > wrong[0] else None

    def confusion(self) -> Counter[tuple[str | None, str | None]]:
        """Gold label by predicted label. An entity with other boundaries counts once on each side, against None."""
        cells: Counter[tuple[str | None, str | None]] = Counter()
        for kind, gold, predicted in (outcome for post in self.outcomes for outcome in post):
            row, column = gold.label if gold else None, predicted.label if predicted else None
            cells.update([(row, None), (None, column)] if kind == "boundary" else [(row, column)])
        return cells

    def by_novelty(self, known: Collection[str]) -> dict[str, Any]:
        """The strict scores of the entities whose names are in the training data, and of the others."""

        def part(seen: bool) -> Any:
            for posts, sides in zip(self.joined, self.pairs, strict=True):
                yield [
                    [b for a, b in zip(post.entities or [], side, strict=True) if (name_of(post, a) in known) == seen]
                    for post, side in zip(posts, sides, strict=True)
                ]

        return {"seen": score_entities(part(True)).strict, "unseen": score_entities(part(False)).strict}

    def spread(self, detail: str) -> dict[str, list[float]]:
        """By predicted label: the 5th, 25th, 50th, 75th and 95th percentile of `gate` or `uncertainty`."""
        values = defaultdict(list)
        for entity in (entity for _, predicted in self.pairs for entity in predicted):
            if (value := getattr(entity, detail)) is not None:
                values[entity.label].append(value)
        return {label: np.percentile(values[label], [5, 25, 50, 75, 95]).tolist() for label in sorted(values)}


def text_only(post: Post) -> list[Entity] | None:
    items = as_list(post.extra.get("text_only"))
    return None if items is None else read_spans(post.text, items, "codepoints", False)
