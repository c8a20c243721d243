"""`mner.export`."""

import os
from pathlib import Path
from typing import Any

from mner.errors import InputError, require
from mner.files import replacing
from mner.folder import check_target
from mner.formats.reading import list_splits, read, source_name
from mner.loading import load
from mner.runtime.tagger import Tagger
from mner.scoring.labels import labelled

_MOST_POSTS = 2000


def export(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    data: Any = None,
    overwrite: bool = False,
    **options: Any,
) -> Tagger:
    """Write `model` as a folder that tags without torch, and return that as a tagger.

    With labelled `data` (of a folder, its validation split), the export is int8 wherever that keeps the accuracy,
    and a guarded model learns when to skip pictures. Without, it is fp32. `options` are those of `mner.read`.
    """
    require("train", "Exporting")
    target = Path(out).expanduser().resolve()
    if target == Path(model).expanduser().resolve():
        raise InputError(f"{target}: this is the model itself, which an export cannot replace. Choose another --out.")
    check_target(target, overwrite)
    posts = []
    if data is not None:
        splits = list_splits(data)
        split = None if not splits else "valid" if "valid" in splits else "train"
        posts = labelled(read(data, split=split, **options), source_name(data))
        posts = posts[:: -(-len(posts) // _MOST_POSTS)]
    from mner.exporting.building import build_export

    with replacing(target) as draft:
        draft.mkdir()
        build_export(model, draft, posts, options.get("label_map", {}))
        check_target(target, overwrite)
    return load(target)
