"""Posts and their entities."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mner.errors import InputError

if TYPE_CHECKING:
    from PIL import Image

MAX_CHARACTERS = 100_000
MAX_IMAGES = 32

type Span = tuple[int, int]
type Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the width and height
type ImageSource = str | os.PathLike[str] | bytes | Image.Image
type ImageStatus = Literal["used", "none", "missing", "unreadable", "skipped", "unused"]


class ImagePath(str):
    """Where a picture is. It remembers the name that its post gave, and the folders that were searched for it."""

    given: str
    searched: tuple[str, ...]

    @classmethod
    def of(cls, path: str, given: str, searched: tuple[str, ...] = ()) -> ImagePath:
        found = cls(path)
        found.given, found.searched = given, searched
        return found


class Region(NamedTuple):
    """A part of a post's `image`-th picture, and the share of an entity's attention that it got."""

    image: int
    box: Box
    weight: float


@dataclass(frozen=True, slots=True)
class Entity:
    """A labelled stretch of a post. Offsets count code points, end exclusive.

    An `orphan` was opened by an `I-` tag in a BIO file: lenient scoring counts it and strict scoring does not.
    If a picture changed the entity, `text_only` is the label that the text alone gave these words, or "O".
    `regions`, `gate` and `uncertainty` are given when tagging is asked to explain.
    """

    start: int
    end: int
    label: str
    text: str = ""
    score: float | None = None
    orphan: bool = field(default=False, repr=False)
    text_only: str | None = field(default=None, repr=False)
    regions: tuple[Region, ...] = field(default=(), repr=False)
    gate: float | None = field(default=None, repr=False)
    uncertainty: float | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"start": self.start, "end": self.end, "label": self.label, "text": self.text}
        for name in ("score", "text_only", "gate", "uncertainty"):
            if (value := getattr(self, name)) is not None:
                record[name] = value
        if self.regions:
            record["regions"] = [region._asdict() | {"box": list(region.box)} for region in self.regions]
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
