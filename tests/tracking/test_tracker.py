import gc
import math

import numpy as np
import pytest
from support.synthetic_watch import SyntheticWatch

from masthead.colregs import Status
from masthead.detection.horizon import Horizon
from masthead.detection.hulls import Hull
from masthead.tracking.track import Track


def create_single_light(color, x, y=350):
    return [(color, x, y)], Status.SAILING, 40


def test_ids_persist_under_camera_motion():
    watch, rng, id_orders = (
        SyntheticWatch(None, camera={"fov_deg": None}),
        np.random.default_rng(0),
        set(),
    )
    for frame in range(100):
        x, y = rng.uniform(-20, 20, 2)
        groups = [create_single_light("white", left + x, 350 + y) for left in (300, 325, 700)]
        report = watch.add_frame(frame / 5, [groups[n] for n in rng.permutation(3)], None)
        id_orders.add(
            tuple(light.contact for light in sorted(report.lights, key=lambda item: item.x))
        )
    assert len(id_orders) == 1
    assert report.contacts[0].bearing_deg is None


def test_bearings_and_ids_survive_size_change_and_uneven_frames():
    watch, time_s = SyntheticWatch(), 0
    for step_s, scale in [(0.04, 1), (0.5, 1), (0.1, 0.5), (2, 0.5), (0.03, 1.5)] * 12:
        time_s += step_s
        size_px = round(1280 * scale), round(720 * scale)
        light = create_single_light("red", 960 * scale, 350 * scale)
        (contact,) = watch.add_frame(time_s, [light], 350, size_px=size_px).contacts
        assert (contact.id, contact.bearing_deg, contact.compass_bearing_deg) == pytest.approx(
            (1, 16.1, 6.1)
        )
    assert contact.drift_deg_min == pytest.approx(0)


@pytest.mark.parametrize(
    ("period_s", "lit"),
    [
        (1, [(0, 0.3)]),
        (4, [(1, 1.5)]),
        (4, [(0, 3)]),
        (6, [(2, 2.5), (3.5, 4)]),
        (10, [(0, 0.4), (1, 1.4), (2, 2.4)]),
    ],
)
def test_buoy_is_a_mark_after_two_periods(period_s, lit):
    watch, rng, time_s, late = SyntheticWatch(None), np.random.default_rng(0), 0, []
    while (time_s := time_s + rng.uniform(0.06, 0.12)) < 5 * period_s:
        on = any(start <= time_s % period_s < end for start, end in lit)
        report = watch.add_frame(
            time_s, [create_single_light("green", 500, 350 + 20 * math.sin(time_s))] * on
        )
        late += report.contacts * (time_s > lit[0][0] + 2 * period_s + 0.12)
    assert {(item.id, item.kind, item.flash.color) for item in late} == {(1, "mark", "green")}
    assert late[-1].flash.period_s == pytest.approx(period_s, rel=0.03)
    assert not late[-1].candidates


@pytest.mark.parametrize("missed", [0.05, 0.3])
def test_steady_light_with_dropouts_stays_a_vessel(missed):
    watch, rng = SyntheticWatch(None), np.random.default_rng(1)
    reports = [
        watch.add_frame(n / 10, [create_single_light("white", 500)] * (rng.random() > missed))
        for n in range(900)
    ]
    assert {contact.kind for report in reports for contact in report.contacts} == {"vessel"}


@pytest.mark.parametrize(
    ("color", "rate_hz", "status"),
    [("yellow", 2, "air_cushion"), ("yellow", 0.5, "power_driven"), ("white", 2, "power_driven")],
)
def test_only_fast_yellow_flash_gives_air_cushion(color, rate_hz, status):
    watch = SyntheticWatch(None)
    for frame in range(45):
        flash = [(color, 500, 310)] * (frame / 15 * rate_hz % 1 < 0.5)
        lights = [("white", 500, 320), ("red", 520, 345), *flash]
        report = watch.add_frame(frame / 15, [(lights, Status.POWER_DRIVEN, -60)])
    assert report.contacts[0].candidates[0].status == status


def test_status_survives_missed_light_and_follows_real_change():
    watch, signal = SyntheticWatch(None), [("green", 500, 310), ("white", 500, 320)]
    for frame in range(50):
        watch.add_frame(frame / 10, [(signal, Status.TRAWLING, -60)])
    (contact,) = watch.add_frame(5, [(signal[1:], Status.ANCHORED, 0)]).contacts
    assert contact.candidates[0].status == "trawling"
    for frame in range(51, 61):
        lights = [signal[1], ("green", 490, 335)]
        (contact,) = watch.add_frame(frame / 10, [(lights, Status.POWER_DRIVEN, 60)]).contacts
    assert (contact.id, contact.candidates[0].status) == (1, "power_driven")
    assert 50 < contact.aspect_deg[0] < contact.aspect_deg[1] < 70


def test_waterline_dip_gives_range_cpa_and_speed():
    watch = SyntheticWatch(None, camera={"height_m": 20, "pitch_deg": 0}, shore={"heading_deg": 90})
    for time_s in range(60):
        ahead_m, right_m = 600 - 3 * time_s, 100
        x, y = 640 + 1108.5 * right_m / ahead_m, 360 + 1108.5 * 20 / ahead_m
        hull = Hull(np.array([x - 10, y - 8, x + 10, y]), 0.9, {})
        (contact,) = watch.add_frame(time_s, hulls=[hull]).contacts
    assert contact.range_nm == pytest.approx(math.hypot(ahead_m, right_m) / 1852, rel=0.02)
    assert contact.cpa_nm == pytest.approx(right_m / 1852, abs=0.004)
    assert contact.tcpa_min == pytest.approx(ahead_m / 180, rel=0.05)
    assert (contact.course_deg, contact.speed_kn) == pytest.approx((270, 5.8), abs=1)


@pytest.mark.parametrize(
    ("height_m", "dip_px", "strength", "ranged"),
    [(10, 40, 0.9, True), (None, 40, 0.9, False), (10, 3, 0.9, False), (10, 40, 0.2, False)],
)
def test_range_needs_height_dip_and_clear_horizon(height_m, dip_px, strength, ranged):
    hull = Hull(np.array([600.0, 290 + dip_px, 680, 300 + dip_px]), 0.9, {})
    watch = SyntheticWatch(camera={"height_m": height_m})
    (contact,) = watch.add_frame(0, hulls=[hull], horizon=Horizon(300, 0, strength)).contacts
    assert (contact.range_nm is not None) == ranged


def test_expired_tracks_are_released():
    def count_tracks():
        gc.collect()
        return sum(isinstance(item, Track) for item in gc.get_objects())

    before, watch = count_tracks(), SyntheticWatch()
    for time_s in range(1500):
        report = watch.add_frame(
            time_s, [create_single_light("red", 600)], 60 * time_s // 600 * 37 % 360
        )
    assert max(contact.id for contact in report.contacts) > 50
    assert count_tracks() - before < 25


def test_mask_hides_lights_inside_it(lookout, draw_lights):
    image = draw_lights([("G", 100, 150), ("R", 400, 150)])
    masked = lookout.settings.with_changes(camera={"masks": [[(0, 0), (0.5, 0), (0.5, 1), (0, 1)]]})
    assert len(lookout.look(image).lights) == 2
    assert [item.color for item in lookout.with_settings(masked).look(image).lights] == ["red"]
