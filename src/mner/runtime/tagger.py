"""The tagger: posts in, entities out."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mner.decoding import Decoded, decode
from mner.errors import InputError
from mner.folder import Calibration
from mner.formats.options import ReadOptions
from mner.formats.reading import read_rows
from mner.formats.records import image_sources
from mner.post import BadRow, ImageSource, Post
from mner.result import Result
from mner.runtime.answers import Answers
from mner.runtime.backend import Backend
from mner.runtime.seeing import See, Seen
from mner.runtime.stages import Reading, fuse, read_text
from mner.text.names import KnownNames
from mner.text.pieces import Piecer
from mner.text.words import SplitRule

log = logging.getLogger("mner")

# Posts are sorted by length a chunk at a time, so memory stays the same however many there are.
_CHUNK_POSTS, _CHUNK_CHARACTERS, _CHUNK_IMAGES, _CHUNK_IMAGE_BYTES = 1024, 60_000, 512, 100_000_000
_HELD_IMAGE_BYTES = 4_000_000  # what a PIL image is taken to hold


class Parts(NamedTuple):
    """What a tagger is made of. `see` is None for a model that reads text alone."""

    backend: Backend
    labels: Sequence[str]
    rule: SplitRule
    piecer: Piecer
    see: See | None = None
    calibration: Mapping[Any, Calibration] = {}
    skip_above: float | None = None  # how sure the text must be for the post's pictures to stay unopened
    names: KnownNames | None = None


class Tagger:
    """Made by `mner.load` and `mner.train`."""

    def __init__(self, parts: Parts) -> None:
        self.parts, self.labels = parts, list(parts.labels)
        self._answers = Answers(self.labels, parts.calibration)
        self._said: set[str] = set()

    @property
    def uses_images(self) -> bool:
        return self.parts.see is not None

    def tag(
        self,
        text: str,
        image: ImageSource | Sequence[ImageSource] | None = None,
        context: str | None = None,
        *,
        boxes: Sequence[Sequence[float]] | None = None,
        explain: bool = False,
    ) -> Result:
        """Tag one post. `image` is a path, bytes, a PIL image, or a list of them.

        With `explain`, each entity also says where in the picture it looked.
        """
        if not isinstance(text, str):
            raise InputError(f"tag takes one post's text, not a {type(text).__name__}. For many posts, use tag_many.")
        if not isinstance(context, str | None):
            raise InputError(f"context is text, not a {type(context).__name__}.")
        extra = {} if boxes is None else {"boxes": np.asarray(boxes, object).tolist()}
        [result] = self.tag_posts([Post(text, image_sources(image), context=context, extra=extra)], explain)
        for problem in result.image_problems:
            log.warning(f"{problem}. The post is tagged without this picture.")
        return result

    def tag_many(self, posts: Iterable[Any], *, explain: bool = False) -> Iterator[Result]:
        """Stream results in input order, from posts, dicts, strings, a DataFrame or a Hugging Face dataset."""
        if isinstance(posts, str | bytes | os.PathLike):
            raise InputError(
                "tag_many takes many posts. Use tag(text) for one, or tag_many(mner.read(path)) for a file."
            )
        return _only_results(self.tag_rows(read_rows(posts, ReadOptions(labels=False)), explain))

    def tag_rows(self, rows: Iterable[Post | BadRow], explain: bool = False) -> Iterator[Result | BadRow]:
        """Like `tag_many`, for posts that have been read. A bad row keeps its place."""
        for chunk in _chunks(rows):
            results = iter(self.tag_posts([row for row in chunk if isinstance(row, Post)], explain))
            yield from (row if isinstance(row, BadRow) else next(results) for row in chunk)

    def read(self, posts: Sequence[Post]) -> list[Reading]:
        """The text stage alone."""
        if not self.parts.piecer.context_room and any(post.context for post in posts):
            self._say("This model was not trained with context, so it does not read it.")
        readings = read_text(posts, self.parts.backend, self.parts.rule, self.parts.piecer)
        if self.parts.names is not None:
            for reading in readings:
                reading.add("emissions", self.parts.names.nudges(reading.text, reading.words, 1 + 2 * len(self.labels)))
        return readings

    def tag_posts(
        self, posts: Sequence[Post], explain: bool = False, readings: list[Reading] | None = None
    ) -> list[Result]:
        """Posts that are few enough to be held at once. `readings` saves reading the same texts again."""
        readings, decoded, alone, seen = self._run(posts, readings)
        return [self._answers.result(*row, explain) for row in zip(posts, readings, decoded, alone, seen, strict=True)]

    def readings(self, posts: Iterable[Post]) -> Iterator[Reading]:
        """The model's outputs for each word, before decoding."""
        for chunk in _chunks(posts):
            yield from self._run([row for row in chunk if isinstance(row, Post)])[0]

    def _run(
        self, posts: Sequence[Post], known: list[Reading] | None = None
    ) -> tuple[list[Reading], list[Decoded], list[Decoded | None], list[Seen]]:
        backend, transitions = self.parts.backend, self.parts.backend.transitions()
        readings = self.read(posts) if known is None else list(known)
        alone: list[Decoded | None] = [None] * len(posts)
        if any(reading.has("emissions") for reading in readings):
            alone = list(decode([reading["emissions"] for reading in readings], transitions))
        seen = self._see(posts, alone)
        open_ = [at for at, own in enumerate(seen) if alone[at] is None or own.regions is not None]
        fused = fuse([readings[at] for at in open_], [seen[at].regions for at in open_], backend)
        decoded = [answer or Decoded([], 1.0) for answer in alone]
        for at, reading, answer in zip(open_, fused, decode([r["emissions"] for r in fused], transitions), strict=True):
            readings[at], decoded[at] = reading, answer
        return readings, decoded, alone, seen

    def _see(self, posts: Sequence[Post], alone: Sequence[Decoded | None]) -> list[Seen]:
        see, threshold = self.parts.see, self.parts.skip_above
        if see is None:
            if any(post.images for post in posts):
                self._say(
                    "This model reads text alone, so it cannot use images. To train one that can, on posts with "
                    "pictures: mner train DATA --out DIR"
                )
            return [Seen("unused" if post.images else "none") for post in posts]
        sure = [threshold is not None and (text is None or text.sureness >= threshold) for text in alone]
        seen = iter(see([post for post, skip in zip(posts, sure, strict=True) if not skip]))
        return [
            Seen("skipped" if post.images else "none") if skip else next(seen)
            for post, skip in zip(posts, sure, strict=True)
        ]

    def _say(self, warning: str) -> None:
        if warning not in self._said:
            self._said.add(warning)
            log.warning(warning)


def _only_results(rows: Iterable[Result | BadRow]) -> Iterator[Result]:
    for row in rows:
        if isinstance(row, BadRow):
            raise InputError(row.error)
        yield row


def _chunks(rows: Iterable[Post | BadRow]) -> Iterator[list[Post | BadRow]]:
    chunk: list[Post | BadRow] = []
    characters = images = held = 0
    try:
        for row in rows:
            chunk.append(row)
            if isinstance(row, Post):
                characters += len(row.text)
                images += len(row.images)
                in_memory = [image for image in row.images if not isinstance(image, str | os.PathLike)]
                held += sum(len(image) if isinstance(image, bytes) else _HELD_IMAGE_BYTES for image in in_memory)
            full = characters >= _CHUNK_CHARACTERS or images >= _CHUNK_IMAGES or held >= _CHUNK_IMAGE_BYTES
            if full or len(chunk) >= _CHUNK_POSTS:
                yield chunk
                chunk, characters, images, held = [], 0, 0, 0
    except InputError:
        yield chunk  # the posts before the fault are good
        raise
    yield chunk
