"""From the name that a post gives a picture to its path."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from mner.images.pixels import URL
from mner.post import ImagePath

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".heic", ".JPG", ".JPEG", ".PNG", ".HEIC")


class ImageFinder:
    """Looks in `folder` if one is given; otherwise in `home` (the posts' own folder), `images` and `<home>_images`."""

    def __init__(self, home: Path, folder: str | os.PathLike[str] | None = None) -> None:
        home = Path(os.path.abspath(home))
        benchmark = f"{home.name}_images"
        usual = [home, home / "images", home / benchmark, home.parent / benchmark]
        self._chosen = folder is not None
        self.searched = tuple(map(str, usual)) if folder is None else (os.path.abspath(folder),)
        self._folders = [path for path in self.searched if os.path.isdir(path)]

    def find(self, name: str) -> list[ImagePath]:
        """The picture, or the several that AutoGluon joins with semicolons."""
        if (found := self._look(name)) is None and ";" in name and not URL.match(name) and name[:5] != "data:":
            return [path for part in name.split(";") if part.strip() for path in self.find(part.strip())]
        return [
            found
            or ImagePath.of(name if URL.match(name) else os.path.join(self.searched[0], name), name, self.searched)
        ]

    def _look(self, name: str) -> ImagePath | None:
        for candidate in self._candidates(name):
            bare = not os.path.splitext(candidate)[1][1:].isalpha()  # an id, as after IMGID:
            for folder in self._folders:
                for suffix in ("", *_SUFFIXES) if bare else ("",):
                    if os.path.isfile(path := os.path.join(folder, candidate + suffix)):
                        return ImagePath.of(path, name + suffix if candidate == name else name)
        return None

    def _candidates(self, name: str) -> Iterator[str]:
        forward = name.replace("\\", "/")
        if not URL.match(name):
            yield from dict.fromkeys([name, forward])
        if self._chosen:  # the name may hold another machine's path, or the URL that the picture was saved from
            inner = unquote(forward.partition("?d=")[2] or forward.partition("?")[0])  # ?d= is Label Studio's
            parts = [part for part in inner.split("/") if part]
            yield from ("/".join(parts[first:]) for first in range(max(0, len(parts) - 8), len(parts)))
