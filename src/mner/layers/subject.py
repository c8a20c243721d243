"""What a pretrained classifier takes a picture to show, in terms of its encoder's features."""

import torch.nn.functional as F
from torch import Tensor, nn

_TEMPERATURE = 2  # so that only a class that the classifier is very sure of counts for much


class Subject(nn.Module):
    """The mean of the classes' directions, each weighted by its probability.

    A class's direction is what its pictures share, so it has none of one picture's background. The directions are
    centred: where the picture shows none of the classes, they cancel out and leave next to nothing.
    """

    weights: Tensor
    biases: Tensor
    directions: Tensor

    def __init__(self, classifier: nn.Linear) -> None:
        super().__init__()
        weights, biases = classifier.weight.detach(), classifier.bias.detach()
        directions = F.normalize(weights - weights.mean(0)) * weights.shape[1] ** 0.5
        self.register_buffer("weights", weights.T / _TEMPERATURE, persistent=False)
        self.register_buffer("biases", biases / _TEMPERATURE, persistent=False)
        self.register_buffer("directions", directions, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """(crops, regions, channels) to the same shape. The regions that show a crop's subject share it."""
        chances = (features.mean(1, keepdim=True) @ self.weights + self.biases).softmax(-1)
        subject = chances @ self.directions
        shown = (features @ subject.mT).relu() + 1e-6
        return shown / shown.mean(1, keepdim=True) * subject
