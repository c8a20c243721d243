"""Writing posts that were read from somewhere else, so that they still find their pictures."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from mner.errors import InputError
from mner.formats.writing import write
from mner.images.finding import ImageFinder
from mner.post import ImagePath, ImageSource, Post

log = logging.getLogger("mner")


def convert_file(posts: Iterable[Post], target: Path, format: str | None) -> dict[str, int]:
    """Returns how many posts and entities were written."""
    counts = {"posts": 0, "entities": 0}
    finder = ImageFinder(target.parent)

    def renamed(image: ImageSource) -> ImageSource:
        if isinstance(image, ImagePath) and os.path.isfile(image) and finder.find(image.given) != [image]:
            return ImagePath.of(image, os.path.relpath(image, target.parent.resolve()))
        return image

    def moved() -> Iterator[Post]:
        for post in posts:
            if len(post.image_names) < len(post.images):
                raise InputError(
                    f"{post.where}: the picture is stored inside the file, and converting would lose it. "
                    "Use the file as it is, or pass --no-images."
                )
            counts["posts"] += 1
            counts["entities"] += len(post.entities or [])
            yield post if str(target) == "-" else replace(post, images=tuple(map(renamed, post.images)))

    write(moved(), target, format)
    log.info(f"Wrote {counts['posts']} posts with {counts['entities']} entities.")
    return counts
