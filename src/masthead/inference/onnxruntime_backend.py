"""An optional inference backend: ONNX Runtime, on any of its local execution providers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from masthead.arrays import Array
from masthead.errors import InputError
from masthead.inference.backend import CompiledModel, Shape, disable_telemetry, select_device

_REMOTE_PROVIDER = "AzureExecutionProvider"  # it calls a cloud service, and is no device
_DTYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}
_FATAL_SEVERITY = 4  # errors are raised, and need not be logged too


class OnnxRuntimeBackend:
    """An `InferenceBackend` that can be shared and pickled.

    `device` is an execution provider's name, in any case and without "ExecutionProvider". Raise
    ValueError if ONNX Runtime is not installed, or if the provider is absent.
    """

    def __init__(self, device: str = "CPU") -> None:
        providers = {
            provider.removesuffix("ExecutionProvider"): provider
            for provider in _import_runtime().get_available_providers()
            if provider != _REMOTE_PROVIDER
        }
        self.device = select_device("ONNX Runtime", device, list(providers))
        self._provider = providers[self.device]

    def compile_model(self, path: Path, input_shapes: Mapping[str, Shape], /) -> CompiledModel:
        """Return the ONNX file at `path`. ONNX Runtime infers `input_shapes` from each input."""
        runtime = _import_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # whole frames already run in parallel
        options.log_severity_level = _FATAL_SEVERITY
        # On x86 without VNNI, the default int8 kernels saturate their 16-bit sums.
        options.add_session_config_entry("session.x64quantprecision", "1")
        try:
            session = runtime.InferenceSession(
                path, options, providers=[self._provider], enable_fallback=False
            )
        except Exception as error:  # its exceptions have no narrower base class
            cause = f"not a model that ONNX Runtime can run on {self.device}"
            raise InputError(path, cause) from error
        # A provider is listed even if its driver is missing. The session then uses the CPU.
        if self._provider not in session.get_providers():
            raise InputError(path, f"ONNX Runtime cannot start {self.device}: check its driver")
        return _OnnxRuntimeModel(session)


class _OnnxRuntimeModel:
    """A `CompiledModel`. A session is thread-safe."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self._dtypes = {port.name: _DTYPES.get(port.type) for port in session.get_inputs()}

    def __call__(self, inputs: Sequence[Array], /) -> Sequence[Array]:
        arrays = map(np.ascontiguousarray, inputs, self._dtypes.values(), strict=True)
        return self._session.run(None, dict(zip(self._dtypes, arrays, strict=True)))


def _import_runtime() -> ModuleType:
    """Import ONNX Runtime with telemetry disabled. Raise ValueError if it is not installed."""
    disable_telemetry()
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        cause = "backend 'onnxruntime' needs an extra: pip install 'masthead[onnxruntime]'"
        raise ValueError(cause) from error
    onnxruntime.disable_telemetry_events()
    return onnxruntime
