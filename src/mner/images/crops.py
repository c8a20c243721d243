"""A picture as the crops that the image encoder reads: the whole, a grid, given boxes, or a detector's."""

import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mner.config import ImageConfig
from mner.images.pixels import ImageError, Pixels, load_pixels, upright_size
from mner.post import Box, ImageSource

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
MOST_CROPS = 8

_GRID = [WHOLE, *((left, top, left + 0.5, top + 0.5) for top in (0.0, 0.5) for left in (0.0, 0.5))]
_FEWEST_DETECTIONS, _CONFIDENCE = 5, 0.5

# From pixels to (boxes, 4) corners and each box's confidence.
Detect = Callable[[Pixels], tuple[NDArray[np.floating], NDArray[np.floating]]]


class Crop(NamedTuple):
    source: ImageSource
    box: Box
    order: int  # among its picture's crops


class Cropper:
    def __init__(self, config: ImageConfig, detect: Detect | None = None) -> None:
        self.kind, self._size, self._detect = config.regions, config.size, detect

    def crops(self, source: ImageSource, given: Any = None) -> list[tuple[Crop, Pixels]]:
        """At least one crop, in order of the distance of its centre from the top left corner."""
        picture = self._picture(source)
        boxes = [WHOLE]
        if self.kind == "grid":
            boxes = _GRID
        elif self.kind == "given" and given:
            boxes = _given_boxes(source, given)
        elif self._detect is not None:
            boxes = _best_boxes(*self._detect(picture)) or boxes
        boxes = sorted(boxes, key=lambda box: math.hypot(box[0] + box[2], box[1] + box[3]))
        return [(Crop(source, box, order), self._cut(picture, box)) for order, box in enumerate(boxes)]

    def pixels(self, crop: Crop) -> Pixels:
        """A crop, read again."""
        return self._cut(self._picture(crop.source), crop.box)

    def _picture(self, source: ImageSource) -> Pixels:
        return load_pixels(source, self._size if self.kind == "whole" else 2 * self._size)

    def _cut(self, picture: Pixels, box: Box) -> Pixels:
        if self.kind == "whole":
            return picture
        left, top, right, bottom = (edge * len(picture) for edge in box)
        size = (self._size, self._size)
        return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom)))


def _inside(corners: NDArray[np.floating]) -> list[Box]:
    return [(a, b, c, d) for a, b, c, d in corners.astype(float).clip(0, 1).round(4).tolist() if a < c and b < d]


def _best_boxes(corners: NDArray[np.floating], confidences: NDArray[np.floating]) -> list[Box]:
    count = min(MOST_CROPS, max(_FEWEST_DETECTIONS, int((confidences >= _CONFIDENCE).sum())))
    return _inside(corners[np.argsort(-confidences, kind="stable")[:count]])


def _given_boxes(source: ImageSource, given: Any) -> list[Box]:
    try:
        given = json.loads(given) if isinstance(given, str) else given  # a table's cell
        corners = np.array(given, float).reshape(len(given), 4)
    except TypeError, ValueError, OverflowError, RecursionError:
        raise ImageError(source, "unreadable", '"boxes" is not a list of [left, top, right, bottom]') from None
    if len(corners) > MOST_CROPS:
        raise ImageError(source, "unreadable", f'"boxes" is past the limit of {MOST_CROPS} boxes a picture')
    if corners.max() > 1:
        corners /= 2 * upright_size(source)
    if len(boxes := _inside(corners)) < len(corners):
        raise ImageError(source, "unreadable", 'one of its "boxes" (left, top, right, bottom) is empty or outside it')
    return boxes
