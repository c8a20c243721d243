"""Posts as the records of doccano, Prodigy, spaCy and AutoGluon. `records` reads them all."""

from typing import Any

from mner.formats.spans import utf16_offsets
from mner.post import Post


def _bare(post: Post) -> dict[str, Any]:
    record = post.to_dict()
    record.pop("entities", None)
    if post.words is not None:
        del record["tokens"]
    return record


def doccano_record(post: Post) -> dict[str, Any]:
    """doccano counts UTF-16 units. Where that matters the record says so, and is read back without doubt."""
    record, offsets = _bare(post), utf16_offsets(post.text)
    if post.entities is not None:
        record["label"] = [[offsets[entity.start], offsets[entity.end], entity.label] for entity in post.entities]
        if offsets[-1] != len(post.text):
            record["offset_unit"] = "utf16"
    return record


def prodigy_record(post: Post) -> dict[str, Any]:
    return _bare(post) | ({} if post.entities is None else {"spans": [e.to_dict() for e in post.entities]})


def spacy_record(post: Post) -> list[Any]:
    record = _bare(post)
    if post.entities is not None:
        record["entities"] = [[entity.start, entity.end, entity.label] for entity in post.entities]
    return [record.pop("text"), record]


def autogluon_record(post: Post) -> dict[str, Any]:
    record = _bare(post)
    record["text_snippet"] = record.pop("text")
    if post.image_names:
        record["image"] = ";".join(post.image_names)
    if post.entities is not None:
        record["entity_annotations"] = [
            {"entity_group": e.label, "start": e.start, "end": e.end} for e in post.entities
        ]
    return record
