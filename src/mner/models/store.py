"""Building a model, and its weights in a model folder."""

from pathlib import Path

from safetensors.torch import load_file, save_file

from mner.errors import InputError
from mner.folder import HEAD, IMAGE_ENCODER, TEXT_ENCODER, Manifest
from mner.layers.image_encoder import ImageEncoder
from mner.layers.text_encoder import TextEncoder
from mner.models.base import TrainableModel
from mner.models.cua import CuaModel
from mner.models.pretrained import load_encoder, loading, quietly
from mner.models.text import TextModel
from mner.tags import tag_names


def build_model(manifest: Manifest, text_source: str | Path, image_source: str | Path | None) -> TrainableModel:
    """A model with these encoders and a new head."""
    config, tags = manifest.config, len(tag_names(manifest.labels))
    text_encoder = TextEncoder(load_encoder(text_source, "input_ids"))
    if config.model == "text":
        return TextModel(config, text_encoder, tags)
    image_encoder = None
    if manifest.image is not None and image_source is not None:
        with loading(image_source):
            image_encoder = ImageEncoder(load_encoder(image_source, "pixel_values"), manifest.image, config.image.size)
    return CuaModel(config, text_encoder, image_encoder, tags)


def save_model(model: TrainableModel, folder: Path) -> None:
    """Encoders are saved in transformers' own format, which its later releases keep reading."""
    with quietly():
        model.text_encoder.model.save_pretrained(folder / TEXT_ENCODER)
        if model.image_encoder is not None:
            model.image_encoder.model.save_pretrained(folder / IMAGE_ENCODER)
    save_file({name: weight.cpu().clone() for name, weight in model.head_weights().items()}, folder / HEAD)


def load_model(manifest: Manifest, folder: Path) -> TrainableModel:
    folder = folder.absolute()  # never mistaken for a hub name
    for part in [TEXT_ENCODER, HEAD, *([IMAGE_ENCODER] if manifest.image else [])]:
        if not (folder / part).exists():
            raise InputError(f"{folder}: {part} is missing. Copy the whole model folder.")
    model = build_model(manifest, folder / TEXT_ENCODER, folder / IMAGE_ENCODER)
    with loading(folder / HEAD):
        head = load_file(folder / HEAD)
        if different := head.keys() ^ model.head_weights().keys():
            raise ValueError(f"its weights do not fit the manifest, at {min(different)}")
        model.load_state_dict(head, strict=False)
    return model.eval()
