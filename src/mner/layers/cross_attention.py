"""Multi-head attention from words to regions, which also says where it looked."""

from torch import Tensor, nn


class CrossAttention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, words: Tensor, regions: Tensor, region_mask: Tensor) -> tuple[Tensor, Tensor]:
        """What each word sees, shaped like `words`, and its (posts, words, regions) weights, averaged over heads."""
        parts = (self.query(words), *self.key_value(regions).chunk(2, -1))
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        scores = (query @ key.mT).float() / query.shape[-1] ** 0.5
        weights = scores.masked_fill(~region_mask[:, None, None], -1e9).softmax(-1)
        return self.out((self.dropout(weights) @ value).transpose(1, 2).flatten(2)), weights.mean(1)
