"""Adversarial embeddings (Miyato et al., 2017): a batch is learned where a small push to its pieces hurts most."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from mner.layers.text_encoder import TextEncoder


@contextmanager
def pushed(encoder: TextEncoder, size: float, easy: float, loss: Callable[[], Tensor]) -> Iterator[None]:
    """Within the block, `encoder` reads each post with its embeddings moved up the gradient of `loss`.

    A post's whole push is `size` times as long as its mean embedding is. A post whose gradient is under `easy` times
    the batch's mean would teach the encoder next to nothing, so it is not read again: it keeps the words that `loss`
    read, and only the layers after the encoder learn from it.
    """
    if not size:
        yield
        return
    embeddings = encoder.model.get_input_embeddings()
    seen: list[Tensor] = []
    first: list[Tensor] = []

    def watch(_: object, __: object, vectors: Tensor) -> Tensor:
        seen.append(vectors.detach().requires_grad_())
        return seen[0]

    with (
        embeddings.register_forward_hook(watch),
        encoder.register_forward_hook(lambda _, __, words: first.append(words.detach())),
    ):
        [slope] = torch.autograd.grad(loss(), seen)
    real, steepness = slope.any(-1), slope.norm(dim=(1, 2))  # padding has no gradient
    length = (seen[0].detach().norm(dim=-1) * real).sum(1) / real.sum(1).clamp(min=1)
    push = slope * (size * length / steepness.clamp(min=1e-12))[:, None, None]
    hard = (~(steepness < easy * steepness.mean())).nonzero()[:, 0]  # never none, even when training diverges
    with (
        encoder.register_forward_pre_hook(lambda _, inputs: tuple(own[hard] for own in inputs)),
        embeddings.register_forward_hook(lambda _, __, vectors: vectors + push[hard]),
        encoder.register_forward_hook(lambda _, __, words: first[0].index_copy(0, hard, words)),
    ):
        yield
