"""What each word sees of the picture (eq. 9-16)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mner.layers.transformer import Transformer


def attend(queries: Tensor, regions: Tensor, region_mask: Tensor) -> Tensor:
    """One head with no projections (eq. 9-10, 12-13)."""
    scores = queries @ regions.mT / queries.shape[-1] ** 0.5
    return scores.masked_fill(~region_mask[:, None], -torch.inf).softmax(-1) @ regions


def phrases(words: Tensor, word_mask: Tensor) -> Tensor:
    """The maximum over each word and its real neighbours (eq. 11)."""
    padding = ~word_mask[..., None]
    return F.max_pool1d(words.masked_fill(padding, -torch.inf).mT, 3, 1, 1).mT.masked_fill(padding, 0)


class HierarchicalAlignment(nn.Module):
    def __init__(self, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.sentence = Transformer(width, layers, heads, dropout)
        self.combine = nn.Linear(3 * width, width, bias=False)

    def forward(self, words: Tensor, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> Tensor:
        """words: (posts, words, width). regions: (posts, regions, width). Returns the shape of `words`."""
        token = attend(words, regions, region_mask)
        phrase = attend(phrases(words, word_mask), regions, region_mask)
        joint, joint_mask = torch.cat([words, regions], 1), torch.cat([word_mask, region_mask], 1)
        sentence = self.sentence(joint, joint_mask, words.shape[1])  # eq. 14-15
        return self.combine(torch.cat([token, phrase, sentence], -1))  # eq. 16


class MeanOfRegions(nn.Module):
    """The ablation without alignment: every word sees the mean of the regions."""

    def forward(self, words: Tensor, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> Tensor:
        weights = region_mask[..., None] / region_mask.sum(1)[:, None, None]
        return (regions * weights).sum(1, keepdim=True).expand_as(words)
