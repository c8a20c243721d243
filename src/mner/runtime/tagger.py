"""The tagger: posts in, entities out."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mner.errors import InputError
from mner.formats.options import ReadOptions
from mner.formats.reading import read_rows
from mner.formats.records import image_sources
from mner.images.table import ImageTable, PostImages
from mner.post import BadRow, ImageSource, Post, Result
from mner.runtime.predict import Backend, Prepared, predict
from mner.text.pieces import Piecer
from mner.text.words import SplitRule

log = logging.getLogger("mner")

# Posts are sorted by length a chunk at a time, so memory stays the same however many there are.
_CHUNK_POSTS, _CHUNK_CHARACTERS, _CHUNK_IMAGES = 1024, 200_000, 128


class Tagger:
    """Made by `mner.load` and `mner.train`. `image_size` is None for a model that reads text alone."""

    def __init__(
        self, backend: Backend, labels: Sequence[str], rule: SplitRule, piecer: Piecer, image_size: int | None
    ) -> None:
        self.labels = list(labels)
        self._backend, self._rule, self._piecer, self._image_size = backend, rule, piecer, image_size
        self._said_unused = False

    @property
    def uses_images(self) -> bool:
        return self._image_size is not None

    def tag(
        self, text: str, image: "ImageSource | Sequence[ImageSource] | None" = None, context: str | None = None
    ) -> Result:
        """Tag one post. `image` is a path, bytes, a PIL image, or a list of them."""
        if not isinstance(text, str):
            raise InputError(f"tag takes one post's text, not a {type(text).__name__}. For many posts, use tag_many.")
        [result] = self._tag_posts([Post(text, image_sources(image), context=context)])
        for problem in result.image_problems:
            log.warning(f"{problem}. The post is tagged without this picture.")
        return result

    def tag_many(self, posts: Iterable[Any]) -> Iterator[Result]:
        """Stream results in input order, from posts, dicts, strings, a DataFrame or a Hugging Face dataset."""
        if isinstance(posts, str | bytes | os.PathLike):
            raise InputError(
                "tag_many takes many posts. Use tag(text) for one, or tag_many(mner.read(path)) for a file."
            )
        return self._results(read_rows(posts, ReadOptions(labels=False)))

    def _results(self, rows: Iterable[Post | BadRow]) -> Iterator[Result]:
        for row in self.tag_rows(rows):
            if isinstance(row, BadRow):
                raise InputError(row.error)
            yield row

    def tag_rows(self, rows: Iterable[Post | BadRow]) -> Iterator[Result | BadRow]:
        """Like `tag_many`, for posts that have been read. A bad row keeps its place."""
        for chunk in self._chunks(rows):
            results = iter(self._tag_posts([row for row in chunk if isinstance(row, Post)]))
            yield from (row if isinstance(row, BadRow) else next(results) for row in chunk)

    def _chunks(self, rows: Iterable[Post | BadRow]) -> Iterator[list[Post | BadRow]]:
        chunk: list[Post | BadRow] = []
        characters = images = 0
        try:
            for row in rows:
                chunk.append(row)
                if isinstance(row, Post):
                    characters += len(row.text)
                    images += sum(self.uses_images or not isinstance(image, str) for image in row.images)
                if len(chunk) >= _CHUNK_POSTS or characters >= _CHUNK_CHARACTERS or images >= _CHUNK_IMAGES:
                    yield chunk
                    chunk, characters, images = [], 0, 0
        except InputError:
            yield chunk  # the posts before the fault are good
            raise
        yield chunk

    def _tag_posts(self, posts: Sequence[Post]) -> list[Result]:
        regions: Sequence[Any] = []
        if self._image_size is None:
            images = [self._unused(post) for post in posts]
        else:
            table = ImageTable(posts)
            regions = self._backend.regions(list(table.load(self._image_size)))
            images = [table.of(post) for post in posts]
        prepared = [
            Prepared.of(post, self._rule, self._piecer, own.numbers) for post, own in zip(posts, images, strict=True)
        ]
        found = predict(prepared, self._backend, self.labels, lambda numbers: [regions[n] for n in numbers])
        return [
            Result(post, entities, own.status, tuple(map(str, own.errors)))
            for post, entities, own in zip(posts, found, images, strict=True)
        ]

    def _unused(self, post: Post) -> PostImages:
        if post.images and not self._said_unused:
            self._said_unused = True
            log.warning(
                "This model reads text alone, so it cannot use images. To train one that can, on posts with "
                "pictures: mner train DATA --out DIR"
            )
        return PostImages((), "unused" if post.images else "none", ())
