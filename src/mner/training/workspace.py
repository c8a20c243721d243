"""The folder that a run works in, `<out>.partial`, and the guard on what is already at `out`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mner.errors import InputError
from mner.files import partial_folder
from mner.folder import METRICS

STATE = "state.safetensors"
_LOCK = "lock"


@contextmanager
def workspace(out: Path, resume: bool, overwrite: bool) -> Iterator[Path]:
    """The folder is kept only if the run stops with a checkpoint in it."""
    folder = partial_folder(out)
    folder.mkdir(parents=True, exist_ok=True)
    if any(not _is_ours(path) for path in folder.iterdir()):
        raise InputError(f"{folder}: training works in this folder, but it holds other files. Choose another --out.")
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{out}: another run is training into it. Wait, or choose another --out.") from None
    finished = False
    try:
        if (folder / STATE).exists() and not (resume or overwrite):
            raise InputError(f"{out}: an unfinished run is in {folder}. Pass --resume, or --overwrite to start again.")
        for path in list(folder.iterdir()):
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name.startswith(".") or not (resume or path.name == _LOCK):
                path.unlink()
        yield folder
        finished = True
    finally:
        lock.release()
        if finished or not (folder / STATE).exists():
            shutil.rmtree(folder, ignore_errors=True)


def _is_ours(path: Path) -> bool:
    return path.name in (STATE, METRICS, _LOCK) or path.match("best-*.safetensors") or path.match(".*tmp*")
