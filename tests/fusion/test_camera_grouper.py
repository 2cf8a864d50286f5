"""One contact, history and alarm for each vessel, among several cameras."""

import numpy as np
import pytest
from support.synthetic_watch import LightGroup, list_alarm_events
from support.traffic import Vessel, add_camera_traffic, create_camera_watch, create_intercept

from masthead.colregs import Status
from masthead.detection.hulls import Hull
from masthead.geometry import from_polar

LIT = {"lights": Status.POWER_DRIVEN}
OWN = Vessel(0j, 6 + 0j)
OVERLAP, GAP = {"bow": 0, "starboard": 50}, {"bow": 0, "starboard": 66}
# It passes 0.2 nm ahead, from 50 degrees to starboard.
CROSSING = Vessel(from_polar(0.6, 52), 6 - 0j + from_polar(6, 251), **LIT)
STEADY = create_intercept(OWN, 230, 6, 6, **LIT)  # 25 degrees to starboard
GROUP = LightGroup([("white", 1170, 340), ("red", 1170, 358)], Status.TRAWLING, -50)


def run_cameras(offsets_deg, vessels, duration_s, errors_deg={}, **sections):  # noqa: B006
    watch, by_camera = (
        create_camera_watch(offsets_deg, **sections),
        dict.fromkeys(offsets_deg, vessels),
    )
    return [
        report
        for time_s in range(0, duration_s, 2)
        for report in add_camera_traffic(watch, time_s, OWN, by_camera, errors_deg)
    ]


def list_contacts(reports):
    return [contact for report in reports for contact in report.contacts]


def list_event_names(reports):
    return [event.event for report in reports for event in report.events]


@pytest.mark.parametrize("offsets_deg", [OVERLAP, GAP])
@pytest.mark.parametrize("error_deg", [-1.2, 1.2])
def test_vessel_keeps_id_alarm_and_passage_from_camera_to_camera(offsets_deg, error_deg):
    reports = run_cameras(offsets_deg, [CROSSING], 320, {"bow": error_deg})
    assert {contact.id for contact in list_contacts(reports)} == {1}
    assert all(len(report.contacts) == 1 for report in reports[1:])
    alarms = [alarm for report in reports for alarm in report.alarms]
    assert list(dict.fromkeys((alarm.id, alarm.camera) for alarm in alarms)) == [
        (1, "starboard"),
        (1, "bow"),
    ]
    names = list_event_names(reports)
    assert (names.count("alarm_raised"), names.count("track_started")) == (1, 1)
    assert not {"alarm_cleared", "track_ended"} & set(names)


@pytest.mark.parametrize("offsets_deg", [OVERLAP, GAP])
def test_bearing_history_continues_in_next_camera(offsets_deg):
    reports = run_cameras(offsets_deg, [CROSSING], 300, {"bow": 1.2})
    contacts = [contact for contact in list_contacts(reports) if contact.camera == "bow"]
    # A new track would have no drift for 18 s, and the mounting error must not count as drift.
    for contact in contacts[2:8]:
        assert -30 < contact.drift_deg_min < -8


def test_status_continues_in_next_camera():
    watch = create_camera_watch({"bow": 0, "other": 0})
    for time_s in range(20):
        watch.add_frame(time_s, [GROUP], camera="bow")
    cropped = LightGroup(GROUP.lamps[:1], Status.ANCHORED, -50)
    watch.add_frame(19, [cropped], camera="other")
    watch.add_frame(19.1, camera="bow")
    [contact] = watch.add_frame(19.2, [cropped], camera="other").contacts
    assert (contact.id, contact.camera, contact.candidates[0].status) == (1, "other", "trawling")


def test_alarm_ends_in_next_camera_once_vessel_is_past():
    offsets_deg = {"bow": 0, "starboard": 50, "port": -50, "quarter": -100}
    reports = run_cameras(offsets_deg, [CROSSING], 860)
    cleared = [event for event in list_alarm_events(*reports) if event.event == "alarm_cleared"]
    assert [event.reason in ("clear", "risk_subsided") for event in cleared] == [True]
    assert not reports[-1].alarms
    assert {contact.id for contact in list_contacts(reports)} == {1}


def test_overlap_is_one_contact_with_each_report_own_box():
    bow, starboard = run_cameras(OVERLAP, [STEADY._replace(mmsi=7)], 30)[-2:]
    [in_bow], [in_starboard] = bow.contacts, starboard.contacts
    assert (in_bow.id, in_bow.mmsi, in_bow.seen_by) == (in_starboard.id, 7, ["lights", "ais"])
    assert in_bow.box[0] > 1100
    assert in_starboard.box[0] < 200
    assert {light.contact for light in bow.lights + starboard.lights} == {in_bow.id}


def test_two_close_vessels_in_overlap_stay_two_contacts_despite_mounting_error():
    vessels = [Vessel(from_polar(1, deg), OWN.velocity_kn, **LIT) for deg in (24, 25.5)]
    reports = run_cameras(OVERLAP, vessels, 20, {"starboard": 1})
    assert all(len(report.contacts) == 2 for report in reports)
    assert all(contact.box for contact in list_contacts(reports))


def test_hull_in_one_camera_and_lights_in_another_are_one_contact():
    watch = create_camera_watch({"color": 0, "thermal": 0})
    hull = Hull(np.array([1140.0, 345, 1200, 365]), 0.9, {"fishing boat": 0.99})
    for time_s in range(8):
        watch.add_frame(time_s, [GROUP], camera="color")
        report = watch.add_frame(time_s, camera="thermal", hulls=[hull])
    [contact] = report.contacts
    assert (contact.seen_by, contact.box) == (["hull", "lights"], (1140, 345, 1200, 365))
    assert (contact.type, contact.candidates[0].status) == ("fishing boat", "trawling")


def test_wrong_match_separates_and_lost_vessel_keeps_its_alarm():
    """Only the bow camera can see the threat. It loses it as another vessel crosses its bearing."""
    watch, reports = create_camera_watch(OVERLAP), []
    velocity_kn = OWN.velocity_kn + from_polar(12, 115)
    harmless = Vessel(0.25 + from_polar(2, 25), velocity_kn, **LIT).advance_by(-150)
    for time_s in range(0, 330, 2):
        vessels = {"bow": [STEADY] * (time_s < 156), "starboard": [harmless] * (time_s > 144)}
        reports += add_camera_traffic(watch, time_s, OWN, vessels)
    assert len(reports[150].contacts) == 1
    threat, other = sorted(reports[-1].contacts, key=lambda contact: contact.id)
    assert (threat.id, threat.bearing_deg) == (1, pytest.approx(25, abs=0.5))
    assert other.bearing_deg > 35
    assert [alarm.contact for alarm in reports[-1].alarms] == [1]
    assert "alarm_cleared" not in list_event_names(reports)


def test_silent_camera_alarms_by_name_while_others_go_on():
    watch, reports = create_camera_watch({"bow": 0, "stern": 180, "port": -90}), []
    for time_s in range(0, 200, 2):
        vessels = {"bow": [STEADY], "stern": [], "port": []}
        if 150 <= time_s < 180:
            del vessels["bow"], vessels["port"]
        reports.append(add_camera_traffic(watch, time_s, OWN, vessels)[-1])
    lost = reports[85]
    assert lost.camera_health == {"bow": "lost", "stern": "ok", "port": "lost"}
    assert [(alarm.cause, alarm.camera) for alarm in lost.alarms] == [
        ("collision", "bow"),
        ("camera", "bow"),
        ("camera", "port"),
    ]
    assert lost.alarms[2].title == "The port camera is lost"
    assert lost.contacts[0].unseen_s == 22
    assert not lost.contacts[0].seen_by
    assert [alarm.id for alarm in reports[-1].alarms] == [1]


def test_zones_and_lines_apply_only_to_their_own_camera():
    watch = create_camera_watch({"bow": 0, "stern": 180})
    zone = {"name": "Quay", "polygon": [(0.6, 0), (1, 0), (1, 1), (0.6, 1)]}
    line = {"name": "Mouth", "points": [(0.5, 0), (0.5, 1)]}
    watch.change(own={"status": None}, cameras={"stern": {"zones": [zone], "lines": [line]}})
    reports = []
    for time_s in range(12):
        group = GROUP._replace(lamps=[(c, 500 + 30 * time_s, y) for c, _, y in GROUP.lamps])
        reports += [watch.add_frame(time_s, [group], camera=name) for name in ("bow", "stern")]
    [alarm] = reports[-1].alarms
    assert (alarm.zone, alarm.camera, alarm.contact) == ("Quay", "stern", 2)
    crossings = [r.camera for r in reports for e in r.events if e.event == "line_crossed"]
    assert crossings == ["stern"]


def test_cameras_on_shore_keep_their_offsets_from_its_heading():
    watch = create_camera_watch({"west": -40, "east": 40}, shore={"heading_deg": 100})
    group = GROUP._replace(lamps=[("white", 640, 340), ("red", 640, 358)])
    watch.add_frame(0, [group], camera="west")
    report = watch.add_frame(0, [group], camera="east")
    assert sorted(contact.compass_bearing_deg for contact in report.contacts) == [60, 140]
