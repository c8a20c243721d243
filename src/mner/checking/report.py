"""Checks each split, then the splits against one another."""

from dataclasses import asdict
from itertools import combinations
from typing import Any

from mner.checking.split import SplitCheck
from mner.formats.options import ReadOptions
from mner.formats.reading import list_splits, read_rows

_RARE = 10


def check(data: Any, **options: Any) -> dict[str, Any]:
    """Counts and problems, as `mner check --json` prints them. `options` are those of `mner.read`."""
    reading, names = ReadOptions(**options), list_splits(data)
    splits = {name: SplitCheck(read_rows(data, reading, name)) for name in names}
    splits = splits or {"posts": SplitCheck(read_rows(data, reading))}
    for earlier, later in combinations(splits.values(), 2):
        for text, where in later.texts.items():
            if text in earlier.texts:
                later.note("shared_post", f"{where} and {earlier.texts[text]}")
    if (train := splits.get("train" if names else "posts")) is not None:
        for label, count in sorted(train.lenient.items()):
            if count < _RARE:
                train.note("rare_label", f"{label} ({count})")
        for split in splits.values():
            for label in sorted(split.lenient.keys() - train.lenient.keys()):
                split.note("unseen_label", label)
    problems = [
        {**({"split": name} if names else {}), **asdict(problem)}
        for name, split in splits.items()
        for problem in split.problems.values()
    ]
    counts = {name: split.counts() for name, split in splits.items()}
    if not names:
        return counts["posts"] | {"problems": problems}
    totals = {key: sum(split[key] for split in counts.values()) for key in ("posts", "entities", "entities_strict")}
    return totals | {"splits": counts, "problems": problems}
