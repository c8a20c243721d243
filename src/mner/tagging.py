"""Tagging a whole file: a bad row becomes an error row, and the rest goes on."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from mner.errors import InputError
from mner.formats.writing import write
from mner.post import BadRow, Post
from mner.progress import progress_bar
from mner.runtime.tagger import Tagger
from mner.runtime.tally import Tally

_HOPELESS_ROWS = 1000


def peeked(rows: Iterator[Post | BadRow]) -> Iterator[Post | BadRow]:
    """The same rows, read as far as the first good one.

    A file that has none is an error, before a model is loaded and before any output is replaced.
    """
    bad: list[BadRow] = []
    for row in rows:
        if isinstance(row, Post):
            return chain(bad, [row], rows)
        bad.append(row)
        if len(bad) == _HOPELESS_ROWS:
            break
    if bad:
        raise InputError(bad[0].error)
    return iter(())


def tag_to_file(
    tagger: Tagger, rows: Iterable[Post | BadRow], target: Path, format: str | None, explain: bool = False
) -> Tally:
    tally = Tally()
    with progress_bar(shown=str(target) != "-") as bar:
        write(bar.track(tally.count(tagger.tag_rows(rows, explain)), description="Tagging"), target, format)
    tally.report()
    return tally
