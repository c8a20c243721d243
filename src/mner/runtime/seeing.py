"""Posts' pictures through a model's image stage."""

from collections.abc import Callable, Sequence
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from mner.config import ImageConfig
from mner.decoding import Floats
from mner.images.crops import Crop, Cropper
from mner.images.pixels import Pixels
from mner.images.table import ImageTable
from mner.post import Box, ImageStatus, Post
from mner.runtime.backend import Arrays, Backend


class Seen(NamedTuple):
    """What a model saw of one post's pictures."""

    status: ImageStatus
    regions: Floats | None = None  # (regions, width)
    crops: tuple[tuple[int, Box], ...] = ()  # which picture each crop is from, and where in it
    problems: tuple[str, ...] = ()

    @classmethod
    def of(cls, post: Post, table: ImageTable, regions: Callable[[int], Floats]) -> Seen:
        own = table.of(post)
        joined = np.concatenate([regions(number) for number in own.crops]) if own.crops else None
        crops = tuple((owner, table.crops[number].box) for owner, number in zip(own.owners, own.crops, strict=True))
        return cls(own.status, joined, crops, tuple(map(str, own.errors)))


See = Callable[[Sequence[Post]], list[Seen]]


def make_cropper(config: ImageConfig, backend: Backend) -> Cropper:
    def detect(pixels: Pixels) -> tuple[Floats, Floats]:
        found = backend.run("detect", {"pixels": pixels[None]})
        return found["boxes"][0], found["confidences"][0]

    return Cropper(config, detect if config.regions == "detector" else None)


def image_inputs(crops: Sequence[tuple[Crop, Pixels]]) -> Arrays:
    order = np.array([crop.order for crop, _ in crops], np.int64)
    return {"pixels": np.stack([pixels for _, pixels in crops]), "order": order}


def seeing(config: ImageConfig, backend: Backend) -> See:
    """Nothing is kept from one call to the next, so a picture that has changed is never answered from a cache."""
    cropper = make_cropper(config, backend)

    def see(posts: Sequence[Post]) -> list[Seen]:
        table = ImageTable(posts, cropper)
        batches = batched(chain.from_iterable(table.load()), backend.batch_crops, strict=False)
        regions = [own for found in backend.run_many("image", map(image_inputs, batches)) for own in found["regions"]]
        return [Seen.of(post, table, regions.__getitem__) for post in posts]

    return see
