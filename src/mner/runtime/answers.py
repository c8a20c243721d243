"""From decoded words to a post's result: offsets, calibrated scores, what the picture changed, and where it looked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mner.decoding import Decoded, WordSpan
from mner.folder import Calibration
from mner.post import Entity, Post, Region
from mner.result import Result
from mner.runtime.seeing import Seen
from mner.runtime.stages import Reading

_REGIONS_SHOWN = 3


class Answers:
    def __init__(self, labels: Sequence[str], calibration: Mapping[Any, Calibration]) -> None:
        self._labels, self._calibration = labels, calibration

    def result(
        self, post: Post, reading: Reading, final: Decoded, alone: Decoded | None, seen: Seen, explain: bool
    ) -> Result:
        """`alone` is the text's own answer, from a model that has one as well as an answer with pictures."""
        entities = [self._entity(reading, span, "text" if seen.regions is None else "image") for span in final.spans]
        if explain:
            entities = _explained(entities, final.spans, reading, seen)
        result = Result(post, entities, seen.status, seen.problems, text_sureness=alone and alone.sureness)
        if alone is None or not reading.has("relevance"):
            return result
        before = [self._entity(reading, span, "text") for span in alone.spans]
        labels = {(entity.start, entity.end): entity.label for entity in before}
        marked = []
        for entity in entities:
            label = labels.get((entity.start, entity.end), "O")
            marked.append(entity if label == entity.label else replace(entity, text_only=label))
        changed = [span[:3] for span in alone.spans] != [span[:3] for span in final.spans]
        relevance = round(float(reading["relevance"].mean()), 6)
        return replace(result, entities=marked, image_relevance=relevance, text_only=before if changed else None)

    def _entity(self, reading: Reading, span: WordSpan, used: str) -> Entity:
        start, end = reading.words[span.first][0], reading.words[span.last][1]
        score = self._calibration[used].apply(span.score) if used in self._calibration else span.score
        return Entity(start, end, self._labels[span.label], reading.text[start:end], round(score, 6))


def _explained(entities: list[Entity], spans: list[WordSpan], reading: Reading, seen: Seen) -> list[Entity]:
    per_word = {name: reading[name] for name in ("attention", "gate", "uncertainty") if reading.has(name)}
    explained = []
    for entity, span in zip(entities, spans, strict=True):
        means = {name: values[span.first : span.last + 1].mean(0) for name, values in per_word.items()}
        details: dict[str, Any] = {"regions": _regions(means.pop("attention").tolist(), seen)} if per_word else {}
        details |= {name: round(float(mean), 6) for name, mean in means.items()}
        explained.append(replace(entity, **details))
    return explained


def _regions(weights: list[float], seen: Seen) -> tuple[Region, ...]:
    """The regions with the most attention. Each crop's regions are a square grid over it."""
    found = []
    for index in sorted(range(len(weights)), key=lambda index: -weights[index])[:_REGIONS_SHOWN]:
        per_crop = len(weights) // len(seen.crops)
        picture, (left, top, right, bottom) = seen.crops[index // per_crop]
        side = math.isqrt(per_crop)
        if (cell := index % per_crop - (per_crop - side**2)) >= 0:  # a ViT's class token comes first, and sees it all
            width, height = (right - left) / side, (bottom - top) / side
            left, top = left + cell % side * width, top + cell // side * height
            right, bottom = left + width, top + height
        box = (round(left, 4), round(top, 4), round(right, 4), round(bottom, 4))
        found.append(Region(picture, box, round(weights[index], 4)))
    return tuple(found)
