"""Whether a picture goes with a text, learned from each post's own picture against the other posts'."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def weighted_mean(vectors: Tensor, weights: Tensor) -> Tensor:
    return (vectors.float() * weights[..., None]).sum(1) / weights.sum(1, keepdim=True).clamp(min=1e-6)


class Relevance(nn.Module):
    """A match of low rank, so that it learns what kinds of things go together and not which post had which picture."""

    def __init__(self, width: int, labels: int, rank: int, dropout: float) -> None:
        super().__init__()
        self.text = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, rank))
        self.types = nn.Parameter(torch.randn(labels, rank))
        self.image = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, rank))
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(
        self, words: Tensor, labels: Tensor, word_mask: Tensor, picture: Tensor, votes: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A (posts, rank) vector for each text, from its entities above all, and one for each post's pictures.

        The text's `labels` and the picture's `votes` share their embeddings, so agreement counts from the start.
        """
        text = weighted_mean(self.text(words) + labels @ self.types, (labels.sum(-1) + 0.01) * word_mask)
        return text, (self.image(picture) + votes @ self.types).float()

    def log_odds(self, text: Tensor, image: Tensor) -> Tensor:
        return (text * image).mean(-1) + self.bias

    def loss(self, text: Tensor, image: Tensor, pictures: Tensor) -> Tensor:
        """Own and swapped pairs weigh the same. `pictures` names each post's picture, or is -1 where it has none."""
        scores = self.log_odds(text[:, None], image[None])
        has = pictures >= 0
        swapped = has[:, None] & has & (pictures[:, None] != pictures)
        has = swapped.any(1)
        own_loss = (F.softplus(-scores.diagonal()) * has).sum() / has.sum().clamp(min=1)
        return own_loss + (F.softplus(scores) * swapped).sum() / swapped.sum().clamp(min=1)
