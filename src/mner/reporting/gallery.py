"""The posts as the data that the report's script draws."""

from collections.abc import Sequence
from typing import Any

from mner.drawing import thumbnail
from mner.images.table import decoding_threads
from mner.post import Entity, Post
from mner.reporting.analysis import System, text_only
from mner.threads import ordered_map

MOST_POSTS = 5000
_THUMBNAIL = 144


def chosen_posts(systems: Sequence[System]) -> list[int]:
    """All of them or, of too many, first those that a picture changed and those that a system got wrong."""

    def dullness(index: int) -> tuple[bool, bool]:
        right = all(outcome.kind == "correct" for system in systems for outcome in system.outcomes[index])
        return not any(system.effects[index] for system in systems), right

    return sorted(sorted(range(len(systems[0].joined)), key=dullness)[:MOST_POSTS])


def gallery(systems: Sequence[System]) -> dict[str, Any]:
    indices = chosen_posts(systems)
    gold = [systems[0].joined[index][0] for index in indices]
    sources = {_picture_key(post): post.images[0] for post in gold if post.images}
    numbers = {key: number for number, key in enumerate(sources)}
    posts = [
        {
            "id": str(index + 1 if post.id is None else post.id),
            "picture": numbers[_picture_key(post)] if post.images else None,
            "gold": _pieces(post.text, post.entities or []),
            "answers": [_answer(system, index) for system in systems],
        }
        for index, post in zip(indices, gold, strict=True)
    ]
    pictures = ordered_map(lambda source: thumbnail(source, _THUMBNAIL), sources.values(), decoding_threads())
    return {"systems": [system.name for system in systems], "pictures": list(pictures), "posts": posts}


def _picture_key(post: Post) -> object:
    return post.images[0] if isinstance(post.images[0], str) else id(post.images[0])


def _answer(system: System, index: int) -> dict[str, Any]:
    predicted, outcomes = system.joined[index][1], system.outcomes[index]
    kinds = {outcome.predicted: outcome.kind for outcome in outcomes}
    marks = [kinds.get(entity) for entity in system.pairs[index][1]]
    alone = text_only(predicted)
    return {
        "pieces": _pieces(predicted.text, predicted.entities or [], marks),
        "mistakes": sorted({outcome.kind for outcome in outcomes} - {"correct"}),
        "effect": system.effects[index],
        "alone": None if alone is None else _pieces(predicted.text, alone),
    }


def _pieces(text: str, entities: Sequence[Entity], kinds: Sequence[str | None] = ()) -> list[list[Any]]:
    """[text] or [text, label, kind], in order. An entity that overlaps the one before repeats the shared words."""
    pieces: list[list[Any]] = []
    at = 0
    for number, entity in enumerate(entities):
        pieces += [
            [text[at : entity.start]],
            [text[entity.start : entity.end], entity.label, *kinds[number : number + 1]],
        ]
        at = max(at, entity.end)
    return [*pieces, [text[at:]]]
