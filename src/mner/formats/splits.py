"""A folder's splits, found under their usual names."""

import re
from pathlib import Path

from mner.errors import InputError

_NAMES = {"train": "train|training", "valid": "valid|validation|val|dev|devel|testa", "test": "test|testing|testb"}
_SHARD = re.compile(r"-\d+-of-\d+")
_NOT_POSTS = re.compile(r"\.(jpe?g|png|gif|webp|py|ipynb|sh|md|log|zip|gz|tar|bak|pt|pkl|npy|html|toml|ya?ml)$|~$")


def split_name(name: str) -> str:
    """ "valid" for "dev", and so on."""
    for split, names in _NAMES.items():
        if re.fullmatch(names, name.casefold()):
            return split
    raise InputError(f'"{name}" is not a split. Choose train, valid or test.')


def find_splits(folder: Path) -> dict[str, list[Path]]:
    """The files of each split that the folder has: one, or the shards of one."""
    files = {
        path: _SHARD.sub("", path.name.casefold())
        for path in sorted(folder.iterdir())
        if not _NOT_POSTS.search(path.name.casefold()) and not path.name.startswith((".", "~")) and path.is_file()
    }
    splits = {}
    for split, names in _NAMES.items():
        exact = [path for path, name in files.items() if re.fullmatch(rf"({names})(\.\w+)?", name)]
        found = exact or [path for path, name in files.items() if re.search(rf"(?<![a-z])({names})(?![a-z])", name)]
        if len({files[path] for path in found}) > 1:
            raise InputError(
                f"{folder}: the {split} split could be {' or '.join(path.name for path in found)}. "
                "Move the others away, or give the file itself."
            )
        if found:
            splits[split] = found
    if not splits:
        raise InputError(f"{folder}: no file here is named train, valid, dev or test. Give the file itself.")
    return splits
