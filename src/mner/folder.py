"""The model folder: its file names, its manifest, and what may be replaced by one."""

import json
import math
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from mner.config import Config, Section
from mner.errors import InputError
from mner.text.words import SplitRule

FORMAT_VERSION = 1
MANIFEST = "mner.json"
TOKENIZER = "tokenizer.json"
NAMES = "names.npz"
TEXT_ENCODER = "text_encoder"
IMAGE_ENCODER = "image_encoder"
DETECTOR = "detector"
HEAD = "head.safetensors"
METRICS = "metrics.jsonl"
CARD = "README.md"
GRAPHS = "graphs"
TRANSITIONS = "transitions.npz"
_WEIGHTS = {TEXT_ENCODER, IMAGE_ENCODER, DETECTOR, HEAD, GRAPHS, TRANSITIONS}
MODEL_FILES = {MANIFEST, TOKENIZER, NAMES, METRICS, CARD, *_WEIGHTS}

type Precision = Literal["int8", "mixed", "fp32"]


class ImageSettings(Section):
    """What each channel, on a scale of 0 to 1, is shifted and divided by."""

    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class Calibration(Section):
    """Platt scaling: a straight line through an entity's log odds."""

    slope: float
    intercept: float

    @staticmethod
    def log_odds(score: float) -> float:
        score = min(max(score, 1e-6), 1 - 1e-6)
        return math.log(score / (1 - score))

    def apply(self, score: float) -> float:
        return (1 + math.tanh((self.slope * self.log_odds(score) + self.intercept) / 2)) / 2


class Export(Section):
    """Each graph's precision, how sure the text must be to skip pictures, and what the export's check measured."""

    precision: dict[Literal["text", "image", "fusion", "detect"], Precision]
    skip_above: float | None = None
    checked: dict[str, float] = Field(default_factory=dict)


class Manifest(Section):
    format_version: int = FORMAT_VERSION
    labels: list[str]
    split_rule: SplitRule
    image: ImageSettings | None
    config: Config
    calibration: dict[Literal["text", "image"], Calibration] = Field(default_factory=dict)  # by what an answer used
    export: Export | None = None
    training: dict[str, Any] = Field(default_factory=dict)

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        values = json.loads(path.read_bytes())
        if (version := values["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path}: the model has format {version}, and this mner reads up to {FORMAT_VERSION}. Upgrade mner."
            )
        return Manifest.model_validate(values)
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, ValidationError) as error:
        raise InputError(f"{path}: the manifest is damaged ({error}). Copy or train the model again.") from None


def check_target(out: Path, overwrite: bool) -> None:
    """Even `overwrite` replaces nothing but a model's own files."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / MANIFEST).is_file():
        raise InputError(f"{out}: this exists and is not a model folder. Choose another --out.")
    if not overwrite:
        raise InputError(f"{out}: a finished model is already here. Choose another --out, or pass --overwrite.")
    if others := sorted(path.name for path in out.iterdir() if path.name not in {*MODEL_FILES, ".DS_Store"}):
        raise InputError(
            f"{out}: {others[0]} is not part of the model, and overwriting would delete it. Move it first."
        )


def could_be_hub_name(name: str) -> bool:
    """False for what is plainly a path, so that a mistyped one is never sent to the hub."""
    return bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name)) and not Path(name.partition("/")[0]).exists()
