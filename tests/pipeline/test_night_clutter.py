"""Each rule against phantoms is tested on its target, and on the real vessel that resembles it."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from support.synthetic_watch import SyntheticWatch, create_detections

from masthead.colregs import Status
from masthead.detection.captions import remove_captions
from masthead.detection.glints import separate_glints
from masthead.detection.horizon import Horizon, find_horizon
from masthead.detection.light_detections import LightDetections, encode_colors
from masthead.detection.pyramid import Pyramid
from masthead.detection.sky import measure_sky_height_px
from masthead.pipeline.detection_merging import merge_detections
from masthead.pipeline.light_clutter import StructureMap, discount_score
from masthead.sources.frame import Frame

WHITE, RED = (255, 250, 240), (255, 30, 25)
FOCAL_PX = 640 / math.tan(math.radians(30))


def draw_night(lamps=(), horizon_y=180, seed=0, texts=(), font_px=18):
    """Return a 640 x 360 night. Each of `lamps` is a color, x, y and radius."""
    image = np.random.default_rng(seed).normal((16, 18, 24), 1.5, (360, 640, 3))
    image[horizon_y:] -= 7
    y, x = np.mgrid[:360, :640]
    for color, lamp_x, lamp_y, radius in lamps:
        squares = ((x - lamp_x) ** 2 + (y - lamp_y) ** 2) / radius**2
        image += (1.6 * np.exp(-squares) + 0.15 / (1 + squares))[..., None] * color
    canvas = Image.fromarray(image.clip(0, 255).astype(np.uint8))
    for position, text in texts:
        ImageDraw.Draw(canvas).text(position, text, "white", ImageFont.load_default(font_px))
    return np.array(canvas)


def create_lights(color, rows):
    """Return a light for each x, y and radius of `rows`."""
    rows = np.array(rows, float)
    return LightDetections.from_arrays(rows[:, :2], encode_colors([color]), radii_px=rows[:, 2])


def run_images(lookout, images, rate_hz=2):
    settings = lookout.settings.with_changes(own={"status": "power_driven"}, camera={"fov_deg": 60})
    session = lookout.with_settings(settings).create_session()
    return [session.process_frame(image, index / rate_hz) for index, image in enumerate(images)]


def run_light(get_y, get_horizon_y=lambda _: 360, sky_height_px=1000, start_s=0, **sections):
    """Return 20 s of reports on one white light, whose row and horizon are functions of time."""
    watch, reports = SyntheticWatch(**sections), []
    for index in range(100):
        time_s = index / 5
        groups = [([("white", 800, get_y(time_s))], Status.ANCHORED, 0)] * (time_s >= start_s)
        detections = create_detections(groups, horizon=Horizon(get_horizon_y(time_s), 0, 0.8))
        detections = detections._replace(sky_height_px=sky_height_px)
        reports.append(watch.create_report(Frame("synthetic", None, index, time_s), detections))
    return reports


def find_alarm_time_s(reports):
    return next((report.time_s for report in reports if report.alarms), None)


def get_pitch_px(time_s):
    return 12 * math.sin(time_s)


@pytest.mark.parametrize("font_px", [12, 18, 30])
def test_lights_in_a_caption_and_its_recording_dot_are_removed(font_px):
    image = draw_night(texts=[((400, 315), "REC Camera 01")], font_px=font_px)
    y = 315 + 0.65 * font_px
    caption = [(400 + 3 * font_px, y, 1.5), (400 - 0.6 * font_px, y, font_px / 3)]
    lights = create_lights("white", [*caption, (200, y, 2), (430, 308, 2)])
    assert remove_captions(image, [], lights)[1].xy[:, 0].tolist() == [200, 430]


@pytest.mark.parametrize("shape", ["lamp", "window", "streak"])
def test_row_of_deck_lights_is_no_caption(shape):
    lamps = [(WHITE, x, 30, 4) for x in range(200, 400, 14)]
    image = draw_night(lamps * (shape == "lamp"), horizon_y=45)
    for _, x, y, _ in lamps:
        if shape == "window":
            cv2.rectangle(image, (x - 3, y - 5), (x + 3, y + 5), WHITE, cv2.FILLED)
        elif shape == "streak":
            cv2.line(image, (x - 3, y - 6), (x + 3, y + 6), WHITE, 3, cv2.LINE_AA)
    lights = create_lights("white", [lamp[1:] for lamp in lamps])
    assert len(remove_captions(image, [], lights)[1]) == len(lamps)


def test_captioned_night_reports_only_the_vessel(lookout):
    texts = [((15, 12), "2026-12-09 23:00:01"), ((520, 330), "Camera 01"), ((560, 12), "REC")]
    image = draw_night([(RED, 548, 23, 4), (RED, 300, 176, 2.5)], texts=texts)
    (contact,) = lookout.look(image).contacts
    assert contact.box[0] < 300 < contact.box[2]


@pytest.mark.parametrize(
    ("foreground", "min_px", "max_px"),
    [(None, 180, 200), ("rail", 0, 0), ("lit deck", 0, 0), ("dark deck", 100, 120)],
)
def test_sky_ends_below_a_light_on_the_water(foreground, min_px, max_px):
    image = draw_night() + 20
    if foreground == "rail":
        image[299:302] = 120
    elif foreground:
        image[300:] = 90 if foreground == "lit deck" else 17
    pyramid = Pyramid(image)
    horizon = Horizon(300, 0, 0.9) if foreground else find_horizon(pyramid)
    assert min_px <= measure_sky_height_px(pyramid, horizon) <= max_px


def test_planet_raises_no_alarm_beside_a_steady_light_that_does(lookout):
    lamps = [(WHITE, 450, 70, 2), (WHITE, 200, 176, 2)]
    reports = run_images(lookout, (draw_night(lamps, seed=seed) for seed in range(17)))
    assert len(reports[0].contacts) == 2
    (contact,) = reports[-1].contacts
    assert contact.box[0] < 200 < contact.box[2]
    assert [alarm.contact for alarm in reports[-1].alarms] == [contact.id]


def test_masthead_light_overhead_stays_with_its_sidelight(lookout):
    image = draw_night([(WHITE, 300, 70, 3), (RED, 380, 150, 3)])
    (contact,) = lookout.look(image).contacts
    assert contact.candidates[0].status == "power_driven"


def test_light_that_rises_slowly_into_the_sky_stays_reported():
    assert all(report.contacts for report in run_light(lambda time_s: 243 - 0.2 * time_s))


def test_planet_is_never_reported_from_a_pitching_ship():
    reports = run_light(lambda t: 150 + get_pitch_px(t), lambda t: 360 + get_pitch_px(t), start_s=4)
    assert not any(report.contacts for report in reports)


@pytest.mark.parametrize(("height_m", "range_m"), [(15, 120), (15, 160), (40, 300)])
def test_closing_masthead_light_overhead_alarms_without_delay(height_m, range_m):
    def get_y(time_s):
        return 360 - FOCAL_PX * height_m / (range_m - 2.5 * time_s)  # closing at 5 kn

    expected_s = find_alarm_time_s(run_light(get_y, sky_height_px=0))
    assert find_alarm_time_s(run_light(get_y)) == expected_s == pytest.approx(7, abs=0.3)


@pytest.mark.parametrize(
    "arguments",
    [
        {"get_y": lambda _: 60, "sky_height_px": 0},  # no horizon
        {"get_y": lambda _: 60, "sky_height_px": 200},  # a second horizon below the light
        {"get_y": lambda _: 60, "camera": {"fov_deg": None}},  # it may be a long lens
        {"get_y": lambda _: 350, "get_horizon_y": lambda _: 650},  # own deck as the horizon
        {"get_y": lambda _: 60, "get_horizon_y": lambda _: 70},  # a camera that looks down
        {"get_y": lambda _: 680},
        {"get_y": lambda _: 680, "get_horizon_y": lambda t: 360 + 50 * (round(t) % 2)},
        {
            "get_y": lambda t: 680 + get_pitch_px(t),
            "get_horizon_y": lambda t: 360 + get_pitch_px(t),
        },
    ],
)
def test_steady_light_that_may_be_on_the_water_alarms(arguments):
    assert find_alarm_time_s(run_light(**arguments)) == pytest.approx(7, abs=0.3)


@pytest.mark.parametrize("y", [40, 680])
def test_logo_that_stays_while_the_horizon_moves_is_dropped(y):
    reports = run_light(lambda _: y, lambda time_s: 360 + get_pitch_px(time_s))
    assert not any(report.contacts or report.alarms for report in reports[10:])


def test_alarmed_light_is_never_dropped_as_an_overlay():
    reports = run_light(lambda _: 680, lambda time_s: 360 + get_pitch_px(time_s) * (time_s > 10))
    assert reports[-1].contacts[0].box


def sample_glints(seed, count=14):
    rng = np.random.default_rng(seed)
    return [(320 + rng.normal(0, 3), rng.uniform(190, 260), 1.6) for _ in range(count)]


def test_glints_below_a_red_light_are_one_contact(lookout):
    images = (
        draw_night(
            [(RED, 320, 165, 4), *((RED, *glint) for glint in sample_glints(seed))], seed=seed
        )
        for seed in range(15)
    )
    reports = run_images(lookout, images, rate_hz=5)
    assert [[contact.id for contact in report.contacts] for report in reports] == [[1]] * 15
    assert {sum(light.contact == 1 for light in report.lights) for report in reports} == {1}


@pytest.mark.parametrize(
    ("color", "radii_px"), [("red", [4, 2, 2, 2]), ("white", [3, 2.6, 3, 2.4, 2.8, 3])]
)
def test_column_of_navigation_lights_is_no_reflection(color, radii_px):
    rows = [(320, 100 + 20 * index, radius) for index, radius in enumerate(radii_px)]
    lights, _ = separate_glints(create_lights(color, [*rows, (500, 100, 1), (520, 100, 1)]))
    assert len(lights) == len(rows) + 2


def test_steady_light_in_a_reflection_is_reported():
    watch = SyntheticWatch()
    for index in range(80):
        rows = np.array([(320, 165, 4), (331, 230, 2), *sample_glints(index)])
        rows[:, 1] += get_pitch_px(index / 10)
        _, glints = separate_glints(create_lights("white", rows))
        detections = create_detections([([("white", *rows[0, :2])], Status.ANCHORED, 0)])
        frame = Frame("synthetic", None, index, index / 10)
        report = watch.create_report(frame, detections._replace(glints=glints))
        if index > 12:
            assert sorted(contact.id for contact in report.contacts) == [1, 2]
            assert {light.x: light.contact for light in report.lights}[331] == 2


def add_lit_buildings(image, left, right):
    """Return `image` with a grid of dimly lit walls between the columns `left` and `right`."""
    y, x = np.mgrid[:360, :640]
    is_wall = (x // 12 % 2 == y // 12 % 2) & (left <= x) & (x < right) & (abs(y - 176) > 24)
    return cv2.add(image, np.uint8(45 * is_wall)[..., None].repeat(3, 2))


def test_light_among_lit_structure_ranks_below_one_on_open_water(lookout):
    image = add_lit_buildings(draw_night(), 0, 300)
    lights = create_lights("red", [(150, 176, 2), (500, 176, 2)])
    open_water = merge_lights(lookout, lights, [0.9, 0.6], draw_night())
    cluttered = merge_lights(lookout, lights, [0.9, 0.6], image)
    assert [(item.light_indices, item.score) for item in open_water] == [((0,), 0.9), ((1,), 0.6)]
    assert [item.light_indices for item in cluttered] == [(1,), (0,)]
    assert [item.undiscounted_score for item in cluttered] == pytest.approx([0.6, 0.9])


def merge_lights(lookout, lights, scores, image):
    """Return the detections in `image` of `lights`, each a vessel with its entry of `scores`."""
    [detection] = lookout.analyzer.analyze_lights(lights[:1], (640, 360)).detections
    groups = [
        replace(detection.classification, lights=np.array([row]), score=score)
        for row, score in enumerate(scores)
    ]
    return merge_detections([], lights, groups, 0.3, (640, 360), StructureMap(Pyramid(image)))


@pytest.mark.parametrize("score", [0.3, 0.31, 0.6, 0.99])
def test_clutter_never_takes_a_score_below_the_default_minimum(score):
    assert 0.3 <= discount_score(score, 1.0) <= score


def test_clutter_does_not_delay_a_track():
    def find_report_time_s(discount):
        watch = SyntheticWatch()
        for index in range(40):
            groups = [([("white", 800, 360)], Status.ANCHORED, 0)] * (index > 0)
            frame = create_detections(groups)
            items = [
                item._replace(score=0.8 - discount, clutter_discount=discount)
                for item in frame.detections
            ]
            frame = frame._replace(detections=tuple(items))
            if watch.create_report(Frame("synthetic", None, index, index / 5), frame).contacts:
                return index / 5
        return None

    assert find_report_time_s(0.48) == find_report_time_s(0) == 0.4
