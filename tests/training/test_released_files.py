"""Models and runs that were written by released versions."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from masthead.inference.backend import Network
from masthead.inference.metadata import ModelMetadata

pytestmark = pytest.mark.filterwarnings("ignore")


def test_released_model_detects_distant_vessel(run_command, released, tmp_path):
    image = np.full((720, 1280, 3), (190, 205, 225), np.uint8)
    image[360:] = (50, 80, 110)
    image[366:371, 630:652] = image[361:366, 636:644] = 245
    Image.fromarray(image).save(tmp_path / "sea.png")
    model = released / "model/mine.onnx"
    result = run_command("watch", tmp_path / "sea.png", "--json", "--distant-model", model)
    assert result.exit_code == 0
    (contact,) = result.rows[0]["contacts"]
    assert contact["box"] == pytest.approx([630, 361, 652, 371], abs=3)


def test_training_starts_from_released_weights(run_command, released, yolo_directory, tmp_path):
    start = released / "model/mine.safetensors"
    options = ["--data", yolo_directory, "--steps", 1, "--batch", 2, "--out", tmp_path / "run"]
    assert run_command("train", "distant", "--start", start, *options).exit_code == 0
    weights = tmp_path / "run/distant.safetensors"
    before, after = load_file(start), load_file(weights)
    assert before.keys() == after.keys()
    for key in (key for key in before if key.endswith("weight")):
        # One AdamW step moves a weight by about the learning rate, 0.0017.
        torch.testing.assert_close(after[key], before[key].float(), atol=0.003, rtol=0.001)
    start_metadata, metadata = map(ModelMetadata.read_sidecar, (start, weights))
    assert metadata.commands[:-1] == start_metadata.commands
    assert all(source in metadata.data for source in start_metadata.data)


def test_export_of_released_run_matches_released_model(
    run_command, released, yolo_directory, tmp_path
):
    weights, model = released / "run/distant.safetensors", tmp_path / "out/mine.onnx"
    assert (
        run_command(
            "export", weights, "--data", yolo_directory, "--out", model, "--float"
        ).exit_code
        == 0
    )
    released_model = released / "model/mine.onnx"
    actual, expected = (
        ModelMetadata.read_sidecar(path).model_dump(exclude={"scores", "float_scores"})
        for path in (model, released_model)
    )
    assert actual == expected
    tile = np.random.default_rng(0).integers(0, 256, expected["inputs"]["pictures"], np.uint8)
    outputs = (Network(path, "distant")(tile) for path in (model, released_model))
    for actual_output, expected_output in zip(*outputs, strict=True):
        np.testing.assert_allclose(actual_output, expected_output, atol=1e-3)


def test_same_command_recognizes_released_run(run_command, released, tmp_path):
    shutil.copytree(released / "run", tmp_path / "run", copy_function=shutil.copyfile)
    options = json.loads((tmp_path / "run/run.json").read_text())
    arguments = [options.pop("job"), "--data", *options.pop("data")]
    arguments += [f"--{name}={value}" for name, value in options.items()]
    assert run_command("train", *arguments, "--out", tmp_path / "run").exit_code == 0
    for path in (released / "run").iterdir():
        assert (tmp_path / "run" / path.name).read_bytes() == path.read_bytes()
