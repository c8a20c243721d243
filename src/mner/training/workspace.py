"""The folder that a run works in, `<out>.partial`, and the guard on what is already at `out`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mner.errors import InputError
from mner.files import LOCK, claim_partial_folder, partial_folder
from mner.folder import METRICS

STATE = "state.safetensors"


@contextmanager
def workspace(out: Path, resume: bool, overwrite: bool) -> Iterator[Path]:
    """The folder is kept only if the run stops with a checkpoint in it."""
    folder, claim, finished = partial_folder(out), claim_partial_folder(out, _is_ours), False
    try:
        with claim:
            if (folder / STATE).exists() and not (resume or overwrite):
                raise InputError(
                    f"{out}: an unfinished run is in {folder}. Pass --resume, or --overwrite to start again."
                )
            for path in list(folder.iterdir()):
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.name.startswith(".") or not (resume or path.name == LOCK):
                    path.unlink()
            yield folder
            finished = True
    finally:
        if finished or not (folder / STATE).exists():
            shutil.rmtree(folder, ignore_errors=True)


def _is_ours(path: Path) -> bool:
    return path.name in (STATE, METRICS) or path.match("best-*.safetensors") or path.match(".*tmp*")
