"""A text tagger, and a correction from the picture that is weighed by its relevance. See `docs/guarded.md`."""

import torch
from torch import Tensor, nn

from mner.config import Config
from mner.layers.correction import Correction, retype
from mner.layers.image_encoder import ImageEncoder
from mner.layers.regions import Regions
from mner.layers.relevance import Relevance
from mner.layers.text_encoder import TextEncoder
from mner.models.base import Crops, Tensors, Text
from mner.models.text import TextModel


class GuardedModel(TextModel):
    """No gradient flows from the picture's layers to the text's, so pictures cannot make the text tagger worse."""

    def __init__(self, config: Config, text_encoder: TextEncoder, image_encoder: ImageEncoder, tags: int) -> None:
        super().__init__(config, text_encoder, image_encoder, tags)
        own, labels = config.guarded, tags // 2
        self.project = nn.Sequential(nn.Linear(text_encoder.width, own.width), nn.LayerNorm(own.width))
        self.regions = Regions(image_encoder.shape, own.width, null=False)
        self.correct = Correction(own.width, own.heads, own.dropout, labels)
        self.relevance = Relevance(own.width, labels, own.relevance_rank, own.dropout)

    def keep(self, words: Tensor) -> Tensors:
        return {"states": self.project(words.detach()).float()}

    def fuse(self, read: Tensors, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> Tensors:
        words, emissions = read["states"], read["emissions"].detach()
        text, image = self.relevance(words, emissions, word_mask, regions, region_mask)
        relevance = self.relevance.log_odds(text, image).detach().sigmoid() * (region_mask.sum(1) > 0)
        shifts, attention = self.correct(words, regions, region_mask)
        return {
            "emissions": retype(emissions, relevance[:, None, None] * shifts),
            "relevance": relevance[:, None].expand_as(word_mask),
            "attention": attention,
            "text_vector": text,
            "image_vector": image,
        }

    def losses(self, text: Text, read: Tensors, crops: Crops | None, tags: Tensor) -> Tensors:
        losses = super().losses(text, read, crops, tags)
        if crops is not None:
            fused = self.fuse(read, text.word_mask, *self.post_regions(crops, read["states"]))
            pictures = torch.where(crops.mask[:, 0], crops.slots[:, 0], -1)
            losses["corrected"] = self.crf.loss(fused["emissions"], tags, text.word_mask, learn=False)
            losses["relevance"] = self.relevance.loss(fused["text_vector"], fused["image_vector"], pictures)
        return losses

    def clip_groups(self) -> list[list[nn.Parameter]]:
        groups: tuple[list[nn.Parameter], list[nn.Parameter]] = ([], [])
        for name, parameter in self.named_parameters():
            groups[name.startswith(("text_encoder.", "emit.", "crf."))].append(parameter)
        return list(groups)
