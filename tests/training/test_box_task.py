"""What the papers' detectors sample, and how fast their layers learn."""

import numpy as np
import pytest
import torch
from PIL import Image

from masthead.training.networks.deformable import DeformableConv
from masthead.training.registry import load_graph
from masthead.training.weights import locate_weights


def test_only_deformable_offsets_learn_at_a_tenth_of_the_rate(create_task, yolo_directory):
    task = create_task("hull", "--network", "aff-lightnet", "--data", yolo_directory)
    layers = [layer for layer in task.network.modules() if isinstance(layer, DeformableConv)]
    offset_parameters = {parameter for layer in layers for parameter in layer.side.parameters()}
    assert len(offset_parameters) == 8
    for name, parameter in task.network.named_parameters():
        expected = 3e-4 if parameter in offset_parameters else 3e-3
        assert task.get_learning_rate(name) == pytest.approx(expected), name


def test_rare_light_color_is_sampled_as_often_as_a_common_one(create_task, tmp_path):
    directory = tmp_path / "lamps"
    for kind in ("images", "labels"):
        (directory / kind / "train").mkdir(parents=True)
    (directory / "data.yaml").write_text("train: images/train\nnames: [green, yellow]\n")
    for index in range(20):
        Image.new("RGB", (64, 64)).save(directory / f"images/train/{index}.png")
        (directory / f"labels/train/{index}.txt").write_text(f"{int(index == 0)} .5 .5 .1 .1\n")
    task = create_task("lights", "--network", "yolov8n", "--data", directory)
    rng, column = np.random.default_rng(0), task.metadata.classes.index("yellow")
    is_yellow = [task.image_cache.sample_example(rng).types[0, column] for _ in range(1000)]
    assert np.mean(is_yellow) == pytest.approx(0.5, abs=0.05)


def test_variant_starts_from_the_layers_that_it_shares(create_task, yolo_directory):
    options = "--network", "aff-lightnet", "--start", "yolov8n"
    task = create_task("hull", *options, "--data", yolo_directory)
    assert task.metadata.options["dcn"]
    baseline = load_graph(locate_weights("yolov8n")).network
    # In training mode, batch norm cancels the deformable layers' initial mask of one half.
    images = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    actual, expected = (network.train().fine(images) for network in (task.network, baseline))
    assert (actual - expected).abs().mean() < 0.01 * expected.abs().mean()
    assert task.get_learning_rate("fine.0.0.weight") == pytest.approx(1e-3)
    assert task.get_learning_rate("heads.0.tower.0.cheap.0.weight") == pytest.approx(3e-3)
