"""Runs a torch model for the tagger."""

import torch

from mner.decoding import Transitions
from mner.models.base import Model
from mner.runtime.backend import Arrays, Stage


class TorchBackend:
    """Runs in fp32, so that a post's answer does not depend on the hardware or on the rest of its batch."""

    def __init__(self, model: Model, device: torch.device) -> None:
        self.model = model.to(device)
        self.device = device
        # A CPU is fastest while the activations fit its cache.
        self.batch_pieces, self.batch_crops, self.workers = (1024, 4, 1) if device.type == "cpu" else (16384, 64, 1)

    def transitions(self) -> Transitions:
        return self.model.transitions()

    @torch.inference_mode()
    def run(self, stage: Stage, inputs: Arrays) -> Arrays:
        outputs = self.model(stage, {name: torch.tensor(array, device=self.device) for name, array in inputs.items()})
        return {name: tensor.float().cpu().numpy() for name, tensor in outputs.items()}
