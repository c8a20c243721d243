"""A pretrained image encoder, as a grid of region features (eq. 6-7)."""

import inspect
import math
from functools import partial
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import PreTrainedModel, ResNetForImageClassification
from transformers.models.resnet.modeling_resnet import ResNetConvLayer, ResNetShortCut

from mner.folder import ImageSettings

_ANY_SIZE = "interpolate_pos_encoding"  # without it, a ViT reads only the size that it was trained on


class Normalise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, settings: ImageSettings) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("mean", 255 * torch.tensor(settings.mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(settings.std), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """(pictures, size, size, 3) bytes to (pictures, 3, size, size) floats."""
        mean, std = (own.repeat(pixels.shape[2]) for own in (self.mean, self.std))  # whole rows: 3 at a time is slow
        return ((pixels.flatten(2) - mean) / std).view(pixels.shape).permute(0, 3, 1, 2)


class ImageEncoder(nn.Module):
    """If `pooled`, a crop is one region: the encoder's own summary, else its class token, else its grid's mean."""

    def __init__(self, model: PreTrainedModel, settings: ImageSettings, size: int, pooled: bool = False) -> None:
        super().__init__()
        self.model, self.pooled = model.eval(), pooled
        self.normalise = Normalise(settings)
        self._options = {_ANY_SIZE: True} if _ANY_SIZE in inspect.signature(model.forward).parameters else {}
        for layer in model.modules():
            if isinstance(layer, ResNetConvLayer | ResNetShortCut):
                layer.forward = partial(_folded_convolution, layer)
        with torch.no_grad():
            _, regions, channels = self(torch.zeros(1, size, size, 3, dtype=torch.uint8)).shape
        self.shape: tuple[int, int] = (regions, channels)

    @property
    def classifier(self) -> nn.Linear | None:
        """The pretrained layer that names a crop's class from the mean of its regions, if the model has one."""
        last = self.model.classifier[-1] if isinstance(self.model, ResNetForImageClassification) else None
        return last if isinstance(last, nn.Linear) else None

    def train(self, mode: bool = True) -> Self:
        """BatchNorm statistics stay frozen: batches are small, and a post must not depend on its neighbours."""
        super().train(mode)
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        return self

    @torch.no_grad()
    def fold(self) -> None:
        """Put each BatchNorm into its convolution for good. The encoder can then no longer be trained or saved."""
        for layer in list(self.model.modules()):
            if isinstance(layer, ResNetConvLayer | ResNetShortCut):
                weight, bias = _folded_weights(layer)
                layer.convolution.weight = nn.Parameter(weight.contiguous(memory_format=torch.channels_last))
                layer.convolution.bias, layer.normalization = nn.Parameter(bias), None

    def forward(self, pixels: Tensor) -> Tensor:
        """(pictures, size, size, 3) bytes to (pictures, regions, channels)."""
        body = self.model.resnet if isinstance(self.model, ResNetForImageClassification) else self.model
        output = body(pixel_values=self.normalise(pixels), **self._options)
        features = output.last_hidden_state
        if features.ndim == 4:
            features = features.flatten(2).mT
        elif self.pooled and "pooler_output" in output:
            return output.pooler_output[:, None]
        if not self.pooled:
            return features
        only_grid = math.isqrt(features.shape[1]) ** 2 == features.shape[1]  # a class token comes before the square
        return features.mean(1, keepdim=True) if only_grid else features[:, :1]


def _folded_weights(layer: Any) -> tuple[Tensor, Tensor]:
    """A frozen BatchNorm only scales and shifts. Applying it to the weights saves two passes over the activations."""
    convolution, norm = layer.convolution, layer.normalization
    if norm is None:
        return convolution.weight, convolution.bias
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return convolution.weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale


def _folded_convolution(layer: Any, inputs: Tensor) -> Tensor:
    outputs = F.conv2d(inputs, *_folded_weights(layer), layer.convolution.stride, layer.convolution.padding)
    activation = getattr(layer, "activation", nn.Identity())
    return outputs.relu_() if isinstance(activation, nn.ReLU) else activation(outputs)
