"""Fills an export's folder with the fastest graphs that keep the source's accuracy."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch

from mner.card import model_card
from mner.errors import MnerError
from mner.exporting.checks import Comparison, choose_skipping
from mner.exporting.graphs import save_graph, write_graphs
from mner.exporting.quantize import measure_loudness, quantize_convolutions, quantize_products
from mner.folder import CARD, GRAPHS, NAMES, TOKENIZER, TRANSITIONS, Export, Precision
from mner.loading import open_source
from mner.models.backend import TorchBackend
from mner.models.base import Model
from mner.post import Post
from mner.result import Result
from mner.runtime.backend import Arrays, Stage
from mner.runtime.onnx_backend import OnnxBackend
from mner.scoring.labels import check_labels, label_places

log = logging.getLogger("mner")

_SAMPLE_BATCHES = 16
# From the fastest to the most exact. A stage that is not named stays in fp32.
_LADDER: tuple[dict[Stage, Precision], ...] = (
    {"text": "int8", "fusion": "int8", "image": "int8"},
    {"text": "mixed", "fusion": "int8", "image": "int8"},
    {"text": "int8", "fusion": "int8"},
    {"image": "int8"},
    {"text": "mixed"},
)


def build_export(
    model: str | os.PathLike[str], folder: Path, posts: Sequence[Post], label_map: Mapping[str, str]
) -> None:
    manifest, backend, tokenizer, names = source = open_source(model, "cpu")
    assert isinstance(backend, TorchBackend)
    if posts:
        check_labels(label_places(posts), manifest.labels, "this model's", label_map, complete=True)
    (folder / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")
    if names is not None:
        names.write(folder / NAMES)
    np.savez(folder / TRANSITIONS, **backend.transitions()._asdict())
    recording = _Recording(backend.model, backend.device)
    expected = list(source._replace(backend=recording).tagger().tag_many(posts))
    with TemporaryDirectory(dir=folder) as scratch:
        log.info("Tracing the model.")
        graphs = _Graphs(write_graphs(backend.model, manifest, Path(scratch)), recording.samples)

        def tag_in(precision: dict[Stage, Precision]) -> list[Result]:
            trial = OnnxBackend(graphs.paths(precision), backend.transitions())
            return list(source._replace(backend=trial).tagger().tag_many(posts))

        if posts:
            export = _first_that_passes(graphs.ladder(), tag_in, expected)
        else:
            log.info("The export is fp32. With --data it is tried in int8, which is several times faster.")
            export = Export(precision=graphs.ladder()[-1])
        (folder / GRAPHS).mkdir()
        for path in graphs.paths(export.precision).values():
            for file in path.parent.glob(f"{path.name}*"):
                file.rename(folder / GRAPHS / file.name)
    manifest = manifest.model_copy(update={"export": export})
    (folder / CARD).write_text(model_card(manifest), encoding="utf-8")
    manifest.write(folder)


def _first_that_passes(
    ladder: Sequence[dict[Stage, Precision]],
    tag_in: Callable[[dict[Stage, Precision]], list[Result]],
    expected: Sequence[Result],
) -> Export:
    for precision in ladder:
        check = Comparison.of(expected, results := tag_in(precision))
        log.info(
            f"{', '.join(f'{stage} {kind}' for stage, kind in precision.items())}: F1 {100 * check.f1:.2f} against "
            f"the source's {100 * check.source_f1:.2f}, with {100 * check.agreement:.1f}% of entities the same."
        )
        if check.passed:
            break
    else:
        raise MnerError("Even in fp32 the export does not answer as the model does. Train with another encoder.")
    checked = {"posts": len(expected), **check._asdict()}
    if (skipping := choose_skipping(results)) is None:
        return Export(precision=precision, checked=checked)
    log.info(
        f"Pictures are skipped when the text is {skipping.threshold} sure: {skipping.share:.0%} of "
        f"these posts', for an F1 of {100 * skipping.f1:.2f}."
    )
    checked |= {"skipped": skipping.share, "skipping_f1": skipping.f1}
    return Export(precision=precision, skip_above=skipping.threshold, checked=checked)


class _Recording(TorchBackend):
    """Keeps each stage's first batches, on which its int8 form is measured."""

    def __init__(self, model: Model, device: torch.device) -> None:
        super().__init__(model, device)
        self.samples: dict[Stage, list[Arrays]] = defaultdict(list)

    def run(self, stage: Stage, inputs: Arrays) -> Arrays:
        if len(self.samples[stage]) < _SAMPLE_BATCHES:
            self.samples[stage].append(inputs)
        return super().run(stage, inputs)

    def run_many(self, stage: Stage, batches: Iterable[Arrays]) -> Iterator[Arrays]:
        """One at a time, so that the samples are the same on every run."""
        return (self.run(stage, inputs) for inputs in batches)


class _Graphs:
    """Each stage's graph in each precision, made when it is first asked for."""

    def __init__(self, exact: dict[Stage, Path], samples: dict[Stage, list[Arrays]]) -> None:
        self._exact, self._samples = exact, samples
        self._loudness = cache(lambda stage: measure_loudness(exact[stage], samples[stage]))

    def ladder(self) -> list[dict[Stage, Precision]]:
        """A stage can only be measured, and so only be int8, if the posts reached it."""
        exact: dict[Stage, Precision] = dict.fromkeys(self._exact, "fp32")
        rungs: list[dict[Stage, Precision]] = []
        for rung in _LADDER:
            own = exact | {s: kind for s, kind in rung.items() if self._samples[s]}
            if own not in [*rungs, exact]:
                rungs.append(own)
        return [*rungs, exact]

    def paths(self, precision: dict[Stage, Precision]) -> dict[Stage, Path]:
        return {stage: self._path(stage, kind) for stage, kind in precision.items()}

    def _path(self, stage: Stage, kind: Precision) -> Path:
        exact = self._exact[stage]
        path = exact if kind == "fp32" else exact.parent / kind / exact.name
        if not path.exists():
            graph = onnx.load(exact)
            if stage == "image":
                graph = quantize_convolutions(graph, self._samples[stage])
            quantize_products(graph, self._loudness(stage), spare_narrowing=kind == "mixed")
            path.parent.mkdir(exist_ok=True)
            save_graph(graph, path)
        return path
