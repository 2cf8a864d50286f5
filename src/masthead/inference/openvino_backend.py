"""The default inference backend: OpenVINO, on a CPU or on Intel's GPUs and NPUs."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from masthead.arrays import Array
from masthead.errors import InputError
from masthead.inference.backend import (
    CompiledModel,
    Shape,
    count_cores,
    count_workers,
    disable_telemetry,
    select_device,
)
from masthead.inference.model_cache import load_or_compile
from masthead.inference.registry import WEIGHTS_DIRECTORY

_MAX_TINY_MODEL_BYTES = 100_000  # such a model compiles in under 0.1 s
_INITIALIZATION_LOCK = threading.Lock()


class OpenVinoBackend:
    """An `InferenceBackend` that can be shared and pickled. An absent `device` is a ValueError."""

    def __init__(self, device: str = "CPU") -> None:
        core = _load_core()
        # Listing the devices loads every plugin and driver, which the CPU does not need.
        devices = ["CPU"] if device.upper() == "CPU" else core.available_devices
        self.device = select_device("OpenVINO", device, devices)

    def compile_model(self, path: Path, input_shapes: Mapping[str, Shape], /) -> CompiledModel:
        """Return the ONNX file at `path`, with its dynamic axes fixed to `input_shapes`."""
        properties = select_properties(self.device)
        # Another model may have external weight files, which the cache's key would not cover.
        is_cached = self.device == "CPU" and path.parent == WEIGHTS_DIRECTORY
        is_tiny = self.device == "CPU" and path.stat().st_size <= _MAX_TINY_MODEL_BYTES
        # A pool needs a model that loads quickly, and leaves no core for a second thread in a call.
        if is_pooled := is_tiny or (is_cached and count_workers() == count_cores()):
            properties |= {"NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": 1}
        create_model: Callable[[], Any]
        create_model = partial(_compile_file, path, input_shapes, self.device, properties)
        try:
            if is_cached:
                create_model = _create_cached_loader(path, input_shapes, properties)
            return _ModelPool(create_model) if is_pooled else _OpenVinoModel(create_model())
        except RuntimeError as error:
            raise InputError(path, f"not a model that OpenVINO can run on {self.device}") from error


def _compile_file(
    path: Path, input_shapes: Mapping[str, Shape], device: str, properties: dict[str, object]
) -> Any:
    core = _load_core()
    model = core.read_model(path)
    if any(port.partial_shape.is_dynamic for port in model.inputs):
        model.reshape({name: list(shape) for name, shape in input_shapes.items()})
    return core.compile_model(model, device, properties)


def _create_cached_loader(
    path: Path, input_shapes: Mapping[str, Shape], properties: dict[str, object]
) -> Callable[[], Any]:
    """Return a function that loads `path` on the CPU, in a tenth of the time that compiling takes.

    OpenVINO's own cache is not used, because it has no checksum and its writes are not atomic.
    """
    core = _load_core()
    platform = (
        core.get_versions("CPU")["CPU"].build_number,
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
        np.show_config("dicts")["SIMD Extensions"],  # a virtual CPU may have a generic name
    )
    blob = load_or_compile(
        repr((platform, input_shapes, properties)).encode() + path.read_bytes(),
        lambda: _compile_file(path, input_shapes, "CPU", properties).export_model().getvalue(),
    )
    return partial(core.import_model, blob, "CPU", properties)


def select_properties(device: str) -> dict[str, object]:
    """Return the compilation properties for `device`, such as "CPU" or "GPU.1"."""
    properties: dict[str, object] = {}
    # The hint is for the layers that are not int8. The defaults are unsafe: bf16 (x86) rounds box
    # edges to several pixels, and with f16 (Arm, GPU) the distant model fails to compile on x86.
    if not device.startswith("NPU"):  # which computes in f16 whatever the hint
        properties["INFERENCE_PRECISION_HINT"] = "f32"
    if device == "CPU":
        properties |= {"NUM_STREAMS": count_workers(), "ENABLE_CPU_PINNING": False}
    return properties


class _InferenceRequest:
    """Runs `compiled_model` for one thread at a time. Each call overwrites the last's outputs."""

    def __init__(self, compiled_model: Any) -> None:
        self._request = compiled_model.create_infer_request()
        # Passing arrays to each infer() call costs as much as running a small network, so the
        # request's own buffers are written and read instead.
        self._input_buffers = [tensor.data for tensor in self._request.input_tensors]
        self._output_buffers = [tensor.data for tensor in self._request.output_tensors]

    def __call__(self, inputs: Sequence[Array], /) -> Sequence[Array]:
        for buffer, array in zip(self._input_buffers, inputs, strict=True):
            buffer[...] = array
        self._request.infer(share_outputs=True)
        return self._output_buffers


class _OpenVinoModel:
    """A `CompiledModel` with one inference request for each calling thread."""

    def __init__(self, compiled_model: Any) -> None:
        self._compiled_model = compiled_model
        self._thread_state = threading.local()

    def __call__(self, inputs: Sequence[Array], /) -> Sequence[Array]:
        if not hasattr(self._thread_state, "request"):
            self._thread_state.request = _InferenceRequest(self._compiled_model)
        return self._thread_state.request(inputs)


class _ModelPool:
    """A `CompiledModel` that calls `compile_model` once for each of `count_workers` callers.

    A model with one stream and one thread runs in its caller's thread. That saves two context
    switches for each call, which are a tenth of a small model's cost.
    """

    def __init__(self, compile_model: Callable[[], Any]) -> None:
        self._compile_model = compile_model
        self._slots = threading.Semaphore(count_workers())
        self._idle_requests = deque([_InferenceRequest(compile_model())])

    def __call__(self, inputs: Sequence[Array], /) -> Sequence[Array]:
        with self._slots:
            try:
                request = self._idle_requests.pop()
            except IndexError:
                request = _InferenceRequest(self._compile_model())
            outputs = [output.copy() for output in request(inputs)]
            self._idle_requests.append(request)
        return outputs


@cache
def _load_core() -> Any:
    """Import OpenVINO with telemetry disabled, and return the process-wide `Core`."""
    disable_telemetry()
    import openvino

    # The bindings initialize their NumPy dtypes on first use, and deadlock if two threads do so
    # concurrently.
    with _INITIALIZATION_LOCK:
        openvino.Tensor(np.zeros(1, openvino.Type.f32.to_dtype()))
    return openvino.Core()
