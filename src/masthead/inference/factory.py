"""Creates an inference backend from its name."""

from collections.abc import Callable

from masthead.inference.backend import InferenceBackend
from masthead.inference.onnxruntime_backend import OnnxRuntimeBackend
from masthead.inference.openvino_backend import OpenVinoBackend

_BACKEND_CLASSES: dict[str, Callable[[str], InferenceBackend]] = {
    "openvino": OpenVinoBackend,
    "onnxruntime": OnnxRuntimeBackend,
}


def create_backend(name: str, device: str) -> InferenceBackend:
    """Return the backend called `name`, on `device`. Raise ValueError if either is absent."""
    if name.lower() not in _BACKEND_CLASSES:
        raise ValueError(f"backend must be {' or '.join(_BACKEND_CLASSES)}, not '{name}'")
    return _BACKEND_CLASSES[name.lower()](device)
