"""Posts, their entities, and the result of tagging one."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from mner.errors import InputError

if TYPE_CHECKING:
    from PIL import Image

MAX_CHARACTERS = 100_000
MAX_IMAGES = 32

Span: TypeAlias = tuple[int, int]
ImageSource: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image"
ImageStatus: TypeAlias = Literal["used", "none", "missing", "unreadable", "unused"]


class ImagePath(str):
    """Where a picture is. It remembers the name that its post gave, and the folders that were searched for it."""

    given: str
    searched: tuple[str, ...]

    @classmethod
    def of(cls, path: str, given: str, searched: tuple[str, ...] = ()) -> ImagePath:
        found = cls(path)
        found.given, found.searched = given, searched
        return found


@dataclass(frozen=True, slots=True)
class Entity:
    """A labelled stretch of a post. Offsets count code points, end exclusive.

    An `orphan` was opened by an `I-` tag in a BIO file: lenient scoring counts it and strict scoring does not.
    """

    start: int
    end: int
    label: str
    text: str = ""
    score: float | None = None
    orphan: bool = field(default=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"start": self.start, "end": self.end, "label": self.label, "text": self.text}
        if self.score is not None:
            record["score"] = self.score
        if self.orphan:
            record["orphan"] = True
        return record


@dataclass(frozen=True, slots=True)
class Post:
    """Text with its pictures.

    `entities` is None when the post is unlabelled, and `words` is None unless its source had split it.
    `extra` holds the source's other fields, and `where` its file and line.
    """

    text: str
    images: tuple[ImageSource, ...] = ()
    id: str | int | None = None
    context: str | None = None
    entities: list[Entity] | None = None
    words: list[Span] | None = field(default=None, repr=False)
    extra: dict[str, Any] = field(default_factory=dict)
    where: str = field(default="post", compare=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise InputError(
                f"{self.where}: the post has {len(self.text):,} characters, past the limit of "
                f"{MAX_CHARACTERS:,}. Split it into shorter posts."
            )
        if len(self.images) > MAX_IMAGES:
            raise InputError(
                f"{self.where}: the post has {len(self.images)} images, past the limit of {MAX_IMAGES}. Keep fewer."
            )

    @property
    def image_names(self) -> list[str]:
        """Its pictures as the source named them. Those held in memory have no name."""
        paths = [image for image in self.images if isinstance(image, str | os.PathLike)]
        return [path.given if isinstance(path, ImagePath) else os.fspath(path) for path in paths]

    def to_dict(self) -> dict[str, Any]:
        """The post as a record of mner's JSON Lines."""
        record: dict[str, Any] = {} if self.id is None else {"id": self.id}
        record["text"] = self.text
        if names := self.image_names:
            record["image"] = names[0] if len(names) == 1 else names
        if self.context is not None:
            record["context"] = self.context
        if self.words is not None:
            record["tokens"] = [self.text[start:end] for start, end in self.words]
        record |= self.extra
        if self.entities is not None:
            record["entities"] = [entity.to_dict() for entity in self.entities]
        return record


@dataclass(frozen=True, slots=True)
class BadRow:
    """A row that could not be read as a post. `error` names its file and line."""

    error: str
    id: str | int | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"error": self.error} if self.id is None else {"id": self.id, "error": self.error}


@dataclass(frozen=True, slots=True)
class Result:
    """What a model found in a post. `image_problems` says why each picture that failed was not read."""

    post: Post = field(repr=False)
    entities: list[Entity]
    image_status: ImageStatus
    image_problems: tuple[str, ...] = ()

    @property
    def id(self) -> str | int | None:
        return self.post.id

    @property
    def text(self) -> str:
        return self.post.text

    def to_post(self) -> Post:
        """The post with the predicted entities in place of any that it came with."""
        post = self.post
        extra = {key: value for key, value in post.extra.items() if key != "image_problems"}
        extra["image_status"] = self.image_status
        if self.image_problems:
            extra["image_problems"] = list(self.image_problems)
        return Post(post.text, post.images, post.id, post.context, self.entities, post.words, extra, post.where)

    def to_dict(self) -> dict[str, Any]:
        return self.to_post().to_dict()
