"""Posts to a file of any format, whole or not at all."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from mner.errors import InputError
from mner.files import replacing
from mner.formats.conll import write_conll
from mner.formats.dialects import autogluon_record, doccano_record, prodigy_record, spacy_record
from mner.formats.json_files import write_json, write_json_lines
from mner.formats.label_studio import task_record
from mner.formats.parquet import write_parquet
from mner.formats.plain import write_plain
from mner.formats.table import write_table
from mner.formats.tokens import token_record
from mner.post import BadRow, Post
from mner.result import Result

# Each format's container, and how a post becomes its record.
_FORMATS: dict[str, tuple[str, Callable[[Post], Any]]] = {
    **{name: (name, Post.to_dict) for name in ("jsonl", "json", "csv", "tsv", "parquet")},
    **{name: (name, lambda post: post) for name in ("conll", "text")},
    "imgid": ("conll", lambda post: post),
    "tokens": ("jsonl", token_record),
    "label-studio": ("json", task_record),
    "doccano": ("jsonl", doccano_record),
    "prodigy": ("jsonl", prodigy_record),
    "spacy": ("json", spacy_record),
    "autogluon": ("csv", autogluon_record),
}
_TABLES = ("csv", "tsv", "parquet")
_SUFFIXES = {f".{name}": name for name in ("jsonl", "json", "conll", *_TABLES)} | {".txt": "conll", ".ndjson": "jsonl"}
_WRITERS: dict[str, Callable[[Iterable[Any], TextIO], None]] = {
    "jsonl": write_json_lines,
    "json": write_json,
    "csv": partial(write_table, delimiter=","),
    "tsv": partial(write_table, delimiter="\t"),
    "conll": write_conll,
    "text": write_plain,
}


def choose_format(path: Path, format: str | None) -> str:
    """`format` if one is given, or else the one that the file's suffix means."""
    format = format or ("jsonl" if str(path) == "-" or path.is_char_device() else _SUFFIXES.get(path.suffix.lower()))
    if format not in _FORMATS:
        cause = f'"{format}" is not a format' if format else "the name does not say which format to write"
        raise InputError(f"{path}: {cause}. Pass --to with one of {', '.join(_FORMATS)}.")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Give the name of a file to write.")
    return format


def write(rows: Iterable[Post | Result | BadRow], path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write posts or results. The file appears only once it is complete. "-" is standard output."""
    path = Path(path)
    format = choose_format(path, format)
    container, shape = _FORMATS[format]
    if format in ("autogluon", "tokens") and _SUFFIXES.get(path.suffix.lower()) in (*_TABLES, "json", "jsonl"):
        container = _SUFFIXES[path.suffix.lower()]

    def records() -> Iterator[Any]:
        for row in rows:
            if not isinstance(row, BadRow):
                yield shape(row.to_post() if isinstance(row, Result) else row)
            elif shape is Post.to_dict:  # other tools' formats have no place for an error
                yield row.to_dict()

    if container == "parquet":
        if str(path) == "-":
            raise InputError("Parquet cannot go to standard output. Give the name of a file to write.")
        with replacing(path) as draft:
            write_parquet(records(), draft)
        return
    # Half an emoji is not UTF-8. JSON has an escape for it; elsewhere one stand-in keeps the offsets right.
    with _text_output(path, "backslashreplace" if container in ("json", "jsonl") else "replace") as stream:
        _WRITERS[container](records(), stream)


@contextmanager
def _text_output(path: Path, errors: str) -> Iterator[TextIO]:
    if str(path) == "-":
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", errors=errors)
        yield sys.stdout
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors=errors, newline="") as stream:
        yield stream
