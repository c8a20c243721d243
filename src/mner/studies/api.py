"""`mner.study`."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from mner.config import Config, flatten, preset_config, read_settings
from mner.errors import InputError, require
from mner.evaluation import gold_posts
from mner.files import partial_folder, replacing
from mner.folder import MANIFEST, METRICS, read_manifest
from mner.formats.options import ReadOptions
from mner.formats.reading import list_splits, source_name
from mner.formats.writing import write
from mner.loading import load
from mner.post import Post
from mner.scoring.labels import check_labels, label_places
from mner.studies.plans import Variant, plan
from mner.studies.tables import Table, make_table
from mner.studies.writing import write_forms
from mner.training.api import train
from mner.training.data import TrainingData, load_data

log = logging.getLogger("mner")

_RESULT = "result.json"


def study(
    kind: str,
    data: Any,
    out: str | os.PathLike[str],
    *,
    presets: Sequence[str] = (),
    seeds: Sequence[int] = (0, 1, 2),
    grid: Mapping[str, Sequence[Any]] | None = None,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    **options: Any,
) -> list[Table]:
    """Train each variant with each seed, test it, and write the tables in `out`.

    A run is known by its settings and its data, so a repeated or another study in `out` reuses what has finished.
    `config` and `settings` apply to every run; `options` are those of `mner.read`.
    """
    require("train", "A study")
    tables, folder = plan(kind, presets, grid or {}), Path(out).expanduser()
    shared = dict(flatten(read_settings(Path(config)) if config else {})) | dict(flatten(settings or {}))
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError("Give each seed once, as in --seeds 0,1,2.")
    if "test" not in list_splits(data):
        raise InputError(f"{source_name(data)}: a study needs a folder of splits, with train and test among them.")

    def resolved(variant: Variant, seed: int) -> Config:
        return preset_config(variant.preset).updated(shared).updated({**variant.settings, "train.seed": seed})

    configs = {(v.name, v.preset): [resolved(v, seed) for seed in seeds] for rows in tables.values() for v in rows}
    most_needy = max((own[0] for own in configs.values()), key=lambda config: config.model != "text")
    posts, test = load_data(data, None, ReadOptions(**options), most_needy), gold_posts(data, "test", options)
    check_labels(label_places(test), posts.labels, "the training data's", options.get("label_map", {}), complete=True)
    if {"swaps", "gates"} & tables.keys() and not all(any(post.images for post in own) for own in (posts.train, test)):
        raise InputError(f"{source_name(data)}: this study is about pictures, and these posts have none.")
    runner = _Runner(folder / "runs", posts, test, device)
    runs = {}
    for number, (key, own) in enumerate(configs.items(), 1):
        log.info(f"Variant {number} of {len(configs)}: {key[0]}")
        runs[key] = [runner.result(key[1], config) for config in own]
    made = [make_table(name, {v.name: runs[v.name, v.preset] for v in rows}) for name, rows in tables.items()]
    for table in made:
        write_forms(table, folder)
    return made


class _Runner:
    def __init__(self, folder: Path, posts: TrainingData, test: list[Post], device: str | None) -> None:
        self._folder, self._posts, self._test, self._device = folder, posts, test, device
        self._fingerprint = posts.fingerprint() + TrainingData(test, [], []).fingerprint()

    def result(self, preset: str, config: Config) -> dict[str, Any]:
        others = {"guarded", "cua", "mfd"} - {config.model}
        digest = hashlib.sha256((config.model_dump_json(exclude=others) + self._fingerprint).encode()).hexdigest()
        folder = self._folder / f"{preset}-seed{config.train.seed}-{digest[:10]}"
        if not (folder / _RESULT).exists():
            self._run(config, folder)
        shutil.rmtree(folder / "model", ignore_errors=True)
        return json.loads((folder / _RESULT).read_bytes())

    def _run(self, config: Config, folder: Path) -> None:
        from mner.studies.measuring import measure

        model, posts = folder / "model", self._posts
        if (model / MANIFEST).exists():
            tagger = load(model, device=self._device)
        else:
            settings, resume = config.model_dump(), partial_folder(model).exists()
            tagger = train(posts.train, model, valid=posts.valid, settings=settings, resume=resume, device=self._device)
        figures, results = measure(tagger, self._test, config.train.seed)
        write(results, folder / "predictions.jsonl")
        epochs = Path(shutil.copy(model / METRICS, folder)).read_bytes().splitlines()
        record = {
            "seed": config.train.seed,
            "config": config.model_dump(),
            "training": read_manifest(model).training,
            "epoch_seconds": fmean(json.loads(line)["train_seconds"] for line in epochs),
        }
        with replacing(folder / _RESULT) as draft:
            draft.write_text(json.dumps(record | figures), encoding="utf-8")
