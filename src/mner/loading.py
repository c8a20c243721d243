"""From a folder or a hub name to a tagger."""

import os
from pathlib import Path

from tokenizers import Tokenizer

from mner.errors import InputError, require
from mner.folder import MANIFEST, TOKENIZER, could_be_hub_name, read_manifest
from mner.runtime.seeing import seeing
from mner.runtime.tagger import Parts, Tagger
from mner.text.pieces import Piecer
from mner.text.words import SplitRule

DEFAULT_MODEL = "dslim/bert-base-NER"


def load(model: str | os.PathLike[str] = DEFAULT_MODEL, *, device: str | None = None) -> Tagger:
    """Load a folder that `mner train` wrote, or a Hugging Face token-classification checkpoint by path or name.

    `device` is "cpu", "cuda" or "mps". By default the best that is present is used.
    """
    folder = Path(model).expanduser()
    if (folder / MANIFEST).is_file():
        return _load_folder(folder, device)
    if (folder / "config.json").is_file():
        return _load_checkpoint(str(folder), device)
    if folder.exists():
        raise InputError(f"{folder}: not a model folder, as it has no {MANIFEST}. Give the --out of mner train.")
    if folder.with_name(f"{folder.name}.partial").is_dir():
        raise InputError(f"{folder}: its training has not finished. Repeat the mner train command with --resume.")
    if not (isinstance(model, str) and "/" in model and could_be_hub_name(model)):
        raise InputError(f"{folder}: no such model folder. Check the path, or give a hub name such as {DEFAULT_MODEL}.")
    return _load_checkpoint(model, device)


def _load_folder(folder: Path, device: str | None) -> Tagger:
    manifest = read_manifest(folder)
    require("train", "Running this model")
    from mner.models.backend import TorchBackend
    from mner.models.hardware import choose_device
    from mner.models.pretrained import loading
    from mner.models.store import load_model

    config, place = manifest.config, choose_device(device)
    with loading(folder):
        tokenizer = Tokenizer.from_buffer((folder / TOKENIZER).read_bytes())
    piecer = Piecer(tokenizer, config.text.max_pieces, config.text.shorten_urls, config.text.context_pieces)
    backend = TorchBackend(load_model(manifest, folder), place)
    see = seeing(config.image, backend) if manifest.image else None
    return Tagger(Parts(backend, manifest.labels, manifest.split_rule, piecer, see, manifest.calibration))


def _load_checkpoint(name: str, device: str | None) -> Tagger:
    require("train", "Running this model")
    from mner.models.backend import TorchBackend
    from mner.models.hardware import choose_device
    from mner.models.pretrained import load_tokenizer
    from mner.models.token_classifier import TokenClassifier

    place, model = choose_device(device), TokenClassifier(name)
    tokenizer, most_pieces = load_tokenizer(name)
    # Most such checkpoints were trained on sentences, and do worse on a full window.
    piecer = Piecer(tokenizer, min(most_pieces, 128), shorten_urls=False)
    return Tagger(Parts(TorchBackend(model, place), model.labels, SplitRule(), piecer))
