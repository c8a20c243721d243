"""Building a model, and its weights in a model folder."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from mner.config import Config
from mner.errors import InputError
from mner.folder import DETECTOR, HEAD, IMAGE_ENCODER, TEXT_ENCODER, ImageSettings, Manifest
from mner.layers.image_encoder import ImageEncoder
from mner.layers.text_encoder import TextEncoder
from mner.models.base import TrainableModel
from mner.models.cua import CuaModel
from mner.models.detection import load_detector
from mner.models.guarded import GuardedModel
from mner.models.mfd import MfdModel
from mner.models.pretrained import load_encoder, load_image_encoder, loading, quietly, save_image_settings
from mner.models.text import TextModel
from mner.tags import tag_names


def build_model(manifest: Manifest, folder: Path | None = None) -> TrainableModel:
    """A model with a new head, on the pretrained parts that are in `folder` or else that the config names."""
    config, tags = manifest.config, len(tag_names(manifest.labels))
    pretrained = load_encoder(folder / TEXT_ENCODER if folder else config.text.encoder, "input_ids")
    text_encoder = TextEncoder(pretrained, config.text.encoder_dropout)
    image_encoder = detector = None
    if manifest.image is not None and config.image.encoder is not None:
        source = folder / IMAGE_ENCODER if folder else config.image.encoder
        with loading(source), torch.random.fork_rng([]):  # so that the head starts the same with pictures or without
            image_encoder = _image_encoder(source, manifest.image, config)
            if config.image.regions == "detector":
                detector = load_detector(folder / DETECTOR if folder else config.image.detector)
    model: TrainableModel
    if config.model in ("cua", "mfd"):
        model = (CuaModel if config.model == "cua" else MfdModel)(config, text_encoder, image_encoder, tags)
    elif image_encoder is not None:
        model = GuardedModel(config, text_encoder, image_encoder, tags)
    else:
        model = TextModel(config, text_encoder, None, tags)
    model.detector = detector
    return model.eval()


def _image_encoder(source: str | Path, settings: ImageSettings, config: Config) -> ImageEncoder:
    model = load_image_encoder(source, keep_classifier=config.model == "guarded")
    try:
        return ImageEncoder(model, settings, config.image.size, pooled=config.image.regions != "whole")
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"{source}: this encoder cannot read a picture of {config.image.size} pixels a side ({error}). "
            "Set image.size to the size that it was trained on."
        ) from error


def save_model(model: TrainableModel, folder: Path) -> None:
    """Encoders are saved in transformers' own format, which its later releases keep reading."""
    with quietly():
        model.text_encoder.model.save_pretrained(folder / TEXT_ENCODER)
        if model.image_encoder is not None:
            model.image_encoder.model.save_pretrained(folder / IMAGE_ENCODER)
        if model.detector is not None:
            model.detector.model.save_pretrained(folder / DETECTOR, save_original_format=False)
            save_image_settings(model.detector.normalise.settings, folder / DETECTOR)
    save_file({name: weight.cpu().clone() for name, weight in model.head_weights().items()}, folder / HEAD)


def load_model(manifest: Manifest, folder: Path) -> TrainableModel:
    folder = folder.absolute()  # never mistaken for a hub name
    for part in [TEXT_ENCODER, HEAD, *([IMAGE_ENCODER] if manifest.image else [])]:
        if not (folder / part).exists():
            raise InputError(f"{folder}: {part} is missing. Copy the whole model folder.")
    model = build_model(manifest, folder)
    with loading(folder / HEAD):
        head = load_file(folder / HEAD)
        if different := head.keys() ^ model.head_weights().keys():
            raise ValueError(f"its weights do not fit the manifest, at {min(different)}")
        model.load_state_dict(head, strict=False)
    return model
