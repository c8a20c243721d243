"""Many posts through a model's text and fusion stages, in batches of like length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mner.batching import Window, collate, group_by_length, make_windows, stack
from mner.decoding import Floats
from mner.post import Post, Span
from mner.runtime.backend import Arrays, Backend, Stage
from mner.text.pieces import Piecer
from mner.text.words import SplitRule


@dataclass(frozen=True, slots=True)
class Reading:
    """A post's words, and a stage's (words, ...) outputs for each of its windows."""

    text: str
    words: Sequence[Span]
    windows: list[Window]
    outputs: list[Arrays]

    def has(self, name: str) -> bool:
        return bool(self.outputs) and name in self.outputs[0]

    def __getitem__(self, name: str) -> NDArray[Any]:
        """One output for the whole post. Windows are joined before decoding, so no entity is cut."""
        if len(self.windows) < 2:
            return self.outputs[0][name] if self.windows else np.empty(0)
        parts = [
            arrays[name][window.core.start - window.first : window.core.stop - window.first]
            for window, arrays in zip(self.windows, self.outputs, strict=True)
        ]
        return np.concatenate(parts)

    def add(self, name: str, values: Floats) -> None:
        """Add the whole post's (words, ...) values to one output of each window."""
        for window, arrays in zip(self.windows, self.outputs, strict=True):
            arrays[name] = arrays[name] + values[window.first : window.first + len(window.word_starts)]


def read_text(posts: Sequence[Post], backend: Backend, rule: SplitRule, piecer: Piecer) -> list[Reading]:
    readings = []
    for post in posts:
        words = rule.words(post)
        readings.append(Reading(post.text, words, make_windows(post.text, words, piecer, post.context), []))
    windows = [window for reading in readings for window in reading.windows]
    costs = [len(window.pieces) for window in windows]
    return _run(readings, backend, "text", costs, lambda group: collate([windows[at] for at in group])._asdict())


def fuse(readings: Sequence[Reading], regions: Sequence[Floats | None], backend: Backend) -> list[Reading]:
    """`regions` has each post's (regions, width) array, or None if it has no picture."""
    rows = [(arrays, own) for reading, own in zip(readings, regions, strict=True) for arrays in reading.outputs]

    def inputs(group: list[int]) -> Arrays:
        batch: Arrays = {}
        for name in rows[0][0]:
            batch[name], batch["word_mask"] = stack([rows[at][0][name] for at in group])
        nothing = batch["states"][0, :0]
        batch["regions"], batch["region_mask"] = stack(
            [nothing if rows[at][1] is None else rows[at][1] for at in group]
        )
        return batch

    costs = [len(arrays["states"]) + (0 if own is None else len(own)) for arrays, own in rows]
    fused = _run(readings, backend, "fusion", costs, inputs)
    for reading, own in zip(fused, regions, strict=True):
        for arrays in reading.outputs:
            if "attention" in arrays:
                arrays["attention"] = arrays["attention"][:, : 0 if own is None else len(own)]
    return fused


def _run(
    readings: Sequence[Reading], backend: Backend, stage: Stage, costs: list[int], inputs: Callable[[list[int]], Arrays]
) -> list[Reading]:
    """`costs` has one entry for each window of the readings, and `inputs` makes the batch of some of those."""
    words = [len(window.word_starts) for reading in readings for window in reading.windows]
    groups = list(group_by_length(costs, backend.batch_pieces))[::-1]  # the longest first, so that workers end together
    results = backend.run_many(stage, map(inputs, groups))
    outputs: list[Arrays] = [{} for _ in costs]
    for group, arrays in zip(groups, results, strict=True):
        for row, at in enumerate(group):
            outputs[at] = {name: array[row, : words[at]] for name, array in arrays.items()}
    remaining = iter(outputs)
    return [replace(reading, outputs=[next(remaining) for _ in reading.windows]) for reading in readings]
