"""Int8 products against exact ones."""

from itertools import batched

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from mner.exporting.quantize import measure_loudness, quantize_products
from mner.folder import read_manifest
from mner.runtime.onnx_backend import OnnxBackend


def int8_error(inputs, weights, folder, damped):
    graph = helper.make_graph(
        [helper.make_node("Identity", ["x"], ["inner"]), helper.make_node("MatMul", ["inner", "w"], ["out_y"])],
        "product",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["tokens", len(weights)])],
        [helper.make_empty_tensor_value_info("out_y")],
        [numpy_helper.from_array(weights, "w")],
    )
    model, path = (
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10),
        folder / "x.onnx",
    )
    onnx.save(model, path)
    quantize_products(model, measure_loudness(path, [{"x": inputs}]) if damped else {})
    assert "MatMul" not in [node.op_type for node in model.graph.node]
    onnx.save(model, path)
    exact = inputs @ weights
    return np.linalg.norm(OnnxBackend({"text": path}, None).run("text", {"x": inputs})["y"] - exact) / np.linalg.norm(
        exact
    )


def test_damping_a_loud_channel_cuts_the_error(tmp_path):
    random = np.random.default_rng(0)
    inputs, weights = random.standard_normal((50, 256), np.float32), random.standard_normal((256, 64), np.float32)
    inputs[:, 7], weights[7] = 60, 0.05
    assert int8_error(inputs, weights, tmp_path, True) < 0.03 < 0.1 < int8_error(inputs, weights, tmp_path, False)


def test_the_largest_values_do_not_overflow(tmp_path):
    weights = np.tile(np.float32([[64], [63]]), (128, 64))  # each pair sums to 127, so none is rounded
    assert int8_error(np.ones((3, 256), np.float32), weights, tmp_path, True) < 1e-5


def test_no_input_overflows_an_exports_16_bit_sums(exported):
    """The weights are checked for every machine's sake. Only a CPU without VNNI would show a fault in the outputs."""
    graphs = exported("cua") / "graphs"
    weights = [
        numpy_helper.to_array(weight).astype(int)
        for stage in ("text", "image", "fusion")
        for weight in onnx.load(graphs / f"{stage}.onnx").graph.initializer
        if weight.data_type == onnx.TensorProto.INT8 and len(weight.dims) > 1
    ]
    assert {weight.ndim for weight in weights} == {2, 4}
    for weight in weights:
        for column in weight.T if weight.ndim == 2 else np.moveaxis(weight, 1, -1):
            assert max(abs(255 * sum(pair)) for pair in batched(column.flat, 2, strict=False)) < 2**15
    exact = onnxruntime.SessionOptions()
    exact.add_session_config_entry("session.x64quantprecision", "1")
    size = read_manifest(exported("cua")).config.image.size
    inputs = {"pixels": 255 * np.random.default_rng(0).integers(2, size=(4, size, size, 3), dtype=np.uint8)}
    inputs["order"] = np.zeros(4, np.int64)
    [expected] = onnxruntime.InferenceSession(graphs / "image.onnx", exact).run(None, inputs)
    given = OnnxBackend({"image": graphs / "image.onnx"}, None).run("image", inputs)["regions"]
    np.testing.assert_allclose(given, expected, atol=1e-4)
