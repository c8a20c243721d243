"""Each stage of a torch model as an fp32 ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from mner.errors import MnerError
from mner.folder import Manifest
from mner.models.base import Model, Tensors
from mner.runtime.backend import Stage

_BATCH = "batch"


class _OneStage(nn.Module):
    def __init__(self, model: Model, stage: Stage) -> None:
        super().__init__()
        self.model, self.stage = model, stage

    def forward(self, inputs: Tensors) -> tuple[Tensor, ...]:
        return tuple(self.model(self.stage, inputs).values())


@torch.no_grad()
def _examples(model: Model, manifest: Manifest) -> Iterator[tuple[Stage, Tensors, dict[str, tuple[str, ...]]]]:
    """Each stage that the model has, inputs to trace it with, and their axes that may vary."""
    pieces, words, regions = (_BATCH, "pieces"), (_BATCH, "words"), (_BATCH, "regions")
    word_mask = torch.arange(5) < torch.tensor([[5], [3], [2]])
    text = {
        "pieces": torch.full((3, 7), 5),
        "piece_mask": torch.arange(7) < torch.tensor([[7], [5], [4]]),
        "word_starts": torch.arange(1, 6) * word_mask,
        "word_mask": word_mask,
    }
    yield "text", text, {"pieces": pieces, "piece_mask": pieces, "word_starts": words, "word_mask": words}
    if "states" in (read := model("text", text)):
        seen = {
            "regions": torch.zeros(3, 4, read["states"].shape[2]),
            "region_mask": torch.ones(3, 4, dtype=torch.bool),
        }
        axes = dict.fromkeys([*read, "word_mask"], words) | dict.fromkeys(seen, regions)
        yield "fusion", {**read, "word_mask": word_mask, **seen}, {**axes}
    size = manifest.config.image.size
    if model.image_encoder is not None:
        crops = {"pixels": torch.zeros(3, size, size, 3, dtype=torch.uint8), "order": torch.arange(3)}
        yield "image", crops, dict.fromkeys(crops, (_BATCH,))
    if model.detector is not None:
        yield "detect", {"pixels": torch.zeros(1, 2 * size, 2 * size, 3, dtype=torch.uint8)}, {"pixels": ()}


def write_graphs(model: Model, manifest: Manifest, folder: Path) -> dict[Stage, Path]:
    paths = {}
    for part in model.modules():
        if isinstance(part, PreTrainedModel):
            part.set_attn_implementation("eager")  # the fused form is exported as more steps than the plain one
    for stage, inputs, axes in _examples(model, manifest):
        shapes = {name: dict(enumerate(names)) or None for name, names in axes.items()}
        with torch.no_grad(), _tracing(stage):
            program = torch.onnx.export(
                _OneStage(model, stage).eval(),
                kwargs={"inputs": inputs},
                input_names=list(inputs),
                output_names=[f"out_{name}" for name in model(stage, inputs)],
                dynamic_shapes={"inputs": shapes},
                opset_version=21,
                optimize=False,
                verbose=False,
            )
            assert program is not None
            # Folds every constant, so that weights are found where they are used.
            onnxscript.optimizer.optimize(program.model, input_size_limit=2**40, output_size_limit=2**40)
        for node in onnx_ir.traversal.RecursiveGraphIterator(program.model.graph):
            node.metadata_props.clear()  # stack traces, with this machine's paths
            for value in node.outputs:
                value.shape = None  # after an LSTM the exporter notes the traced length, which is wrong for any other
        paths[stage] = folder / f"{stage}.onnx"
        onnx_ir.save(program.model, paths[stage], external_data=f"{stage}.onnx.data")
    return paths


def save_graph(graph: onnx.ModelProto, path: Path) -> None:
    """Weights go in a file of their own, which ONNX Runtime maps into memory."""
    onnx_ir.save(onnx_ir.from_proto(graph), path, external_data=f"{path.name}.data")


@contextmanager
def quiet_libraries() -> Iterator[None]:
    before = logging.root.manager.disable, logging.root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before[0])
        logging.root.handlers[:] = before[1]


@contextmanager
def _tracing(stage: Stage) -> Iterator[None]:
    try:
        with quiet_libraries():
            yield
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise MnerError(
            f"ONNX cannot hold this model's {stage} stage ({cause}). Train with another encoder."
        ) from error
