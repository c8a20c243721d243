"""Runs' figures as the papers' tables. A cell is a name, or a figure's mean and spread over the seeds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from mner.scoring.bootstrap import paired_bootstrap


class Figure(NamedTuple):
    mean: float
    sd: float | None
    digits: int


type Row = dict[str, str | Figure | None]
type Runs = Mapping[str, Sequence[dict[str, Any]]]  # each variant's runs, one a seed


class Table(NamedTuple):
    name: str
    note: str
    rows: list[Row]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name, cell in row.items() if cell is not None))


def _figure(values: Iterable[float | None], scale: float = 100, digits: int = 2) -> Figure | None:
    known = [scale * value for value in values if value is not None]
    return Figure(fmean(known), stdev(known) if len(known) > 1 else None, digits) if known else None


def _scores(variants: Runs, by_label: bool) -> Iterator[Row]:
    counts = {name: [np.array(run["counts"]) for run in runs] for name, runs in variants.items()}
    first = next(iter(variants))
    for name, runs in variants.items():
        strict = [run["scores"]["strict"] for run in runs]
        row: Row = {"model": name, "validation F1": _figure(run["training"]["valid_f1"] for run in runs)}
        for label in sorted({label for score in strict for label in score["by_label"]}) if by_label else ():
            row[f"{label} F1"] = _figure(score["by_label"].get(label, {}).get("f1") for score in strict)
        for column in ("precision", "recall", "F1"):
            row[column] = _figure(score[column.lower()] for score in strict)
        row["lenient F1"] = _figure(run["scores"]["lenient"]["f1"] for run in runs)
        if name != first:
            difference = paired_bootstrap(counts[name], counts[first])
            row["difference"] = _figure([difference.difference])
            row["verdict"] = "noise" if difference.is_noise else "better" if difference.difference > 0 else "worse"
        yield row


def _gates(variants: Runs) -> Iterator[Row]:
    for name, runs in variants.items():
        for label in sorted({label for run in runs for label in run["gates"]}):
            shares = [run["gates"][label] for run in runs if label in run["gates"]]
            text, picture = _figure((1 - share for share in shares), 1, 3), _figure(shares, 1, 3)
            yield {"model": name, "label": label, "text weight": text, "picture weight": picture}


def _swaps(variants: Runs) -> Iterator[Row]:
    columns = {"F1": (100, 2), "gate": (1, 3), "uncertainty": (1, 4), "relevance": (1, 3)}
    for name, runs in variants.items():
        for level in runs[0]["swaps"]:
            seen = [run["swaps"][level] for run in runs]
            row: Row = {"model": name, "swapped": level}
            yield row | {key: _figure((own[key.lower()] for own in seen), *form) for key, form in columns.items()}


def _speed(variants: Runs) -> Iterator[Row]:
    for name, runs in variants.items():
        yield {
            "model": name,
            "parameters, millions": _figure([runs[0]["parameters"]], 1e-6),
            "seconds an epoch": _figure((run["epoch_seconds"] for run in runs), 1, 1),
            "posts tagged a second": _figure((run["posts_per_second"] for run in runs), 1, 1),
            "device": runs[0]["training"]["device"],
        }


def make_table(name: str, variants: Runs) -> Table:
    runs = next(iter(variants.values()))
    pictured = max(run["posts_with_images"] for own in variants.values() for run in own)
    note = (
        f"Mean and standard deviation over seeds {', '.join(str(run['seed']) for run in runs)}, on "
        f"{len(runs[0]['counts'])} test posts, {pictured} with a picture. Scores are strict unless marked."
    )
    if special := {"gates": _gates, "swaps": _swaps, "speed": _speed}.get(name):
        return Table(name, note, list(special(variants)))
    resampled = "posts and seeds" if len(runs) > 1 else "posts alone (one seed cannot show the spread of training)"
    note += f' A difference from the first row is "noise" if its 95% interval, over {resampled}, holds zero.'
    return Table(name, note, list(_scores(variants, by_label=name == "models")))
