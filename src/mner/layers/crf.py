"""A linear-chain CRF over well-formed BIO sequences (eq. 30, 31, 33). `mner.decoding` decodes it."""

import torch
from torch import Tensor, nn

from mner.decoding import Transitions


class Crf(nn.Module):
    closed_start: Tensor
    closed_between: Tensor

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(tags))
        self.between = nn.Parameter(torch.zeros(tags, tags))
        self.end = nn.Parameter(torch.zeros(tags))
        tag = torch.arange(tags)
        inside, label = (tag > 0) & (tag % 2 == 0), (tag + 1) // 2
        self.register_buffer("closed_start", inside, persistent=False)
        self.register_buffer("closed_between", inside & (label[:, None] != label), persistent=False)

    def _scores(self, forbidden: float) -> tuple[Tensor, Tensor, Tensor]:
        start = self.start.masked_fill(self.closed_start, forbidden)
        return start, self.between.masked_fill(self.closed_between, forbidden), self.end

    def transitions(self) -> Transitions:
        return Transitions(*(scores.detach().cpu().numpy() for scores in self._scores(-torch.inf)))

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The negative log-likelihood, summed over words and averaged over posts.

        emissions: (posts, words, tags). tags, mask: (posts, words).
        """
        start, between, end = self._scores(-1e4)  # finite, since minus infinity has no gradient
        emissions = emissions.float()
        last = (mask.sum(1) - 1)[:, None]
        gold = start[tags[:, 0]] + end[tags.gather(1, last)[:, 0]]
        gold = gold + (emissions.gather(2, tags[..., None])[..., 0] * mask).sum(1)
        gold = gold + (between[tags[:, :-1], tags[:, 1:]] * mask[:, 1:]).sum(1)
        first, *rest = emissions.unbind(1)
        forward = [start + first]
        for scores in rest:
            forward.append((forward[-1][..., None] + between).logsumexp(1) + scores)
        final = torch.stack(forward, 1).take_along_dim(last[..., None], 1)[:, 0]
        return ((final + end).logsumexp(1) - gold).mean()
