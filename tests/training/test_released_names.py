"""Identifiers that are public implicitly: as keys in stored files, tensor names or CLI flags."""

import json
from pathlib import Path

import onnx
import pytest
from safetensors.torch import load_file
from typer.main import get_command

from masthead.cli.main import app
from masthead.inference.metadata import ModelMetadata
from masthead.inference.registry import list_shipped_models
from masthead.training.registry import NETWORKS
from masthead.training.run_config import RunConfig

pytestmark = pytest.mark.filterwarnings("ignore")

SHIPPED_MODELS = list_shipped_models()
FLAGS = {
    "train": "--data --shore --out --network --set --recipe --start --epochs --steps --batch"
    " --frame --scenes --light-model --keep-colors --devices --seed --workers",
    "export": "--out --data --scenes --float",
    "paper sizes": "",
    "paper light-sets": "--out --train --val --shore --seed",
    "paper compare": "--data --out --epochs --batch --frame --recipe --only --train-only"
    " --devices --seed --seeds --workers --start",
}


def test_every_network_has_a_shipped_model():
    shipped = {ModelMetadata.read_sidecar(path).network for path in SHIPPED_MODELS.values()}
    assert shipped == set(NETWORKS)


@pytest.mark.parametrize("model_name", SHIPPED_MODELS)
def test_state_dict_keys_and_output_names_match_shipped_model(model_name):
    path = SHIPPED_MODELS[model_name]
    metadata = ModelMetadata.read_sidecar(path)
    spec = NETWORKS[metadata.network]
    graph = spec.create_graph(spec.create_network(metadata))
    actual, expected = (
        {key: tensor.shape for key, tensor in state.items()}
        for state in (graph.network.state_dict(), load_file(path.with_suffix(".safetensors")))
    )
    assert actual == expected
    assert list(graph.output_names) == [output.name for output in onnx.load(path).graph.output]


@pytest.mark.parametrize("command_path", FLAGS)
def test_command_flags(command_path):
    command = get_command(app)
    for name in command_path.split():
        command = command.commands[name]
    flags = {flag for param in command.params for flag in param.opts if flag.startswith("--")}
    assert flags == set(FLAGS[command_path].split())


def test_run_json_and_recorded_command(create_task, yolo_directory, tmp_path):
    shore = yolo_directory / "images/val/0.png"
    options = (
        "--start random --epochs 2 --batch 1 --frame 160x96 --scenes 12 --light-model lights"
        " --keep-colors --devices 2 --seed 3"
    )
    network = "--network yolov8n --set dcn=true --recipe ship-lights"
    task = create_task(
        "hull", *network.split(), "--data", yolo_directory, "--shore", shore, *options.split()
    )
    assert task.metadata.commands == [
        f"masthead train hull {network} --data blocks --shore val/0.png {options}"
    ]
    expected = {
        "job": "hull",
        "network": "yolov8n",
        "set": {"dcn": True},
        "recipe": "ship-lights",
        "data": [str(yolo_directory)],
        "shore": [str(shore)],
        "start": "random",
        "epochs": 2,
        "batch": 1,
        "frame": "160x96",
        "scenes": 12,
        "light_model": "lights",
        "keep_colors": True,
        "devices": 2,
        "seed": 3,
    }
    # Resuming compares the text, so key order and formatting are part of the format.
    assert (tmp_path / "run/run.json").read_text() == json.dumps(expected, indent=1) + "\n"


def test_recorded_command_repeats_flags_and_omits_defaults():
    config = RunConfig("distant", data=(Path("a"), Path("b c")), steps=5, seed=0)
    assert config.format_command() == "masthead train distant --data a --data 'b c' --steps 5"
