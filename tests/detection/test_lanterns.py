import cv2
import numpy as np
import pytest

from masthead.detection.lanterns import split_combined_lanterns
from masthead.detection.light_detections import LightDetections, encode_colors

GREEN, RED = (20, 140, 20), (255, 0, 0)


def draw_lantern(left_color, right_color, radius_px):
    image = np.zeros((140, 360, 3), np.uint8)
    for color, start_deg in ((left_color, 90), (right_color, -90)):
        cv2.ellipse(image, (180, 40), (radius_px,) * 2, 0, start_deg, start_deg + 180, color, -1)
    return image


@pytest.mark.parametrize("radius_px", [6, 10, 16, 28])
def test_combined_lantern_is_bow_on(lookout, radius_px):
    report = lookout.look(draw_lantern(GREEN, RED, radius_px))
    assert [light.color for light in sorted(report.lights, key=lambda light: light.x)] == [
        "green",
        "red",
    ]
    [contact] = report.contacts
    assert contact.candidates[0].view == "ahead"


@pytest.mark.parametrize("colors", [(RED, RED), (GREEN, GREEN), (RED, GREEN)])
def test_other_discs_are_not_split(colors):
    lights = LightDetections.from_arrays([180, 40], encode_colors(["red"]), radii_px=12)
    assert len(split_combined_lanterns(draw_lantern(*colors, 12), lights)) == 1
