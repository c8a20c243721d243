"""A BiLSTM whose backward half never reads padding (eq. 2-4)."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from mner.layers.picking import pick


class BiLstm(nn.Module):
    """Two plain LSTMs. Reversing each post in place keeps the fast kernels, which packed sequences lose on a CPU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(inputs, outputs // 2, batch_first=True)
        self.back = nn.LSTM(inputs, outputs // 2, batch_first=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """(posts, words, inputs) to (posts, words, outputs)."""
        places = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
        # Autocast would run these in fp16 on a GPU, where gradients underflow without loss scaling.
        with nullcontext() if words.is_cpu else torch.autocast(words.device.type, enabled=False):
            words = words.float()
            back = pick(self.back(pick(words, mirror))[0], mirror)
            return torch.cat([self.ahead(words)[0], back], -1)
