import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from masthead.errors import InputError
from masthead.inference.backend import Network
from masthead.inference.openvino_backend import OpenVinoBackend, select_properties
from masthead.inference.registry import locate_model

# A subprocess, since only the first use of OpenVINO's NumPy dtypes can deadlock. That use imports
# NumPy under a C++ lock. A slow import releases the GIL there, to a thread that wants the lock.
RACE_SCRIPT = """
import builtins, faulthandler, threading, time
from masthead.inference.openvino_backend import OpenVinoBackend
OpenVinoBackend()
import openvino

def import_slowly(*args, import_module=builtins.__import__, **kwargs):
    time.sleep(0.2)
    return import_module(*args, **kwargs)

def convert_dtype():
    barrier.wait()
    openvino.Type.u8.to_dtype()  # as every inference does

faulthandler.dump_traceback_later(15, exit=True)
barrier = threading.Barrier(4)
threads = [threading.Thread(target=convert_dtype) for _ in range(4)]
builtins.__import__ = import_slowly
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
builtins.__import__ = import_slowly.__kwdefaults__["import_module"]
"""


def test_threads_that_start_together_do_not_deadlock():
    subprocess.run([sys.executable, "-c", RACE_SCRIPT], check=True, timeout=120)


def test_unpickled_backend_gives_the_default_backends_outputs():
    backend = pickle.loads(pickle.dumps(OpenVinoBackend()))
    network = Network("distant", "distant", backend=backend)
    image = np.random.default_rng(0).integers(0, 256, network.metadata.inputs["pictures"], np.uint8)
    for actual, expected in zip(network(image), Network("distant", "distant")(image), strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(("job", "core_count"), [("spots", 16), ("distant", 2), ("distant", 16)])
def test_concurrent_calls_get_their_own_outputs(job, core_count, monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: core_count)
    network, rng = Network(job, job), np.random.default_rng(0)
    images = rng.integers(0, 256, (40, *network.metadata.inputs["pictures"]), np.uint8)
    expected = [network(image)[0] for image in images]
    with ThreadPoolExecutor(4) as executor:
        actual = [outputs[0] for outputs in executor.map(network, images)]
    np.testing.assert_array_equal(actual, expected)


def test_corrupt_model_file_is_rejected_at_construction(tmp_path):
    shutil.copy(locate_model("distant").with_suffix(".json"), tmp_path / "corrupt.json")
    (tmp_path / "corrupt.onnx").write_bytes(b"not a model")
    with pytest.raises(InputError, match="not a model that OpenVINO can run"):
        Network(tmp_path / "corrupt.onnx", "distant")


def test_accelerators_get_no_cpu_properties():
    assert select_properties("GPU.1") == {"INFERENCE_PRECISION_HINT": "f32"}
    assert select_properties("NPU") == {}
