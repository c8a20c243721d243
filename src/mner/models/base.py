"""What every architecture takes, gives and promises. `mner.runtime.backend` describes the stages."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from torch import Tensor, nn

from mner.decoding import Transitions
from mner.layers.crf import Crf
from mner.layers.detector import Detector
from mner.layers.image_encoder import ImageEncoder
from mner.layers.text_encoder import TextEncoder
from mner.runtime.backend import DETAILS, Stage

type Tensors = dict[str, Tensor]


class Text(NamedTuple):
    """A `Batch` on the model's device."""

    pieces: Tensor
    piece_mask: Tensor
    word_starts: Tensor
    word_mask: Tensor


class Crops(NamedTuple):
    """The encoded pictures of a training batch, each crop once."""

    features: Tensor  # (crops, regions, channels)
    order: Tensor  # (crops,)
    slots: Tensor  # (posts, most crops in a post): which crops are each post's
    mask: Tensor


class Model(nn.Module, ABC):
    """Anything that can tag. Labels never reach these methods."""

    image_encoder: ImageEncoder | None
    detector: Detector | None
    regions: nn.Module  # features and their order to (crops, regions, width)

    @abstractmethod
    def read(self, text: Text) -> Tensors: ...

    def fuse(self, read: Tensors, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> Tensors:
        """Only a model whose `read` gives "states" has this stage."""
        return read

    @abstractmethod
    def transitions(self) -> Transitions: ...

    def forward(self, stage: Stage, inputs: Tensors) -> Tensors:
        match stage:
            case "text":
                return self.read(Text(**inputs))
            case "image":
                assert self.image_encoder is not None
                return {"regions": self.regions(self.image_encoder(inputs["pixels"]), inputs["order"])}
            case "fusion":
                outputs = self.fuse(inputs, inputs["word_mask"], inputs["regions"], inputs["region_mask"])
                return {name: outputs[name] for name in ("emissions", *DETAILS) if name in outputs}
            case "detect":
                assert self.detector is not None
                return self.detector(inputs["pixels"])


class TrainableModel(Model):
    """Pretrained encoders under new layers (the head) that end in a CRF."""

    def __init__(self, text_encoder: TextEncoder, image_encoder: ImageEncoder | None, tags: int) -> None:
        super().__init__()
        self.text_encoder = text_encoder
        self.image_encoder = image_encoder
        self.detector = None
        self.crf = Crf(tags)

    def transitions(self) -> Transitions:
        return self.crf.transitions()

    @abstractmethod
    def losses(self, text: Text, read: Tensors, crops: Crops | None, tags: Tensor) -> Tensors:
        """The weighted terms whose sum is minimised. `read` is `self.read(text)`."""

    def post_regions(self, crops: Crops | None, states: Tensor) -> tuple[Tensor, Tensor]:
        """Each post's (posts, regions, width) regions, its pictures' end to end, and their mask."""
        if crops is None:
            return states[:, :0], states[:, :0, 0].bool()
        regions = self.regions(crops.features, crops.order)
        joined = regions.index_select(0, crops.slots.flatten()).view(len(states), -1, regions.shape[-1])
        return joined, crops.mask.repeat_interleave(regions.shape[1], 1)

    def clip_groups(self) -> list[list[nn.Parameter]]:
        """The parameters whose gradients are clipped together."""
        return [list(self.parameters())]

    def head_weights(self) -> dict[str, Any]:
        pretrained = ("text_encoder.", "image_encoder.", "detector.")
        return {name: weight for name, weight in self.state_dict().items() if not name.startswith(pretrained)}
