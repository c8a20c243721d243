"""The supervised contrastive loss over entity words (eq. 26-28)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_PROJECTION = 128


def contrastive_loss(vectors: Tensor, tags: Tensor, temperature: float) -> Tensor:
    """The mean over anchors that have a positive, or zero. vectors: (anchors, size). tags: (anchors,)."""
    vectors = F.normalize(vectors.float(), dim=-1)
    itself = torch.eye(len(tags), dtype=torch.bool, device=tags.device)
    log_shares = (vectors @ vectors.T / temperature).masked_fill(itself, -1e9).log_softmax(1)
    positive = (tags[:, None] == tags) & ~itself
    positives = positive.sum(1)
    losses = -(log_shares * positive).sum(1) / positives.clamp(min=1)
    return losses.sum() / (positives > 0).sum().clamp(min=1)


class ContrastiveHead(nn.Module):
    def __init__(self, width: int, temperature: float) -> None:
        super().__init__()
        self.temperature = temperature
        self.project = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, _PROJECTION))

    def loss(self, states: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """states: (posts, words, width). tags, mask: (posts, words)."""
        anchors = mask & (tags > 0)
        with torch.autocast(states.device.type, enabled=False):
            return contrastive_loss(self.project(states[anchors].float()), tags[anchors], self.temperature)
