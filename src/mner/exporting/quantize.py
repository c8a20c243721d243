"""Int8 forms of a graph in which a post's answer still does not depend on the rest of its batch.

ONNX Runtime's own dynamic quantisation takes one scale from the whole batch, so it is not used.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization

from mner.decoding import Floats
from mner.exporting.graphs import quiet_libraries
from mner.runtime.backend import Arrays
from mner.threads import usable_cores

_FEWEST_COLUMNS = 32  # a narrower product, such as an output layer, gains nothing
_MOST_LOUDNESS = 64  # where most channels are silent, the median says nothing
_CONSTANTS = {
    "int8.last_axis": np.array([-1]),
    "int8.levels": np.array(1 / 127, np.float32),
    "int8.tiny": np.array(1e-12, np.float32),
    "int8.one": np.array(1, np.float32),
    "int8.zero_point": np.array(128, np.uint8),
}


def _products(graph: onnx.GraphProto) -> Iterator[tuple[onnx.NodeProto, onnx.TensorProto | None]]:
    """Each node, with its weight matrix if it is a product that is worth making an integer one."""
    weights = {weight.name: weight for weight in graph.initializer if len(weight.dims) == 2}
    for node in graph.node:
        weight = weights.get(node.input[1]) if node.op_type == "MatMul" else None
        yield node, weight if weight is not None and min(weight.dims) >= _FEWEST_COLUMNS else None


def _column_scales(matrix: Floats) -> Floats:
    """The finest step for each column at which no weight, and no sum of two neighbours, passes 127.

    An x86 CPU without VNNI adds each pair of products in 16 bits. No input makes these weights overflow that, so its
    fast kernels are exact. The steps are about a fifth larger for it, where 7-bit weights would double them.
    """
    pairs = np.add.reduceat(matrix, np.arange(0, len(matrix), 2))
    return np.maximum(np.abs(np.concatenate([matrix, pairs])).max(0), 1e-12) / 127


def measure_loudness(path: Path, samples: Iterable[Arrays]) -> dict[str, Floats]:
    """For each input of a product, how far each channel's root mean square on `samples` is above the median."""
    model = onnx.load(path, load_external_data=False)
    sources = list(dict.fromkeys(node.input[0] for node, weight in _products(model.graph) if weight is not None))
    model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in sources)
    onnx.save(model, probe := path.with_name(f"probe-{path.name}"))
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, usable_cores()
    session = onnxruntime.InferenceSession(probe, options, providers=["CPUExecutionProvider"])
    squares: dict[str, Floats] = {}
    for sample in samples if sources else ():
        inputs = {argument.name: sample[argument.name] for argument in session.get_inputs()}
        for name, values in zip(sources, session.run(sources, inputs), strict=True):
            squares[name] = squares.get(name, 1e-12) + np.square(values).reshape(-1, values.shape[-1]).sum(0)
    return {name: np.sqrt(np.maximum(own / np.median(own), 1)) for name, own in squares.items()}


def quantize_products(model: onnx.ModelProto, loudness: Mapping[str, Floats], spare_narrowing: bool = False) -> None:
    """Make each product with a weight matrix an integer one, with a scale for each token and each output column.

    A few loud channels would set every token's scale, so half of their `loudness` is moved into the weights.
    A feed-forward block's narrowing layer reads the most uneven values. `spare_narrowing` leaves it in fp32.
    """
    graph = model.graph
    added: dict[str, Any] = dict(_CONSTANTS)
    nodes = []
    for node, weight in _products(graph):
        if weight is None or (spare_narrowing and weight.dims[0] > 2 * weight.dims[1]):
            nodes.append(node)
            continue
        source, [result] = node.input[0], node.output
        moved = np.sqrt(np.minimum(loudness.get(source, np.ones(weight.dims[0], np.float32)), _MOST_LOUDNESS))
        matrix, name = numpy_helper.to_array(weight) * moved[:, None], f"{result}.weight"
        added[f"{name}.scale"] = scale = _column_scales(matrix)
        added[f"{name}.int8"] = np.rint(matrix / scale).astype(np.int8)
        if f"{source}.damping" not in added:
            added[f"{source}.damping"] = 1 / moved
            nodes += _quantize_tokens(source, len(matrix))
        inputs = [f"{source}.int8", f"{name}.int8", "int8.one", f"{name}.scale", "int8.zero_point"]
        nodes += [
            helper.make_node("MatMulIntegerToFloat", inputs, [f"{result}.unscaled"], domain="com.microsoft"),
            helper.make_node("Mul", [f"{result}.unscaled", f"{source}.scale"], [result]),
        ]
    used = {name for node in nodes for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in added.items() if name in used)
    graph.ClearField("node")
    graph.node.extend(nodes)
    if all(opset.domain != "com.microsoft" for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _quantize_tokens(name: str, width: int) -> list[onnx.NodeProto]:
    steps = [
        ("Mul", [name, f"{name}.damping"], "even"),
        ("Abs", [f"{name}.even"], "size"),
        ("ReduceMax", [f"{name}.size", "int8.last_axis"], "largest"),
        ("Mul", [f"{name}.largest", "int8.levels"], "step"),
        ("Max", [f"{name}.step", "int8.tiny"], "scale"),
        ("Shape", [f"{name}.scale"], "tokens"),
        ("Expand", ["int8.zero_point", f"{name}.tokens"], "zero_points"),
    ]
    quantized = [f"{name}.{part}" for part in ("even", "scale", "zero_points")]
    return [
        *(helper.make_node(kind, inputs, [f"{name}.{output}"]) for kind, inputs, output in steps),
        helper.make_node("QuantizeLinear", quantized, [f"{name}.int8"], axis=-1, block_size=width),
    ]


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Iterable[Arrays]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Arrays | None:
        return next(self._samples, None)


def quantize_convolutions(model: onnx.ModelProto, samples: Iterable[Arrays]) -> onnx.ModelProto:
    """A convolutional network with fixed scales, measured on `samples`. A ViT, with one convolution, is left alone."""
    convolutions = [index for index, node in enumerate(model.graph.node) if node.op_type == "Conv"]
    if len(convolutions) < 2:
        return model
    kinds = ["Conv", "Add", "Relu", "MaxPool"]
    body = model.graph.node[convolutions[0] :]
    last = next(index for index, node in enumerate(body) if node.op_type not in kinds or index == len(body) - 1)
    last = max(last, convolutions[-1] - convolutions[0] + 1)
    inputs = {argument.name for argument in model.graph.input}
    # ONNX Runtime runs along a filter by row, then column, then channel.
    filters = {node.input[1] for node in body[:last] if node.op_type == "Conv"}
    scales = {
        weight.name: _column_scales(numpy_helper.to_array(weight).transpose(2, 3, 1, 0).reshape(-1, weight.dims[0]))
        for weight in model.graph.initializer
        if weight.name in filters
    }
    overrides = {name: [{"axis": 0, "scale": step, "zero_point": 0} for step in own] for name, own in scales.items()}
    with TemporaryDirectory() as scratch, quiet_libraries():
        source, target = Path(scratch, "source.onnx"), Path(scratch, "target.onnx")
        onnx.save(model, source)
        quantization.quantize_static(
            source,
            target,
            _Samples({name: sample[name] for name in inputs} for sample in samples),
            op_types_to_quantize=kinds,
            nodes_to_quantize=[node.name for node in body[:last]],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True, "TensorQuantOverrides": overrides},
        )
        return onnx.load(target)
