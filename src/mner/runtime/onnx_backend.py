"""Runs an export's graphs with ONNX Runtime."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import onnxruntime

from mner.decoding import Transitions
from mner.errors import InputError
from mner.folder import GRAPHS, TRANSITIONS, Export
from mner.runtime.backend import Arrays, Stage
from mner.threads import ordered_map, usable_cores

onnxruntime.disable_telemetry_events()  # in case it was imported before mner

_SLOWER_FUSIONS = ["SkipLayerNormFusion", "BiasGeluFusion"]


class OnnxBackend:
    """A graph is loaded when it is first needed, so a post whose picture is skipped never waits for the image graph."""

    batch_pieces, batch_crops = 192, 1

    def __init__(self, graphs: Mapping[Stage, Path], transitions: Transitions) -> None:
        self._graphs, self._transitions = graphs, transitions
        self._sessions: dict[Stage, Any] = {}
        self._lock = Lock()
        self._workers = usable_cores()

    @classmethod
    def open(cls, folder: Path, export: Export) -> OnnxBackend:
        graphs: dict[Any, Path] = {stage: folder / GRAPHS / f"{stage}.onnx" for stage in export.precision}
        for path in [*graphs.values(), *(path.with_suffix(".onnx.data") for path in graphs.values())]:
            if not path.is_file():
                raise InputError(f"{path}: this file is missing. Copy the whole model folder.")
        try:
            with np.load(folder / TRANSITIONS) as arrays:
                return cls(graphs, Transitions(**arrays))
        except Exception as error:  # numpy and zipfile each raise their own kinds
            raise InputError(f"{folder / TRANSITIONS}: cannot be read ({error}). Copy or export it again.") from None

    def transitions(self) -> Transitions:
        return self._transitions

    def run(self, stage: Stage, inputs: Arrays) -> Arrays:
        with self._lock:
            if stage not in self._sessions:
                self._sessions[stage] = self._open(self._graphs[stage])
        session, wanted, given = self._sessions[stage]
        return dict(zip(given, session.run(None, {name: inputs[name] for name in wanted}), strict=True))

    def run_many(self, stage: Stage, batches: Iterable[Arrays]) -> Iterator[Arrays]:
        return ordered_map(partial(self.run, stage), batches, self._workers)

    def _open(self, path: Path) -> tuple[Any, list[str], list[str]]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch for each core is faster than all cores on one batch
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # shapes change with every batch
        try:
            session = onnxruntime.InferenceSession(
                path, options, providers=["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
            )
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise InputError(f"{path}: cannot load this graph ({error}). Copy or export the model again.") from None
        outputs = [output.name.removeprefix("out_") for output in session.get_outputs()]
        return session, [argument.name for argument in session.get_inputs()], outputs
