"""`mner.tag_batch`: the whole job, which can be killed and run again."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mner.batch.parts import input_files, split
from mner.batch.worker import part_paths
from mner.errors import InputError, require
from mner.files import claim_partial_folder, partial_folder, replacing
from mner.formats.options import ReadOptions
from mner.formats.parquet import write_parquet
from mner.formats.reading import read_rows
from mner.loading import locate
from mner.progress import progress_bar
from mner.runtime.tally import Tally
from mner.tagging import peeked

log = logging.getLogger("mner")

_JOB = "job.json"


def tag_batch(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    model: str | os.PathLike[str],
    *,
    workers: int | None = None,
    address: str | None = None,
    device: str = "cpu",
    skip_images: bool = True,
    half: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Tally:
    """Tag a JSON Lines or Parquet file, or a folder of them, into one such file, in input order.

    Finished parts wait in `<out>.partial`, so a job that is run again does only the rest. On a cluster, every
    machine must see the input, the pictures, the model and `out` at the same paths.
    """
    require("ray", "Tagging on Ray")
    from mner.batch.cluster import connected, run_tasks

    paths, target, place = input_files(Path(source).resolve()), Path(out).resolve(), locate(model)
    if target.suffix.lower() not in (".jsonl", ".parquet") or target.is_dir():
        raise InputError(f"{out}: give the name of a .jsonl or .parquet file to write.")
    if target in paths or target.parent == Path(source).resolve():
        raise InputError(f"{out}: this would be among the input files. Choose another name or folder.")
    reading = ReadOptions(**options, labels=False)
    reading = replace(reading, images=_absolute(reading.images), context=_absolute(reading.context))
    parts = split(paths, reading.encoding)
    peeked(read_rows(paths[0], reading))
    model_files = sorted(path for path in Path(place).resolve().rglob("*") if path.is_file())
    name = str(Path(place).resolve()) if model_files else str(place)
    stamps = [
        (str(p), p.stat().st_size, p.stat().st_mtime_ns)
        for p in map(Path, [*paths, *model_files, *filter(None, [reading.context])])
    ]
    identity = hashlib.sha256(repr((name, stamps, asdict(reading), skip_images, half, parts)).encode()).hexdigest()
    with _work_folder(target, identity, overwrite) as folder:
        tasks = [
            {"number": n, **part._asdict()} for n, part in enumerate(parts) if not part_paths(folder, n)[1].exists()
        ]
        if len(tasks) < len(parts):
            log.info(f"{len(parts) - len(tasks)} of {len(parts)} parts are already done.")
        if tasks:
            loading = {"device": device, "skip_images": skip_images, "half": half}
            with connected(address) as ray, progress_bar() as bar:
                done = run_tasks(
                    ray, tasks, workers, device == "cuda", model=name, loading=loading, options=reading, folder=folder
                )
                for _ in bar.track(done, len(tasks), description="Tagging parts"):
                    pass
        tally = _join([part_paths(folder, number) for number in range(len(parts))], target)
    tally.report()
    return tally


def _absolute(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.path.abspath(path)


@contextmanager
def _work_folder(target: Path, identity: str, overwrite: bool) -> Iterator[Path]:
    folder = partial_folder(target)
    with claim_partial_folder(target, lambda path: path.name == _JOB or path.name.startswith(("part-", "."))):
        if not (folder / _JOB).exists() or json.loads((folder / _JOB).read_bytes())["identity"] != identity:
            if (finished := list(folder.glob("part-*"))) and not overwrite:
                raise InputError(
                    f"{folder}: these parts are from another input, model or options. Repeat the first command, "
                    "or pass --overwrite to start again."
                )
            for path in finished:
                path.unlink()
            with replacing(folder / _JOB) as draft:
                draft.write_text(json.dumps({"identity": identity}))
        yield folder
    shutil.rmtree(folder, ignore_errors=True)


def _join(parts: list[tuple[Path, Path]], target: Path) -> Tally:
    def lines() -> Iterator[bytes]:
        for results, _ in parts:
            with results.open("rb") as file:
                yield from file

    with replacing(target) as draft:
        if target.suffix.lower() == ".parquet":
            write_parquet(map(json.loads, lines()), draft)
        else:
            with draft.open("wb") as file:
                file.writelines(lines())
    tally = Tally()
    for _, counts in parts:
        tally.add(Tally(**json.loads(counts.read_bytes())))
    return tally
