from dataclasses import replace
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from support.degradations import DEGRADATIONS, degrade_image, render_calm_sea
from support.painted_degradations import PAINTED_DEGRADATIONS, paint_degradation

from masthead import Lookout
from masthead.detection.horizon import find_horizon
from masthead.detection.pyramid import Pyramid
from masthead.sources.files import read_frames
from masthead.sources.health import (
    HealthMonitor,
    compute_image_statistics,
    compute_sun_elevation_deg,
)

SHAPE = 180, 320, 3


def create_noise(level, index, std=3):
    noise = np.random.default_rng(index).normal(0, std, (*SHAPE[:2], 1))
    return np.broadcast_to(level + noise, SHAPE).clip(0, 255).astype(np.uint8)


def create_day_image(index):
    scene = np.full(SHAPE, 200.0)
    scene[90:] = 90 + 25 * np.sin(np.arange(320) / 9 + index)[:, None]
    return create_noise(scene, index)


def draw_clock(image, index):
    return cv2.putText(image.copy(), f"22:00:{index:02}", (5, 14), 0, 0.4, (255, 255, 255))


@pytest.fixture
def watch(lookout, write_video, tmp_path):
    def watch(images):
        """Return the reports on `images`, as a live H.264 camera at 2 frames a second."""
        times_ms = [500 * index for index in range(len(images))]
        path = write_video(tmp_path / "camera.mp4", images, times_ms)
        return list(lookout.watch(replace(frame, live=True) for frame in read_frames(str(path))))

    return watch


@pytest.mark.parametrize(
    ("fault", "health"),
    [
        (lambda _: create_day_image(3), "frozen"),
        (lambda index: draw_clock(create_day_image(3), index), "frozen"),
        (lambda index: create_noise(12, index), "blind"),  # a cover, with the gain turned up
        (lambda _: create_noise(0, 0, std=0), "blind"),
        (lambda index: create_noise(215, index), "blind"),
    ],
)
def test_fault_raises_alarm_within_ten_seconds_and_clears_on_recovery(watch, fault, health):
    reports = watch(
        [
            *map(create_day_image, range(4)),
            *map(fault, range(4, 24)),
            *map(create_day_image, range(24, 38)),
        ]
    )
    assert [reports[n].health for n in (3, 23, 25)] == ["ok", health, "ok"]
    assert [(alarm.cause, alarm.id) for alarm in reports[23].alarms] == [("camera", 1)]
    assert reports[-1].alarms == []


@pytest.mark.parametrize(
    "image",
    [
        lambda index: create_noise(10, index),
        lambda index: create_noise(4, index, std=0.4),  # which compression leaves with no noise
        lambda index: create_noise(60 - 2 * index, index),
    ],
)
def test_empty_night_sea_is_ok(watch, image):
    reports = watch([image(index) for index in range(26)])
    assert {(report.health, len(report.alarms)) for report in reports} == {("ok", 0)}


def test_frozen_frame_reports_no_lights(watch, port_side):
    reports = watch([port_side] * 20)
    assert (len(reports[2].contacts), reports[-1].health, reports[-1].lights) == (1, "frozen", [])


def classify_images(images, lights=(), boxes=()):
    """Return the health after `images`, which are 2 s apart and have the same detections."""
    monitor = HealthMonitor()
    lights_px, boxes_px = np.reshape(lights, (-1, 2)), np.reshape(boxes, (-1, 4))
    for index, image in enumerate(images):
        pyramid = Pyramid(image)
        statistics = compute_image_statistics(image, pyramid.thumbnail)
        health = monitor.classify_health(
            2 * index,
            statistics,
            lights_px,
            boxes_px=boxes_px,
            horizon_strength=find_horizon(pyramid).strength,
            sun_deg=None,
        )
    return health


def create_harbour(level):
    blocks = np.random.default_rng(0).uniform(0.5 * level, 1.5 * level, (18, 32, 1))
    return cv2.resize(blocks.repeat(3, 2).astype(np.uint8), (640, 360), None, 0, 0, cv2.INTER_AREA)


@pytest.mark.parametrize("caption", [False, True])
@pytest.mark.parametrize("kind", DEGRADATIONS)
def test_loss_of_detail_is_blind(kind, caption):
    rng, scene = np.random.default_rng(0), create_harbour(140)
    assert classify_images([scene]) == "ok"
    for _ in range(4):
        degraded = degrade_image(scene, kind, rng, caption=caption)
        assert classify_images([scene, degraded, degraded]) == "blind"


@pytest.mark.parametrize("caption", [False, True])
@pytest.mark.parametrize("kind", PAINTED_DEGRADATIONS)
def test_fault_that_is_there_from_the_start_is_blind(kind, caption):
    scene = create_harbour(140)
    images = [paint_degradation(scene, kind, seed, caption=caption) for seed in range(6)]
    assert [classify_images([image]) for image in images] == ["blind"] * 6


@pytest.mark.parametrize(
    ("sky_level", "sea_level", "std", "expected"),
    [
        (25, 25, 0.5, "ok"),
        (50, 50, 0.5, "blind"),  # so much light would show a horizon
        (50, 50, 3, "ok"),  # high gain
        (80, 80, 3, "blind"),
        (80, 72, 0.5, "ok"),
    ],
)
def test_night_above_a_dark_level_needs_noise_or_a_horizon(sky_level, sea_level, std, expected):
    levels = np.where(np.arange(SHAPE[0]) < 90, sky_level, sea_level)[:, None, None]
    assert classify_images([create_noise(levels, 0, std)]) == expected


def test_faint_edges_show_a_scene_only_if_they_lie_in_layers():
    layers = np.where(np.arange(320) // 40 % 2, 150, 130)
    assert classify_images([create_noise(layers[:180, None, None], 0, std=1)]) == "ok"
    assert classify_images([create_noise(layers[:, None], 0, std=1)]) == "blind"


def test_sudden_loss_of_texture_is_blind_at_a_level_that_night_can_have():
    cover = create_noise(60, 0)
    assert classify_images([cover]) == "ok"
    assert classify_images([create_harbour(70), cover, cover]) == "blind"


@pytest.mark.parametrize("level", [30, 70])
def test_light_that_goes_out_leaves_the_night_ok(level):
    night = create_noise(level, 0)
    lit = cv2.circle(night.copy(), (160, 90), 6, (255, 255, 255), cv2.FILLED)
    assert classify_images([lit, night, create_noise(level, 1)]) == "ok"


def test_calm_clear_sea_is_ok():
    rng = np.random.default_rng(0)
    assert {classify_images([render_calm_sea(rng)]) for _ in range(8)} == {"ok"}


@pytest.mark.parametrize(
    ("detections", "expected"),
    [
        ({"boxes": [150, 85, 162, 92]}, "ok"),  # a distant boat in haze
        ({"lights": [150, 85]}, "ok"),
        ({"boxes": [50, 40, 250, 140]}, "blind"),  # a blotch that was taken for a hull
        ({"boxes": [10, 5, 30, 15], "lights": [300, 172]}, "blind"),  # captions
    ],
)
def test_only_small_detections_outside_overlays_count_as_detail(detections, expected):
    assert classify_images([create_noise(150, 0, std=1)], **detections) == expected


def test_real_nights_are_not_blind(lookout, data_directory):
    reports = lookout.watch(data_directory / "night/shore")
    assert {report.health for report in reports} == {"ok"}


@pytest.mark.parametrize(
    ("date_parts", "position", "expected_deg"),
    [
        ((2026, 6, 21, 12), (51.5, 0), 61.9),
        ((2026, 12, 21, 0), (51.5, 0), -61.9),
        ((2026, 3, 20, 6, 7), (0, 90), 90),
    ],
)
def test_sun_elevation_matches_almanac(date_parts, position, expected_deg):
    utc_s = datetime(*date_parts, tzinfo=UTC).timestamp()
    assert compute_sun_elevation_deg(utc_s, position) == pytest.approx(expected_deg, abs=0.5)


@pytest.mark.parametrize("color", [(0, 135, 0), (0, 77, 0), (0, 0, 255)])
def test_flat_green_or_blue_frame_is_blind_and_raises_no_collision_alarm(color):
    session = Lookout(own="power_driven", fov=60).create_session()
    reports = [
        session.process_frame(draw_clock(np.full(SHAPE, color, np.uint8), index), index)
        for index in range(12)
    ]
    assert {report.health for report in reports} == {"blind"}
    assert "collision" not in {alarm.cause for report in reports for alarm in report.alarms}


def test_partly_decoded_frame_is_blind():
    image = create_harbour(140)
    image[120:] = 0, 135, 0
    assert classify_images([image]) == "blind"


def test_noisy_green_image_of_an_intensifier_is_ok():
    assert classify_images([create_noise(90, 0, std=6) * np.uint8([0, 1, 0])]) == "ok"
