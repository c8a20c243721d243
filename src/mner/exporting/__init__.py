"""A model as ONNX graphs that run without torch."""
