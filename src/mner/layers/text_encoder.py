"""A pretrained text encoder, read at each word's first piece (eq. 1)."""

from contextvars import ContextVar
from typing import Self

from torch import Tensor, nn
from transformers import PreTrainedModel

from mner.layers.picking import pick

_BUILT_LIKE_BERT = ("bert", "roberta", "xlm-roberta")
_word_starts: ContextVar[Tensor] = ContextVar("word_starts")  # several threads may be in one encoder


class TextEncoder(nn.Module):
    """Nothing reads the other pieces after the last attention, so an encoder built like BERT drops them there."""

    def __init__(self, model: PreTrainedModel, dropout: bool = True) -> None:
        super().__init__()
        self.model, self._dropout = model, dropout
        self.width: int = model.config.hidden_size
        self._picks_early = model.config.model_type in _BUILT_LIKE_BERT
        if self._picks_early:
            last = model.get_submodule(f"encoder.layer.{model.config.num_hidden_layers - 1}.attention.output")
            last.register_forward_pre_hook(lambda _, inputs: tuple(pick(own, _word_starts.get()) for own in inputs))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.model.train(mode and self._dropout)
        return self

    def forward(self, pieces: Tensor, piece_mask: Tensor, word_starts: Tensor) -> Tensor:
        """(posts, pieces) to (posts, words, width)."""
        before = _word_starts.set(word_starts)
        try:
            states = self.model(input_ids=pieces, attention_mask=piece_mask.long()).last_hidden_state
        finally:
            _word_starts.reset(before)
        return states if self._picks_early else pick(states, word_starts)
