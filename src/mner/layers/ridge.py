"""A linear map from a post's picture to the labels of its entities, when many pictures show something else."""

import torch
from torch import Tensor

_RIDGE = 5  # as many posts' worth of variance holds the map back
_CHUNK = 256  # posts that are in double precision at once
_SHARPNESSES = [2 ** (step / 2) for step in range(13)]
_UNRELATED_SHARES = [step / 20 for step in range(19)]


class Ridge:
    """`(picture - centre) @ weights` is how far each label's share of a post's entity words is above the usual.

    pictures: (posts, channels). counts: (posts, labels) words, which need not be whole.
    """

    def __init__(self, pictures: Tensor, counts: Tensor) -> None:
        self._pictures, words = pictures, counts.double().sum(1, keepdim=True)
        self._share = words / words.sum()
        self._targets = counts / words.clamp(min=1e-300) - counts.sum(0) / words.sum()
        channels = pictures.shape[1]
        sums = torch.zeros(channels + 1, channels + counts.shape[1], dtype=torch.float64)
        chunks = (part.split(_CHUNK) for part in (pictures, self._targets, self._share))
        for own, targets, share in zip(*chunks, strict=True):
            sums.addmm_(torch.cat([own * share, share], 1).T, torch.cat([own, targets], 1))
        self.centre = sums[-1, :channels]
        covariance = sums[:-1, :channels] - self.centre.outer(self.centre)
        covariance.diagonal().add_(_RIDGE * covariance.trace() / words.count_nonzero() + 1e-6)
        self._root = torch.linalg.cholesky_ex(covariance).L  # training reports features that are not finite
        self.weights = torch.cholesky_solve(sums[:-1, channels:], self._root)

    def left_out(self) -> Tensor:
        """(posts, labels): what each post would get from the regression on all the others."""
        answers, distances = [], []
        for own in self._pictures.split(_CHUNK):
            centred = own - self.centre
            answers.append(centred @ self.weights)
            whitened = torch.linalg.solve_triangular(self._root, centred.T, upper=False)
            distances.append(whitened.square().sum(0))
        leverage = self._share * (1 + torch.cat(distances)[:, None])
        return (torch.cat(answers) - leverage * self._targets) / (1 - leverage).clamp(min=1e-6)


def related(answers: Tensor, counts: Tensor) -> Tensor:
    """(posts, labels): the probability that a word of that label goes with the post's picture.

    A word's label is taken to follow either the picture's left-out `answers` or only how common each label is. The
    share of the second kind, and how sharp the first is, are those that make `counts` most likely. Where every picture
    is related, that share comes out as 0, and even a picture that is hard to name keeps its whole weight.
    """
    usual = (counts.sum(0) / counts.sum()).clamp(min=1e-12)
    named = ((sharpness * answers + usual.log()).softmax(-1).clamp(min=1e-300) for sharpness in _SHARPNESSES)
    mixtures = (
        ((1 - unrelated) * chances, (1 - unrelated) * chances + unrelated * usual)
        for chances in named
        for unrelated in _UNRELATED_SHARES
    )
    own, either = max(mixtures, key=lambda mixture: (counts * mixture[1].log()).sum().item())
    return own / either
