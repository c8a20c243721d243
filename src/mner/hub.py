"""Model folders to and from the Hugging Face hub."""

import os
from pathlib import Path

from mner.errors import InputError
from mner.folder import MANIFEST, MODEL_FILES, read_manifest

_PATTERNS = [pattern for name in sorted(MODEL_FILES) for pattern in (name, f"{name}/*")]


def download(name: str) -> Path | None:
    """The cached folder of the mner model of this name, or None if the name is some other kind of model's."""
    from huggingface_hub import errors, hf_hub_download, snapshot_download

    try:
        hf_hub_download(name, MANIFEST)
        return Path(snapshot_download(name, allow_patterns=_PATTERNS))
    except errors.EntryNotFoundError:  # offline too, when no such file is in the cache
        return None
    except Exception as error:  # the hub's client passes on its HTTP library's errors
        raise InputError(
            f"{name}: this is no folder here, and the hub did not give a model of that name ({_cause(error)}). "
            "Check the path or the name; a private model needs HF_TOKEN."
        ) from None


def push(model: str | os.PathLike[str], name: str, *, public: bool = False) -> str:
    """Upload a model's own files, with its card, and return its address. A new repository is private by default."""
    from huggingface_hub import HfApi

    folder = Path(model).expanduser()
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: not a model folder. Give the --out of mner train or mner export.")
    read_manifest(folder)
    try:
        api = HfApi()
        repository = api.create_repo(name, private=not public, exist_ok=True)
        api.upload_folder(repo_id=repository.repo_id, folder_path=folder, allow_patterns=_PATTERNS)
    except Exception as error:
        raise InputError(f"{name}: cannot upload ({_cause(error)}). Check the name, and set HF_TOKEN.") from None
    return str(repository)


def _cause(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
