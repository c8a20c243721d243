"""What a picture may change in the text's answer: the types of entities, and not where they are."""

import torch
import torch.nn.functional as F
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


class Vote(nn.Module):
    """The picture's scores for each word's label. The word chooses where to look; the answer comes from there.

    It learns to name the label by itself. Trained on what the text gets wrong, it would learn little, because the
    text soon gets every training post right.
    """

    def __init__(self, width: int, heads: int, dropout: float, labels: int) -> None:
        super().__init__()
        self.attend = CrossAttention(width, heads, dropout)
        self.score = nn.Linear(width, labels, bias=False)
        nn.init.zeros_(self.score.weight)

    def forward(self, words: Tensor, regions: Tensor, region_mask: Tensor) -> tuple[Tensor, Tensor]:
        seen, weights = self.attend(words, regions, region_mask)
        return self.score(seen).float(), weights

    @staticmethod
    def loss(scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Over entity words. How common each label is gets added here, so that the scores need not learn it."""
        chosen = mask & (tags > 0)
        labels = F.one_hot((tags[chosen] - 1) // 2, scores.shape[-1])
        log_shares = (scores[chosen] + (labels.sum(0) + 1).log()).log_softmax(-1)
        return -(log_shares * labels).sum() / max(1, len(labels))
