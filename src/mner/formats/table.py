"""CSV and TSV, as spreadsheets save them."""

import csv
import json
import re
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO

from mner.errors import InputError
from mner.formats.fields import FIELDS, as_list, fold
from mner.formats.json_files import to_json
from mner.formats.lines import MAX_ROW_CHARACTERS, TOO_LONG, Line, Row, TextFile

_TITLE_LINES = 30
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_ESCAPED = "mner_escaped"  # lists the row's cells that were given a leading apostrophe

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


def find_header(head: str, columns: Mapping[str, str], usual: str) -> tuple[int, str, list[str]] | None:
    """The header's line, the delimiter and the names: of the first lines, the one that names the most known fields."""
    chosen = {fold(name) for name in columns.values()}
    known = {name for names in FIELDS.values() for name in names} | chosen
    textual = {fold(columns[role]) for role in ("text", "tokens") if role in columns}
    textual = textual or {*FIELDS["text"], *FIELDS["tokens"]}
    best, header = 0, None
    for number, line in enumerate(re.split(r"\r\n|\r|\n", head)[:_TITLE_LINES], 1):
        for delimiter in dict.fromkeys(usual + ",;\t|"):
            names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
            folded = set(map(fold, names))
            if folded & textual and len(folded & known) > best:
                best, header = len(folded & known), (number, delimiter, names)
    return header


def read_table(file: TextFile, columns: Mapping[str, str], usual: str) -> Iterator[Row]:
    if not file.head.strip():
        return
    if (header := find_header(file.head, columns, usual)) is None:
        first = file.head.strip().splitlines()[0][:120]
        raise InputError(
            f'{file.name}:1: no text column in the header ({first}). Name it "text", or pass --column text=NAME.'
        )
    header_line, delimiter, names = header
    folded = [fold(name) for name in names if name]
    if twice := next((name for name in folded if folded.count(name) > 1), None):
        raise InputError(f'{file.name}:{header_line}: two columns are called "{twice}". Rename one.')
    for role, name in columns.items():
        if fold(name) not in folded:
            raise InputError(
                f'{file.name}:{header_line}: no column "{name}" for --column {role}. It has {", ".join(names)}.'
            )
    lines = (line for line in file.lines() if line.number > header_line)
    for number, cells, problem in _split_rows(lines, delimiter):
        where = f"{file.name}:{number}"
        if problem:
            yield Row(where, problem=problem)
        elif any(cell.strip() for cell in cells[len(names) :]):
            cause = f"{len(cells)} cells under {len(names)} columns. Put quotes around text that holds {delimiter!r}."
            yield Row(where, problem=cause)
        elif any(cell.strip() for cell in cells) and [cell.strip() for cell in cells] != names:
            yield Row(where, _record(names, cells))


def _split_rows(lines: Iterator[Line], delimiter: str) -> Iterator[tuple[int, list[str], str | None]]:
    """A stray quote spoils only its own line: the lines that it swallowed are read again."""
    again: deque[Line] = deque()
    used: list[Line] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            used.append(line)
            yield line.text

    reader = csv.reader(feed(), delimiter=delimiter, strict=True)
    while True:
        used.clear()
        try:
            cells, problem = next(reader), None
        except StopIteration:
            return
        except csv.Error as error:
            again.extendleft(reversed(used[1:]))
            del used[1:]
            reader = csv.reader(feed(), delimiter=delimiter, strict=True)
            cells = used[0].text.rstrip("\r\n").split(delimiter)
            stray = 'a quote is not closed or not doubled. Write " inside a quoted cell as "".'
            problem = (
                TOO_LONG if "limit" in str(error) else None if delimiter == "\t" else stray
            )  # TSV often has no quoting
        yield used[0].number, cells, next((line.problem for line in used if line.problem), problem)


def _record(names: list[str], cells: list[str]) -> dict[str, Any]:
    padded = cells + [""] * (len(names) - len(cells))
    record: dict[str, Any] = {name: cell for name, cell in zip(names, padded, strict=False) if name}
    for name in map(str, as_list(record.pop(_ESCAPED, None)) or []):
        if name in record:
            record[name] = record[name].removeprefix("'")
    for name in record.keys() & {"entities", "entity_annotations"}:
        if record[name] == "null":
            record[name] = None
    return record


@contextmanager
def spooled(records: Iterable[dict[str, Any]]) -> Iterator[tuple[dict[str, set[str]], Iterator[dict[str, Any]]]]:
    """A table must know its columns before its first row. Gives each column's kinds of value, then the rows."""
    kinds: dict[str, set[str]] = {}
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="\n") as spool:
        for record in records:
            for name, value in record.items():
                kinds.setdefault(name, set()).update(() if value is None else [_kind(value)])
            spool.write(to_json(record) + "\n")
        spool.seek(0)
        yield kinds or {"text": {"str"}}, map(json.loads, spool)


def _kind(value: Any) -> str:
    if isinstance(value, list):
        return "strings" if all(isinstance(item, str) for item in value) else "other"
    return "other" if type(value) is int and abs(value) >= 2**63 else type(value).__name__


def _escape(record: dict[str, Any]) -> dict[str, Any]:
    """Keep text from becoming a formula, and note where, so that reading it back moves no offset."""
    risky = [name for name, value in record.items() if isinstance(value, str) and _FORMULA.match(value)]
    return record | {name: f"'{record[name]}" for name in risky} | ({_ESCAPED: risky} if risky else {})


def write_table(records: Iterable[dict[str, Any]], stream: TextIO, delimiter: str) -> None:
    writer = csv.writer(stream, delimiter=delimiter, quoting=csv.QUOTE_ALL, lineterminator="\n")
    with spooled(map(_escape, records)) as (columns, rows):
        writer.writerow(f"'{name}" if _FORMULA.match(name) else name for name in columns)
        for row in rows:
            writer.writerow(_cell(name, row.get(name)) for name in columns)


def _cell(name: str, value: Any) -> str:
    if value is None and name not in ("entities", "entity_annotations"):  # there, a blank cell means no entities
        return ""
    return value if isinstance(value, str) else to_json(value)
