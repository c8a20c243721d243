"""Variational fusion of each word with what it sees of the picture (eq. 17-25, 34-35)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

PRIOR_MEAN, PRIOR_VARIANCE = 0.5, 0.1**2
_LOG_SIGMA_RANGE = (-7.0, 2.0)
_BRANCHES = {"variational": ("epistemic", "aleatoric"), "epistemic": ("epistemic",), "aleatoric": ("aleatoric",)}


class Fused(NamedTuple):
    states: Tensor  # (posts, words, width)
    gate: Tensor  # (posts, words, 2): the weights of the text and the picture
    mean: Tensor  # (posts, words, 2), before the softmax
    variance: Tensor | None


def _mlp(width: int, outputs: int) -> tuple[nn.Sequential, nn.Linear]:
    last = nn.Linear(width // 2, outputs)
    return nn.Sequential(nn.Linear(2 * width, width // 2), nn.ReLU(), last), last


class Fusion(nn.Module):
    """`kind` is "variational", one of its two branches alone, or "gate": a plain sigmoid gate."""

    def __init__(self, width: int, kind: str) -> None:
        super().__init__()
        self.gate = _mlp(width, 1)[0] if kind == "gate" else None
        self.branches = nn.ModuleDict()
        for name in (names := _BRANCHES.get(kind, ())):
            self.branches[name], last = _mlp(width, 4)
            # The branches' variances start by adding up to the prior's: log sigma is -2.65 when there are two.
            nn.init.constant_(last.bias[2:], math.log(PRIOR_VARIANCE / len(names)) / 2)
        self.text = nn.Linear(width, width, bias=False)
        self.image = nn.Linear(width, width, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(self, words: Tensor, aligned: Tensor) -> Fused:
        """Both inputs are (posts, words, width)."""
        both = torch.cat([words, aligned], -1)
        if self.gate is not None:
            share = self.gate(both).float().sigmoid()
            gate = mean = torch.cat([share, 1 - share], -1)
            variance = None
        else:
            outputs = torch.stack([branch(both) for branch in self.branches.values()]).float()  # eq. 18-19
            mean = outputs[0, ..., :2].sigmoid()  # eq. 20
            variance = (2 * outputs[..., 2:].clamp(*_LOG_SIGMA_RANGE)).exp().sum(0)  # eq. 21
            sample = mean + torch.randn_like(mean) * variance.sqrt() if self.training else mean  # eq. 22-23
            gate = sample.softmax(-1)
        states = gate[..., :1] * self.text(words) + gate[..., 1:] * self.image(aligned)  # eq. 24
        return Fused(self.norm(states), gate, mean, variance)  # eq. 25


def kl_to_prior(mean: Tensor, variance: Tensor, mask: Tensor) -> Tensor:
    """The KL divergence of each word's two-dimensional Gaussian, averaged over real words (eq. 34-35)."""
    terms = (PRIOR_VARIANCE / variance).log() + (variance + (mean - PRIOR_MEAN) ** 2) / PRIOR_VARIANCE - 1
    return (terms.sum(-1) / 2 * mask).sum() / mask.sum()
