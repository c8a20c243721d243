"""The result of tagging a post."""

from dataclasses import dataclass, field
from typing import Any

from mner.post import Entity, ImageStatus, Post

_RESULT_FIELDS = ("image_status", "image_problems", "image_relevance", "text_only")


@dataclass(frozen=True, slots=True)
class Result:
    """What a model found in a post. `image_problems` says why each picture that failed was not read.

    A `guarded` model that used a picture gives `image_relevance` and, if the picture changed the answer, the
    entities of the text alone in `text_only`.
    """

    post: Post = field(repr=False)
    entities: list[Entity]
    image_status: ImageStatus
    image_problems: tuple[str, ...] = ()
    image_relevance: float | None = None
    text_only: list[Entity] | None = None
    text_sureness: float | None = field(default=None, repr=False, compare=False)

    @property
    def id(self) -> str | int | None:
        return self.post.id

    @property
    def text(self) -> str:
        return self.post.text

    def to_post(self) -> Post:
        """The post with the predicted entities in place of any that it came with."""
        post = self.post
        extra = {key: value for key, value in post.extra.items() if key not in _RESULT_FIELDS}
        extra["image_status"] = self.image_status
        if self.image_problems:
            extra["image_problems"] = list(self.image_problems)
        if self.image_relevance is not None:
            extra["image_relevance"] = self.image_relevance
        if self.text_only is not None:
            extra["text_only"] = [entity.to_dict() for entity in self.text_only]
        return Post(post.text, post.images, post.id, post.context, self.entities, post.words, extra, post.where)

    def to_dict(self) -> dict[str, Any]:
        return self.to_post().to_dict()

    def _repr_html_(self) -> str:
        """In a notebook: the entities, and where they looked if the post was tagged with `explain`."""
        from mner.drawing import looked_at, marked_text

        return marked_text(self.text, self.entities) + looked_at(self.post.images, self.entities)
