"""Cases in which one stage could replace or forget the risk that another stage knew."""

import math

import pytest
from support.synthetic_watch import NmeaWatch, SyntheticWatch, list_alarm_events
from support.traffic import (
    Vessel,
    add_traffic,
    compose_ais,
    compose_own_ship,
    compose_traffic,
    compose_ttm,
    create_intercept,
    project_lights,
    run_traffic,
)

from masthead.colregs import Status
from masthead.geometry import from_polar

POWER = Status.POWER_DRIVEN
OWN = Vessel(0j, 6 + 0j)
CROSSING = create_intercept(OWN, 225, 6, tcpa_min=8)  # 22 degrees to starboard


def list_raised(reports, cause="collision"):
    return [(r.time_s, a) for r in reports for a in r.alarms if a.raised and a.cause == cause]


@pytest.mark.parametrize("range_nm", [2.5, 5])
def test_ais_ship_beyond_a_closing_boat_does_not_take_its_alarm(range_nm):
    boat = CROSSING._replace(lights=POWER)
    # It shows the same aspect as the boat, so only growth tells them apart.
    ship = Vessel(from_polar(range_nm, 23), OWN.velocity_kn, mmsi=7)
    watch, reports = NmeaWatch(), []
    for time_s in range(0, 300, 2):
        lines = compose_ais(ship.advance_by(time_s), heading=225)
        reports.append(add_traffic(watch, time_s, OWN, [boat], lines))
    assert [time_s for time_s, _ in list_raised(reports)] == [
        time_s for time_s, _ in list_raised(run_traffic(OWN, [boat], 300))
    ]
    assert reports[10].contacts[0].seen_by == ["lights", "ais"]
    contacts = {contact.mmsi: contact for contact in reports[-1].contacts}
    assert (contacts[7].risk, reports[-1].alarms[0].contact) == ("clear", contacts[None].id)


def test_matched_contact_has_the_worse_risk_of_camera_and_ais():
    boat = create_intercept(OWN, 225, 6, tcpa_min=0.9, lights=POWER)
    ship = Vessel(from_polar(1.2, 22.5), OWN.velocity_kn, mmsi=7)
    watch = NmeaWatch()
    for time_s in range(12):  # too soon for growth to refute the match
        lines = compose_ais(ship.advance_by(time_s), heading=225)
        report = add_traffic(watch, time_s, OWN, [boat._replace(light_height_m=12)], lines)
    (contact,), (alarm,) = report.contacts, report.alarms
    assert (contact.mmsi, contact.risk, contact.advice.role) == (7, "warning", "give_way")
    assert "may be seeing another vessel" in alarm.text
    assert "nm off" not in alarm.text


@pytest.mark.parametrize("has_gps", [True, False])
@pytest.mark.parametrize(
    "get_error_deg",
    [lambda t: t / 30, lambda t: -t / 40, lambda t: 3 * math.sin(t / 80)],
    ids=["rising", "falling", "periodic"],
)
def test_wandering_compass_does_not_clear_a_collision_course(has_gps, get_error_deg):
    watch, reports = NmeaWatch(), []
    for time_s in range(0, 300, 2):
        own, boat = OWN.advance_by(time_s), CROSSING._replace(lights=POWER).advance_by(time_s)
        lines = compose_own_ship(own, get_error_deg(time_s))[0 if has_gps else 2 :]
        reports.append(watch.add_lines(time_s, lines, project_lights(own, [boat])))
    assert "clear" not in {report.contacts[0].risk for report in reports}
    assert list_raised(reports)[0][0] <= 140


def test_two_radars_with_one_number_keep_both_targets():
    opening = Vessel(-2j, -10j, radar_number=1, radar_talker="RB")
    report = run_traffic(OWN, [CROSSING._replace(radar_number=1), opening], 10)[-1]
    assert (len(report.contacts), len(report.alarms)) == (2, 1)


def test_two_vessels_with_one_mmsi_keep_the_near_alarm():
    near = create_intercept(OWN, 180, 6, tcpa_min=4, mmsi=7)
    reports = run_traffic(OWN, [near, Vessel(15j, 5j, mmsi=7)], 20)
    assert all(len(report.alarms) == 1 for report in reports[1:])


def test_reused_radar_number_does_not_inherit_the_alarm():
    watch, echo = NmeaWatch(), CROSSING._replace(radar_number=1)
    for time_s in range(0, 20, 2):
        (contact,) = add_traffic(watch, time_s, OWN, [echo]).contacts
    watch.acknowledge()
    add_traffic(watch, 20, OWN, [], [compose_ttm(OWN, echo, "L")])
    other = create_intercept(OWN, 120, 9, tcpa_min=7, radar_number=1)
    reports = [add_traffic(watch, time_s, OWN, [other]) for time_s in range(30, 40, 2)]
    ((_, alarm),) = list_raised(reports)
    assert (alarm.contact != contact.id, alarm.acknowledged) == (True, False)


def test_own_motion_from_positions_gives_a_danger():
    watch, ship = NmeaWatch(), create_intercept(OWN, 225, 6, tcpa_min=3.5, mmsi=7)
    for time_s in range(60):
        own = OWN.advance_by(time_s)
        lines = [*compose_own_ship(own)[::2], *compose_traffic(own, [ship.advance_by(time_s)])]
        report = watch.add_lines(time_s, lines)
    assert report.alarms[0].level == "danger"


@pytest.mark.parametrize("sensor", [{"radar_number": 1}, {"mmsi": 7}])
def test_lost_target_is_coasted_and_raises_its_own_alarm(sensor):
    watch, ship = NmeaWatch(), create_intercept(OWN, 225, 6, tcpa_min=10, **sensor)
    reports = [add_traffic(watch, t, OWN, [ship] * (t < 20)) for t in range(0, 1200, 5)]
    ((_, lost),) = list_raised(reports, "lost_target")
    at_9_min = reports[540 // 5]
    (contact,) = at_9_min.contacts
    assert [(a.cause, a.level) for a in at_9_min.alarms] == [
        ("collision", "danger"),
        ("lost_target", "warning"),
    ]
    assert (contact.id, contact.seen_by, contact.unseen_s > 100) == (lost.contact, [], True)
    assert contact.tcpa_min == pytest.approx(1, abs=0.1)
    assert [e.reason for e in list_alarm_events(*reports) if e.reason] == ["timed_out"] * 2
    assert not reports[-1].contacts


def test_reacquired_echo_continues_its_alarm_under_a_new_number():
    watch = NmeaWatch()
    numbers = [1] * 5 + [None] * 20 + [2] * 5
    reports = [
        add_traffic(watch, 2 * index, OWN, [CROSSING._replace(radar_number=number)])
        for index, number in enumerate(numbers)
    ]
    assert [alarm.cause for alarm in reports[24].alarms] == ["collision", "lost_target"]
    assert [(alarm.id, alarm.contact) for alarm in reports[-1].alarms] == [(1, 1)]
    assert [contact.radar_number for contact in reports[-1].contacts] == [2]


def test_distant_vessel_that_turns_away_is_cleared_and_not_lost():
    watch, ship = NmeaWatch(), create_intercept(OWN, 180, 35, tcpa_min=11, mmsi=7)
    turned = ship.advance_by(10)._replace(velocity_kn=35j).advance_by(-10)
    reports = [add_traffic(watch, t, OWN, [ship if t < 10 else turned]) for t in range(0, 200, 2)]
    assert [(e.alarm.cause, e.reason) for e in list_alarm_events(*reports)] == [
        ("collision", None),
        ("collision", "clear"),
    ]


def create_lights(*bearings_deg):
    columns = (640 + 1108.5 * math.tan(math.radians(bearing_deg)) for bearing_deg in bearings_deg)
    return [([("white", x, 345), ("red", x, 355)], POWER, -30) for x in columns]


def test_vessel_that_appears_beside_an_acknowledged_one_sounds():
    watch, reports = SyntheticWatch(), []
    for time_s in range(40):
        reports.append(
            watch.add_frame(time_s, create_lights(*[10, 11][: 1 + (time_s >= 20)]), None)
        )
        if time_s == 15:
            assert watch.acknowledge() == 1
    assert [(a.contact, a.acknowledged) for a in reports[-1].alarms] == [(1, True), (2, False)]


def test_vessel_that_leaves_its_alarm_group_sounds():
    watch, reports = SyntheticWatch(), []
    for time_s in range(60):
        reports.append(
            watch.add_frame(time_s, create_lights(10, 11 + max(time_s - 20, 0) / 5), None)
        )
        if time_s == 15:
            assert watch.acknowledge() == 1
    assert [(a.contact, a.acknowledged) for a in reports[-1].alarms] == [(1, True), (2, False)]


def test_collision_outranks_zone_and_is_acknowledged_separately():
    watch = SyntheticWatch(zones=[{"name": "All", "polygon": [(0, 0), (1, 0), (1, 1), (0, 1)]}])
    reports = [watch.add_frame(time_s, create_lights(10), None) for time_s in range(10)]
    collision, zone = reports[-1].alarms
    assert (collision.cause, zone.cause, zone.id < collision.id) == ("collision", "zone", True)
    assert watch.acknowledge(alarm=zone.id) == 1
    alarms = watch.add_frame(10, create_lights(10), None).alarms
    assert [alarm.acknowledged for alarm in alarms] == [False, True]


def test_ais_match_after_own_turn_does_not_give_stand_on():
    watch, own, advice = NmeaWatch(), OWN, []
    ship = create_intercept(OWN, 200, 12, tcpa_min=6, lights=POWER, light_height_m=30)
    for time_s in range(0, 120, 2):
        own = own.advance_by(2)._replace(velocity_kn=from_polar(6, min(max(time_s - 10, 0), 24)))
        vessel = ship.advance_by(time_s)._replace(mmsi=7 if time_s >= 50 else None)
        # Its heading puts own ship on its starboard bow, which alone would make it give way.
        turned = vessel._replace(velocity_kn=from_polar(12, 180)) if time_s >= 30 else vessel
        lines = [*compose_own_ship(own), *(compose_ais(vessel, heading=180) if vessel.mmsi else [])]
        report = watch.add_lines(time_s, lines, project_lights(own, [turned]))
        advice += [contact.advice for contact in report.contacts if contact.box]
    assert (report.contacts[0].seen_by, advice[0].role) == (["lights", "ais"], "give_way")
    assert "stand_on" not in {item.role for item in advice}
