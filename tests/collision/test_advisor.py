import numpy as np
import pytest
from support.closed_loop import CPA_LIMIT_NM, read_scenarios, run_scenario, sample_scenario
from support.synthetic_watch import NmeaWatch
from support.traffic import (
    Vessel,
    add_traffic,
    compose_own_ship,
    compose_traffic,
    create_intercept,
    run_traffic,
)

from masthead.colregs import Status
from masthead.geometry import METRES_PER_NM, from_polar

OWN = Vessel(0j, 10 + 0j)
AT_ANCHOR, MOORED, FISHING, UNDEFINED = 1, 5, 7, 15


def compute_cpa_nm(vessel, alteration):
    """Return the CPA if own ship makes `alteration` at once."""
    side = -1 if alteration.manoeuvre == "turn_port" else 1
    own_kn = from_polar(
        alteration.speed_kn or abs(OWN.velocity_kn), side * (alteration.turn_deg or 0)
    )
    relative_kn = vessel.velocity_kn - own_kn
    return abs((vessel.position_nm / relative_kn).imag * relative_kn)


@pytest.mark.parametrize(
    ("course_deg", "speed_kn", "ais_status", "role", "rule", "manoeuvre"),
    [
        (180, 10, 0, "both_turn_starboard", 14, "turn_starboard"),
        (270, 10, 0, "give_way", 15, "turn_starboard"),
        (0, 3, 0, "give_way", 13, "turn_starboard"),
        (90, 4, FISHING, "give_way", 18, "turn_starboard"),
        (0, 0, AT_ANCHOR, "avoid", 2, "turn_starboard"),
        (120, 10, 0, "avoid", 15, "turn_starboard"),  # AIS alone never gives stand_on
        (180, 10, UNDEFINED, "avoid", 2, "turn_starboard"),
    ],
)
def test_first_manoeuvre_reaches_cpa_limit(course_deg, speed_kn, ais_status, role, rule, manoeuvre):
    ship = create_intercept(OWN, course_deg, speed_kn, 6, mmsi=7, ais_status=ais_status)
    advice = run_traffic(OWN, [ship], 2)[0].contacts[0].advice
    first = advice.alterations[0]
    assert (advice.role, advice.rule, first.manoeuvre) == (role, rule, manoeuvre)
    assert f"Turn {first.turn_deg} degrees to" in advice.action
    assert CPA_LIMIT_NM <= first.cpa_nm <= compute_cpa_nm(ship, first) + 0.005 < 0.75
    assert abs(ship.position_nm.imag) > 0.01 or speed_kn == 3 or "slow" not in advice.manoeuvres


def test_distant_collision_course_is_not_told_to_hold():
    ship = create_intercept(OWN, 300, 10, 28, mmsi=7)
    (contact,) = run_traffic(OWN, [ship], 2)[0].contacts
    assert (contact.risk, contact.advice.manoeuvres[0]) == ("possible", "turn_starboard")


def test_rule_19_turns_to_port_for_starboard_quarter():
    ship = create_intercept(OWN, 330, 16, 10, mmsi=7)
    (contact,) = run_traffic(OWN, [ship], 2, own={"visibility": "restricted"})[0].contacts
    assert contact.bearing_deg > 100
    assert (contact.advice.rule, contact.advice.manoeuvres[0]) == (19, "turn_port")


def test_trial_does_not_close_another_contact():
    anchored = Vessel(1.2 + 0j, 0j, mmsi=7, ais_status=AT_ANCHOR)
    alone = run_traffic(OWN, [anchored], 2)[0].contacts[0].advice.alterations[0]
    other = Vessel(from_polar(1.5, alone.turn_deg), 0j, mmsi=8, ais_status=FISHING)
    advice = run_traffic(OWN, [anchored, other], 2)[0].contacts[0].advice
    assert (alone.manoeuvre, advice.manoeuvres[0]) == ("turn_starboard", "turn_port")
    assert all(
        compute_cpa_nm(other, alteration) >= CPA_LIMIT_NM for alteration in advice.alterations
    )


def test_opened_cpa_gives_one_order_and_current_alarm_text():
    watch, own, ship = NmeaWatch(), OWN, create_intercept(OWN, 225, 10, 8, mmsi=235000007)
    for time_s in range(0, 60, 2):
        own = own.advance_by(2)._replace(velocity_kn=from_polar(10, min(max(time_s - 10, 0), 30)))
        lines = [*compose_own_ship(own), *compose_traffic(own, [ship.advance_by(time_s)])]
        report = watch.add_lines(time_s, lines)
    (contact,), (alarm,) = report.contacts, report.alarms
    assert (contact.advice.manoeuvres, contact.advice.order) == (
        ("hold",),
        "Hold your course and speed",
    )
    assert f"(MMSI 235000007), {-contact.bearing_deg:.0f} degrees to port" in alarm.text
    assert "Keep clear" not in alarm.text


@pytest.mark.parametrize(("ais_status", "role"), [(0, "stand_on"), (3, "avoid")])
def test_stand_on_needs_lights_and_ais_to_agree(ais_status, role):
    fields = {"lights": Status.POWER_DRIVEN, "light_height_m": 40, "ais_status": ais_status}
    ship = create_intercept(OWN, 140, 10, 6, mmsi=7, **fields)
    (contact,) = run_traffic(OWN, [ship], 12)[-1].contacts
    assert (contact.seen_by, contact.advice.role) == (["lights", "ais"], role)


def test_status_and_tow_outlast_the_camera_while_radar_holds_them():
    tug = create_intercept(OWN, 270, 4, 8, radar_number=1, lights=Status.TOWING)
    tow = tug._replace(position_nm=tug.position_nm + 0.2j, radar_number=2, lights=Status.TOWED)
    watch, dark = NmeaWatch(), [tug._replace(lights=None), tow._replace(lights=None)]
    for time_s in range(0, 120, 2):
        report = add_traffic(watch, time_s, OWN, [tug, tow] if time_s < 30 else dark)
    first, second = sorted(report.contacts, key=lambda contact: contact.radar_number)
    assert (first.box, first.candidates[0].status, first.tow_with) == (None, "towing", second.id)
    assert "Never pass between" in second.advice.text


@pytest.mark.parametrize(("status", "alarm_count"), [(Status.MINE_CLEARANCE, 1), (Status.PILOT, 0)])
def test_mine_clearance_needs_1000_m(status, alarm_count):
    ship = create_intercept(OWN, 190, 4, 10, 0.45, radar_number=1, lights=status)
    report = run_traffic(OWN, [ship], 12, limits={"cpa_nm": 0.2})[-1]
    assert len(report.alarms) == alarm_count


def test_fishing_lights_do_not_contradict_at_anchor():
    ship = Vessel(1 + 0.2j, 0j, Status.FISHING, mmsi=7, ais_status=AT_ANCHOR)
    (contact,) = run_traffic(OWN, [ship], 20)[-1].contacts
    assert (contact.seen_by, contact.flags) == (["lights", "ais"], [])


@pytest.mark.parametrize("ais_status", [MOORED, UNDEFINED])
def test_only_the_moored_vessel_dead_ahead_alarms(ais_status):
    rng, own, watch, raised = np.random.default_rng(0), Vessel(0j, 3.5 + 0j), NmeaWatch(), set()
    offsets_m = np.linspace(90, 450, 30) * np.resize([1, -1], 30)
    positions_nm = rng.uniform(0.05, 0.8, 30) + 1j * offsets_m / METRES_PER_NM
    moored = [
        Vessel(position_nm, 0j, mmsi=index + 1, ais_status=ais_status)
        for index, position_nm in enumerate([0.9 + 0j, *positions_nm.tolist()])
    ]
    for time_s in range(0, 800, 2):
        noisy = own.advance_by(time_s)._replace(velocity_kn=from_polar(3.5, rng.normal(0, 1.5)))
        lines = [*compose_own_ship(noisy), *compose_traffic(own, moored * (time_s % 180 == 0))]
        report = watch.add_lines(time_s, lines)
        mmsis = {contact.id: contact.mmsi for contact in report.contacts}
        raised |= {(alarm.id, mmsis[alarm.contact]) for alarm in report.alarms}
    assert [mmsi for _, mmsi in raised] == [1]


def test_following_the_advice_passes_clear_in_random_encounters():
    scenarios = [sample_scenario(1, index) for index in range(24)]
    assert max(run_scenario(scenario, None).min_distance_nm for scenario in scenarios) <= 0.15
    distances_nm, violation_counts = zip(*map(run_scenario, scenarios), strict=True)
    assert (min(distances_nm) >= CPA_LIMIT_NM / 2, sum(violation_counts)) == (True, 0)


def test_following_the_advice_passes_clear_in_imazu_cases(data_directory):
    outcomes = [*map(run_scenario, read_scenarios(data_directory / "encounters/imazu-22.csv"))]
    distances_nm, violation_counts = zip(*outcomes, strict=True)
    assert (len(outcomes), min(distances_nm) >= CPA_LIMIT_NM / 2, sum(violation_counts)) == (
        22,
        True,
        0,
    )
