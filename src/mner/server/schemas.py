"""What the service takes and gives."""

import base64
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, SkipValidation, StrictInt

from mner.errors import InputError
from mner.images.pixels import check_header
from mner.post import MAX_CHARACTERS, MAX_IMAGES, ImageStatus, Post

MAX_BATCH_POSTS = 256


class PostIn(BaseModel):
    """A post. Other fields come back unchanged."""

    model_config = ConfigDict(extra="allow")

    text: str = Field(max_length=MAX_CHARACTERS, examples=["Jaguar is back"])
    image: str | Annotated[list[str], Field(max_length=MAX_IMAGES)] | None = Field(
        default=None, description="The picture's bytes in base64, or a list of such. Never a path or a URL."
    )
    context: str | None = None
    id: StrictInt | str | None = None
    boxes: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]] | None = None

    def to_post(self) -> Post:
        given = [self.image] if isinstance(self.image, str) else self.image or []
        extra = {key: value for key, value in (self.model_extra or {}).items() if key != "entities"}
        if self.boxes:
            extra["boxes"] = self.boxes
        return checked(
            Post(self.text, tuple(_decoded(one) for one in given if one), self.id, self.context, extra=extra)
        )


def checked(post: Post) -> Post:
    """A picture is judged here, so that the answer to a bad one does not depend on whether the model needs it."""
    for image in post.images:
        check_header(image)
    return post


def _decoded(image: str) -> bytes:
    try:
        encoded = image.partition(",")[2] if image.startswith("data:") else image
        return base64.b64decode(encoded.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        raise InputError(
            "image: this is not base64. Send the picture's bytes; a path or a URL is never opened."
        ) from None


class BatchIn(BaseModel):
    posts: list[SkipValidation[PostIn]] = Field(max_length=MAX_BATCH_POSTS)  # each is judged by itself


class EntityOut(BaseModel):
    start: int
    end: int
    label: str
    text: str
    score: float
    text_only: str | None = None


class PostOut(BaseModel):
    model_config = ConfigDict(extra="allow")

    text: str
    entities: list[EntityOut]
    image_status: ImageStatus
    image_relevance: float | None = None
    text_only: list[EntityOut] | None = None


class Problem(BaseModel):
    error: str
    id: int | str | None = None


class BatchOut(BaseModel):
    posts: list[PostOut | Problem]


def explain_errors(errors: list[Any]) -> str:
    """Pydantic's first complaint, without the input that it would quote."""
    first = errors[0]
    if first["type"] == "json_invalid":
        return "The body is not valid JSON."
    place = ".".join(str(part) for part in first["loc"] if part != "body")
    hint = "" if place else ' Send {"text": "..."} with Content-Type: application/json.'
    return f"{place or 'post'}: {first['msg']}.{hint}"
