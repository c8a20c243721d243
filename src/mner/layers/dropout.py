"""Dropout that is cheap on a CPU, where torch draws its mask one number at a time on one core."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

_LEVELS = 1 << 16


class QuickDropout(TorchFunctionMode):
    """Within the block, it stands in for `F.dropout`, which is what dropout layers and plain attention call."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return (_dropout if func is F.dropout else func)(*args, **(kwargs or {}))


def _dropout(values: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Four 16-bit draws come from each random word. The seed is torch's, so `torch.manual_seed` still decides."""
    if inplace or not (training and values.is_cpu and 0 < p < 1):
        return F.dropout(values, p, training, inplace)
    words = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw((values.numel() + 3) // 4)
    kept = np.asarray(words).view(np.uint16)[: values.numel()] >= int(p * _LEVELS)
    return values * torch.from_numpy(kept.view(np.uint8)).view(values.shape).to(values.dtype).div_(1 - p)
