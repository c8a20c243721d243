"""Every setting of a model and its training, and the presets. Unknown keys are errors."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mner.errors import InputError


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TextConfig(Section):
    encoder: str = "FacebookAI/roberta-base"
    max_pieces: int = Field(default=128, ge=8)
    shorten_urls: bool = True
    context_pieces: int = Field(default=0, ge=0)
    context_dropout: float = Field(default=0.15, ge=0, lt=1)
    encoder_dropout: bool = True
    dropout: float = Field(default=0.1, ge=0, lt=1)


class ImageConfig(Section):
    encoder: str | None = "microsoft/resnet-50"
    frozen: bool = False
    size: int = Field(default=224, ge=16, le=1024)
    regions: Literal["whole", "grid", "given", "detector"] = "whole"
    detector: str = "facebook/detr-resnet-50"
    dropout: float = Field(default=0.1, ge=0, lt=1)


class HeadConfig(Section):
    width: int = Field(default=512, ge=2)
    heads: int = Field(default=8, ge=1)
    dropout: float = Field(default=0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _width_divides(self) -> Self:
        if self.width % 2 or self.width % self.heads:
            raise ValueError("width must be even and a multiple of heads")
        return self


class CuaConfig(HeadConfig):
    layers: int = Field(default=3, ge=1)
    alignment: bool = True
    fusion: Literal["variational", "epistemic", "aleatoric", "gate"] = "variational"
    contrastive_weight: float = Field(default=0.3, ge=0)
    kl_weight: float = Field(default=0.01, ge=0)
    temperature: float = Field(default=0.07, gt=0)


class MfdConfig(HeadConfig):
    layers: int = Field(default=2, ge=1)
    boundary_task: bool = True
    category_task: bool = True
    boundary_clue: bool = True
    category_clue: bool = True
    clues: Literal["gold", "predicted", "noised"] = "gold"
    clue_noise: float = Field(default=0.2, ge=0, le=1)
    label_embeddings: Literal["words", "random"] = "words"
    combine: Literal["transformer", "plain"] = "transformer"

    @model_validator(mode="after")
    def _has_both_heads(self) -> Self:
        if self.combine == "plain" and not (self.boundary_task and self.category_task):
            raise ValueError("the plain combination needs both auxiliary tasks")
        return self


class GuardedConfig(Section):
    width: int = Field(default=256, ge=2)
    dropout: float = Field(default=0.2, ge=0, lt=1)
    relevance_rank: int = Field(default=16, ge=1)
    known_names: float = Field(default=0.0, ge=0)


class TrainConfig(Section):
    epochs: int = Field(default=30, ge=1)
    min_steps: int = Field(default=0, ge=0)
    patience: int = Field(default=5, ge=1)
    batch_size: int = Field(default=12, ge=1)
    accumulation: int = Field(default=2, ge=1)
    text_lr: Annotated[float, Field(ge=0)] | Literal["auto"] = 2e-5
    lowest_layer_share: float = Field(default=1.0, gt=0, le=1)
    image_lr: float = Field(default=1e-5, ge=0)
    head_lr: float = Field(default=5e-4, ge=0)
    weight_decay: float = Field(default=0.01, ge=0)
    warmup: float = Field(default=0.1, ge=0, lt=1)
    clip: float = Field(default=1.0, gt=0)
    adversarial: float = Field(default=0.0, ge=0)
    easy: float = Field(default=0.0, ge=0, lt=1)
    averaging: float = Field(default=0.0, ge=0, le=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    holdout: float = Field(default=0.1, gt=0, lt=1)
    orphans: Literal["keep", "drop"] = "keep"
    precision: Literal["auto", "fp32"] = "auto"
    checkpoint_minutes: float = Field(default=10, ge=0)


class Config(Section):
    model: Literal["guarded", "cua", "mfd", "text"] = "cua"
    text: TextConfig = TextConfig()
    image: ImageConfig = ImageConfig()
    guarded: GuardedConfig = GuardedConfig()
    cua: CuaConfig = CuaConfig()
    mfd: MfdConfig = MfdConfig()
    train: TrainConfig = TrainConfig()

    @property
    def knows_names(self) -> bool:
        return self.model == "guarded" and self.guarded.known_names > 0

    def updated(self, settings: Mapping[str, Any]) -> Config:
        """A copy with `settings` applied. Their keys may be dotted (`train.epochs`) or nested."""
        values = self.model_dump()
        known = [key for key, _ in flatten(values)]
        for key, value in flatten(settings):
            if key not in known:
                near = [name for name in known if name.endswith(f".{key}")] or get_close_matches(key, known, 1)
                hint = f"Did you mean {' or '.join(near)}?" if near else f"The settings are {', '.join(known)}."
                raise InputError(f'"{key}" is not a setting. {hint}')
            section, _, name = key.rpartition(".")
            (values[section] if section else values)[name] = value
        try:
            return Config.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"setting {'.'.join(map(str, first['loc'][:2]))}: {first['msg']}.") from None


_TUNED = {"epochs": 8, "batch_size": 16, "accumulation": 1, "text_lr": 5e-5, "head_lr": 1e-3}
_GUARDED = {
    "model": "guarded",
    "guarded.known_names": 1.5,
    "text.context_pieces": 48,
    "image": {"frozen": True, "dropout": 0},
    "train": _TUNED
    | {"epochs": 6, "batch_size": 24, "min_steps": 250}
    | {"text_lr": "auto", "lowest_layer_share": 0.25, "adversarial": 0.1, "easy": 0.15, "averaging": 0.25},
}

DEFAULT_PRESET = "base"
PRESETS: dict[str, dict[str, Any]] = {
    "fast": _GUARDED | {"text.encoder": "distilbert/distilroberta-base", "image.encoder": "microsoft/resnet-18"},
    "base": _GUARDED,
    "large": _GUARDED | {"text.encoder": "FacebookAI/roberta-large", "train.text_lr": 5e-5},
    "cua": {},
    "mfd": {
        "model": "mfd",
        "text.encoder": "google-bert/bert-base-uncased",
        "image": {"encoder": "google/vit-base-patch16-224", "frozen": True, "regions": "detector"},
        "train": _TUNED | {"epochs": 15, "text_lr": 4e-5, "weight_decay": 0.1},
    },
    "text": {"model": "text", "image.encoder": None, "train": _TUNED},
}


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def preset_config(name: str) -> Config:
    if name not in PRESETS:
        raise InputError(f'"{name}" is not a preset. Choose one of {", ".join(PRESETS)}.')
    return Config().updated(PRESETS[name])


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML or JSON file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        settings = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read these settings ({error}). Give a TOML or JSON file in UTF-8.") from None
    if not isinstance(settings, dict):
        raise InputError(f'{path}: settings are an object, such as {{"train": {{"epochs": 5}}}}.')
    return settings
