"""`masthead train`: recipes, options, fine-tuning and distributed runs."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from masthead.training import trainer

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(("recipe", "epochs"), [("aff-lightnet", 200), ("ship-lights", 400)])
def test_recipe_option_selects_paper_hyperparameters(create_task, yolo_directory, recipe, epochs):
    task = create_task("hull", "--network", "yolov8n", "--recipe", recipe, "--data", yolo_directory)
    assert (task.recipe.batch_size, task.recipe.count_steps(32)) == (16, 2 * epochs)
    assert task.metadata.inputs == {"pictures": [1, 640, 640, 3]}
    optimizer = trainer.TrainingModule(task, 100, 0, 0).configure_optimizers()["optimizer"]
    assert isinstance(optimizer, torch.optim.SGD)
    settings = {(g["initial_lr"], g["momentum"], g["weight_decay"]) for g in optimizer.param_groups}
    assert settings == {(0.01, 0.937, 0.0005), (0.01, 0.937, 0)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--recipe", "mine"], "aff-lightnet, ship-lights"),
        (["--set", "dnc=true"], "--set: unknown key 'dnc'"),
        (["--set", "c2i=[5]"], "--set: c2i"),
        (["--set", "hat_skip=true"], "hat_skip needs hat=true"),
        (["--set", "backbone=mobilenetv3", "--set", "dcn=true"], "need backbone=yolov8"),
        (["--frame", "640"], "WIDTHxHEIGHT"),
        (["--frame", "640x360"], "multiples of 32"),
    ],
)
def test_invalid_option_is_rejected(run_command, yolo_directory, tmp_path, arguments, message):
    train = [
        "train",
        "hull",
        "--network",
        "yolov8n",
        "--data",
        yolo_directory,
        "--out",
        tmp_path / "run",
    ]
    result = run_command(*train, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(("job", "input_px"), [("hull", [96, 160]), ("lights", [384, 640])])
def test_frame_option_sets_model_input_for_hulls_but_not_lights(
    create_task, yolo_directory, set_class_names, job, input_px
):
    set_class_names("red, white")
    task = create_task(job, "--network", "yolov8n", "--data", yolo_directory, "--frame", "160x96")
    assert task.sample_batch(np.random.default_rng(0))[0].shape == (16, 96, 160, 3)
    assert task.metadata.inputs == {"pictures": [1, *input_px, 3]}


def test_fine_tuning_keeps_known_classes_and_initializes_new_ones(
    create_task, yolo_directory, set_class_names, tmp_path
):
    first = create_task(
        "hull", "--network", "aff-lightnet", "--set", "dcn=false", "--data", yolo_directory
    )
    old, weights = first.network.state_dict(), tmp_path / "old.safetensors"
    save_file(old, weights)
    first.metadata.save_sidecar(weights)

    set_class_names("tug, wherry, yawl")
    second = create_task(
        "hull", "--start", weights, "--data", yolo_directory, "--batch", 1, "--seed", 1
    )
    new = second.network.state_dict()
    assert second.metadata.classes == ["tug", "wherry", "yawl"]
    assert (second.metadata.network, second.metadata.options["dcn"]) == ("aff-lightnet", False)
    assert len(second.metadata.commands) == 2
    for key in old:
        assert torch.equal(
            *((new[key][0], old[key][1]) if ".types." in key else (new[key], old[key]))
        )
    assert not torch.equal(new["heads.0.types.weight"][1], old["heads.0.types.weight"][1])
    losses = second.compute_losses(second.sample_batch(np.random.default_rng(0)))
    assert losses["type"] > 0


def test_distributed_step_uses_mean_gradient(create_task, tmp_path):
    arguments = ["identifier", "--network", "vaa-vtd", "--scenes", "12", "--steps", "1"]
    train = [Path(sys.executable).with_name("masthead"), "train", *arguments, "--devices", "2"]
    cpu_environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    subprocess.run(
        [*train, "--out", tmp_path / "two"], check=True, timeout=120, env=cpu_environment
    )
    after = load_file(tmp_path / "two/identifier.safetensors")["outside.2.weight"]

    task = create_task(*arguments)
    before = task.network.outside[2].weight
    batches = (task.sample_batch(np.random.default_rng([0, index])) for index in range(2))
    first, second = (
        torch.autograd.grad(task.compute_losses(batch)["outside"], before)[0] for batch in batches
    )
    # Adam's first step has the same size for every weight, and the opposite sign to its gradient.
    moved = (before - after).abs() > 1e-3
    mean_agreement, single_agreement = (
        ((before - after).sign() == gradient.sign())[moved].float().mean()
        for gradient in (first + second, first)
    )
    assert mean_agreement > 0.97 > single_agreement


@pytest.mark.parametrize(
    ("arguments", "input_px"),
    [
        (["hull", "--network", "yolov8n", "--frame", "160x96"], [384, 640]),
        (["distant"], [160, 672]),
    ],
)
def test_keep_colors_keeps_default_model_input(create_task, yolo_directory, arguments, input_px):
    task = create_task(*arguments, "--data", yolo_directory, "--keep-colors")
    assert task.metadata.inputs == {"pictures": [1, *input_px, 3]}


def test_train_command_suppresses_only_library_logs(create_task, yolo_directory):
    create_task("distant", "--data", yolo_directory)
    assert logging.getLogger("masthead.datasets").isEnabledFor(logging.WARNING)
    assert not logging.getLogger("lightning.pytorch.trainer").isEnabledFor(logging.WARNING)


def test_full_frame_batch_keeps_scale_and_colors_of_lights(
    create_task, yolo_directory, set_class_names
):
    set_class_names("red, white")
    task = create_task("lights", "--network", "yolov8n", "--data", yolo_directory, "--batch", 3)
    images, targets = task.sample_full_frame_batch(np.random.default_rng(0))
    np.testing.assert_allclose(targets.boxes, [[60, 48, 140, 72]] * 3, atol=1e-3)
    assert (images[:, 48:72, 60:140] == 220).all()
