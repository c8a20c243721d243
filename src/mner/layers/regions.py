"""Picture features to regions (eq. 8), with a learned null region for a post that has none."""

import torch
from torch import Tensor, nn

from mner.images.crops import MOST_CROPS


def embedding(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * 0.02)


class Regions(nn.Module):
    """`shape` is (regions, channels) of one crop's features, or None for a model that never sees one."""

    def __init__(self, shape: tuple[int, int] | None, width: int) -> None:
        super().__init__()
        self.null = embedding(width)
        if shape is not None:
            self.project = nn.Sequential(nn.Linear(shape[1], width), nn.LayerNorm(width))
            # A region's place is its cell in the grid or, where each crop is one region, its crop's order.
            self.by_order = shape[0] == 1
            self.position = embedding(MOST_CROPS if self.by_order else shape[0], width)
            self.modality = embedding(width)

    def forward(self, features: Tensor, order: Tensor) -> Tensor:
        """(crops, regions, channels) to (crops, regions, width)."""
        position = self.position[order][:, None] if self.by_order else self.position
        return self.project(features) + position + self.modality

    def or_null(self, regions: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(posts, regions, width) with one more region in front, which is real only where no other is."""
        null = self.null.expand(regions.shape[0], 1, -1)
        return torch.cat([null, regions], 1), torch.cat([mask.sum(1, keepdim=True) == 0, mask], 1)
