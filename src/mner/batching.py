"""The one path from posts to arrays: words become overlapping windows, and windows become padded batches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mner.post import Span
from mner.text.pieces import Piecer


@dataclass(frozen=True, slots=True)
class Window:
    """As much of a post as the encoder can read at once.

    It holds the post's words from `first` on, and answers for those in `core`. The cores of a post's windows
    cover it exactly once.
    """

    pieces: list[int]
    word_starts: list[int]
    first: int
    core: range
    context: int = 0  # how many pieces at the end are the post's context

    def without_context(self) -> Window:
        return replace(self, pieces=self.pieces[: len(self.pieces) - self.context], context=0)


class Batch(NamedTuple):
    pieces: NDArray[np.int64]  # (windows, pieces)
    piece_mask: NDArray[np.bool_]
    word_starts: NDArray[np.int64]  # (windows, words): each word's first piece
    word_mask: NDArray[np.bool_]


def make_windows(text: str, words: Sequence[Span], piecer: Piecer, context: str | None = None) -> list[Window]:
    """Windows that overlap by a quarter. A word in an overlap goes to the window where it has more context."""
    word_pieces = [piecer.pieces(text[start:end]) for start, end in words]
    offsets = list(accumulate(map(len, word_pieces), initial=0))
    after = piecer.context(context)
    windows = []
    first = covered = 0
    while covered < len(words):
        stop = bisect_right(offsets, offsets[first] + piecer.room) - 1
        following = max(first + 1, bisect_left(offsets, offsets[stop] - piecer.room // 4))
        core = range(covered, stop if stop == len(words) else (following + stop + 1) // 2)
        pieces = [*piecer.opening, *chain.from_iterable(word_pieces[first:stop]), *piecer.closing, *after]
        shift = len(piecer.opening) - offsets[first]
        windows.append(Window(pieces, [offset + shift for offset in offsets[first:stop]], first, core, len(after)))
        first, covered = following, core.stop
    return windows


def pad(rows: Sequence[Sequence[int]]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Rows padded with zeros, and their mask."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    padded = np.zeros(mask.shape, np.int64)
    padded[mask] = list(chain.from_iterable(rows))
    return padded, mask


def stack(rows: Sequence[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Arrays of several lengths padded with zeros, to a length of at least 1, and their mask."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
    padded = np.zeros((*mask.shape, *rows[0].shape[1:]), rows[0].dtype)
    for place, row in zip(padded, rows, strict=True):
        place[: len(row)] = row
    return padded, mask


def collate(windows: Sequence[Window]) -> Batch:
    return Batch(*pad([window.pieces for window in windows]), *pad([window.word_starts for window in windows]))


def group_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices in groups of like length, each at most `budget` long when padded (or a single item)."""
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[index] > budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group
