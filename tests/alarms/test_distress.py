import pytest
from support.synthetic_watch import NmeaWatch, list_alarm_events
from support.traffic import Vessel, add_traffic, compose_ais, run_traffic

OWN = Vessel(0j, 6 + 0j)
ACTIVE, UNDER_TEST = 14, 15


@pytest.mark.parametrize("own_status", ["power_driven", None])
@pytest.mark.parametrize(
    ("mmsi", "offset_nm", "title", "location"),
    [
        (972000001, -0.2, "Man overboard", "0.20 nm off, dead astern, bearing 180 true"),
        (970000001, 0.2, "Distress: a search", "0.20 nm off, dead ahead, bearing 000 true"),
        (974000001, 9j, "Distress: an EPIRB", "9.00 nm off, 90 degrees to starboard"),
    ],
)
def test_active_beacon_raises_only_a_distress_alarm(own_status, mmsi, offset_nm, title, location):
    beacon = Vessel(offset_nm, 0j, mmsi=mmsi, ais_status=ACTIVE)
    first, *_, last = run_traffic(OWN, [beacon], 10, own={"status": own_status})
    assert (first.alarms[0].title.startswith(title), location in first.alarms[0].text) == (
        True,
        True,
    )
    ((alarm,), (contact,)) = last.alarms, last.contacts
    assert (alarm.cause, alarm.level, alarm.contact) == ("distress", "danger", contact.id)
    assert (contact.advice, contact.distress is not None) == (None, True)


def test_beacon_under_test_and_aircraft_raise_nothing():
    watch, beacon = NmeaWatch(), Vessel(0.2 + 0j, 0j, mmsi=972000001, ais_status=UNDER_TEST)
    for time_s in range(10):
        aircraft = Vessel(1 + 0j, -90 + 0j, mmsi=111232001).advance_by(time_s)
        report = add_traffic(watch, time_s, OWN, [beacon], compose_ais(aircraft, type=9))
    assert (len(report.contacts), report.alarms) == (2, [])


def test_aid_to_navigation_is_a_mark_and_alarms_dead_ahead():
    watch, buoy = NmeaWatch(), compose_ais(Vessel(0.5 + 0j, 0j, mmsi=992351001), type=21)
    report = [add_traffic(watch, time_s, OWN, [], buoy) for time_s in range(4)][-1]
    assert (report.contacts[0].kind, report.alarms[0].cause) == ("mark", "collision")
    assert report.contacts[0].advice.manoeuvres[0] == "turn_starboard"


def test_distress_alarm_outlasts_silence_and_ends_on_deactivation():
    watch, beacon = NmeaWatch(), Vessel(-0.2 + 0j, 0j, mmsi=972000001, ais_status=ACTIVE)
    add_traffic(watch, 0, OWN, [beacon])
    (alarm,) = [a for a in add_traffic(watch, 5000, OWN, []).alarms if a.cause == "distress"]
    assert "no longer received" in alarm.text
    nearby = OWN.advance_by(5001)._replace(velocity_kn=0j, mmsi=beacon.mmsi, ais_status=UNDER_TEST)
    report = add_traffic(watch, 5001, OWN, [nearby])
    assert [e.reason for e in list_alarm_events(report) if e.alarm.cause == "distress"] == [
        "deactivated"
    ]


def test_beacon_alarms_without_own_position():
    lines = compose_ais(Vessel(0j, 0j, mmsi=972000001, ais_status=ACTIVE))
    (alarm,) = NmeaWatch().add_lines(0, lines).alarms
    assert (alarm.cause, alarm.contact) == ("distress", None)
