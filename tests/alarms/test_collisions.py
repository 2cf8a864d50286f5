import math
from dataclasses import replace

import numpy as np
import pytest
from support.synthetic_watch import SyntheticWatch, list_alarm_events

from masthead import OwnShip
from masthead.colregs import Color, Status, Vessel, rig
from masthead.detection.hulls import Hull
from masthead.geometry import from_polar
from masthead.nmea.receiver import SensorSnapshot
from masthead.nmea.sensor_tracks import SensorTrack
from masthead.simulation.encounters import attach_tow
from masthead.simulation.voyage import Buoy, Course, Ship, Voyage

OWN = Course((0, 0), 350, 8)


def create_meeting(heading_deg, speed_kn=6, cpa_nm=0, vessel=None, own=OWN, duration_s=460):
    vessel = vessel or Vessel(Status.POWER_DRIVEN, 60)
    ship = Ship(
        rig(vessel), OWN.create_intercept(480, OWN.heading_deg + heading_deg, speed_kn, cpa_nm)
    )
    return Voyage(own=own, duration_s=duration_s, ships=attach_tow(np.random.default_rng(0), ship))


def list_raised(reports):
    return [(r.time_s, alarm) for r in reports for alarm in r.alarms if alarm.raised]


def collect_roles(reports):
    return {contact.advice.role for report in reports for contact in report.contacts}


def create_track(number, cpa_nm, tcpa_min, range_nm=None, bearing_deg=20, **fields):
    """Return a radar track that has only the radar's own CPA and TCPA."""
    return SensorTrack(
        sensor="radar",
        number=number,
        offset_nm=from_polar(range_nm or 0.5 + tcpa_min / 5, bearing_deg),
        error_nm=1e-4,
        velocity_kn=None,
        relative_velocity_kn=None,
        speed_error_kn=0,
        approach=(cpa_nm, tcpa_min),
        **fields,
    )


def add_tracks(watch, time_s, tracks):
    return watch.add_frame(time_s, snapshot=SensorSnapshot(OwnShip(heading_deg=0), tracks))


@pytest.mark.parametrize("period_s", [7, 60, 280])
@pytest.mark.parametrize("acknowledge", [False, True])
def test_oscillating_cpa_and_second_vessel_raise_two_alarms(period_s, acknowledge):
    watch, raised_contacts = SyntheticWatch(), []
    for time_s in range(600):
        cpa_nm = 0.5 + 0.05 * math.sin(2 * math.pi * time_s / period_s)
        first = create_track(1, cpa_nm, 11 - time_s / 60)
        second = create_track(2, 0.3, 16 - time_s / 60)
        alarms = add_tracks(watch, time_s, [first, second][: 1 + (time_s >= 300)]).alarms
        raised_contacts += [alarm.contact for alarm in alarms if alarm.raised]
        if acknowledge:
            watch.acknowledge(1)
    assert raised_contacts == [1, 2]
    assert [alarm.acknowledged for alarm in alarms] == [acknowledge, False]


def test_acknowledged_alarm_sounds_again_only_on_escalation_and_emits_events():
    watch, sounding, events = SyntheticWatch(), [], []
    for time_s in range(700):
        track = create_track(1, 0.1 if time_s < 600 else 1.5, 12 - time_s / 60)
        report = add_tracks(watch, time_s, [track])
        sounding += [(a.id, a.level, time_s // 60) for a in report.alarms if not a.acknowledged]
        alarm_events = list_alarm_events(report)
        events += [(e.event.removeprefix("alarm_"), e.alarm.id, e.reason) for e in alarm_events]
        watch.acknowledge()
    assert sounding == [(1, "warning", 0), (1, "danger", 9)]
    assert (report.alarms, report.contacts[0].advice.role) == ([], "monitor")
    steps = ["raised", "acknowledged", "escalated", "acknowledged"]
    assert events == [*((step, 1, None) for step in steps), ("cleared", 1, "clear")]


def test_risk_that_alternates_between_warning_and_danger_is_alarmed():
    watch = SyntheticWatch()
    reports = [add_tracks(watch, t, [create_track(1, 0.1, 2.9 + 0.2 * (t % 2))]) for t in range(4)]
    assert [len(report.alarms) for report in reports] == [0, 0, 1, 1]


@pytest.mark.parametrize(("cpa_nm", "can_turn"), [(1, False), (3, True)])
def test_turn_toward_clear_contact_is_allowed_only_if_it_is_far(cpa_nm, can_turn):
    tracks = [create_track(1, 0.1, 5, heading_deg=280), create_track(2, cpa_nm, 5, cpa_nm + 0.5)]
    advice = add_tracks(SyntheticWatch("sailing"), 0, tracks).contacts[0].advice
    assert ("turn_starboard" in advice.manoeuvres) == can_turn


def test_collision_course_is_alarmed_early_and_once():
    reports = SyntheticWatch().run_voyage(create_meeting(230))
    (warned_s, warning), (danger_s, danger) = list_raised(reports)
    assert warned_s < 130
    assert 300 <= danger_s < 400
    assert (warning.level, danger.level, danger.id) == ("warning", "danger", warning.id)
    assert "to starboard" in warning.text
    assert collect_roles(reports) == {"give_way"}


def test_rule_17_stages_advance_in_order():
    reports = SyntheticWatch(camera={"fov_deg": 30}).run_voyage(
        create_meeting(150, vessel=Vessel(Status.POWER_DRIVEN, 300))
    )
    advice = [report.contacts[0].advice for report in reports if report.contacts]
    stages = [item.stage for item in advice if item.role == "stand_on"]
    assert stages == sorted(stages)
    assert set(stages) == {1, 2, 3}
    assert all(item.text.startswith("Act now") for item in advice if item.stage == 3)
    assert not any("turn_port" in item.manoeuvres for item in advice)


def test_clear_pass_is_monitored_without_alarm():
    reports = SyntheticWatch().run_voyage(create_meeting(230, 12, cpa_nm=1.3, duration_s=240))
    assert not list_raised(reports)
    assert reports[-1].contacts[0].advice.role == "monitor"


@pytest.mark.parametrize("cpa_nm", [-0.1, 0.03, 0.06, 0.1])
@pytest.mark.parametrize("noise_deg", [0, 1])
def test_drift_never_clears_single_light_that_passes_close(cpa_nm, noise_deg):
    yacht = Vessel(Status.SAILING, 15)
    reports = SyntheticWatch().run_voyage(
        create_meeting(230, 5, cpa_nm, yacht), noise_deg=noise_deg
    )
    assert "monitor" not in collect_roles(reports)
    assert list_raised(reports)


def test_clear_vessel_that_turns_toward_own_ship_is_alarmed():
    fix = (collision := OWN.create_intercept(600, 220, 10)).compute_fix(240)
    before = Course((0, 0), collision.heading_deg - 75, 10).append_turn(190, 75)
    course = replace(before, start_m=tuple(fix.point_m - before.compute_fix(240).point_m))
    ship = Ship(rig(Vessel(Status.POWER_DRIVEN, 60)), course)
    reports = SyntheticWatch().run_voyage(
        Voyage(own=OWN, duration_s=420, ships=(ship,)), noise_deg=1
    )
    assert collect_roles(reports[90:95]) == {"monitor"}
    assert "monitor" not in collect_roles(reports[135:])
    assert 240 < list_raised(reports)[0][0] < 380


def test_frequent_own_turns_do_not_hide_collision_course():
    own = OWN.append_turn(0, 8)
    for leg in range(1, 9):
        own = own.append_turn(45 * leg - 10, 16 * (-1) ** leg)
    yacht = Vessel(Status.SAILING, 30)
    reports = SyntheticWatch().run_voyage(
        create_meeting(200, 5, 0, yacht, own, duration_s=300), noise_deg=1
    )
    assert list_raised(reports)
    assert "monitor" not in collect_roles(reports)


def test_tow_has_one_alarm_and_is_not_cleared_by_drift():
    tug = Vessel(Status.TOWING, 30)
    assert "monitor" not in collect_roles(
        SyntheticWatch().run_voyage(create_meeting(230, 12, 1, tug, duration_s=200))
    )
    reports = SyntheticWatch().run_voyage(create_meeting(230, 4, 0, tug, duration_s=300))
    assert {alarm.id for _, alarm in list_raised(reports)} == {1}
    for contact in reports[-1].contacts:
        assert contact.tow_with == 3 - contact.id
        assert "Never pass between" in contact.advice.text


def test_alarmed_track_is_coasted_after_own_turn_takes_it_out_of_view():
    reports = SyntheticWatch().run_voyage(
        create_meeting(230, own=OWN.append_turn(200, -60), duration_s=300)
    )
    (contact,) = reports[-1].contacts
    assert (contact.box, contact.id, reports[-1].alarms[0].contact) == (None, 1, 1)
    assert contact.unseen_s > 60
    assert contact.bearing_deg == pytest.approx(85, abs=4)
    assert "monitor" not in collect_roles(reports)


def test_own_turn_across_a_crossing_vessel_never_gives_stand_on():
    watch, advice = SyntheticWatch(), []
    for time_s in range(100):
        heading_deg = min(max(time_s - 10, 0), 30)
        x = 640 + 1108 * math.tan(math.radians(15 - heading_deg))
        color, aspect_deg = ("red", -10) if heading_deg < 15 else ("green", 10)
        lights = [("white", x, 320), (color, x + 5, 350)]
        report = watch.add_frame(time_s, [(lights, Status.POWER_DRIVEN, aspect_deg)], heading_deg)
        advice.append(report.contacts[0].advice)
    assert "stand_on" not in {item.role for item in advice}
    assert "you were giving way to her" in advice[-1].text
    assert report.contacts[0].id == 1


def test_overtaking_persists_when_sidelight_opens():
    watch = SyntheticWatch()
    for time_s in range(150):
        lights = [("white", 400, 340 - 10 * math.exp(time_s / 200)), ("green", 390, 340)]
        aspect_deg = 130 if time_s < 90 else 100
        report = watch.add_frame(time_s, [(lights, Status.POWER_DRIVEN, aspect_deg)])
    advice = report.contacts[0].advice
    assert (advice.role, advice.rule) == ("give_way", 13)


def test_buoy_dead_ahead_is_alarmed():
    buoy = Buoy((0, 1500), Color.GREEN, period_s=5, flash_s=0.6)
    reports = SyntheticWatch().run_voyage(
        Voyage(own=Course((0, 0), 0, 6), duration_s=135, buoys=(buoy,)), 5
    )
    (contact,) = reports[-1].contacts
    assert (contact.kind, contact.advice.role) == ("mark", "avoid")
    assert [alarm.contact for _, alarm in list_raised(reports)] == [contact.id]


def test_guard_zone_alarms_once_for_each_entry():
    zone = {"name": "Slip", "polygon": [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]}
    watch, reports = SyntheticWatch(None, shore={}, zones=[zone]), []
    for time_s in range(200):
        x = 640 - 40 * math.cos(time_s / 20) + 6 * (time_s % 2)
        hull = Hull(np.array([x - 50, 400, x + 50, 430]), 0.9, {})
        reports.append(watch.add_frame(time_s, hulls=[hull]))
    assert [(alarm.cause, alarm.zone) for _, alarm in list_raised(reports)] == [
        ("zone", "Slip")
    ] * 2
