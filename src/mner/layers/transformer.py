"""A post-norm Transformer encoder that can skip the outputs that nobody reads."""

from torch import Tensor, nn

from mner.layers.heads import Heads


class TransformerLayer(Heads):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__(width, heads)
        self.feed_forward = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor, keep: int) -> Tensor:
        """(posts, length, width) to the new states of the first `keep` places."""
        kept = states[:, :keep]
        weights, value = self.weigh(kept, states, mask)
        kept = self.attention_norm(kept + self.dropout(self.join(weights @ value)))
        return self.feed_forward_norm(kept + self.dropout(self.feed_forward(kept)))


class Transformer(nn.Module):
    def __init__(self, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(TransformerLayer(width, heads, dropout) for _ in range(layers))

    def forward(self, states: Tensor, mask: Tensor, keep: int) -> Tensor:
        """(posts, length, width) to the outputs of the first `keep` places."""
        for number, layer in enumerate(self.layers, 1):
            states = layer(states, mask, keep if number == len(self.layers) else states.shape[1])
        return states
