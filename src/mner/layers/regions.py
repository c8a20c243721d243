"""Picture features to each post's regions (eq. 8), with a learned null region for a post that has none."""

import torch
from torch import Tensor, nn


def embedding(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * 0.02)


class Regions(nn.Module):
    """`shape` is (regions, channels) of one picture's features, or None for a model that never sees one."""

    def __init__(self, shape: tuple[int, int] | None, width: int) -> None:
        super().__init__()
        self.null = embedding(width)
        if shape is not None:
            self.project = nn.Sequential(nn.Linear(shape[1], width), nn.LayerNorm(width))
            self.position = embedding(shape[0], width)
            self.modality = embedding(width)

    def forward(self, features: Tensor | None, slots: Tensor, slot_mask: Tensor) -> tuple[Tensor, Tensor]:
        """The (posts, regions, width) regions and their mask. A post's pictures are laid end to end.

        features: (pictures, regions, channels). slots, slot_mask: (posts, most pictures in a post).
        """
        null, null_mask = self.null.expand(len(slots), 1, -1), ~slot_mask.any(1, keepdim=True)
        if features is None:
            return null, null_mask
        projected = self.project(features) + self.position + self.modality
        regions = projected.index_select(0, slots.flatten()).view(len(slots), -1, len(self.null))
        mask = slot_mask.repeat_interleave(features.shape[1], 1)
        return torch.cat([null, regions], 1), torch.cat([null_mask, mask], 1)
