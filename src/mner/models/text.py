"""The control: encoder, linear layer, CRF."""

from torch import Tensor, nn

from mner.config import Config
from mner.layers.image_encoder import ImageEncoder
from mner.layers.text_encoder import TextEncoder
from mner.models.base import Crops, Tensors, Text, TrainableModel


class TextModel(TrainableModel):
    def __init__(
        self, config: Config, text_encoder: TextEncoder, image_encoder: ImageEncoder | None, tags: int
    ) -> None:
        super().__init__(text_encoder, image_encoder, tags)
        self.dropout = nn.Dropout(config.text.dropout)
        self.emit = nn.Linear(text_encoder.width, tags)

    def read(self, text: Text) -> Tensors:
        words = self.text_encoder(text.pieces, text.piece_mask, text.word_starts)
        return {"emissions": self.emit(self.dropout(words)).float(), **self.keep(words)}

    def keep(self, words: Tensor) -> Tensors:
        """What a later stage needs of the encoder's words."""
        return {}

    def losses(self, text: Text, read: Tensors, crops: Crops | None, tags: Tensor) -> Tensors:
        return {"crf": self.crf.loss(read["emissions"], tags, text.word_mask)}
