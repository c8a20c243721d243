"""Entities given as offsets, in any tool's spelling, checked against the text."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from mner.errors import InputError
from mner.formats.fields import fold
from mner.post import Entity, Region
from mner.text.words import SplitRule

_KEYS = {
    "start": ("start", "start_offset", "start_char", "begin"),
    "end": ("end", "end_offset", "end_char"),
    "label": ("label", "labels", "entity_group", "type", "tag", "entity"),
    "text": ("text", "word"),
}


class Claim(NamedTuple):
    """An entity as a file gives it, in a unit that is not yet known."""

    start: int
    end: int
    label: str
    text: str | None = None
    details: Mapping[str, Any] = {}  # the other fields of an `Entity`


def looks_like_spans(items: Sequence[Any]) -> bool:
    return all(
        any(key in item for key in _KEYS["start"]) if isinstance(item, Mapping) else isinstance(item, list | tuple)
        for item in items
    )


def _offset(value: Any) -> int | None:
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 12:
        return int(value)
    return int(value) if type(value) is int or (isinstance(value, float) and value.is_integer()) else None


def _claims(item: Any) -> list[Claim]:
    values: dict[str, Any] = {}
    if isinstance(item, Mapping):
        values = {fold(str(key)): value for key, value in item.items()}
    elif isinstance(item, list | tuple):
        values = dict(zip(("start", "end", "label"), item, strict=False))
    start, end, label, text = (next((values[key] for key in keys if key in values), None) for keys in _KEYS.values())
    start, end = _offset(start), _offset(end)
    labels: list[Any] = label if isinstance(label, list) and label else [label]
    if start is None or end is None or not all(isinstance(name, str) and name.strip() for name in labels):
        raise InputError(
            f'{str(item)[:80]} is not an entity. Write it as {{"start": 0, "end": 6, "label": "ORG"}}, with the '
            "label by name."
        )
    text = text if isinstance(text, str) else None
    return [Claim(start, end, name.strip(), text, _details(values)) for name in labels]


def _details(values: Mapping[str, Any]) -> dict[str, Any]:
    """What mner itself writes of an entity. Another tool's fields of the same names may hold anything."""
    details = {
        name: values[name] for name in ("score", "gate", "uncertainty") if type(values.get(name)) in (int, float)
    }
    if isinstance(values.get("text_only"), str):
        details["text_only"] = values["text_only"]
    with suppress(TypeError, KeyError, ValueError, OverflowError):
        regions = [(region["image"], *region["box"], region["weight"]) for region in values["regions"]]
        details["regions"] = tuple(
            Region(int(image), (float(a), float(b), float(c), float(d)), float(weight))
            for image, a, b, c, d, weight in regions
        )
    return details | {"orphan": values.get("orphan") is True}


def utf16_offsets(text: str) -> list[int]:
    """The UTF-16 offset of each code point, and of the end."""
    return list(accumulate((1 + (character > "\uffff") for character in text), initial=0))


def _plain(text: str) -> str:
    return "".join(text.replace("\\n", "").split())  # Label Studio writes a line break as backslash and n


def _place(text: str, claims: Sequence[Claim], unit: str) -> list[Entity]:
    places = {offset: index for index, offset in enumerate(utf16_offsets(text))} if unit == "utf16" else None
    entities = []
    for claim in claims:
        start, end = claim[:2] if places is None else (places.get(claim.start, -1), places.get(claim.end, -1))
        if not 0 <= start < end <= len(text):
            raise InputError(
                f"the {claim.label} entity at {claim.start}-{claim.end} is empty or outside the text, which has "
                f"{len(text)} characters. Offsets count from 0, and the end is exclusive."
            )
        if claim.text is not None and _plain(claim.text) != _plain(text[start:end]):
            raise InputError(
                f'offsets {claim.start}-{claim.end} cover "{text[start:end][:60]}", but the entity says '
                f'"{claim.text[:60]}". Mend the offsets: they count from 0, and the end is exclusive.'
            )
        entities.append(Entity(start, end, claim.label, text[start:end], **claim.details))
    return sorted(dict.fromkeys(entities), key=lambda entity: (entity.start, entity.end))


def read_spans(text: str, items: Sequence[Any], unit: str | None, from_browser: bool) -> list[Entity]:
    """Offsets count code points or UTF-16 units, which differ after an emoji.

    Without `unit`, the entities' own text decides. Failing that they are code points, unless the file is from a
    tool that runs in a browser: there the unit is the one that puts every entity on word edges.
    """
    claims = [claim for item in items for claim in _claims(item)]
    quoted = any(claim.text is not None for claim in claims)
    if unit or not (quoted or from_browser) or max(text, default="") <= "\uffff":
        return _place(text, claims, unit or "codepoints")
    readings, errors = [], []
    for candidate in ("codepoints", "utf16"):
        try:
            readings.append(_place(text, claims, candidate))
        except InputError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    if readings[0] == readings[-1] or (quoted and not from_browser):
        return readings[0]
    starts, ends = map(set, zip(*SplitRule(keep_units=False).split(text), strict=True))
    whole = [found for found in readings if all(e.start in starts and e.end in ends for e in found)]
    if len(whole) == 1 or quoted:
        return (whole or readings)[0]
    first, second = next((a.text, b.text) for a, b in zip(*readings, strict=True) if a != b)
    raise InputError(
        f'an entity is "{first}" if offsets count code points, and "{second}" if they count UTF-16 units. '
        "Pass --offsets codepoints or --offsets utf16."
    )
