"""MFD: boundaries from the text, categories from text and regions, and tags from both. See `docs/mfd.md`."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mner.config import Config
from mner.layers.clues import (
    BOUNDARIES,
    LabelEmbedding,
    boundaries_of,
    categories_of,
    category_names,
    combine_plainly,
    noised,
)
from mner.layers.cross_attention import CrossAttention
from mner.layers.image_encoder import ImageEncoder
from mner.layers.regions import Regions
from mner.layers.text_encoder import TextEncoder
from mner.layers.transformer import Transformer
from mner.models.base import Crops, Tensors, Text, TrainableModel
from mner.text.pieces import Piecer


class MfdModel(TrainableModel):
    regions: Regions

    def __init__(
        self, config: Config, text_encoder: TextEncoder, image_encoder: ImageEncoder | None, tags: int
    ) -> None:
        super().__init__(text_encoder, image_encoder, tags)
        self.crf.requires_grad_(False)  # MFD has no CRF. Left at zero, this one only forbids ill-formed spans.
        self.settings = own = config.mfd
        self.dropout = nn.Dropout(config.text.dropout)
        self.project = nn.Linear(text_encoder.width, own.width)
        self.regions = Regions(image_encoder.shape if image_encoder else None, own.width)
        self.attend = CrossAttention(own.width, own.heads, own.dropout)
        self.boundary = nn.Linear(own.width, len(BOUNDARIES)) if own.boundary_task else None
        self.category = nn.Linear(2 * own.width, tags // 2 + 1) if own.category_task else None
        self.clues = nn.ModuleDict()
        if own.combine == "transformer":
            size = text_encoder.model.get_input_embeddings().weight.shape[1]
            if own.boundary_task and own.boundary_clue:
                self.clues["boundary"] = LabelEmbedding(len(BOUNDARIES), size)
            if own.category_task and own.category_clue:
                self.clues["category"] = LabelEmbedding(tags // 2 + 1, size)
            self.join = nn.Linear(2 * own.width + len(self.clues) * size, own.width)
            self.transformer = Transformer(own.width, own.layers, own.heads, own.dropout)
            self.emit = nn.Linear(own.width, tags)

    def start_clues(self, labels: Sequence[str], piecer: Piecer) -> None:
        table = self.text_encoder.model.get_input_embeddings().weight

        def embed(name: str) -> Tensor:
            return table[[piece for word in name.split() or [name] for piece in piecer.pieces(word)]]

        for task, clue in self.clues.items():
            if self.settings.label_embeddings == "words" and isinstance(clue, LabelEmbedding):
                clue.start_from(BOUNDARIES if task == "boundary" else category_names(labels), embed)

    def read(self, text: Text) -> Tensors:
        words = self.text_encoder(text.pieces, text.piece_mask, text.word_starts)
        return {"states": self.project(self.dropout(words)).float()}

    def fuse(self, read: Tensors, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> Tensors:
        both, attention, scores = self._auxiliary(read["states"], regions, region_mask)
        clues = {task: values.argmax(-1) for task, values in scores.items()}
        return {"emissions": self._tag(both, word_mask, scores, clues), "attention": attention, **scores}

    def losses(self, text: Text, read: Tensors, crops: Crops | None, tags: Tensor) -> Tensors:
        own, mask = self.settings, text.word_mask
        both, _, scores = self._auxiliary(read["states"], *self.post_regions(crops, read["states"]))
        gold = {"boundary": boundaries_of(tags), "category": categories_of(tags), "tag": tags}
        clues = {task: values.argmax(-1) if own.clues == "predicted" else gold[task] for task, values in scores.items()}
        if own.clues == "noised":
            clues = {task: noised(clue, scores[task].shape[-1], own.clue_noise) for task, clue in clues.items()}
        if own.combine == "transformer":
            scores["tag"] = self._tag(both, mask, scores, clues)
        return {task: F.cross_entropy(values[mask].float(), gold[task][mask]) for task, values in scores.items()}

    def _auxiliary(self, words: Tensor, regions: Tensor, region_mask: Tensor) -> tuple[Tensor, Tensor, Tensors]:
        seen, attention = self.attend(words, *self.regions.or_null(regions, region_mask))
        both, scores = torch.cat([words, seen], -1), {}
        if self.boundary is not None:
            scores["boundary"] = self.boundary(words)
        if self.category is not None:
            scores["category"] = self.category(both)
        return both, attention[..., 1:], scores

    def _tag(self, both: Tensor, mask: Tensor, scores: Tensors, clues: Tensors) -> Tensor:
        if self.settings.combine == "plain":
            return combine_plainly(scores["boundary"], scores["category"])
        joined = self.join(torch.cat([both, *(embed(clues[task]) for task, embed in self.clues.items())], -1))
        return self.emit(self.dropout(self.transformer(joined, mask, mask.shape[1]))).float()
