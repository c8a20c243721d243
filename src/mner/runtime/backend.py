"""What the tagger needs of a model, whether torch or ONNX Runtime runs it."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from mner.decoding import Transitions

type Arrays = dict[str, NDArray[Any]]

# A model runs in stages, so that pictures are encoded apart from text, once each, and only when they are needed.
#
#   text    pieces, piece_mask, word_starts, word_mask -> "emissions" if the text can answer alone, and "states"
#           if there is a fusion stage; each (windows, words, ...)
#   image   pixels (crops, size, size, 3), order (crops,) -> "regions" (crops, regions, width)
#   fusion  the text stage's outputs, word_mask, regions (windows, regions, width), region_mask -> "emissions", and
#           any of DETAILS; each (windows, words, ...)
#   detect  pixels (1, size, size, 3) -> "boxes" (1, boxes, 4), "confidences" (1, boxes)
type Stage = Literal["text", "image", "fusion", "detect"]

DETAILS = ("attention", "gate", "uncertainty", "relevance")


class Backend(Protocol):
    batch_pieces: int  # how many pieces, padding included, it likes to be given at once
    batch_crops: int

    def transitions(self) -> Transitions: ...

    def run(self, stage: Stage, inputs: Arrays) -> Arrays: ...

    def run_many(self, stage: Stage, batches: Iterable[Arrays]) -> Iterator[Arrays]:
        """In order, and side by side where that is faster."""
