"""What each word sees of the picture (eq. 9-16)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mner.layers.transformer import Transformer


def attention(queries: Tensor, regions: Tensor, region_mask: Tensor) -> Tensor:
    """The (posts, words, regions) weights of one head with no projections (eq. 9, 12)."""
    scores = queries @ regions.mT / queries.shape[-1] ** 0.5
    return scores.masked_fill(~region_mask[:, None], -torch.inf).softmax(-1)


def phrases(words: Tensor, word_mask: Tensor) -> Tensor:
    """The maximum over each word and its real neighbours (eq. 11)."""
    padding = ~word_mask[..., None]
    wide = F.pad(words.masked_fill(padding, -torch.inf), (0, 0, 1, 1), value=-torch.inf)
    return wide[:, :-2].maximum(wide[:, 1:-1]).maximum(wide[:, 2:]).masked_fill(padding, 0)


class HierarchicalAlignment(nn.Module):
    def __init__(self, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.sentence = Transformer(width, layers, heads, dropout)
        self.combine = nn.Linear(3 * width, width, bias=False)

    def forward(self, words: Tensor, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> tuple[Tensor, Tensor]:
        """What each of the (posts, words, width) words sees, in that shape, and its weights over the regions."""
        weights = attention(words, regions, region_mask)
        token = weights @ regions  # eq. 10
        phrase = attention(phrases(words, word_mask), regions, region_mask) @ regions  # eq. 13
        joint, joint_mask = torch.cat([words, regions], 1), torch.cat([word_mask, region_mask], 1)
        sentence = self.sentence(joint, joint_mask, words.shape[1])  # eq. 14-15
        return self.combine(torch.cat([token, phrase, sentence], -1)), weights  # eq. 16


class MeanOfRegions(nn.Module):
    """The ablation without alignment: every word sees the mean of the regions."""

    def forward(self, words: Tensor, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> tuple[Tensor, Tensor]:
        weights = attention(torch.zeros_like(words), regions, region_mask)
        return weights @ regions, weights
