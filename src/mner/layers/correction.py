"""What a picture may change in the text's answer: the types of entities, and not where they are."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mner.layers.clues import categories_of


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


class Vote(nn.Module):
    """The picture's scores for the labels of its post's entities: a linear function of the mean of its regions.

    It learns to name the label by itself. Trained on what the text gets wrong, it would learn little, because the
    text soon gets every training post right. Nor do words attend to regions: attention learns to fetch whichever
    region agrees with the text, and then names the label of fewer new pictures.
    """

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, labels, bias=False)
        nn.init.zeros_(self.score.weight)

    def forward(self, picture: Tensor) -> Tensor:
        return self.score(picture).float()

    def evidence(self, regions: Tensor, region_mask: Tensor, labels: Tensor) -> Tensor:
        """Each region's share of the vote for a word's label, as (posts, words, regions).

        labels: (posts, words, labels) probabilities.
        """
        scores = self(regions)
        support = labels @ (scores - scores.mean(-1, keepdim=True)).mT
        support = (support.relu() + 1e-6) * region_mask[:, None]
        return support / support.sum(-1, keepdim=True).clamp(min=1e-12)

    @staticmethod
    def loss(votes: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Over entity words. How common each label is gets added here, so that the votes need not learn it."""
        counts = F.one_hot(categories_of(tags) * mask, votes.shape[-1] + 1)[..., 1:].sum(1)
        log_shares = (votes + (counts.sum(0) + 1).log()).log_softmax(-1)
        return -(log_shares * counts).sum() / counts.sum().clamp(min=1)
