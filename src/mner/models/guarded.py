"""A text tagger, and the picture's vote on each entity's type, weighed by its relevance. See `docs/guarded.md`."""

import torch
from torch import Tensor, nn

from mner.config import Config
from mner.layers.correction import Vote, retype
from mner.layers.image_encoder import ImageEncoder
from mner.layers.regions import Regions
from mner.layers.relevance import Relevance
from mner.layers.text_encoder import TextEncoder
from mner.models.base import Crops, Tensors, Text
from mner.models.text import TextModel


class GuardedModel(TextModel):
    """No gradient flows from the picture's layers to the text's, so pictures cannot make the text tagger worse."""

    image_weight: Tensor

    def __init__(self, config: Config, text_encoder: TextEncoder, image_encoder: ImageEncoder, tags: int) -> None:
        super().__init__(config, text_encoder, image_encoder, tags)
        own, labels = config.guarded, tags // 2
        self.project = nn.Sequential(nn.Linear(text_encoder.width, own.width), nn.LayerNorm(own.width))
        self.regions = Regions(image_encoder.shape, own.width, null=False)
        self.vote = Vote(own.width, own.heads, own.dropout, labels)
        self.relevance = Relevance(own.width, labels, own.relevance_rank, own.dropout)
        self.register_buffer("image_weight", torch.zeros(()))  # chosen on the validation posts

    def keep(self, words: Tensor) -> Tensors:
        return {"states": self.project(words.detach()).float()}

    def fuse(self, read: Tensors, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> Tensors:
        words, emissions = read["states"], read["emissions"]
        vectors = self.relevance(words, emissions, word_mask, regions, region_mask)
        relevance = self.relevance.log_odds(*vectors).sigmoid() * (region_mask.sum(1) > 0)
        votes, attention = self.vote(words, regions, region_mask)
        return {
            "emissions": retype(emissions, self.image_weight * relevance[:, None, None] * votes.softmax(-1)),
            "relevance": relevance[:, None].expand_as(word_mask),
            "attention": attention,
        }

    def losses(self, text: Text, read: Tensors, crops: Crops | None, tags: Tensor) -> Tensors:
        losses = super().losses(text, read, crops, tags)
        if crops is not None:
            words, mask, pictured = read["states"], text.word_mask, crops.mask[:, :1]
            regions = self.post_regions(crops, words)
            losses["vote"] = self.vote.loss(self.vote(words, *regions)[0], tags, mask & pictured)
            vectors = self.relevance(words, read["emissions"].detach(), mask, *regions)
            losses["relevance"] = self.relevance.loss(*vectors, torch.where(pictured, crops.slots[:, :1], -1)[:, 0])
        return losses

    def clip_groups(self) -> list[list[nn.Parameter]]:
        groups: tuple[list[nn.Parameter], list[nn.Parameter]] = ([], [])
        for name, parameter in self.named_parameters():
            groups[name.startswith(("text_encoder.", "emit.", "crf."))].append(parameter)
        return list(groups)
