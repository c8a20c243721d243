"""The pictures of many posts, each read once and in parallel."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from mner.images.pixels import ImageError, Pixels, load_pixels
from mner.post import ImageSource, ImageStatus, Post

_CHUNK = 64


class PostImages(NamedTuple):
    numbers: tuple[int, ...]
    status: ImageStatus
    errors: tuple[ImageError, ...]


def load_many(sources: Sequence[ImageSource], size: int) -> Iterator[Pixels | ImageError]:
    """Each picture or its error, in order, holding only a few in memory."""

    def load(source: ImageSource) -> Pixels | ImageError:
        try:
            return load_pixels(source, size)
        except ImageError as error:
            error.__context__ = None  # its frames would keep a half-decoded picture alive
            return error.with_traceback(None)

    if len(sources) <= 1:
        yield from map(load, sources)
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ThreadPoolExecutor(min(8, cores)) as pool:
        for start in range(0, len(sources), _CHUNK):
            yield from pool.map(load, sources[start : start + _CHUNK])


class ImageTable:
    """Numbers the distinct readable pictures of some posts. Run `load` to its end before asking `of`."""

    def __init__(self, posts: Iterable[Post]) -> None:
        self._sources = {_key(source): source for post in posts for source in post.images}
        self._numbers: dict[Hashable, int] = {}
        self._errors: dict[Hashable, ImageError] = {}
        self.readable: list[ImageSource] = []

    def __len__(self) -> int:
        return len(self._sources)

    @property
    def errors(self) -> list[ImageError]:
        return list(self._errors.values())

    def load(self, size: int) -> Iterator[Pixels]:
        """The pixels of picture 0, 1, 2 and so on."""
        for key, loaded in zip(self._sources, load_many(list(self._sources.values()), size), strict=True):
            if isinstance(loaded, ImageError):
                self._errors[key] = loaded
            else:
                self._numbers[key] = len(self.readable)
                self.readable.append(self._sources[key])
                yield loaded

    def of(self, post: Post) -> PostImages:
        keys = [_key(source) for source in post.images]
        numbers = tuple(self._numbers[key] for key in keys if key in self._numbers)
        errors = [self._errors[key] for key in keys if key in self._errors]
        status: ImageStatus = "used" if numbers else errors[0].status if errors else "none"
        return PostImages(numbers, status, tuple(errors))


def _key(source: ImageSource) -> Hashable:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source if isinstance(source, bytes) else id(source)
