"""The projections of multi-head attention, without the attending itself."""

from torch import Tensor, nn


class Heads(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def split(self, asking: Tensor, asked: Tensor) -> list[Tensor]:
        """The queries of `asking`, and the keys and values of `asked`, each (posts, heads, length, head's width)."""
        parts = (self.query(asking), *self.key_value(asked).chunk(2, -1))
        return [part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts]

    def join(self, attended: Tensor) -> Tensor:
        return self.out(attended.transpose(1, 2).flatten(2))
