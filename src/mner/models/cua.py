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
from mner.models.base import Inputs, Output, TrainableModel


class CuaModel(TrainableModel):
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
        self.fuse = Fusion(cua.width, cua.fusion)
        self.contrast = ContrastiveHead(cua.width, cua.temperature) if cua.contrastive_weight else None
        self.emit = nn.Linear(cua.width, tags)

    def forward(self, inputs: Inputs) -> Output:
        mask = inputs.word_mask
        words = self.text_encoder(inputs.pieces, inputs.piece_mask, inputs.word_starts)
        words = self.project(self.lstm(self.dropout(words), mask))  # eq. 2-5
        words = words + self.position[: mask.shape[1]] + self.modality
        regions, region_mask = self.regions(inputs.features, inputs.image_slots, inputs.image_mask)
        fused = self.fuse(words, self.align(words, mask, regions, region_mask))
        return Output(self.emit(self.dropout(fused.states)), fused)  # eq. 29

    def losses(self, output: Output, tags: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Eq. 32."""
        losses, fused = super().losses(output, tags, mask), output.fused
        assert fused is not None
        if self.contrast is not None:
            losses["contrastive"] = self.settings.contrastive_weight * self.contrast.loss(fused.states, tags, mask)
        if fused.variance is not None and self.settings.kl_weight:
            losses["kl"] = self.settings.kl_weight * kl_to_prior(fused.mean, fused.variance, mask)
        return losses
