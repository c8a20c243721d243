"""A pretrained text encoder, read at each word's first piece (eq. 1)."""

from torch import Tensor, nn
from transformers import PreTrainedModel

from mner.layers.picking import pick


class TextEncoder(nn.Module):
    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model
        self.width: int = model.config.hidden_size

    def forward(self, pieces: Tensor, piece_mask: Tensor, word_starts: Tensor) -> Tensor:
        """(posts, pieces) to (posts, words, width)."""
        states = self.model(input_ids=pieces, attention_mask=piece_mask.long()).last_hidden_state
        return pick(states, word_starts)
