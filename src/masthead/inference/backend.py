"""The interface to an inference engine, and the network that detectors run through it."""

import math
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from masthead.arrays import Array
from masthead.errors import InputError
from masthead.inference import Job
from masthead.inference.metadata import ModelMetadata
from masthead.inference.registry import WEIGHTS_DIRECTORY, locate_model

type Shape = tuple[int, ...]


class CompiledModel(Protocol):
    """A model that is ready to run. Several threads may call it at once."""

    def __call__(self, inputs: Sequence[Array], /) -> Sequence[Array]:
        """Return the outputs for `inputs`, both in the model's order.

        Each input has its compiled shape, and is cast to the model's dtype if that differs. The
        outputs need to stay valid only until the calling thread's next call.
        """


class InferenceBackend(Protocol):
    """An engine that runs ONNX models."""

    device: str  # "CPU", or an accelerator's name

    def compile_model(self, path: Path, input_shapes: Mapping[str, Shape], /) -> CompiledModel:
        """Return the ONNX file at `path`, compiled for the fixed `input_shapes`, by tensor name.

        Raise InputError if the engine cannot run the file.
        """


def count_cores() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


def count_workers() -> int:
    """Return how many frames to analyze concurrently. Beyond four, threads contend for the GIL."""
    return min(count_cores(), 4)


def disable_telemetry() -> None:
    """Turn off the usage reports of OpenVINO, NNCF and ONNX Runtime. Call before importing them."""
    # OpenVINO and NNCF fall back to a no-op stub when this module cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def select_device(engine_name: str, device: str, available_devices: Sequence[str]) -> str:
    """Return `device` as `available_devices` spells it. Raise ValueError if it is not among them.

    Case is ignored, and "GPU" selects "GPU.0" where there are several.
    """
    for candidate in available_devices:
        if candidate.lower() in (device.lower(), f"{device.lower()}.0"):
            return candidate
    present = ", ".join(available_devices)
    raise ValueError(f"{engine_name} has no device '{device}'; those present are: {present}")


class Network:
    """An ONNX model with its metadata, compiled on first use. It is thread-safe.

    `model` is a shipped model's name or a path, and its metadata must name `job`. `backend`
    defaults to OpenVINO. Inference is slow whenever an input's shape changes, so each dynamic axis
    is fixed at the smallest of `dynamic_axis_sizes` that holds the inputs, and each size is
    compiled once. Inputs are zero-padded to that size, and outputs keep the padding.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        job: Job,
        *dynamic_axis_sizes: int,
        backend: InferenceBackend | None = None,
    ) -> None:
        self._path = locate_model(model)
        if self._path.suffix != ".onnx":
            raise InputError(self._path, "not an .onnx file; 'masthead export' makes one")
        self.metadata = ModelMetadata.read_sidecar(self._path)
        if self.metadata.job != job:
            raise InputError(self._path, f"its job is '{self.metadata.job}', not '{job}'")
        self._shape_variants = [
            tuple(
                tuple(size or axis_size for size in shape)
                for shape in self.metadata.inputs.values()
            )
            for axis_size in sorted(dynamic_axis_sizes or [1])
        ]
        self._backend = backend or _create_default_backend()
        self._compile_lock = threading.Lock()
        self._compiled_models: dict[tuple[Shape, ...], CompiledModel] = {}
        # Compilation dominates start-up, and daylight needs no night network, so shipped models
        # compile lazily on a CPU. Anything else compiles now, so that it cannot fail at dusk.
        if self._path.parent != WEIGHTS_DIRECTORY or self._backend.device != "CPU":
            for shapes in self._shape_variants:
                self._ensure_compiled(shapes)

    def __call__(self, *inputs: Array, copy: bool = True) -> tuple[Array, ...]:
        """Return the outputs for `inputs`.

        With `copy=False` they are valid only until this thread's next call.
        """
        variants = self._shape_variants
        shapes = next((v for v in variants if math.prod(v[0]) >= inputs[0].size), variants[-1])
        padded_inputs = list(map(_pad_with_zeros, inputs, shapes, strict=True))
        outputs = self._ensure_compiled(shapes)(padded_inputs)
        return tuple(map(np.copy, outputs) if copy else outputs)

    def _ensure_compiled(self, shapes: tuple[Shape, ...]) -> CompiledModel:
        if shapes not in self._compiled_models:  # other sizes keep running during a compilation
            with self._compile_lock:
                if shapes not in self._compiled_models:
                    by_name = dict(zip(self.metadata.inputs, shapes, strict=True))
                    self._compiled_models[shapes] = self._backend.compile_model(self._path, by_name)
        return self._compiled_models[shapes]


def _create_default_backend() -> InferenceBackend:
    from masthead.inference.openvino_backend import OpenVinoBackend  # which imports this module

    return OpenVinoBackend()


def _pad_with_zeros(array: Array, shape: Shape) -> Array:
    """Return `array` zero-padded to `shape` at the end of each axis."""
    if array.shape == shape:
        return array
    padded = np.zeros(shape, array.dtype)  # several times faster than np.pad on small arrays
    padded[tuple(map(slice, array.shape))] = array
    return padded
