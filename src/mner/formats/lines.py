"""A file as numbered lines of bounded length."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mner.errors import InputError
from mner.post import MAX_CHARACTERS

HEAD_BYTES = 1 << 16
MAX_ROW_CHARACTERS = 100 * MAX_CHARACTERS  # room for the longest post with its tokens and entities
TOO_LONG = (
    f"the row has over {MAX_ROW_CHARACTERS:,} characters, and a post's limit is {MAX_CHARACTERS:,}. "
    "Split it into shorter posts."
)

_UNDECODED = re.compile("[\udc80-\udcff]")


class Row(NamedTuple):
    """What a container yields: a record, or else the cause for which the row could not be read."""

    where: str
    record: Any = None
    problem: str | None = None
    named: bool = False  # the container chose the fields' names, so the user's choice of columns is spent


class Line(NamedTuple):
    number: int
    text: str
    problem: str | None


class TextFile:
    """Bytes that the encoding cannot explain spoil only the line that they are on."""

    def __init__(self, name: str, binary: io.BufferedReader, encoding: str | None, lines_before: int = 0) -> None:
        self.name, self._lines_before = name, lines_before
        start = binary.peek(HEAD_BYTES)
        self.encoding = encoding or json.detect_encoding(start)  # by the byte-order mark; otherwise UTF-8
        try:
            self.stream = io.TextIOWrapper(binary, self.encoding, "surrogateescape", newline="")
            self.head = start.decode(self.encoding, "replace").lstrip("\ufeff")
        except LookupError, UnicodeError:
            raise InputError(f'--encoding: "{encoding}" is not a text encoding. Try utf-8 or cp1252.') from None
        if "\0" in self.head[:200]:
            raise InputError(
                f"{name}: this is not a text file, or not {self.encoding}. Unpack an archive, save a spreadsheet "
                "as CSV, or pass --encoding NAME."
            )

    def undecoded(self, text: str) -> str | None:
        if text.isascii() or not _UNDECODED.search(text):
            return None
        return f"the text is not {self.encoding}. Save the file as UTF-8, or pass --encoding NAME (such as cp1252)."

    def lines(self) -> Iterator[Line]:
        """Lines with their endings."""
        number = self._lines_before
        while text := self.stream.readline(MAX_ROW_CHARACTERS):
            number += 1
            if len(text) < MAX_ROW_CHARACTERS:
                yield Line(number, text.lstrip("\ufeff"), self.undecoded(text))
                continue
            yield Line(number, "", TOO_LONG)
            while text and not text.endswith(("\n", "\r")):
                text = self.stream.readline(HEAD_BYTES)
