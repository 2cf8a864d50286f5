import cmath
import math
from collections import Counter
from dataclasses import replace

import pytest
from support.fusion_scenarios import score_crowd_boxes, score_fvessel
from support.synthetic_watch import SyntheticWatch

from masthead import OwnShip
from masthead.colregs import Status
from masthead.geometry import from_polar
from masthead.nmea.receiver import NmeaReceiver, SensorSnapshot
from masthead.nmea.sensor_tracks import SensorTrack
from masthead.simulation.instruments import Craft, generate_nmea

OWN = Craft(north_nm=0, east_nm=0, course_deg=0, speed_kn=6)
FOCAL_PX = 640 / math.tan(math.radians(30))


def create_craft(bearing_deg, range_nm, course_deg, speed_kn, **fields):
    offset_nm = from_polar(range_nm, bearing_deg)
    motion = {"course_deg": course_deg, "speed_kn": speed_kn}
    return Craft(north_nm=offset_nm.real, east_nm=offset_nm.imag, **motion, **fields)


def advance_craft(item, time_s):
    offset_nm = item.position_nm + from_polar(item.speed_kn * time_s / 3600, item.course_deg)
    return replace(item, north_nm=offset_nm.real, east_nm=offset_nm.imag)


@pytest.fixture
def run_traffic():
    def run_traffic(
        others, duration_s, get_status=lambda number, time_s: Status.POWER_DRIVEN, **faults
    ):
        """`get_status` returns the status that a vessel's lights show, or None if hidden."""

        def get_scene(time_s):
            return advance_craft(OWN, time_s), [advance_craft(other, time_s) for other in others]

        watch, receiver, reports = SyntheticWatch(), NmeaReceiver(), []
        for time_s, line in generate_nmea(get_scene, duration_s, **faults):
            if time_s > len(reports):
                now_s, groups = len(reports), []
                own, traffic = get_scene(now_s)
                for number, vessel in enumerate(traffic):
                    bearing = cmath.phase(vessel.position_nm - own.position_nm)
                    x = 640 + FOCAL_PX * math.tan(bearing)
                    aspect_deg = (math.degrees(bearing) - vessel.course_deg) % 360 - 180
                    if status := get_status(number, now_s):
                        groups.append(([("white", x, 330), ("red", x, 350)], status, aspect_deg))
                snapshot = receiver.get_snapshot(now_s, watch.settings)
                reports.append(watch.add_frame(now_s, groups, snapshot=snapshot))
            receiver.receive_line(time_s, line, watch.settings)
        return reports

    return run_traffic


def test_three_sensors_fuse_despite_compass_bias(run_traffic):
    vessel = create_craft(15, 2, 260, 8, mmsi=7, name="Ardent", radar_number=3)
    (contact,) = run_traffic([vessel], 15, compass_bias_deg=3)[-1].contacts
    assert contact.seen_by == ["lights", "ais", "radar"]
    assert (contact.mmsi, contact.name, contact.radar_number) == (7, "ARDENT", 3)
    assert (contact.range_nm, contact.speed_kn) == (pytest.approx(1.96, abs=0.02), 8)
    assert (contact.candidates[0].status, contact.flags) == (Status.POWER_DRIVEN, [])


def test_tow_echo_is_not_fused_with_tug_ais(run_traffic):
    tug, tow = (
        create_craft(0, 0.62, 270, 5, mmsi=7),
        create_craft(6.2, 0.625, 270, 5, radar_number=2),
    )
    contacts = run_traffic([tug, tow], 10)[-1].contacts
    assert sorted(item.seen_by for item in contacts) == [["lights", "ais"], ["lights", "radar"]]


@pytest.mark.parametrize("sensor", [{"mmsi": 7}, {"radar_number": 3}])
def test_vessel_outside_camera_view_is_alarmed(run_traffic, sensor):
    report = run_traffic([create_craft(180, 1, 0, 18, **sensor)], 8, get_status=lambda *_: None)[-1]
    ((contact,), (alarm,)) = report.contacts, report.alarms
    assert (contact.box, abs(contact.bearing_deg), alarm.contact) == (None, 180, contact.id)
    assert contact.cpa_nm < 0.01
    assert contact.advice.role != "stand_on"  # neither sensor establishes the status


def test_fused_id_and_alarm_persist_through_occlusion(run_traffic):
    def get_status(_, time_s):
        return Status.POWER_DRIVEN if 10 < time_s < 30 else None

    reports = run_traffic([create_craft(0, 2, 180, 8, mmsi=7)], 45, get_status)
    assert [reports[n].contacts[0].seen_by for n in (5, 25, 44)] == [
        ["ais"],
        ["lights", "ais"],
        ["ais"],
    ]
    assert len({contact.id for report in reports[13:] for contact in report.contacts}) == 1
    assert len({alarm.id for report in reports for alarm in report.alarms}) == 1


def test_acknowledged_camera_alarm_moves_to_fused_id_when_ais_arrives():
    watch, reports = SyntheticWatch(), []
    relative_kn, lamps = complex(-14, 0), [("white", 640, 300), ("red", 640, 350)]
    for time_s in range(40):
        offset_nm = 0.3 + relative_kn * time_s / 3600
        ais = SensorTrack(
            sensor="ais",
            number=7,
            offset_nm=offset_nm,
            error_nm=0.005,
            velocity_kn=complex(-8, 0),
            relative_velocity_kn=relative_kn,
            speed_error_kn=0.3,
            approach=(0, 60 * abs(offset_nm / relative_kn)),
        )
        snapshot = SensorSnapshot(OwnShip(heading_deg=0), [ais] * (time_s >= 15))
        reports.append(watch.add_frame(time_s, [(lamps, Status.POWER_DRIVEN, 0)], 0, snapshot))
        watch.acknowledge()
    (before,), (after,), (contact,) = reports[14].alarms, reports[-1].alarms, reports[-1].contacts
    assert (before.contact, contact.id, contact.mmsi) == (1, 2, 7)
    assert (after.id, after.contact, after.since_s) == (before.id, 2, before.since_s)
    assert {alarm.id for report in reports for alarm in report.alarms} == {before.id}


def test_no_ais_flag_waits_for_reporting_interval(run_traffic):
    reports = run_traffic([create_craft(-20, 2, 90, 5), create_craft(20, 2, 270, 5, mmsi=7)], 210)
    flags = [{item.mmsi: item.flags for item in reports[n].contacts} for n in (170, 209)]
    assert flags == [{None: [], 7: []}, {None: ["no_ais"], 7: []}]


def test_no_ais_flag_needs_a_receiver(run_traffic):
    assert run_traffic([create_craft(-20, 2, 90, 5)], 210)[-1].contacts[0].flags == []


@pytest.mark.parametrize(
    ("sent", "shown", "flags"),
    [
        (1, Status.POWER_DRIVEN, ["lights_contradict_ais"]),
        (0, Status.TRAWLING, ["lights_contradict_ais"]),
        (7, Status.TRAWLING, []),
        (15, Status.SAILING, []),
    ],
)
def test_contradicting_lights_are_flagged(run_traffic, sent, shown, flags):
    vessel = create_craft(15, 2, 260, 4, mmsi=7, ais_status=sent)
    (contact,) = run_traffic([vessel], 15, lambda *_: shown)[-1].contacts
    assert (contact.flags, contact.candidates[0].status) == (flags, shown)


def test_ten_crossing_vessels_keep_their_mmsis():
    counts = sum(map(score_crowd_boxes, (100, 101)), Counter())
    assert counts["right"] >= 0.92 * counts["rows"] > 0
    assert counts["wrong"] < 0.02 * counts["rows"]


def test_fvessel_clip_gets_true_mmsis(data_directory):
    counts = score_fvessel(data_directory / "fvessel")
    assert counts["right"] >= 0.95 * counts["rows"] > 0
