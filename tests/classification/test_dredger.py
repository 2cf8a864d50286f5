import numpy as np
import pytest

from masthead import Lookout
from masthead.classification.dredger import find_clear_side
from masthead.colregs import Status, Vessel
from masthead.detection.light_detections import LightDetections, encode_colors
from masthead.geometry import rotate_points, to_observer_frame
from masthead.simulation.fleet import sample_rig


def sample_dredger_lights(rng, side, aspect_deg):
    vessel = Vessel(Status.DREDGING, rng.uniform(20, 150), side=side)
    lamps = sample_rig(rng, vessel, tolerance=0).showing(aspect_deg)
    positions_m = to_observer_frame(np.array([lamp[2:5] for lamp in lamps]), aspect_deg)
    xy = rotate_points(positions_m[:, ::2] * (3, -3), rng.uniform(-8, 8))
    colors = encode_colors(lamp.color for lamp in lamps)
    return LightDetections.from_arrays(xy, colors, radii_px=1).to_points()


@pytest.mark.parametrize("side", [-1, 0, 1])
def test_clear_side_is_correct_and_unknown_only_near_the_beam(side):
    rng = np.random.default_rng(0)
    for aspect_deg in range(-179, 180, 2):
        # From ahead, an obstruction to starboard is on the left, so the greens are on the right.
        lateral_offset = side * np.cos(np.radians(aspect_deg))
        allowed = (
            {np.sign(lateral_offset), 0} if abs(lateral_offset) < 0.8 else {np.sign(lateral_offset)}
        )
        assert find_clear_side(sample_dredger_lights(rng, side, aspect_deg)) in allowed


@pytest.mark.parametrize(
    ("green_x", "side", "forbidden_manoeuvre"),
    [(190, "left", "turn_starboard"), (290, "right", "turn_port")],
)
def test_dredger_report_gives_the_passing_side(draw_lights, green_x, side, forbidden_manoeuvre):
    signal = [("R", 240, 70), ("W", 240, 105), ("R", 240, 140)]
    pairs = [
        (color, x, y) for color, x in (("G", green_x), ("R", 480 - green_x)) for y in (160, 195)
    ]
    (contact,) = Lookout(own="power_driven", fov=60).look(draw_lights(signal + pairs)).contacts
    assert (contact.candidates[0].status, contact.pass_side) == ("dredging", side)
    assert f"two greens, {side} as you see her" in contact.advice.text
    assert forbidden_manoeuvre not in contact.advice.manoeuvres
