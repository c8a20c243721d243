"""Posts from any source, one at a time."""

import io
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mner.errors import InputError
from mner.formats.conll import looks_like_conll, read_conll
from mner.formats.frames import read_objects
from mner.formats.json_files import read_json, read_json_lines
from mner.formats.lines import HEAD_BYTES, Row, TextFile
from mner.formats.options import ReadOptions
from mner.formats.parquet import read_parquet
from mner.formats.plain import read_plain
from mner.formats.records import post_from_record
from mner.formats.splits import find_splits, split_name
from mner.formats.table import find_header, read_table
from mner.formats.tokens import settle_iob1
from mner.images.finding import ImageFinder
from mner.post import BadRow, Post

log = logging.getLogger("mner")

_JSON_ARRAY = re.compile(r"\s*\[\s*[\[{\]]|\s*\{[ \t]*[\r\n]|\s*\[[ \t]*[\r\n]")
_JSON_LINES = re.compile(r'\s*(\{\s*"|\[\s*".*",\s*\{)')


def read(source: Any, *, split: str | None = None, **options: Any) -> Iterator[Post]:
    """Stream the posts of a file, a folder's `split`, a DataFrame, a Hugging Face dataset or a list of dicts.

    `options` are the fields of `ReadOptions`. A row that cannot be read raises `InputError`.
    """
    return only_posts(read_rows(source, ReadOptions(**options), split))


def only_posts(rows: Iterable[Post | BadRow]) -> Iterator[Post]:
    for row in rows:
        if isinstance(row, BadRow):
            raise InputError(row.error)
        yield row


def source_name(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the data"


def list_splits(source: Any) -> list[str]:
    """The splits of a folder or a dict of sources. A single source has none."""
    if isinstance(source, Mapping):
        return [split_name(str(name)) for name in source]
    return list(find_splits(Path(source))) if isinstance(source, str | os.PathLike) and os.path.isdir(source) else []


def read_rows(source: Any, options: ReadOptions, split: str | None = None) -> Iterator[Post | BadRow]:
    """Like `read`, but a row that cannot be read is yielded as a `BadRow`. "-" is standard input."""
    maker = PostMaker(options)
    rows: Iterator[Row]
    named = isinstance(source, str | os.PathLike)
    if named and os.fspath(source) != "-" and not os.path.exists(source):
        raise InputError(f"{os.fspath(source)}: no such file or folder. Check the path.")
    if (named and os.path.isdir(source)) or (isinstance(source, Mapping) and split):
        splits, split = list_splits(source), split and split_name(split)
        if split is None or split not in splits:
            cause = f"there is no {split} split" if split else "no split is chosen"
            raise InputError(
                f"{source_name(source)}: {cause}. It has {', '.join(splits)}. Give a file, or pass --split."
            )
        if not named:
            return read_rows(list(source.values())[splits.index(split)], options)
        paths = find_splits(Path(source))[split]
        rows, home = (row for path in paths for row in _file_rows(path, options)), Path(source)
    elif named:
        rows, home = _file_rows(Path(source), options), Path(source).parent
    else:
        rows, home = read_objects(source), Path()
    return maker.posts(rows, home)


class PostMaker:
    """Turns a container's rows into posts, with their pictures found and their contexts attached."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self._contexts = options, _read_contexts(options)

    def posts(self, rows: Iterable[Row], home: Path) -> Iterator[Post | BadRow]:
        finder = ImageFinder(home, self._options.images)
        posts = settle_iob1(_post(row, self._options, finder, self._contexts) for row in rows)
        return posts if self._options.context is None else self._matched(posts)

    def _matched(self, posts: Iterable[Post | BadRow]) -> Iterator[Post | BadRow]:
        matched, last = False, None
        for post in posts:
            if isinstance(post, Post):
                matched, last = matched or str(post.id) in self._contexts, post
            yield post
        if last and not matched:
            log.warning(
                f"{self._options.context} has no id of the posts that end at {last.where}, so it gives them no context."
            )


def _post(row: Row, options: ReadOptions, finder: ImageFinder, contexts: dict[str, str]) -> Post | BadRow:
    try:
        if row.problem:
            raise InputError(f"{row.where}: {row.problem}")
        if isinstance(row.record, Post):
            return replace(row.record, images=()) if options.no_images else row.record
        post = post_from_record(row.record, row.where, options, {} if row.named else options.columns)
        if not post.images and not contexts:
            return post
        given = () if options.no_images else post.images
        images = [path for image in given for path in (finder.find(image) if isinstance(image, str) else [image])]
        return replace(post, images=tuple(images), context=contexts.get(str(post.id)) or post.context)
    except InputError as error:
        post_id = row.record.get("id") if isinstance(row.record, Mapping) else None
        return BadRow(str(error), post_id if isinstance(post_id, str | int) else None)


def _read_contexts(options: ReadOptions) -> dict[str, str]:
    if options.context is None:
        return {}
    posts = read(options.context, columns={"text": "context"}, labels=False, no_images=True)
    return {str(post.id): post.text for post in posts if post.id is not None}


def _file_rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    stdin = str(path) == "-"
    name = "standard input" if stdin else str(path)
    if options.format == "parquet" or (options.format is None and path.suffix.lower() in (".parquet", ".pq")):
        yield from read_parquet(path)
        return
    try:
        raw: Any = sys.stdin.buffer if stdin else io.FileIO(path)
        with io.BufferedReader(raw, HEAD_BYTES) as binary:
            file = TextFile(name, binary, options.encoding)
            match options.format or _detect(file.head, path.suffix.lower(), options):
                case "jsonl":
                    yield from read_json_lines(file)
                case "json":
                    yield from read_json(file)
                case "conll":
                    yield from read_conll(file, options.columns, bool(options.tag_names))
                case "csv" | "tsv" as kind:
                    yield from read_table(file, options.columns, "," if kind == "csv" else "\t")
                case _:
                    yield from read_plain(file)
    except UnicodeError as error:
        raise InputError(
            f"{name}: cannot decode the file ({error}). Save it as UTF-8, or pass --encoding NAME."
        ) from None
    except OSError as error:
        raise InputError(f"{name}: cannot read the file ({error.strerror}).") from None


def _detect(head: str, suffix: str, options: ReadOptions) -> str:
    if suffix == ".csv":
        return "csv"
    if _JSON_ARRAY.match(head):
        return "json"
    if suffix in (".jsonl", ".ndjson") or _JSON_LINES.match(head):
        return "jsonl"
    if suffix == ".json":
        return "json"
    header = find_header(head, options.columns, "\t")
    if header and len(header[2]) > 1 and (header[0] == 1 or header[1] == "\t"):
        first = head if header[0] > 1 or suffix != ".tsv" else head.partition("\n")[0]  # a cell may hold any lines
        if not looks_like_conll(first):
            return "tsv"
    if suffix in (".conll", ".conllu", ".bio", ".iob", ".iob2") or looks_like_conll(head):
        return "conll"
    return "tsv" if suffix == ".tsv" else "text"
