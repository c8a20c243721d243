"""From a folder or a hub name to a tagger."""

import os
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from mner.config import preset_config
from mner.errors import InputError, require
from mner.files import partial_folder
from mner.folder import MANIFEST, NAMES, TOKENIZER, Manifest, could_be_hub_name, read_manifest
from mner.runtime.backend import Backend
from mner.runtime.seeing import seeing
from mner.runtime.tagger import Parts, Tagger
from mner.text.names import KnownNames
from mner.text.pieces import Piecer
from mner.text.words import SplitRule

DEFAULT_MODEL = "dslim/bert-base-NER"


class Opened(NamedTuple):
    manifest: Manifest
    backend: Backend
    tokenizer: Tokenizer
    names: KnownNames | None = None

    def tagger(self, skip_images: bool = True) -> Tagger:
        manifest, text = self.manifest, self.manifest.config.text
        return Tagger(
            Parts(
                self.backend,
                manifest.labels,
                manifest.split_rule,
                Piecer(self.tokenizer, text.max_pieces, text.shorten_urls, text.context_pieces),
                seeing(manifest.config.image, self.backend) if manifest.image else None,
                manifest.calibration,
                manifest.export.skip_above if manifest.export and skip_images else None,
                self.names,
            )
        )


def load(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    device: str | None = None,
    skip_images: bool = True,
    half: bool = False,
) -> Tagger:
    """Load a trained or exported model, or a Hugging Face token-classification checkpoint, by path or hub name.

    `device` is "cpu", "cuda" or "mps". By default the best that is present is used; an export runs on the CPU.
    With `skip_images` off, an exported guarded model reads every picture, however sure the text is.
    `half` runs a model that is not an export in half precision where the hardware has it, which is faster but can
    tip a close call either way.
    """
    opened = _open(locate(model), device)
    if half and hasattr(opened.backend, "halve"):
        opened.backend.halve()
    return opened.tagger(skip_images)


def open_source(model: str | os.PathLike[str], device: str | None) -> Opened:
    """A model that is to be exported."""
    place = locate(model)
    if isinstance(place, Path) and read_manifest(place).export is not None:
        raise InputError(f"{place}: this is already an export. Give the folder that mner train wrote.")
    return _open(place, device)


def locate(model: str | os.PathLike[str]) -> Path | str:
    """The folder of an mner model, or the name of a checkpoint."""
    folder = Path(model).expanduser()
    if (folder / MANIFEST).is_file():
        return folder
    if (folder / "config.json").is_file():
        return str(folder)
    if folder.exists():
        raise InputError(f"{folder}: not a model folder, as it has no {MANIFEST}. Give the --out of mner train.")
    if partial_folder(folder).is_dir():
        raise InputError(f"{folder}: its training has not finished. Repeat the mner train command with --resume.")
    if not (isinstance(model, str) and "/" in model and could_be_hub_name(model)):
        raise InputError(f"{folder}: no such model folder. Check the path, or give a hub name such as {DEFAULT_MODEL}.")
    from mner.hub import download

    return download(model) or model


def _open(place: Path | str, device: str | None) -> Opened:
    if isinstance(place, str):
        return _open_checkpoint(place, device)
    manifest = read_manifest(place)
    try:
        tokenizer = Tokenizer.from_buffer((place / TOKENIZER).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{place / TOKENIZER}: cannot be read ({error}). Copy the whole model folder.") from None
    names = KnownNames.read(place / NAMES) if manifest.config.knows_names else None
    if manifest.export is not None:
        if device not in (None, "cpu"):
            raise InputError(
                f'{place}: an export runs on the CPU. For "{device}", use the model that it was made from.'
            )
        from mner.runtime.onnx_backend import OnnxBackend

        return Opened(manifest, OnnxBackend.open(place, manifest.export), tokenizer, names)
    require("train", "Running a model that has not been exported")
    from mner.models.backend import TorchBackend
    from mner.models.hardware import choose_device
    from mner.models.store import load_model

    chosen = choose_device(device)
    return Opened(manifest, TorchBackend(load_model(manifest, place), chosen), tokenizer, names)


def _open_checkpoint(name: str, device: str | None) -> Opened:
    require("train", "Running a model that has not been exported")
    from mner.models.backend import TorchBackend
    from mner.models.hardware import choose_device
    from mner.models.pretrained import load_tokenizer
    from mner.models.token_classifier import TokenClassifier

    chosen, model = choose_device(device), TokenClassifier(name)
    tokenizer, most_pieces = load_tokenizer(name)
    # Most such checkpoints were trained on sentences, and do worse on a full window.
    text = {"encoder": name, "max_pieces": min(most_pieces, 128), "shorten_urls": False}
    config = preset_config("text").updated({"text": text})
    manifest = Manifest(labels=model.labels, split_rule=SplitRule(), image=None, config=config)
    return Opened(manifest, TorchBackend(model, chosen), tokenizer)
