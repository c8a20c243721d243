"""A record of any dialect to a post."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from PIL import Image

from mner.errors import InputError
from mner.formats.fields import Fields, as_list, fold, is_blank
from mner.formats.label_studio import flatten_task, is_task
from mner.formats.options import OFFSET_UNITS, ReadOptions
from mner.formats.spans import looks_like_spans, read_spans
from mner.formats.tokens import TAG, find_tokens, join_tokens, read_tags
from mner.post import Entity, ImageSource, Post, Span

# These names can only mean entities or tags. The others, such as "label", are judged by what they hold.
_SURE = ("entities", "entity_annotations", "spans", "ents", "ner_tags", "bio_tags", "ner_labels")


def post_from_record(record: Any, where: str, options: ReadOptions, columns: Mapping[str, str]) -> Post:
    try:
        parts = _parts(record, options, columns)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return Post(**parts, where=where)


def _parts(record: Any, options: ReadOptions, columns: Mapping[str, str]) -> dict[str, Any]:
    if isinstance(record, str):
        record = {"text": record}
    elif isinstance(record, list | tuple) and len(record) == 2 and isinstance(record[1], Mapping):  # spaCy
        record = {**record[1], "text": record[0]}
    elif not isinstance(record, Mapping):
        raise InputError(f'{str(record)[:40]} is not a post. Write it as {{"text": "..."}}.')
    if from_browser := is_task(record):
        record = flatten_task(record, options.labels)
    fields = Fields(record, columns)
    text, words, as_given = _text(fields)
    text, words, entities = _labels(fields, text, words, as_given, options, from_browser)
    if entities and options.label_map:
        renamed = (replace(entity, label=options.label_map.get(entity.label, entity.label)) for entity in entities)
        entities = [entity for entity in renamed if entity.label != "O"]
    post_id, context = fields.take("id"), fields.take("context")
    return {
        "text": text,
        "words": words,
        "entities": entities,
        "images": image_sources(fields.take("image")),
        "id": None if is_blank(post_id) else post_id if type(post_id) is int else str(post_id),
        "context": None if is_blank(context) else str(context),
        "extra": fields.rest,
    }


def _text(fields: Fields) -> tuple[str, list[Span] | None, list[str] | None]:
    """The text, its words if the record splits it, and any tokens that do not spell that text."""
    has_text, text = bool(fields.candidates("text")), fields.take("text")
    tokens = None
    name = next(iter(fields.candidates("tokens")), None)
    if name is not None:
        value = fields.rest[name]
        items = as_list(value)
        if items is None and not has_text and isinstance(value, str):
            items = value.split()
        if items is not None and all(type(item) in (str, int) for item in items):
            tokens = [str(item) or " " for item in items]
        elif is_blank(value):
            del fields.rest[name]
    if tokens is None and isinstance(text, list) and all(isinstance(item, str) for item in text):
        return *join_tokens([item or " " for item in text]), None
    if type(text) in (int, float):
        text = str(text)
    if text is not None and not isinstance(text, str):
        raise InputError(f"the text is a {type(text).__name__}, not a string. Give one post to a record.")
    if tokens is None or name is None:
        if text is None:
            cause = "the text is null" if has_text else f"no text among the fields ({', '.join(fields.rest)[:200]})"
            raise InputError(f'{cause}. Give each post a "text" field, or pass --column text=NAME.')
        return text, None, None
    text, words = (text, find_tokens(text, tokens)) if text else join_tokens(tokens)
    if words is None:
        return text, None, tokens
    del fields.rest[name]
    return text, words, None


def _labels(
    fields: Fields, text: str, words: list[Span] | None, tokens: list[str] | None, options: ReadOptions, browser: bool
) -> tuple[str, list[Span] | None, list[Entity] | None]:
    """The entities. Tags belong to tokens, so tokens that do not spell the text replace it."""
    unit = fields.rest.pop("offset_unit") if fields.rest.get("offset_unit") in OFFSET_UNITS else None
    found = None if fields.chosen("tags") else _take_spans(fields)
    if found is not None:
        name, value = found
        if not options.labels or value is None or fields.rest.get("answer") in ("reject", "ignore"):
            return text, words, None
        items = [] if is_blank(value) else as_list(value)
        if items is None:
            raise InputError(f'"{name}" is not a list. Write it as [{{"start": 0, "end": 6, "label": "ORG"}}].')
        browser = browser or fold(name) in ("label", "labels") or "start_offset" in str(items[:1])
        return text, words, read_spans(text, items, unit or options.offsets, browser)
    tags = _take_tags(fields, words is not None or tokens is not None)
    if tags is None or not options.labels:
        return text, words, [] if options.labels and fields.rest.get("answer") == "accept" else None  # Prodigy
    if tokens is not None:
        fields.take("tokens")
        fields.rest["original_text"] = text
        text, words = join_tokens(tokens)
    elif words is None:
        words = find_tokens(text, text.split()) or []
    return text, words, read_tags(text, words, tags, options.tag_names)


def _take_spans(fields: Fields) -> tuple[str, Any] | None:
    for name in fields.candidates("entities"):
        items = as_list(fields.rest[name])
        if fields.chosen("entities") or fold(name) in _SURE or (items is not None and looks_like_spans(items)):
            return name, fields.rest.pop(name)
    return None


def _take_tags(fields: Fields, has_tokens: bool) -> list[Any] | None:
    for name in fields.candidates("tags"):
        value = fields.rest[name]
        items = as_list(value)
        listed = items is not None
        if items is None and isinstance(value, str):
            items = value.replace(",", " ").split()
        if items is None:
            continue
        tagged = bool(items) and all(TAG.fullmatch(str(item)) for item in items)
        if fields.chosen("tags") or fold(name) in _SURE or tagged or (has_tokens and listed and _some_tags(items)):
            del fields.rest[name]
            return items
    return None


def _some_tags(items: list[Any]) -> bool:
    return any(type(item) is int or TAG.fullmatch(str(item)) for item in items)


def image_sources(value: Any) -> tuple[ImageSource, ...]:
    """The pictures in a field: none, one, or a list."""
    sources: list[ImageSource] = []
    items = as_list(value)
    for item in [value] if items is None else items:
        if isinstance(item, Mapping):  # a Hugging Face image
            item = item.get("bytes") or item.get("path") or item.get("url") or str(item)
        if isinstance(item, os.PathLike | bytes | Image.Image):
            sources.append(item)
        elif isinstance(item, bytearray | memoryview):
            sources.append(bytes(item))
        elif isinstance(item, str) or type(item) is int:
            sources += filter(None, [str(item).strip()])
        elif item is not None:
            raise InputError(f"an image cannot be a {type(item).__name__}. Give a path, bytes or a PIL image.")
    return tuple(sources)
