"""An input as parts that a worker can read by itself. The same input always gives the same parts."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mner.errors import InputError
from mner.formats.json_files import read_json_lines
from mner.formats.lines import HEAD_BYTES, Row, TextFile
from mner.formats.parquet import count_rows, read_parquet

_JSON_LINES, _PARQUET = (".jsonl", ".ndjson"), (".parquet", ".pq")
_PARTS = 100  # what a small input is cut into, so that workers end together
_PART_BYTES, _PART_ROWS = (32_000, 4_000_000), (200, 20_000)


class Part(NamedTuple):
    """Bytes `start` to `stop` of JSON Lines, after `lines` lines, or those rows of Parquet."""

    path: str
    start: int
    stop: int
    lines: int = 0

    def rows(self, encoding: str | None) -> Iterator[Row]:
        if Path(self.path).suffix.lower() in _PARQUET:
            yield from read_parquet(Path(self.path), range(self.start, self.stop))
            return
        with open(self.path, "rb") as file:
            file.seek(self.start)
            stretch: Any = io.BufferedReader(_Stretch(file, self.stop - self.start), HEAD_BYTES)
            yield from read_json_lines(TextFile(self.path, stretch, encoding or "utf-8", self.lines))


class _Stretch(io.RawIOBase):
    def __init__(self, file: io.BufferedReader, length: int) -> None:
        self._file, self._left = file, length

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left -= (count := self._file.readinto(buffer[: self._left]))
        return count


def input_files(source: Path) -> list[Path]:
    if not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path.")
    inside = sorted(path for path in source.iterdir() if path.name[0] not in "._") if source.is_dir() else [source]
    if not (paths := [path for path in inside if path.is_file() and path.suffix.lower() in _JSON_LINES + _PARQUET]):
        raise InputError(f"{source}: mner batch reads .jsonl and .parquet files. Make one with mner convert.")
    return paths


def split(paths: list[Path], encoding: str | None) -> list[Part]:
    parts = []
    for path in paths:
        if path.suffix.lower() in _PARQUET:
            rows = count_rows(path)
            step = _step(rows * len(paths), _PART_ROWS)
            parts += [Part(str(path), start, min(rows, start + step)) for start in range(0, rows, step)]
        else:
            parts += _split_lines(path, _step(path.stat().st_size * len(paths), _PART_BYTES), encoding)
    return parts


def _step(total: int, bounds: tuple[int, int]) -> int:
    return min(max(math.ceil(total / _PARTS), bounds[0]), bounds[1])


def _split_lines(path: Path, step: int, encoding: str | None) -> Iterator[Part]:
    with path.open("rb", buffering=HEAD_BYTES) as file:
        text = TextFile(str(path), file, encoding)  # type: ignore[arg-type]
        if "\n\n".encode(text.encoding)[-2:] != b"\n\n":
            raise InputError(f"{path}: a {text.encoding} file cannot be read in parts. Make a copy with mner convert.")
        start = lines = 0
        while chunk := file.read(step):
            count = chunk.count(b"\n")
            while not chunk.endswith(b"\n") and (chunk := file.readline(step)):
                count += chunk.endswith(b"\n")
            yield Part(str(path), start, file.tell(), lines)
            start, lines = file.tell(), lines + count
