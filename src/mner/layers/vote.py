"""The picture's vote on the labels of its post's entities, and how far a text should trust it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mner.layers.clues import categories_of
from mner.layers.relevance import weighted_mean
from mner.layers.ridge import Ridge, related
from mner.layers.subject import Subject

_SCALE = 4  # at which votes are about as large as log odds
_SUBJECT = 1.5  # how many times as long as a crop's own features a sure subject is
_SKETCH = 0.25  # any louder, and relevance learns the training pictures by heart and is noisy on new ones


def label_counts(tags: Tensor, mask: Tensor, labels: int) -> Tensor:
    """How many of each post's words are in an entity of each label, as (posts, labels)."""
    return F.one_hot(categories_of(tags) * mask, labels + 1)[..., 1:].sum(1)


def _scaled(features: Tensor) -> Tensor:
    """So that a crop's mean features are raised to the power of 3/4, which quietens the few loud ones, and normalised.

    A crop is scaled as a whole. Normalising each region would make the background as loud as the subject.
    """
    features = _normalised(features)
    return _normalised(features * (features.mean(1, keepdim=True).square() + 1e-4) ** -0.125)


def _normalised(features: Tensor) -> Tensor:
    return features * (features.mean(1, keepdim=True).square().mean(-1, keepdim=True) + 1e-12).rsqrt()


class VotingRegions(nn.Module):
    """Each region's scores for the labels, then a fixed random sketch of it. A picture is the mean of its regions.

    So a vote is a linear function of the crop's mean features, which are what its encoder was trained on, plus its
    `Subject` if the encoder has a `classifier`. It is fitted to name the label by itself. Fitted to what the text gets
    wrong, it would learn little, because the text soon gets every training post right.
    """

    centre: Tensor
    weights: Tensor
    sketch: Tensor

    def __init__(self, channels: int, labels: int, sketch: int, classifier: nn.Linear | None = None) -> None:
        super().__init__()
        self.labels = labels
        self.subject = None if classifier is None else Subject(classifier)
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("weights", torch.zeros(channels, labels))
        self.register_buffer("sketch", _SKETCH * torch.randn(channels, sketch) / channels**0.5)

    def _described(self, features: Tensor) -> Tensor:
        scaled = _scaled(features)
        return scaled if self.subject is None else scaled.add(self.subject(features), alpha=_SUBJECT)

    def pooled(self, features: Tensor) -> Tensor:
        """(crops, regions, channels) to what `fit` takes for each crop."""
        return self._described(features).mean(1)

    def fit(self, pictures: Tensor, counts: Tensor) -> None:
        """From each post's mean `pooled` crop and its `label_counts`.

        A first ridge regression minimises `loss`. Pictures that do not show their posts' entities blur it, so a second
        counts each word for as much as it seems to go with its picture.
        """
        if counts.any():
            counts = counts.double()
            ridge = Ridge(pictures, counts * related(Ridge(pictures, counts).left_out(), counts))
            self.centre.copy_(ridge.centre)
            self.weights.copy_(_SCALE * ridge.weights)

    def forward(self, features: Tensor, order: Tensor) -> Tensor:
        centred = self._described(features) - self.centre
        return torch.cat([centred @ self.weights, centred @ self.sketch], -1)

    def votes(self, regions: Tensor) -> Tensor:
        return regions[..., : self.labels].float()

    def evidence(self, regions: Tensor, region_mask: Tensor, labels: Tensor) -> Tensor:
        """Each region's share of the vote for a word's label, as (posts, words, regions).

        labels: (posts, words, labels) probabilities.
        """
        scores = self.votes(regions)
        support = labels @ (scores - scores.mean(-1, keepdim=True)).mT
        support = (support.relu() + 1e-6) * region_mask[:, None]
        return support / support.sum(-1, keepdim=True).clamp(min=1e-12)

    @staticmethod
    def loss(votes: Tensor, counts: Tensor) -> Tensor:
        """Each vote should be how far its label's share of the post's entity words is above the batch's.

        The error is squared, because cross-entropy bends to fit the pictures that do not go with their posts.
        After `fit`, only an image encoder that is not frozen learns from it.
        """
        words = counts.sum(1, keepdim=True)
        above = counts / words.clamp(min=1) - counts.sum(0) / words.sum().clamp(min=1)
        return ((votes / _SCALE - above).square() * words).sum() / words.sum().clamp(min=1)


class Trust(nn.Module):
    """The log odds that a picture's vote is worth beside a text like this one.

    It is learned from how often the vote is right, and never sees the text's own answer. So it still holds where the
    text has learned its training posts by heart, and is sure of new ones for no reason.
    """

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.score = nn.Dropout(dropout), nn.Linear(width, 1)
        nn.init.zeros_(self.score.weight)
        nn.init.zeros_(self.score.bias)

    def forward(self, words: Tensor, word_mask: Tensor) -> Tensor:
        """(posts, words, width) to (posts, 1)."""
        return self.score(self.dropout(weighted_mean(words, word_mask.float()))).float().clamp(max=3).exp()

    @staticmethod
    def loss(trusted_votes: Tensor, counts: Tensor) -> Tensor:
        """Over entity words. How common each label is gets added here, so that it earns no trust."""
        log_shares = (trusted_votes + (counts.sum(0) + 1).log()).log_softmax(-1)
        return -(log_shares * counts).sum() / counts.sum().clamp(min=1)
