import json
import re
from importlib.metadata import requires
from typing import get_args

import pytest

from masthead.colregs import Color, Status
from masthead.inference import Job
from masthead.inference.metadata import ModelMetadata
from masthead.inference.registry import list_shipped_models


@pytest.mark.parametrize("name", [name for name in get_args(Job) if name in list_shipped_models()])
def test_default_model_is_small_and_int8(name):
    metadata = ModelMetadata.read_sidecar(list_shipped_models()[name])
    assert list_shipped_models()[name].stat().st_size < 4e6
    assert (metadata.job, metadata.precision) == (name, "int8")


@pytest.mark.parametrize("name", list_shipped_models())
def test_shipped_model_has_metadata_and_trainable_weights(name):
    path = list_shipped_models()[name]
    metadata = ModelMetadata.read_sidecar(path)
    assert metadata.network == {"hull": "slim", "hull-large": "hull"}.get(name, name)
    assert (b"QuantizeLinear" in path.read_bytes()) == (metadata.precision == "int8")
    assert path.with_suffix(".safetensors").is_file()
    assert metadata.commands[0].startswith(f"masthead train {metadata.job}")
    assert not any(" /" in command for command in metadata.commands)
    assert metadata.scores.keys() == metadata.float_scores.keys() != set()
    assert metadata.data
    assert all(source.terms != "not recorded" for source in metadata.data)


def test_class_order_matches_the_enums():
    assert ModelMetadata.read_sidecar(list_shipped_models()["lights"]).classes == list(Color)
    assert ModelMetadata.read_sidecar(list_shipped_models()["identifier"]).classes == list(Status)


def test_models_command_lists_shipped_models(run_command):
    models = json.loads(run_command("models", "--json").stdout)
    assert [model["name"] for model in models] == list(list_shipped_models())
    assert {"hull", "identifier", "lights"} <= set(list_shipped_models())
    assert all(model["parameters"] > 0 and model["gflops"] > 0 for model in models)
    assert "int8" in run_command("models").stdout


def test_paper_light_detector_classifies_the_worked_example(run_command, image_file):
    models = "--light-model", "improved-yolov8", "--identifier", "vaa-vtd"
    [report] = run_command("watch", image_file, *models, "--json").rows
    assert sorted(light["color"] for light in report["lights"]) == ["red", "white"]
    assert report["contacts"][0]["paper"]["view"] == "port"


@pytest.mark.parametrize("name", ["yolov8n", "aff-lightnet"])
def test_paper_ship_detectors_reproduce_their_map_on_this_cpu(run_command, data_directory, name):
    """int8 kernels differ between CPUs."""
    [metrics] = run_command(
        "evaluate", data_directory / "ships/seaships", "--hull-model", name, "--json"
    ).rows
    assert metrics["mAP50"] == pytest.approx(
        ModelMetadata.read_sidecar(list_shipped_models()[name]).scores["mAP50"], abs=3
    )


def test_base_install_requires_no_training_library():
    base_requirements = {
        re.match(r"[\w-]+", line)[0] for line in requires("masthead") if "extra" not in line
    }
    assert "openvino" in base_requirements
    assert not base_requirements & {"torch", "lightning", "nncf"}
