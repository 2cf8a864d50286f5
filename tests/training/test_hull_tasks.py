"""What the hull and distant tasks sample, and when they simulate int8."""

import numpy as np
import pytest
from PIL import Image

from masthead.training import trainer
from masthead.training.data.image_cache import Example
from masthead.training.data.mosaic import build_full_frame
from masthead.training.data.overlays import draw_caption
from masthead.training.data.weather import simulate_night
from masthead.training.networks.blocks import QuantizableConv

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("seed", range(5))
def test_full_frame_box_follows_its_object(seed):
    image = np.zeros((300, 400, 3), np.uint8)
    image[130:170, 130:210] = 255
    source = Example(image, np.array([[130.0, 130, 210, 170]]), np.zeros((1, 1), bool))
    frame = build_full_frame(source, 192, 320, np.random.default_rng(seed))
    left, top, right, bottom = frame.boxes[0].astype(int)
    assert frame.image.shape == (192, 320, 3)
    inside, above = frame.image[top:bottom, left:right], frame.image[: top - 3, left:right]
    assert (
        inside.mean() > above.mean() + 0.8 * (np.median(inside) - np.median(above)) > above.mean()
    )


@pytest.mark.parametrize("seed", range(5))
def test_caption_is_drawn_inside_the_image(seed):
    image = np.full((96, 96, 3), 128, np.uint8)
    draw_caption(image, np.random.default_rng(seed))
    assert (image != 128).sum() > 30


def test_simulated_night_is_dark_with_bright_lamps():
    night = simulate_night(np.full((384, 640, 3), 150, np.uint8), np.random.default_rng(0))
    assert np.median(night) < 90 < 150 < night.max()


def test_large_shore_does_not_dilute_small_one(create_task, yolo_directory, tmp_path):
    for grey, image_count in ((0, 1), (255, 36)):
        (tmp_path / str(grey)).mkdir()
        for index in range(image_count):
            Image.new("RGB", (64, 64), (grey,) * 3).save(tmp_path / str(grey) / f"{index}.png")
    shores = "--shore", tmp_path / "0", "--shore", tmp_path / "255"
    task = create_task("hull", "--start", "hull", "--data", yolo_directory, *shores)
    rng = np.random.default_rng(0)
    is_black = [not task.image_cache.sample_example(rng).image.any() for _ in range(1000)]
    assert np.mean(is_black) == pytest.approx(1 / (3**0.5 + 1 + 36**0.5), abs=0.03)


def test_last_quarter_of_steps_simulates_int8(run_command, yolo_directory, tmp_path, monkeypatch):
    flags = []

    def record_flag(module, *_):
        convs = [m for m in module.network.modules() if isinstance(m, QuantizableConv)]
        flags.append({conv.simulates_int8 for conv in convs})

    monkeypatch.setattr(trainer.TrainingModule, "on_train_batch_end", record_flag)
    arguments = "--data", yolo_directory, "--steps", 4, "--batch", 2, "--out", tmp_path / "run"
    assert run_command("train", "distant", *arguments).exit_code == 0
    assert flags == [{False}, {False}, {False}, {True}]
