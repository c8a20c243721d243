"""What a picture may change in the text's answer: the types of entities, and not where they are."""

import torch
from torch import Tensor, nn

from mner.layers.cross_attention import CrossAttention


def retype(emissions: Tensor, shifts: Tensor) -> Tensor:
    """Move each word's odds between labels, keeping its total odds of O, of B and of I.

    emissions: (posts, words, tags). shifts: (posts, words, labels).
    """
    entity = emissions[..., 1:].unflatten(-1, (-1, 2))
    moved = entity + shifts[..., None]
    moved = moved + (entity.logsumexp(-2, keepdim=True) - moved.logsumexp(-2, keepdim=True))
    return torch.cat([emissions[..., :1], moved.flatten(-2)], -1)


class Correction(nn.Module):
    """Each word's shift for each label. The word chooses where to look, but what it says comes from the picture."""

    def __init__(self, width: int, heads: int, dropout: float, labels: int) -> None:
        super().__init__()
        self.attend = CrossAttention(width, heads, dropout)
        self.shift = nn.Linear(width, labels, bias=False)
        nn.init.zeros_(self.shift.weight)

    def forward(self, words: Tensor, regions: Tensor, region_mask: Tensor) -> tuple[Tensor, Tensor]:
        seen, weights = self.attend(words, regions, region_mask)
        return self.shift(seen).float(), weights
