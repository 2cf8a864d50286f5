import numpy as np
import pytest

from masthead.calibration.colors import ColorAssessor
from masthead.colregs import Color
from masthead.detection.pyramid import Pyramid
from masthead.report import Light


def assess_colors(image, *colors):
    assessor = ColorAssessor()
    pairs = zip(colors, ((210, 110), (270, 190)), strict=True)
    lights = [Light(x=x, y=y, color=Color(color), score=1) for color, (x, y) in pairs]
    for _ in range(5):
        assessor.add_frame(Pyramid(image.clip(0, 255).astype(np.uint8)), lights)
    return assessor.legibility


@pytest.mark.parametrize(
    ("camera", "colors", "legibility"),
    [
        (lambda rgb: rgb, ("white", "red"), "readable"),
        (lambda rgb: rgb, ("white", "white"), "unproven"),
        (lambda rgb: rgb.mean(2, keepdims=True) * (1, 1, 1), ("white", "white"), "monochrome"),
        (lambda rgb: rgb.mean(2, keepdims=True) * (1, 0.6, 0.9), ("red", "red"), "monochrome"),
        (lambda rgb: rgb * 5.0, ("white", "unknown"), "overexposed"),
        (lambda rgb: rgb / 4, ("white", "unknown"), "faint"),
        (lambda rgb: rgb + 120.0, ("white", "red"), "no_night"),
    ],
)
def test_legibility_follows_exposure_and_color_mode(draw_lights, camera, colors, legibility):
    image = draw_lights([("W", 210, 110), ("R", 270, 190)], glow=True)
    assert assess_colors(camera(image), *colors) == legibility
