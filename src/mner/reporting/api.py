"""`mner.report`."""

import base64
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mner.drawing import hue
from mner.errors import InputError
from mner.evaluation import joined_predictions, read_gold
from mner.files import replacing
from mner.folder import METRICS
from mner.formats.reading import list_splits, read, source_name
from mner.reporting.analysis import System, name_of
from mner.reporting.gallery import gallery
from mner.scoring.bootstrap import paired_bootstrap, post_counts

type _Path = str | os.PathLike[str]


def report(
    gold: Any,
    predictions: _Path | Sequence[_Path] | Mapping[str, Any],
    out: _Path,
    *,
    split: str | None = None,
    train: Any = None,
    runs: Sequence[_Path] = (),
    **options: Any,
) -> None:
    """Write one HTML file about one or more systems' predictions, given as files or as a dict by name.

    `train` (by default, the training split of a `gold` folder) tells seen entities from unseen ones. `runs` are
    model folders, for their training curves. `options` are those of `mner.read`.
    """
    named = _named(predictions)
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report is a web page. Give a name that ends in .html.")
    posts = read_gold(gold, split, options)
    systems = [System(name, joined_predictions(posts, gold, source, options)) for name, source in named.items()]
    if train is None and "train" in list_splits(gold):
        train = gold
    known = None
    if train is not None:
        learned = read(train, split="train" if list_splits(train) else None, **options | {"no_images": True})
        known = {name_of(post, entity) for post in learned for entity in post.entities or []}
    first = [post_counts(systems[0].pairs)]
    labels = sorted({label for system in systems for label in system.scores.lenient.by_label})
    script = _asset("report.js")
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("report.html").render(
        title=Path(source_name(gold)).name,
        systems=systems,
        labels=labels,
        differences=[None, *(paired_bootstrap([post_counts(system.pairs)], first) for system in systems[1:])],
        known=known,
        curves={name: _curve(Path(run)) for name, run in _named(runs).items()} if runs else {},
        gallery=gallery(systems) | {"hues": [[label, hue(label)] for label in labels]},
        hue=hue,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replacing(Path(out)) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _named(sources: _Path | Sequence[_Path] | Mapping[str, Any]) -> dict[str, Any]:
    """Files are named by their stems or, where those repeat, by their paths."""
    if not sources:
        raise InputError("There are no predictions to report on. Make some with mner tag --output FILE.")
    if isinstance(sources, Mapping):
        return dict(sources)
    paths = [Path(path) for path in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    distinct = len({path.stem for path in paths}) == len(paths)
    return {path.stem if distinct else str(path): path for path in paths}


def _curve(run: Path) -> dict[str, list[float]]:
    path = run / METRICS if run.is_dir() else run
    try:
        records = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        curve = {name: [float(record[name]) for record in records] for name in ("valid_f1", "loss")}
        max(curve["loss"])
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{path}: this is not a training log. Give the folder that mner train wrote.") from None
    return curve
