import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from masthead import Lookout
from masthead.errors import InputError
from masthead.geometry import compute_iou
from masthead.inference import onnxruntime_backend
from masthead.inference.backend import Network
from masthead.inference.onnxruntime_backend import OnnxRuntimeBackend
from masthead.inference.registry import locate_model

TELEMETRY_SCRIPT = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)

def print_setting(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(print_setting)
from masthead import Lookout
Lookout(backend="onnxruntime")
print("openvino" in sys.modules)
"""


@pytest.fixture(scope="module")
def onnxruntime_lookout():
    return pickle.loads(pickle.dumps(Lookout(backend="onnxruntime", device="cpu")))


def assert_reports_agree(actual, expected):
    """The engines round int8 activations differently, so their outputs are not identical."""
    assert expected.contacts
    for report in (actual, expected):
        report.contacts.sort(key=lambda contact: contact.box)
        report.lights.sort(key=lambda light: light.y)
    for light, expected_light in zip(actual.lights, expected.lights, strict=True):
        assert light.color == expected_light.color
        assert (light.x, light.y) == pytest.approx((expected_light.x, expected_light.y), abs=0.5)
    for contact, expected_contact in zip(actual.contacts, expected.contacts, strict=True):
        assert compute_iou(np.array(contact.box), np.array(expected_contact.box)) > 0.85
        assert contact.score == pytest.approx(expected_contact.score, abs=0.1)
        assert contact.type == expected_contact.type
        statuses = (
            [candidate.status for candidate in item.candidates[:1]]
            for item in (contact, expected_contact)
        )
        assert next(statuses) == next(statuses)


def test_backends_agree_on_lights(onnxruntime_lookout, lookout, draw_lights):
    image = draw_lights(
        [("R", 240, 80), ("W", 240, 120), ("R", 240, 160), ("G", 200, 240)], glow=True
    )
    assert isinstance(onnxruntime_lookout.analyzer.config.backend, OnnxRuntimeBackend)
    assert_reports_agree(onnxruntime_lookout.look(image), lookout.look(image))


def test_backends_agree_on_real_hulls(onnxruntime_lookout, lookout, data_directory):
    for path in sorted((data_directory / "ships/seaships/images/val").iterdir())[::50]:
        assert_reports_agree(onnxruntime_lookout.look(path), lookout.look(path))


def test_telemetry_is_disabled_before_import_and_openvino_is_not_loaded():
    output = subprocess.check_output([sys.executable, "-c", TELEMETRY_SCRIPT], text=True)
    assert output.split() == ["1", "False"]


def test_remote_provider_is_not_a_device():
    with pytest.raises(ValueError, match="has no device 'azure'"):
        OnnxRuntimeBackend("azure")


def test_provider_that_falls_back_to_the_cpu_is_an_error(monkeypatch):
    runtime = onnxruntime_backend._import_runtime()
    session = runtime.InferenceSession(locate_model("spots"), providers=["CPUExecutionProvider"])
    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(runtime, "InferenceSession", lambda *_, **__: session)
    with pytest.raises(InputError, match="cannot start CUDA"):
        Lookout(backend="onnxruntime", device="cuda")


def test_missing_package_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ValueError, match=r"masthead\[onnxruntime\]"):
        OnnxRuntimeBackend()


def test_corrupt_model_file_is_rejected_at_construction(tmp_path):
    shutil.copy(locate_model("distant").with_suffix(".json"), tmp_path / "corrupt.json")
    (tmp_path / "corrupt.onnx").write_bytes(b"not a model")
    with pytest.raises(InputError, match="not a model that ONNX Runtime can run"):
        Network(tmp_path / "corrupt.onnx", "distant", backend=OnnxRuntimeBackend())
