"""How to read a source of posts."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mner.errors import InputError

FORMATS = ("jsonl", "json", "conll", "csv", "tsv", "parquet", "text")
OFFSET_UNITS = ("codepoints", "utf16")
ROLES = ("text", "image", "id", "context", "entities", "tokens", "tags")


@dataclass(frozen=True)
class ReadOptions:
    """Each has a command-line option, listed in `docs/formats.md`. With `labels` off, entities are not read."""

    format: str | None = None
    encoding: str | None = None
    images: str | os.PathLike[str] | None = None
    no_images: bool = False
    context: str | os.PathLike[str] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    label_map: Mapping[str, str] = field(default_factory=dict)
    tag_names: Sequence[str] = ()
    offsets: str | None = None
    labels: bool = True

    def __post_init__(self) -> None:
        checks = [("--format", self.format, FORMATS), ("--offsets", self.offsets, OFFSET_UNITS)]
        for option, value, choices in [*checks, *(("--column", role, ROLES) for role in self.columns)]:
            if value is not None and value not in choices:
                raise InputError(f'{option}: "{value}" is not one of {", ".join(choices)}.')
        if self.images is not None and not os.path.isdir(self.images):
            raise InputError(f"--images: {os.fspath(self.images)} is not a folder. Check the path.")
