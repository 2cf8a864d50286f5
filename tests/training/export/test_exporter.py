"""Short runs of the real exporter."""

import json

import numpy as np
import pytest
import torch
from onnx import TensorProto, checker, load_model

from masthead import Lookout
from masthead.inference.backend import Network
from masthead.inference.metadata import ModelMetadata
from masthead.inference.registry import list_shipped_models
from masthead.training.export.exporter import (
    QuantizationAccuracyError,
    check_accuracy_loss,
    export_model,
)
from masthead.training.export.validation import ExportValidation
from masthead.training.registry import create_validation, load_graph

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("job", "network", "model"),
    [
        ("hull", "hull", "hull_model"),
        ("hull", "aff-lightnet", "hull_model"),
        ("distant", "distant", "distant_model"),
        ("verifier", "verifier", "verifier_model"),
        ("spots", "spots", "spot_model"),
        ("lights", "lights", "light_model"),
        ("lights", "improved-yolov8", "light_model"),
        ("identifier", "identifier", "identifier"),
    ],
)
def test_train_export_and_watch(
    run_command, yolo_directory, set_class_names, tmp_path, port_side, job, network, model
):
    if job == "lights":
        set_class_names("red, white")
    data = ["--data", yolo_directory, "--scenes", 12]
    train = ["train", job, "--network", network, *data, "--start", "random"]
    train += ["--batch", 1] * (network not in ("verifier", "spots", "lights", "identifier"))
    assert run_command(*train, "--out", tmp_path / "run", "--steps", 2).exit_code == 0
    assert (tmp_path / "run/losses.png").read_bytes().startswith(b"\x89PNG")
    conflicting = run_command(*train, "--out", tmp_path / "run", "--steps", 3)
    assert (conflicting.exit_code, "other settings" in conflicting.stderr) == (1, True)

    weights, onnx = tmp_path / "run" / f"{job}.safetensors", tmp_path / "mine.onnx"
    for suffix in (".onnx", ".json", ".safetensors"):
        onnx.with_suffix(suffix).write_text("previous")
    assert run_command("export", weights, *data, "--out", onnx, "--float").exit_code == 0
    assert [path.read_text() for path in (tmp_path / "earlier-1").iterdir()] == ["previous"] * 3
    metadata = json.loads(onnx.with_suffix(".json").read_text())
    assert (metadata["job"], metadata["precision"], bool(metadata["scores"])) == (
        job,
        "float32",
        True,
    )
    assert str(tmp_path) not in metadata["commands"][0]
    assert str(tmp_path).encode() not in onnx.read_bytes()
    assert b"site-packages" not in onnx.read_bytes()
    assert Lookout(**{model: onnx}).look(port_side).width == 480

    graph = load_graph(weights)
    rng = np.random.default_rng(0)
    inputs = [
        rng.integers(0, 255, [n or 96 for n in shape], np.uint8)
        if name in ("pictures", "patches", "crops")
        else rng.random([n or 96 for n in shape], np.float32)
        for name, shape in metadata["inputs"].items()
    ]
    for actual, expected in zip(
        Network(onnx, job, 96)(*inputs), graph(*map(torch.from_numpy, inputs)), strict=True
    ):
        np.testing.assert_allclose(actual, expected.detach(), atol=2e-3, rtol=1e-3)


def test_int8_accuracy_loss_raises_and_writes_nothing(tmp_path):
    def score_model(model):
        return {"status mAP": 70.0 if b"QuantizeLinear" in model.read_bytes() else 71.5}

    weights = list_shipped_models()["spots"].with_suffix(".safetensors")  # the quickest to export
    [shape] = ModelMetadata.read_sidecar(weights).inputs.values()
    image = np.random.default_rng(0).integers(0, 255, [size or 96 for size in shape], np.uint8)
    with pytest.raises(QuantizationAccuracyError, match=r"71\.50 to 70\.00"):
        export_model(weights, tmp_path / "a.onnx", ExportValidation([(image,)], score_model))
    assert not any(tmp_path.iterdir())
    check_accuracy_loss({"mAP50": 71.0, "recall": 90}, {"mAP50": 70.0, "recall": 80})


def test_int8_activations_are_unsigned(tmp_path):
    weights = list_shipped_models()["identifier"].with_suffix(".safetensors")
    export_model(
        weights,
        tmp_path / "a.onnx",
        ExportValidation(create_validation(weights, scene_count=12).samples[:4], lambda model: {}),
    )
    model = load_model(tmp_path / "a.onnx")
    checker.check_model(model, full_check=True)
    zero_points = {node.input[2] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    data_types = {
        tensor.data_type for tensor in model.graph.initializer if tensor.name in zero_points
    }
    assert data_types == {TensorProto.UINT8}


def test_unknown_network_error_lists_registered_networks(run_command, tmp_path):
    weights = tmp_path / "a.safetensors"
    weights.touch()
    ModelMetadata(job="lights", network="future", classes=[], inputs={}).save_sidecar(weights)
    result = run_command("export", weights, "--out", tmp_path / "a.onnx")
    assert result.exit_code == 1
    assert "unknown network 'future'; the networks are hull, slim" in result.stderr
