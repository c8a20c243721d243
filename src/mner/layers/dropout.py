"""Dropout that is cheap on a CPU, where torch draws its mask one number at a time on one core."""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_LEVELS = 1 << 16


def quicken_dropout(model: nn.Module) -> None:
    for layer in model.modules():
        if type(layer) is nn.Dropout:
            layer.forward = partial(_dropout, layer)  # type: ignore[method-assign]


def _dropout(layer: nn.Dropout, values: Tensor) -> Tensor:
    """Four 16-bit draws come from each random word. The seed is torch's, so `torch.manual_seed` still decides."""
    if not (layer.training and values.is_cpu and 0 < layer.p < 1):
        return F.dropout(values, layer.p, layer.training)
    words = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw((values.numel() + 3) // 4)
    kept = np.asarray(words).view(np.uint16)[: values.numel()] >= int(layer.p * _LEVELS)
    return values * torch.from_numpy(kept.view(np.uint8)).view(values.shape).to(values.dtype).div_(1 - layer.p)
