import numpy as np
import pytest

from masthead.classification.factory import load_identifier
from masthead.detection.distant import DistantDetector
from masthead.detection.hulls import HullDetector
from masthead.detection.lights import LightDetector
from masthead.detection.pyramid import Pyramid
from masthead.inference import openvino_backend
from masthead.inference.backend import Network, select_device


class FakeBackend:
    """Returns `outputs` for any input, and records what it compiles and runs."""

    def __init__(self, *outputs, device="CPU"):
        self.device = device
        self.outputs, self.compiled, self.inputs = outputs, [], []

    def compile_model(self, path, input_shapes):
        self.compiled.append((path.stem, input_shapes))
        return self.run_model

    def run_model(self, inputs):
        self.inputs.append(inputs)
        return self.outputs


@pytest.fixture(autouse=True)
def forbidden_openvino(monkeypatch):
    monkeypatch.setattr(openvino_backend, "_load_core", lambda: pytest.fail("OpenVINO was loaded"))


@pytest.mark.parametrize(
    ("create", "model"),
    [
        (HullDetector, "hull"),
        (DistantDetector, "distant"),
        (LightDetector, "lights"),
        (LightDetector, "improved-yolov8"),
        (load_identifier, "identifier"),
        (load_identifier, "vaa-vtd"),
    ],
)
def test_injected_backend_replaces_openvino_and_compiles_lazily(create, model):
    backend = FakeBackend()
    create(model, backend=backend)
    assert backend.compiled == []


def test_shipped_models_compile_at_construction_on_an_accelerator():
    backend = FakeBackend(device="NPU")
    LightDetector(backend=backend)
    assert {name for name, _ in backend.compiled} == {"lights", "spots"}


@pytest.mark.parametrize(("device", "expected"), [("gpu", "GPU.0"), ("GPU.1", "GPU.1")])
def test_device_selection_ignores_case_and_defaults_to_the_first_of_a_kind(device, expected):
    assert select_device("Engine", device, ["CPU", "GPU.0", "GPU.1"]) == expected


def test_hull_detector_returns_the_injected_backends_boxes():
    type_count = len(HullDetector(backend=FakeBackend()).types)
    boxes, scores = np.float32([[[10, 20, 110, 60]]]), np.float32([[0.9]])
    backend = FakeBackend(boxes, scores, np.zeros((1, 1, type_count), np.float32))
    shape = Network("hull", "hull", backend=backend).metadata.inputs["pictures"]
    [hull] = HullDetector(backend=backend)(Pyramid(np.full(shape[1:], 200, np.uint8)), 0.5)
    assert (hull.box.tolist(), hull.score) == ([10, 20, 110, 60], pytest.approx(0.9))


def test_dynamic_axes_are_fixed_and_short_inputs_zero_padded():
    backend = FakeBackend()
    network = Network("identifier", "identifier", 3, backend=backend)
    for size in (3, 2):
        network(
            *(np.ones([n or size for n in shape]) for shape in network.metadata.inputs.values())
        )
    [(_, input_shapes)] = backend.compiled
    light_features, pair_features = backend.inputs[-1]
    assert [light_features.shape, pair_features.shape] == list(input_shapes.values())
    assert light_features[0, :, 0].tolist() == [1, 1, 0]
    assert pair_features[0, :, :, 0].tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 0]]


def test_smallest_size_that_holds_the_inputs_is_compiled_once():
    backend = FakeBackend()
    network = Network("identifier", "identifier", 8, 24, backend=backend)
    for size in (3, 8, 9, 24, 1):
        network(np.ones((1, size, 11)), np.ones((1, size, size, 16)))
    assert [lights.shape[1] for lights, _ in backend.inputs] == [8, 8, 24, 24, 8]
    assert [shapes["lights"][1] for _, shapes in backend.compiled] == [8, 24]


def test_outputs_are_copied_unless_copy_is_false():
    output = np.zeros(3)
    network = Network("hull", "hull", backend=FakeBackend(output))
    image = np.zeros(network.metadata.inputs["pictures"], np.uint8)
    assert not np.shares_memory(network(image)[0], output)
    assert network(image, copy=False)[0] is output
