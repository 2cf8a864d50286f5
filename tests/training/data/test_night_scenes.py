import cv2
import numpy as np
import pytest

from masthead.simulation.optics import Lens
from masthead.training.data.lamp_styles import CutoutLens, DiscLens, extract_lamp_cutouts
from masthead.training.data.open_water import render_open_water
from masthead.training.data.overlays import add_overlays


@pytest.fixture(scope="module")
def cutouts():
    image = np.full((120, 300, 3), 30, np.uint8)
    cv2.circle(image, (50, 60), 5, (255, 240, 220), cv2.FILLED)
    cv2.rectangle(image, (110, 58), (140, 62), (255, 255, 255), cv2.FILLED)  # a strip light
    for x in (220, 236):  # too close to separate
        cv2.circle(image, (x, 60), 5, (255, 255, 255), cv2.FILLED)
    return extract_lamp_cutouts(image)


def test_only_round_isolated_lamps_are_cut_out_without_their_background(cutouts):
    [cutout] = cutouts
    assert (cutout[24, 24, 0], cutout[24, 10, 0]) == pytest.approx((1, 0))


@pytest.mark.parametrize("is_cutout", [False, True])
def test_lamp_has_the_requested_position_and_color_and_the_returned_radius(cutouts, is_cutout):
    fields = vars(Lens.create_random(np.random.default_rng(0), 640)) | {"halo": 0, "crosstalk": 0}
    lens = CutoutLens(**fields, cutouts=cutouts) if is_cutout else DiscLens(**fields)
    canvas = np.zeros((80, 80, 3), np.float32)
    radius_px, contrast = lens.draw_lamp(canvas, 30, 50, np.array([0.1, 1, 0.1]), size_px=3)
    rows, columns = np.nonzero(canvas[..., 1] > 0.3)
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((30, 50), abs=0.5)
    assert np.sqrt(len(rows) / np.pi) == pytest.approx(radius_px, rel=0.15)
    assert canvas[50, 30].argmax() == 1
    assert contrast > 240


def test_overlays_change_only_their_boxes():
    rng, image = np.random.default_rng(0), np.zeros((200, 320, 3), np.uint8)
    for _ in range(20):
        result, boxes = add_overlays(rng, image)
        assert result.any()
        for left, top, right, bottom in boxes.astype(int):
            result[top:bottom, left:right] = 0
        assert not result.any()
        assert not image.any()


def test_open_water_labels_lights_near_the_horizon_and_nothing_in_the_sky():
    rng = np.random.default_rng(0)
    scenes = [render_open_water(rng, 480, 400, Lens.create_random(rng, 480)) for _ in range(8)]
    rows = [light.y for scene in scenes for light in scene.lights if light.visible]
    assert len(rows) >= 8
    assert min(rows) > 100
