"""Multi-head attention from words to regions, which also says where it looked."""

from torch import Tensor, nn

from mner.layers.heads import Heads


class CrossAttention(Heads):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__(width, heads)
        self.dropout = nn.Dropout(dropout)

    def forward(self, words: Tensor, regions: Tensor, region_mask: Tensor) -> tuple[Tensor, Tensor]:
        """What each word sees, shaped like `words`, and its (posts, words, regions) weights, averaged over heads."""
        weights, value = self.weigh(words, regions, region_mask)
        return self.join(self.dropout(weights) @ value), weights.mean(1)
