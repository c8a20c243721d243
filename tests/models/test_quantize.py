"""One int8 product against NumPy's."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mner.exporting.quantize import measure_loudness, quantize_products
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
    assert int8_error(np.ones((3, 256), np.float32), np.ones((256, 64), np.float32), tmp_path, True) < 1e-5
