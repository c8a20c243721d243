"""What a picture may change in the text's answer: the types of entities, and not where they are."""

import torch
from torch import Tensor


def label_shares(emissions: Tensor) -> Tensor:
    """(posts, words, tags) scores to each word's (posts, words, labels) probability of being in such an entity."""
    return emissions.softmax(-1)[..., 1:].unflatten(-1, (-1, 2)).sum(-1)


def retype(emissions: Tensor, shifts: Tensor) -> Tensor:
    """Move each word's odds between labels, keeping its total odds of O, of B and of I.

    emissions: (posts, words, tags). shifts: (posts, words or 1, labels).
    """
    entity = emissions[..., 1:].unflatten(-1, (-1, 2))
    moved = entity + shifts[..., None]
    moved = moved + (entity.logsumexp(-2, keepdim=True) - moved.logsumexp(-2, keepdim=True))
    return torch.cat([emissions[..., :1], moved.flatten(-2)], -1)
