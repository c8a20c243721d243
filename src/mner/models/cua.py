"""CUA-MNER. `docs/cua.md` maps each equation to its code."""

from torch import Tensor, nn

from mner.config import Config
from mner.layers.alignment import HierarchicalAlignment, MeanOfRegions
from mner.layers.bilstm import BiLstm
from mner.layers.contrastive import ContrastiveHead
from mner.layers.fusion import Fusion, kl_to_prior
from mner.layers.image_encoder import ImageEncoder
from mner.layers.regions import Regions, embedding
from mner.layers.text_encoder import TextEncoder
from mner.models.base import Crops, Tensors, Text, TrainableModel


class CuaModel(TrainableModel):
    regions: Regions

    def __init__(
        self, config: Config, text_encoder: TextEncoder, image_encoder: ImageEncoder | None, tags: int
    ) -> None:
        super().__init__(text_encoder, image_encoder, tags)
        self.settings = cua = config.cua
        self.dropout = nn.Dropout(config.text.dropout)
        self.lstm = BiLstm(text_encoder.width, cua.width)
        self.project = nn.Linear(cua.width, cua.width)
        self.position = embedding(config.text.max_pieces, cua.width)
        self.modality = embedding(cua.width)
        self.regions = Regions(image_encoder.shape if image_encoder else None, cua.width)
        self.align = (
            HierarchicalAlignment(cua.width, cua.layers, cua.heads, cua.dropout) if cua.alignment else MeanOfRegions()
        )
        self.fusion = Fusion(cua.width, cua.fusion)
        self.contrast = ContrastiveHead(cua.width, cua.temperature) if cua.contrastive_weight else None
        self.emit = nn.Linear(cua.width, tags)

    def read(self, text: Text) -> Tensors:
        words = self.text_encoder(text.pieces, text.piece_mask, text.word_starts)
        words = self.project(self.lstm(self.dropout(words), text.word_mask))  # eq. 2-5
        return {"states": words + self.position[: words.shape[1]] + self.modality}

    def fuse(self, read: Tensors, word_mask: Tensor, regions: Tensor, region_mask: Tensor) -> Tensors:
        aligned, attention = self.align(read["states"], word_mask, *self.regions.or_null(regions, region_mask))
        fused = self.fusion(read["states"], aligned)
        outputs = {
            "emissions": self.emit(self.dropout(fused.states)),  # eq. 29
            "attention": attention[..., 1:],
            "gate": fused.gate[..., 1],
            "fused": fused.states,
            "mean": fused.mean,
        }
        if fused.variance is not None:
            outputs |= {"variance": fused.variance, "uncertainty": fused.variance.mean(-1)}
        return outputs

    def losses(self, text: Text, read: Tensors, crops: Crops | None, tags: Tensor) -> Tensors:
        """Eq. 32."""
        own, mask = self.settings, text.word_mask
        outputs = self.fuse(read, mask, *self.post_regions(crops, read["states"]))
        losses = {"crf": self.crf.loss(outputs["emissions"], tags, mask)}
        if self.contrast is not None:
            losses["contrastive"] = own.contrastive_weight * self.contrast.loss(outputs["fused"], tags, mask)
        if "variance" in outputs and own.kl_weight:
            losses["kl"] = own.kl_weight * kl_to_prior(outputs["mean"], outputs["variance"], mask)
        return losses
