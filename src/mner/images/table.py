"""The pictures of many posts, each read once and in parallel."""

import os
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from mner.images.crops import Crop, Cropper
from mner.images.pixels import ImageError, Pixels
from mner.post import ImageSource, ImageStatus, Post
from mner.threads import ordered_map, usable_cores


class PostImages(NamedTuple):
    status: ImageStatus
    crops: tuple[int, ...] = ()  # numbers in the table
    owners: tuple[int, ...] = ()  # for each crop, which of the post's pictures it is from
    errors: tuple[ImageError, ...] = ()


def decoding_threads() -> int:
    return min(16, usable_cores())


class ImageTable:
    """Numbers the crops of some posts' distinct readable pictures. Run `load` to its end before asking `of`."""

    def __init__(self, posts: Iterable[Post], cropper: Cropper) -> None:
        self.cropper = cropper
        self._pictures = {key: picture for post in posts for key, picture in self._keyed(post)}
        self._numbers: dict[Hashable, range] = {}
        self._errors: dict[Hashable, ImageError] = {}
        self.crops: list[Crop] = []

    def __len__(self) -> int:
        return len(self._pictures)

    @property
    def errors(self) -> list[ImageError]:
        return list(self._errors.values())

    def load(self) -> Iterator[list[tuple[Crop, Pixels]]]:
        """Each picture's crops, or none if it cannot be read. They are numbered in this order."""
        loads = ordered_map(self._load, self._pictures.values(), decoding_threads(), ahead=8)
        for key, loaded in zip(self._pictures, loads, strict=True):
            if isinstance(loaded, ImageError):
                self._errors[key], loaded = loaded, []
            self._numbers[key] = range(len(self.crops), len(self.crops) + len(loaded))
            self.crops += [crop for crop, _ in loaded]
            yield loaded

    def of(self, post: Post) -> PostImages:
        keys = [key for key, _ in self._keyed(post)]
        crops = tuple(number for key in keys for number in self._numbers.get(key, ()))
        owners = tuple(owner for owner, key in enumerate(keys) for _ in self._numbers.get(key, ()))
        errors = tuple(self._errors[key] for key in keys if key in self._errors)
        return PostImages("used" if crops else errors[0].status if errors else "none", crops, owners, errors)

    def _load(self, picture: tuple[ImageSource, Any]) -> list[tuple[Crop, Pixels]] | ImageError:
        try:
            return self.cropper.crops(*picture)
        except ImageError as error:
            error.__context__ = None  # its frames would keep a half-decoded picture alive
            return error.with_traceback(None)

    def _keyed(self, post: Post) -> Iterator[tuple[Hashable, tuple[ImageSource, Any]]]:
        """A post's boxes belong to its first picture."""
        for index, source in enumerate(post.images):
            boxes = post.extra.get("boxes") if index == 0 and self.cropper.kind == "given" else None
            named = isinstance(source, str | os.PathLike | bytes)
            yield (os.fspath(source) if named else id(source), repr(boxes)), (source, boxes)  # type: ignore[arg-type]
