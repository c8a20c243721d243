"""JSON Lines, and JSON documents read an item at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from mner.errors import InputError
from mner.formats.lines import HEAD_BYTES, MAX_ROW_CHARACTERS, TOO_LONG, Row, TextFile

_SEPARATORS = re.compile(r"[\s,\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _cause(error: Exception) -> str:
    return error.msg if isinstance(error, json.JSONDecodeError) else "too deep, or a number too long"


def read_json_lines(file: TextFile) -> Iterator[Row]:
    for number, text, problem in file.lines():
        where = f"{file.name}:{number}"
        if problem:
            yield Row(where, problem=problem)
        elif text.strip():
            try:
                yield Row(where, _DECODER.decode(text))
            except (ValueError, RecursionError) as error:
                yield Row(where, problem=f"not valid JSON ({_cause(error)}). Each line must be one whole object.")


def read_json(file: TextFile) -> Iterator[Row]:
    """The items of an array, or objects that follow one another. After broken JSON there is no way to go on."""
    buffer, at, line = "", 0, 1
    in_array = ended = False
    while True:
        start = _SEPARATORS.match(buffer, at).end()  # type: ignore[union-attr]
        line += buffer.count("\n", at, start)
        at = start
        if buffer[at : at + 1] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        try:
            record, stop = _DECODER.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            if not ended and len(buffer) - at < MAX_ROW_CHARACTERS:
                more = file.stream.read(max(HEAD_BYTES, len(buffer) - at))
                buffer, at, ended = buffer[at:] + more, 0, not more
                continue
            if at == len(buffer) and not in_array:
                return
            place = getattr(error, "pos", at)
            if not ended and (place > len(buffer) - 20 or _cause(error).startswith("Unterminated")):
                raise InputError(f"{file.name}:{line}: {TOO_LONG}") from None
            line += buffer.count("\n", at, place)
            raise InputError(f"{file.name}:{line}: not valid JSON ({_cause(error)}). Mend the file there.") from None
        yield Row(f"{file.name}:{line}", record, file.undecoded(buffer[at:stop]))
        line += buffer.count("\n", at, stop)
        at = stop


def write_json_lines(records: Iterable[Any], stream: TextIO) -> None:
    for record in records:
        stream.write(to_json(record) + "\n")


def write_json(records: Iterable[Any], stream: TextIO) -> None:
    stream.write("[")
    for index, record in enumerate(records):
        stream.write((",\n" if index else "\n") + to_json(record))
    stream.write("\n]\n")
