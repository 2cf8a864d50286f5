"""From pixels to answers, with the shipped weights."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from masthead import InputError, Lookout


@pytest.mark.parametrize("white_x", [200, 240, 300, 340])
@pytest.mark.parametrize(("radius", "glow"), [(2, True), (4, True), (5, False), (14, False)])
def test_paper_worked_example(lookout, draw_lights, white_x, radius, glow):
    report = lookout.look(
        draw_lights([("W", white_x, 110), ("R", 270, 190)], radius=radius, glow=glow)
    )
    (contact,) = report.contacts
    first = contact.candidates[0]
    assert (first.status, first.length, first.view) == ("power_driven", "under_50m", "port")
    start_deg, end_deg = contact.aspect_deg
    assert -120 <= start_deg < -90 < -10 < end_deg
    # A masthead light abaft the sidelight is unusual, and widens the interval.
    assert end_deg <= 5 or white_x > 270
    white, red = sorted(report.lights, key=lambda light: light.y)
    assert (white.color, white.contact) == ("white", contact.id)
    # Abaft the sidelight, it could as well be the all-round white of a boat under 12 m.
    assert white.role == "masthead" or (white.role is None and white.x > red.x)
    assert (red.color, red.role) == ("red", "port_sidelight")
    assert (red.x, red.y) == pytest.approx((270.5, 190.5), abs=2)


def stack_lights(colors, x=240):
    return [(color, x, 60 + 32 * step) for step, color in enumerate(colors)]


BOW_ON = [("G", 185, 240), ("R", 295, 240)]


@pytest.mark.parametrize(
    ("lights", "status", "view"),
    [
        (stack_lights("W") + BOW_ON, "power_driven", "ahead"),
        ([("W", 340, 130), ("W", 130, 80), ("G", 190, 200)], "power_driven", "starboard"),
        (BOW_ON, "sailing", "ahead"),
        ([*stack_lights("RG"), ("G", 300, 230)], "sailing", "starboard"),
        (stack_lights("GW") + BOW_ON, "trawling", "ahead"),
        (stack_lights("RW"), "fishing", None),
        (stack_lights("WR") + BOW_ON, "pilot", "ahead"),
        (stack_lights("RR"), "not_under_command", None),
        (stack_lights("RWR"), "restricted", None),
        (stack_lights("YW"), "towing", "astern"),
        ([*stack_lights("WWW"), ("R", 290, 220)], "towing", "port"),
        ([*stack_lights("RRR"), ("W", 240, 250)], "constrained_by_draught", "astern"),
        (
            [*stack_lights("W"), ("G", 240, 95), ("G", 200, 135), ("G", 280, 135), *BOW_ON],
            "mine_clearance",
            "ahead",
        ),
    ],
)
def test_lights_drawn_from_rules_are_classified(lookout, draw_lights, lights, status, view):
    first = lookout.look(draw_lights(lights)).contacts[0].candidates[0]
    assert (first.status, first.view) == (status, view)


@pytest.mark.parametrize("glow", [False, True])
def test_single_white_light_has_many_candidates(lookout, draw_lights, glow):
    (contact,) = lookout.look(draw_lights([("W", 240, 160)], radius=3, glow=glow)).contacts
    assert {"power_driven", "sailing", "anchored"} <= {c.status for c in contact.candidates}
    assert contact.candidates[0].probability < 0.8


def test_monochrome_sidelight_color_is_unknown(lookout, draw_lights):
    grey = cv2.cvtColor(
        draw_lights([("W", 210, 110), ("G", 270, 190)], radius=3, glow=True), cv2.COLOR_RGB2GRAY
    )
    report = lookout.look(np.dstack([grey] * 3))
    assert [light.color for light in report.lights] == ["unknown"] * 2


@pytest.mark.parametrize("grey", [0, 128, 255])
@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (700, 5), (720, 1280)])
def test_blank_image_of_any_shape_has_no_contacts(lookout, grey, shape):
    report = lookout.look(np.full((*shape, 3), grey, np.uint8))
    assert (report.height, report.width, report.contacts, report.lights) == (*shape, [], [])


def test_file_and_array_give_same_contacts(lookout, image_file, port_side):
    from_file, from_array = lookout.look(image_file), lookout.look(port_side[::-1][::-1])
    assert (from_file.source, from_array.source) == (str(image_file), None)
    assert from_file.contacts == from_array.contacts


@pytest.mark.parametrize("array", [np.zeros((3, 9, 9), np.uint8), np.zeros((9, 9, 3))])
def test_float_or_channels_first_array_is_rejected(lookout, array):
    with pytest.raises(ValueError, match="uint8 array"):
        lookout.look(array)


def test_video_frames_are_reported_in_order(lookout, draw_lights, write_video, tmp_path):
    sides = "RGGRGRRG"
    images = [draw_lights([("W", 210, 110), (side, 270, 190)]) for side in sides]
    reports = list(lookout.watch(write_video(tmp_path / "a.mp4", images)))
    assert [(r.frame, r.time_s) for r in reports] == [(n, pytest.approx(n / 10)) for n in range(8)]
    views = [report.contacts[0].candidates[0].view for report in reports]
    assert views == [{"R": "port", "G": "starboard"}[side] for side in sides]


def test_watch_raises_after_reports_before_bad_file(lookout, image_file):
    reports = lookout.watch(image_file, image_file.with_name("gone.mp4"))
    assert next(reports).contacts
    with pytest.raises(InputError, match=r"gone\.mp4"):
        next(reports)


def test_lookout_is_thread_safe(lookout, draw_lights):
    images = [draw_lights([("W", 100 + 10 * n, 110), ("RG"[n % 2], 270, 190)]) for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lookout.look, images)) == list(map(lookout.look, images))


def test_model_for_another_job_is_rejected():
    with pytest.raises(InputError, match="its job is 'lights'"):
        Lookout(hull_model="lights")
