"""The errors that a user can mend. Each message says where, what, and what next."""

from importlib.util import find_spec

_EXTRAS = {
    "train": ("torch", "transformers", "accelerate", "safetensors", "filelock", "onnx", "onnxscript"),
    "parquet": ("pyarrow",),
    "serve": ("fastapi", "uvicorn", "python_multipart", "prometheus_client"),
    "ray": ("ray", "pyarrow", "pandas", "filelock"),
    "heic": ("pillow_heif",),
}


class MnerError(Exception):
    """A problem with the input, the settings or the installation, not a fault in mner."""


class InputError(MnerError, ValueError):
    """A file, a post or a setting that cannot be used as it is."""


def require(extra: str, purpose: str) -> None:
    """Stop with the install command unless the packages of `extra` are present."""
    if not all(find_spec(module) for module in _EXTRAS[extra]):
        raise MnerError(f'{purpose} needs the "{extra}" extra. In mner\'s source folder, run: pip install ".[{extra}]"')
