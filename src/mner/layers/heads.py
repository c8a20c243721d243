"""Multi-head attention in plain steps. At a post's length, torch's fused kernel trains four times slower on a CPU."""

from torch import Tensor, nn


class Heads(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def weigh(self, asking: Tensor, asked: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The (posts, heads, asking, asked) weights, and the (posts, heads, asked, head's width) values."""
        parts = (self.query(asking), *self.key_value(asked).chunk(2, -1))
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        scores = (query @ key.mT).float() / query.shape[-1] ** 0.5
        return (scores - 1e9 * (~mask[:, None, None]).float()).softmax(-1), value

    def join(self, attended: Tensor) -> Tensor:
        return self.out(attended.transpose(1, 2).flatten(2))
