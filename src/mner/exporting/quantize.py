"""Int8 forms of a graph in which a post's answer still does not depend on the rest of its batch.

ONNX Runtime's own dynamic quantisation takes one scale from the whole batch, so it is not used.
"""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from mner.exporting.graphs import quiet_libraries
from mner.runtime.backend import Arrays

_FEWEST_COLUMNS = 32  # a narrower product, such as an output layer, gains nothing
_CONSTANTS = {
    "int8.last_axis": np.array([-1]),
    "int8.levels": np.array(1 / 127, np.float32),
    "int8.tiny": np.array(1e-12, np.float32),
    "int8.one": np.array(1, np.float32),
    "int8.zero_point": np.array(128, np.uint8),
}


def quantize_products(model: onnx.ModelProto, spare_narrowing: bool = False) -> None:
    """Make each product with a weight matrix an integer one, with a scale for each token and each output column.

    A feed-forward block's narrowing layer reads the most uneven values. `spare_narrowing` leaves it in fp32.
    """
    graph = model.graph
    weights = {weight.name: weight for weight in graph.initializer}
    added, nodes = dict(_CONSTANTS), []
    quantized: set[str] = set()
    for node in graph.node:
        shape = weights[node.input[1]].dims if node.op_type == "MatMul" and node.input[1] in weights else []
        if len(shape) != 2 or min(shape) < _FEWEST_COLUMNS or (spare_narrowing and shape[0] > 2 * shape[1]):
            nodes.append(node)
            continue
        (source, name), [result] = node.input, node.output
        matrix = numpy_helper.to_array(weights[name])
        added[f"{name}.scale"] = scale = np.maximum(np.abs(matrix).max(0), 1e-12) / 127
        added[f"{name}.int8"] = np.rint(matrix / scale).astype(np.int8)
        if source not in quantized:
            quantized.add(source)
            nodes += _quantize_tokens(source)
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


def _quantize_tokens(name: str) -> list[onnx.NodeProto]:
    steps = [
        ("Abs", [name], "size"),
        ("ReduceMax", [f"{name}.size", "int8.last_axis"], "largest"),
        ("Mul", [f"{name}.largest", "int8.levels"], "step"),
        ("Max", [f"{name}.step", "int8.tiny"], "scale"),
        ("Div", [name, f"{name}.scale"], "scaled"),
        ("QuantizeLinear", [f"{name}.scaled", "int8.one", "int8.zero_point"], "int8"),
    ]
    return [helper.make_node(kind, inputs, [f"{name}.{output}"]) for kind, inputs, output in steps]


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
            extra_options={"CalibMovingAverage": True},
        )
        return onnx.load(target)
