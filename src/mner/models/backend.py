"""Runs a torch model for the tagger."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mner.batching import Batch
from mner.decoding import Floats, Transitions
from mner.images.pixels import Pixels
from mner.models.base import Inputs, Model


class TorchBackend:
    """Runs in fp32, so that a post's answer does not depend on the hardware or on the rest of its batch."""

    def __init__(self, model: Model, device: torch.device) -> None:
        self.model = model.to(device)
        self.device = device
        # A CPU is fastest while the activations fit its cache.
        self.batch_pieces, self._batch_images = (1024, 4) if device.type == "cpu" else (16384, 64)

    def transitions(self) -> Transitions:
        return self.model.transitions()

    @torch.inference_mode()
    def regions(self, pixels: Sequence[Pixels]) -> list[Tensor]:
        regions: list[Tensor] = []
        for start in range(0, len(pixels), self._batch_images):
            assert self.model.image_encoder is not None
            stacked = torch.from_numpy(np.stack(pixels[start : start + self._batch_images]))
            regions += self.model.image_encoder(stacked.to(self.device))
        return regions

    @torch.inference_mode()
    def emissions(self, batch: Batch, regions: Sequence[Tensor]) -> Floats:
        features = torch.stack(list(regions)) if len(regions) else None
        return self.model(Inputs.of(batch, features, self.device)).emissions.float().cpu().numpy()
