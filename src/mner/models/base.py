"""What every architecture takes, gives and promises."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mner.batching import Batch
from mner.decoding import Transitions
from mner.layers.crf import Crf
from mner.layers.fusion import Fused
from mner.layers.image_encoder import ImageEncoder
from mner.layers.text_encoder import TextEncoder


class Inputs(NamedTuple):
    """A `Batch` on the model's device, with its pictures encoded."""

    pieces: Tensor
    piece_mask: Tensor
    word_starts: Tensor
    word_mask: Tensor
    image_slots: Tensor
    image_mask: Tensor
    features: Tensor | None  # (pictures, regions, channels)

    @classmethod
    def of(cls, batch: Batch, features: Tensor | None, device: torch.device) -> "Inputs":
        return cls._make([*(torch.from_numpy(array).to(device) for array in batch[:-1]), features])


@dataclass
class Output:
    emissions: Tensor  # (posts, words, tags)
    fused: Fused | None = None


class Model(nn.Module, ABC):
    """Anything that can tag."""

    image_encoder: ImageEncoder | None

    @abstractmethod
    def forward(self, inputs: Inputs) -> Output: ...

    @abstractmethod
    def transitions(self) -> Transitions: ...


class TrainableModel(Model):
    """Pretrained encoders under new layers (the head) that end in a CRF."""

    def __init__(self, text_encoder: TextEncoder, image_encoder: ImageEncoder | None, tags: int) -> None:
        super().__init__()
        self.text_encoder = text_encoder
        self.image_encoder = image_encoder
        self.crf = Crf(tags)

    def transitions(self) -> Transitions:
        return self.crf.transitions()

    def losses(self, output: Output, tags: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """The weighted terms whose sum is minimised."""
        return {"crf": self.crf.loss(output.emissions, tags, mask)}

    def head_weights(self) -> dict[str, Tensor]:
        encoders = ("text_encoder.", "image_encoder.")
        return {name: weight for name, weight in self.state_dict().items() if not name.startswith(encoders)}
