"""CoNLL columns, a word a line, with or without the benchmarks' `IMGID:` lines."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any, TextIO

from mner.errors import InputError
from mner.formats.fields import FIELDS, fold
from mner.formats.lines import Row, TextFile
from mner.formats.tokens import TAG, words_and_tags
from mner.post import MAX_CHARACTERS, Post

log = logging.getLogger("mner")

_IMGID = re.compile(r"\s*IMGID:[ \t]*(\S.*?)\s*$", re.IGNORECASE)
_COMMENT = re.compile(r"# (?:[\w.]+ =|id) ")
_HEADER = (*FIELDS["tokens"], "word", "token"), (*FIELDS["tags"], "tag")


def _cells(line: str) -> list[str]:
    """Only ASCII space divides columns: a no-break space can be a word."""
    line = line.rstrip(" \t\r\n")
    if "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    return [cell for cell in line.split(" ") if cell]


def _is_tagged(cells: list[str]) -> bool:
    return len(cells) > 1 and any(TAG.fullmatch(cell) for cell in cells[1:])


def looks_like_conll(head: str) -> bool:
    lines = [line for line in head.splitlines()[:200] if line.strip() and not _COMMENT.match(line)]
    if any(_IMGID.match(line) or line.startswith("-DOCSTART-") for line in lines[:5]):
        return True
    rows = [_cells(line) for line in lines]
    return sum(len(cells) <= 12 and _is_tagged(cells) for cells in rows) > len(rows) / 2


def _column(columns: Mapping[str, str], role: str, default: int) -> int:
    if role not in columns:
        return default
    if not str(columns[role]).isdecimal() or int(columns[role]) < 1:
        raise InputError(f"--column {role}={columns[role]}: CoNLL columns have no names. Give a number, from 1.")
    return int(columns[role]) - 1


class _Block:
    """The lines of one post."""

    def __init__(self, where: str, image_id: str | None = None) -> None:
        self.where, self.image_id = where, image_id
        self.words: list[str] = []
        self.tags: list[str] = []
        self.characters = -1
        self.problem: Row | None = None

    def row(self) -> Row:
        record: dict[str, Any] = {} if self.image_id is None else {"id": self.image_id, "image": self.image_id}
        if self.problem:
            return self.problem._replace(record=record)
        record["tokens"] = self.words
        if any(self.tags) or not self.words:
            record["ner_tags"] = self.tags
        return Row(self.where, record, named=True)


class _Columns:
    """Finds the word and the tag in a line. Every line of a file must have as many columns as its first."""

    def __init__(self, head: str, columns: Mapping[str, str], numbered_tags: bool) -> None:
        self.word, self.tag = _column(columns, "tokens", 0), _column(columns, "tags", -1)
        self.count: int | None = None
        rows = [cells for cells in map(_cells, head.splitlines()) if len(cells) > max(1, self.tag)]
        tags = [cells[self.tag] for cells in rows]
        self.tagged = sum(bool(TAG.fullmatch(tag)) for tag in tags) > len(tags) / 2
        # IO tagging has bare labels. Anywhere else a bare label is a slip, or the wrong column.
        self.bare = numbered_tags or ("O" in tags and not any(TAG.fullmatch(tag) and len(tag) > 1 for tag in tags))

    def parse(self, line: str, cells: list[str]) -> tuple[str, str]:
        if len(cells) + 1 == self.count and line.startswith(" ") and TAG.fullmatch(cells[-1]):
            cells = [" ", *cells]  # the word is itself a space
        self.count = self.count or len(cells)
        if len(cells) != self.count or max(self.word, self.tag) >= len(cells):
            wanted = max(self.count, self.word + 1, self.tag + 1)
            raise InputError(f"{len(cells)} columns where {wanted} are expected. Give each line one word and its tag.")
        tag = cells[self.tag] if self.count > 1 else ""
        if self.count > 1 and not (self.bare or TAG.fullmatch(tag)):
            raise InputError(
                f'"{tag}" is not a tag such as O, B-PER or I-PER. Mend it, or pass --column tags=NUMBER '
                "(or --tag-names, for numbered tags)."
            )
        return cells[self.word] or " ", tag


def read_conll(file: TextFile, columns: Mapping[str, str], numbered_tags: bool) -> Iterator[Row]:
    layout = _Columns(file.head, columns, numbered_tags)
    block: _Block | None = None
    for number, line, problem in file.lines():
        cells = _cells(line)
        image_id = None if problem or _is_tagged(cells) else _IMGID.match(line)
        if not problem and (image_id or not cells or cells[0] == "-DOCSTART-"):
            if block and (image_id or block.words or block.problem):  # a blank line may follow IMGID:
                yield block.row()
                block = None
            if image_id:
                block = _Block(f"{file.name}:{number}", image_id[1])
            continue
        if not problem and not (block and block.words) and _is_preamble(line, cells, layout, block):
            continue
        block = block or _Block(f"{file.name}:{number}")
        if block.problem:
            continue
        try:
            if problem:
                raise InputError(problem)
            word, tag = layout.parse(line, cells)
            block.characters += len(word) + 1
            if block.characters > MAX_CHARACTERS:
                raise InputError(
                    f"the post is past the limit of {MAX_CHARACTERS:,} characters. Put a blank line between posts."
                )
        except InputError as error:
            block.problem = Row(f"{file.name}:{number}", problem=str(error))
            continue
        block.words.append(word)
        block.tags.append(tag)
    if block:
        yield block.row()


def _is_preamble(line: str, cells: list[str], layout: _Columns, block: _Block | None) -> bool:
    """A comment before a post, or a title or header before the first."""
    if TAG.fullmatch(cells[-1]) and len(cells) > 1:
        return False
    if _COMMENT.match(line):
        return True
    if layout.count is not None or block is not None:
        return False
    if fold(cells[0]) in _HEADER[0] and fold(cells[-1]) in _HEADER[1]:
        return True
    return layout.tagged and not layout.bare and "\t" not in line.strip() and len(cells) > 2 and not _is_tagged(cells)


def write_conll(posts: Iterable[Post], stream: TextIO) -> None:
    lossy = 0
    for post in posts:
        spans, tags = words_and_tags(post)
        words = [re.sub(r"[\t\r\n]", " ", post.text[start:end]) for start, end in spans]
        image_id = next((_image_id(name) for name in post.image_names), None)
        if image_id is not None:
            stream.write(f"IMGID:{image_id}\n")
        lines = words if post.entities is None else [f"{word}\t{tag}" for word, tag in zip(words, tags, strict=True)]
        stream.write("".join(f"{line}\n" for line in lines) + "\n")
        kept_id = post.id is None or str(post.id) == image_id
        lossy += not (words and kept_id) or len(post.images) > 1 or bool(post.extra) or post.context is not None
    if lossy:
        log.warning(f"{lossy} posts have more than CoNLL holds (words, tags and one image id). The rest is left out.")


def _image_id(name: str) -> str:
    path = PurePath(" ".join(name.splitlines()))
    return path.stem if path.suffix == ".jpg" else path.name
