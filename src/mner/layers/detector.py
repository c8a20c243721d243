"""A pretrained object detector of the DETR family, as boxes and confidences."""

from typing import Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from mner.folder import ImageSettings
from mner.layers.image_encoder import Normalise


class Detector(nn.Module):
    def __init__(self, model: PreTrainedModel, settings: ImageSettings) -> None:
        super().__init__()
        self.model = model.eval().requires_grad_(False)
        self.normalise = Normalise(settings)

    def train(self, mode: bool = True) -> Self:
        return self

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        found = self.model(pixel_values=self.normalise(pixels))
        centre, extent = found.pred_boxes.float().chunk(2, -1)
        scores = found.logits.float()
        # A detector either has one more class, for "no object", or scores each class by itself.
        shares = scores.softmax(-1)[..., :-1] if scores.shape[-1] > self.model.config.num_labels else scores.sigmoid()
        return {"boxes": torch.cat([centre - extent / 2, centre + extent / 2], -1), "confidences": shares.amax(-1)}
