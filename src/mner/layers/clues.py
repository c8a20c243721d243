"""MFD's two auxiliary labellings of a word, and the embeddings that pass them on as clues."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BOUNDARIES = ("outside", "begin", "inside", "end", "single")
_WORDS = {"PER": "person", "LOC": "location", "ORG": "organization", "MISC": "other"}


def category_names(labels: Sequence[str]) -> list[str]:
    return ["none", *(_WORDS.get(label, label.lower().replace("_", " ").replace("-", " ")) for label in labels)]


def boundaries_of(tags: Tensor) -> Tensor:
    """(posts, words) BIO tags, padded with O, to places in `BOUNDARIES`."""
    inside = (tags > 0) & (tags % 2 == 0)
    goes_on = F.pad(inside[:, 1:], (0, 1))
    return torch.where(inside, torch.where(goes_on, 2, 3), torch.where(goes_on, 1, 4)) * (tags > 0)


def categories_of(tags: Tensor) -> Tensor:
    return (tags + 1) // 2


def combine_plainly(boundary: Tensor, category: Tensor) -> Tensor:
    """BIO scores from the two heads' scores, taken as independent."""
    outside, begin, inside, end, single = boundary.float().log_softmax(-1).unbind(-1)
    category = category.float().log_softmax(-1)
    places = torch.stack([torch.logaddexp(begin, single), torch.logaddexp(inside, end)], -1)
    entity = (category[..., 1:, None] + places[..., None, :]).flatten(-2)
    return torch.cat([outside[..., None] + category[..., :1], entity], -1)


def noised(clues: Tensor, choices: int, share: float) -> Tensor:
    return torch.where(torch.rand(clues.shape, device=clues.device) < share, torch.randint_like(clues, choices), clues)


class LabelEmbedding(nn.Embedding):
    def __init__(self, labels: int, width: int) -> None:
        super().__init__(labels, width)
        nn.init.normal_(self.weight, std=0.02)

    @torch.no_grad()
    def start_from(self, names: Sequence[str], embed: Callable[[str], Tensor]) -> None:
        """Each label starts as the mean of the word embeddings of its name."""
        for row, name in zip(self.weight, names, strict=True):
            row.copy_(embed(name).mean(0))
