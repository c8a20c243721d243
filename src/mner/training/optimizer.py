"""AdamW with a rate for each part, and without the embedding rows that can never get a gradient."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import PreTrainedModel

from mner.config import TrainConfig
from mner.models.base import TrainableModel

_BASE_RATE, _BASE_SIZE = 1e-4, 12 * 768**2  # roberta-base's
_HIGHEST_RATE = 5e-4


class _SeenRows(nn.Module):
    slots: Tensor
    table: Tensor

    def __init__(self, table: Tensor, seen: Tensor) -> None:
        super().__init__()
        self.rows = nn.Parameter(table[seen].clone())
        slots = torch.full((len(table),), -1, device=table.device)
        slots[seen] = torch.arange(len(seen), device=table.device)
        self.register_buffer("slots", slots, persistent=False)
        self.register_buffer("table", table, persistent=False)

    def forward(self, pieces: Tensor) -> Tensor:
        slots = self.slots[pieces]
        return torch.where(slots[..., None] >= 0, F.embedding(slots.clamp(min=0), self.rows), self.table[pieces])


@contextmanager
def only_seen_rows(encoder: PreTrainedModel, pieces: Iterable[int]) -> Iterator[None]:
    """Train just the word embeddings of `pieces`.

    The other rows get no gradient and no decay, so the result is the same. Leaving them out saves the time and
    memory of their gradients and moments, which for a multilingual encoder is most of the model.
    """
    embeddings = encoder.get_input_embeddings()
    if type(embeddings) is not nn.Embedding:
        yield
        return
    seen = torch.tensor(sorted(set(pieces)), device=embeddings.weight.device)
    compact = _SeenRows(embeddings.weight.detach(), seen)
    encoder.set_input_embeddings(compact)
    try:
        yield
    finally:
        embeddings.weight.detach()[seen] = compact.rows.detach()
        encoder.set_input_embeddings(embeddings)


def _heights(encoder: PreTrainedModel) -> dict[nn.Parameter, float]:
    """How far up the encoder each weight is, from 0 for the embeddings to 1 for the last layer."""
    stacks = [part for part in encoder.modules() if isinstance(part, nn.ModuleList)]
    layers = max(stacks, key=len, default=nn.ModuleList())
    heights = {weight: 0.0 for name, weight in encoder.named_parameters() if "embeddings" in name}
    return heights | {weight: at / len(layers) for at, layer in enumerate(layers, 1) for weight in layer.parameters()}


def text_rate(config: TrainConfig, encoder: PreTrainedModel) -> float:
    """The peak rate of the encoder's last layer. With `auto`, a smaller encoder learns faster."""
    if config.text_lr != "auto":
        return config.text_lr
    size = encoder.config.num_hidden_layers * encoder.config.hidden_size**2
    return min(_HIGHEST_RATE, float(f"{_BASE_RATE * (_BASE_SIZE / size) ** (2 / 3):.2g}"))


def make_optimizer(model: TrainableModel, config: TrainConfig) -> torch.optim.AdamW:
    """Biases, norms and the encoders' embeddings are not decayed."""
    rates = {"text_encoder": text_rate(config, model.text_encoder.model), "image_encoder": config.image_lr}
    heights = _heights(model.text_encoder.model)
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            decay = config.weight_decay if parameter.ndim > 1 and "embeddings" not in name else 0.0
            rate = rates.get(name.split(".")[0], config.head_lr)
            rate *= config.lowest_layer_share ** (1 - heights.get(parameter, 1))
            groups.setdefault((rate, decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": params, "lr": rate, "peak": rate, "weight_decay": decay}
            for (rate, decay), params in groups.items()
        ],
        fused=True,
    )


def set_rates(optimizer: torch.optim.Optimizer, step: int, steps: int, warmup: float) -> None:
    """Linear warm-up, then linear decay to zero. Steps count from 0."""
    rising = int(steps * warmup)
    share = (step + 1) / rising if step < rising else (steps - step) / (steps - rising)
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * share
