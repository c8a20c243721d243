"""The loss by which a student learns a teacher's doubts as well as its answers."""

import torch.nn.functional as F
from torch import Tensor

_TEMPERATURE = 2.0


def imitation_loss(student: Tensor, teacher: Tensor, mask: Tensor) -> Tensor:
    """The KL divergence of softened (posts, words, tags) scores, summed over words and averaged over posts."""
    student, teacher = ((scores.float() / _TEMPERATURE).log_softmax(-1) for scores in (student, teacher))
    divergence = F.kl_div(student, teacher, reduction="none", log_target=True).sum(-1)
    return _TEMPERATURE**2 * (divergence * mask).sum(1).mean()
