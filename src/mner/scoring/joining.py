"""Pairs each gold post with a system's answer to it. Posts that differ are an error, never dropped."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from mner.errors import InputError
from mner.post import Entity, Post


def join(gold: Sequence[Post], predicted: Sequence[Post]) -> list[tuple[Post, Post]]:
    """By id where every post on both sides has its own, and otherwise by order."""
    gold_ids, predicted_ids = ({str(p.id): p for p in side if p.id is not None} for side in (gold, predicted))
    if len(gold_ids) == len(gold) and len(predicted_ids) == len(predicted):
        for own, other, lacking in ((gold_ids, predicted_ids, "predictions"), (predicted_ids, gold_ids, "gold posts")):
            if lost := [post for key, post in own.items() if key not in other]:
                raise InputError(
                    f'{lost[0].where}: id "{lost[0].id}" is not among the {lacking} ({len(lost)} such posts). '
                    "Score files that hold the same posts."
                )
        return [(post, predicted_ids[key]) for key, post in gold_ids.items()]
    if len(gold) != len(predicted):
        raise InputError(
            f"There are {len(gold)} gold posts but {len(predicted)} predicted. Score files that hold the same posts."
        )
    return list(zip(gold, predicted, strict=True))


def comparable(gold: Post, predicted: Post) -> tuple[list[Entity], list[Entity]]:
    """Both posts' entities on one scale. The texts may differ in spacing, as raw and pre-split text do."""
    if gold.text == predicted.text:
        return gold.entities or [], predicted.entities or []
    if _squeezed(gold.text) != _squeezed(predicted.text):
        raise InputError(
            f'{predicted.where}: the text "{predicted.text[:50]}" is not that of {gold.where}, "{gold.text[:50]}". '
            "Score files that hold the same posts, in the same order or with ids."
        )
    return _without_spaces(gold), _without_spaces(predicted)


def _squeezed(text: str) -> str:
    return "".join(filter(_is_visible, text))


def _is_visible(character: str) -> bool:
    return character.isprintable() and not character.isspace()


def _without_spaces(post: Post) -> list[Entity]:
    places = list(accumulate(map(_is_visible, post.text), initial=0))
    return [replace(e, start=places[e.start], end=places[e.end], text="") for e in post.entities or []]
