import pytest

from masthead.classification.indicators import compute_indicators, format_indicators
from masthead.colregs import View
from masthead.colregs.paper_classes import CLASSES, TYPICAL_ASPECT_DEG
from masthead.detection.light_detections import COLORS, LightDetections, encode_colors
from masthead.evaluation.papers.appendix import create_ideal_lights
from masthead.geometry import rotate_points


def parse_lights(text):
    """Return the lights in `text` such as "W0,0 R30,40": a colour, then x, y in pixels."""
    xy = [[*map(float, token[1:].split(","))] for token in text.split()]
    colors = encode_colors(COLORS["WRGY?".index(token[0])] for token in text.split())
    return LightDetections.from_arrays(xy, colors, radii_px=3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("W0,0 R30,40", "M1 M4"),  # the paper's worked example
        ("W0,0 R2,40", "M5"),
        ("W0,0 W80,20 G20,50", "M2 M3"),
        ("W0,0 W80,1", "M1x2"),
        ("W0,0 G-30,40 R30,40", "M1 M7"),
        ("W0,0 G-3,60 R3,60", "M5 M7"),  # a combined lantern
        ("W0,0 W0,20 W0,40 Y50,40 W50,60", "M6 M8 M10"),
        ("W0,0 W0,60 W0,80", "M1 M9"),  # uneven, so two masts in line
        ("W0,0 W0,20 R30,60 R200,60", "M9 M12 M23"),
        ("Y0,0 W0,20 W90,20", "M1 M6 M10 M23"),
        ("G0,0 G50,10", "M11"),
        ("G0,0 G50,10 G90,40 R10,90 R60,120 R130,170", "M13 M14"),
        ("R0,0 G0,20", "M15"),
        ("W0,0 G0,40 W0,60", "M1 M16"),
        ("R0,0 W0,20 R0,80", "M4 M17"),  # a fishing vessel's sidelight, vertically below
        ("R0,0 W0,20 R0,40 R40,40 R40,60 G-40,40 G-40,60", "M18 M19 M20"),
        ("G0,0 G-20,20 G20,20", "M21"),
        ("W0,0 W0,20 G-10,50 R10,50 G-45,70 R-25,70 G25,70 R45,70", "M7x3 M9 M23"),
        ("R0,0 R0,20 R0,40", "M22"),
        ("?0,0 W0,20", "M1"),
    ],
)
@pytest.mark.parametrize("scale", [1, 9])
def test_indicators_are_independent_of_order_and_scale(text, expected, scale):
    lights = parse_lights(text)
    lights.xy[:] *= scale
    lights.radii_px[:] *= scale
    assert (
        format_indicators(compute_indicators(lights))
        == format_indicators(compute_indicators(lights[::-1]))
        == expected
    )


@pytest.mark.parametrize("roll_deg", [-5, 5])
@pytest.mark.parametrize("view", [View.AHEAD, View.PORT, View.STARBOARD])
def test_roll_changes_no_signal(view, roll_deg):
    for paper_class in CLASSES:
        lights = create_ideal_lights(paper_class.create_vessel(), TYPICAL_ASPECT_DEG[view])
        upright_indicators = compute_indicators(lights)
        lights.xy[:] = rotate_points(lights.xy, roll_deg)
        assert compute_indicators(lights)[5:] == upright_indicators[5:], paper_class.name
