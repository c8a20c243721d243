"""A text tagger, and the picture's vote on each entity's type, weighed by its relevance. See `docs/guarded.md`."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from mner.config import Config
from mner.layers.correction import label_shares, retype
from mner.layers.image_encoder import ImageEncoder
from mner.layers.relevance import Relevance, weighted_mean
from mner.layers.text_encoder import TextEncoder
from mner.layers.vote import Trust, VotingRegions, label_counts
from mner.models.base import Crops, Tensors, Text
from mner.models.text import TextModel

# With votes made nearly all or nothing, one weight lets a faint picture settle an unsure text and keeps a vivid
# picture from overruling a sure one.
_SHARPNESS = 3


class GuardedModel(TextModel):
    """No gradient flows from the picture's layers to the text's, so pictures cannot make the text tagger worse."""

    image_weight: Tensor
    regions: VotingRegions

    def __init__(self, config: Config, text_encoder: TextEncoder, image_encoder: ImageEncoder, tags: int) -> None:
        super().__init__(config, text_encoder, image_encoder, tags)
        own, labels = config.guarded, tags // 2
        width = labels + own.width
        self.project = nn.Sequential(nn.Linear(text_encoder.width, width), nn.LayerNorm(width))
        self.regions = VotingRegions(image_encoder.shape[1], labels, own.width, image_encoder.classifier)
        self.trust = Trust(width, own.dropout)
        self.relevance = Relevance(width, labels, own.relevance_rank, own.dropout)
        self.register_buffer("image_weight", torch.zeros(()))  # chosen on the validation posts

    @torch.no_grad()
    def fit_vote(self, batches: Iterable[tuple[Crops, Tensor, Tensor]]) -> None:
        """Before training, from batches of posts' crops, tags and word mask."""
        widths = list(self.regions.weights.shape)

        def posts() -> Iterator[np.ndarray]:
            for crops, tags, word_mask in batches:
                pictures = weighted_mean(self.regions.pooled(crops.features)[crops.slots], crops.mask.float())
                yield from np.hstack([pictures.cpu(), label_counts(tags, word_mask, self.regions.labels).cpu()])

        # One growing array: a small tensor kept from each batch would cut up the heap, and take thirty times the room.
        rows = np.fromiter(posts(), (np.float32, sum(widths)))
        self.regions.fit(*torch.from_numpy(rows).split(widths, 1))

    def keep(self, words: Tensor) -> Tensors:
        return {"states": self.project(words.detach()).float()}

    def _judge(
        self, read: Tensors, word_mask: Tensor, regions: Tensor, region_mask: Tensor
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """The picture's votes, and the two vectors that its relevance comes from."""
        picture, labels = weighted_mean(regions, region_mask.float()), label_shares(read["emissions"].detach())
        votes = self.regions.votes(picture)
        return votes, self.relevance(read["states"], labels, word_mask, picture.detach(), votes.detach().softmax(-1))

    def _trusted(self, read: Tensors, word_mask: Tensor, votes: Tensor) -> Tensor:
        return self.trust(read["states"], word_mask) * (_SHARPNESS * votes.detach()).softmax(-1)

    def fuse(self, read: Tensors, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> Tensors:
        votes, vectors = self._judge(read, word_mask, regions, region_mask)
        relevance = (self.relevance.log_odds(*vectors).sigmoid() * (region_mask.sum(1) > 0))[:, None]
        shifts = self.image_weight * relevance * self._trusted(read, word_mask, votes)
        emissions = retype(read["emissions"], shifts[:, None])
        return {
            "emissions": emissions,
            "relevance": relevance.expand_as(word_mask),
            "attention": self.regions.evidence(regions, region_mask, label_shares(emissions)),
        }

    def losses(self, text: Text, read: Tensors, crops: Crops | None, tags: Tensor) -> Tensors:
        losses = super().losses(text, read, crops, tags)
        if crops is not None:
            pictured = crops.mask[:, :1]
            votes, vectors = self._judge(read, text.word_mask, *self.post_regions(crops, read["states"]))
            counts = label_counts(tags, text.word_mask & pictured, votes.shape[1])
            losses["vote"] = self.regions.loss(votes, counts)
            losses["trust"] = self.trust.loss(self._trusted(read, text.word_mask, votes), counts)
            losses["relevance"] = self.relevance.loss(*vectors, torch.where(pictured, crops.slots[:, :1], -1)[:, 0])
        return losses

    def clip_groups(self) -> list[list[nn.Parameter]]:
        groups: tuple[list[nn.Parameter], list[nn.Parameter]] = ([], [])
        for name, parameter in self.named_parameters():
            groups[name.startswith(("text_encoder.", "emit.", "crf."))].append(parameter)
        return list(groups)
