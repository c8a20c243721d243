"""Writing beside the target and renaming into place, so that a stop or a full disk never leaves half a file."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from mner.errors import InputError

LOCK = "lock"


@contextmanager
def replacing(target: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A path at which to write a file or folder. It becomes `target` only if the block ends well.

    The path is beside the target, or in `scratch`, a folder on the same disk.
    """
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a device or a pipe cannot be replaced
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = (scratch or target.parent) / f".{target.name[:100]}.{secrets.token_hex(4)}.tmp"
    try:
        yield draft
        for path in draft.rglob("*") if draft.is_dir() else [draft]:
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():
            _swap_folders(draft, target)
        else:
            draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def _swap_folders(draft: Path, target: Path) -> None:
    old = target.rename(target.with_name(draft.with_suffix(".old").name))
    try:
        draft.rename(target)
    except BaseException:
        old.rename(target)
        raise
    shutil.rmtree(old)


def partial_folder(out: Path) -> Path:
    """Where the unfinished work for `out` waits."""
    return out.with_name(f"{out.name}.partial")


def claim_partial_folder(out: Path, is_ours: Callable[[Path], bool]) -> AbstractContextManager[object]:
    """Make and lock that folder, unless it holds other people's files. Leaving the returned block unlocks it."""
    from filelock import FileLock, Timeout

    folder = partial_folder(out)
    folder.mkdir(parents=True, exist_ok=True)
    if not all(path.name == LOCK or is_ours(path) for path in folder.iterdir()):
        raise InputError(f"{folder}: unfinished work goes here, but it holds other files. Choose another name.")
    try:
        return FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{out}: another run is writing it. Wait, or choose another name.") from None
