"""The control: encoder, linear layer, CRF."""

from torch import nn

from mner.config import Config
from mner.layers.text_encoder import TextEncoder
from mner.models.base import Inputs, Output, TrainableModel


class TextModel(TrainableModel):
    def __init__(self, config: Config, text_encoder: TextEncoder, tags: int) -> None:
        super().__init__(text_encoder, None, tags)
        self.dropout = nn.Dropout(config.text.dropout)
        self.emit = nn.Linear(text_encoder.width, tags)

    def forward(self, inputs: Inputs) -> Output:
        words = self.text_encoder(inputs.pieces, inputs.piece_mask, inputs.word_starts)
        return Output(self.emit(self.dropout(words)))
