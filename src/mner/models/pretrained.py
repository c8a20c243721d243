"""Pretrained encoders and tokenizers, from the hub or a folder."""

import inspect
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import (
    MODEL_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForImageClassification,
    AutoTokenizer,
    ImageProcessingMixin,
    PreTrainedModel,
)
from transformers.utils import logging
from transformers.utils.hub import cached_file

from mner.errors import InputError, MnerError
from mner.folder import ImageSettings, could_be_hub_name

_PREPROCESSOR = "preprocessor_config.json"
_PROCESSOR_FILES = (_PREPROCESSOR, "processor_config.json")
_UNFIT = (
    "vit_mae",  # hides patches at random
    "siglip2_vision_model",  # NaFlex, which takes patches in place of pixels
    "xlnet",  # has the batch on its second axis
)
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' reports and bars. The weights that it would report are checked in `load_weights`."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **{**kwargs, "disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


@contextmanager
def loading(name: str | Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading a model into one clear error."""
    if not Path(name).exists() and not could_be_hub_name(str(name)):
        raise InputError(f"{name}: no such folder. Check the path.")
    try:
        with quietly():
            yield
    except MnerError:
        raise
    except Exception as error:  # transformers, tokenizers and safetensors each raise their own kinds
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        fix = "Copy or train it again." if Path(name).exists() else "Check the name, and that the hub can be reached."
        raise InputError(f"{name}: cannot load this model ({cause}). {fix}") from error


def load_weights(kind: Any, name: str | Path, **options: Any) -> PreTrainedModel:
    """A model of an `Auto` class, in fp32, with no pooler and with no weight left at random."""
    with loading(name):
        model, report = kind.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False, **options
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(f"{name}: the checkpoint has no weights for {missing[0]}. Use a complete checkpoint.")
    if "add_pooling_layer" in inspect.signature(type(model)).parameters:
        model.pooler = None
    return model


def load_encoder(name: str | Path, main_input: str) -> PreTrainedModel:
    """Of a model of both text and pictures, such as CLIP, the half that reads pictures is an image encoder."""
    model = load_weights(AutoModel, name)
    if main_input == "pixel_values" and type(getattr(model.config, "vision_config", None)) in MODEL_MAPPING:
        model = getattr(model, "vision_model", model)
    config, kind = model.config, model.config.model_type
    unfit = kind in _UNFIT or config.is_encoder_decoder or "vision_config" in config.sub_configs
    if unfit or model.main_input_name != main_input:
        wanted = "a text" if main_input == "input_ids" else "an image"
        raise InputError(f"{name}: mner cannot use a model of type {kind} as {wanted} encoder. Choose another.")
    return model


def load_image_encoder(name: str | Path, keep_classifier: bool) -> PreTrainedModel:
    """Only a ResNet's classifier is kept, since it reads nothing but the mean of the regions."""
    if keep_classifier:
        with loading(name):
            saved_as = AutoConfig.from_pretrained(name, trust_remote_code=False).architectures
        if saved_as == ["ResNetForImageClassification"]:
            return load_weights(AutoModelForImageClassification, name)
    return load_encoder(name, "pixel_values")


def load_tokenizer(name: str | Path) -> tuple[Tokenizer, int]:
    """The tokenizer, and the most pieces that its encoder reads at once."""
    with loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.is_fast:
            raise InputError(
                f"{name}: its {type(tokenizer).__name__} has no form in the tokenizers library, which mner reads "
                "words with. Choose another text encoder."
            )
        backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    if backend.get_vocab_size(with_added_tokens=False) <= len(tokenizer.all_special_ids):
        raise InputError(f"{name}: there is no tokenizer beside the weights. Save it there with save_pretrained.")
    for number, piece in backend.get_added_tokens_decoder().items():
        if number >= getattr(config, "vocab_size", math.inf) and not piece.special:
            raise InputError(
                f'{name}: "{piece.content}" was added to the tokenizer, and the encoder has no embedding for it. '
                "Call resize_token_embeddings, and save the encoder again."
            )
    positions = getattr(config, "max_position_embeddings", -1)  # -1 is XLNet's word for no limit
    return backend, min(tokenizer.model_max_length, positions - 2 if positions > 0 else 512)  # RoBERTa keeps two


def load_image_settings(name: str | Path) -> ImageSettings:
    """Only the settings are read, since transformers' image processors need torchvision."""
    with loading(name):
        files = (cached_file(name, own, _raise_exceptions_for_missing_entries=False) for own in _PROCESSOR_FILES)
        values = _IMAGENET | (ImageProcessingMixin.get_image_processor_dict(name)[0] if any(files) else {})
        return ImageSettings(mean=values["image_mean"], std=values["image_std"])


def save_image_settings(settings: ImageSettings, folder: Path) -> None:
    (folder / _PREPROCESSOR).write_text(json.dumps({"image_mean": settings.mean, "image_std": settings.std}))
