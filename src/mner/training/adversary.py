"""Adversarial embeddings (Miyato et al., 2017): a batch is learned where a small push to its pieces hurts most."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


@contextmanager
def pushed(embeddings: nn.Module, size: float, loss: Callable[[], Tensor]) -> Iterator[None]:
    """Within the block, `embeddings` gives each post's vectors moved up the gradient of `loss`.

    A post's whole push is `size` times as long as its mean vector is.
    """
    if not size:
        yield
        return
    seen: list[Tensor] = []

    def watch(_: nn.Module, __: object, vectors: Tensor) -> Tensor:
        seen.append(vectors.detach().requires_grad_())
        return seen[0]

    with embeddings.register_forward_hook(watch):
        [slope] = torch.autograd.grad(loss(), seen)
    real = slope.any(-1)  # padding has no gradient
    length = (seen[0].detach().norm(dim=-1) * real).sum(1) / real.sum(1).clamp(min=1)
    push = slope * (size * length / slope.norm(dim=(1, 2)).clamp(min=1e-12))[:, None, None]
    with embeddings.register_forward_hook(lambda _, __, vectors: vectors + push):
        yield
