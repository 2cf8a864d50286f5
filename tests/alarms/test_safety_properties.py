"""More information never means less warning, over generated encounters."""

import os
from functools import cache

import numpy as np
import pytest
from support.synthetic_watch import NmeaWatch
from support.traffic import (
    Vessel,
    add_camera_traffic,
    add_traffic,
    create_camera_watch,
    create_intercept,
    project_lights,
)

from masthead.colregs import Status
from masthead.geometry import from_polar

SEEDS = range(int(os.environ.get("MASTHEAD_PROPERTY_SEEDS", "8")))
TIMES_S = range(0, 330, 3)
SENSORS = ({"lights": Status.POWER_DRIVEN}, {"mmsi": 7}, {"radar_number": 1})
ZONE = {"name": "Ahead", "polygon": [(0.1, 0.2), (0.9, 0.2), (0.9, 0.8), (0.1, 0.8)]}


@cache
def sample_encounter(seed):
    """Return own ship, a vessel in view that is 6 to 9 minutes from a collision, and two others.

    The first other lies beyond it on nearly the same bearing, and keeps station with own ship.
    """
    rng = np.random.default_rng([seed, 16])
    own = Vessel(0j, from_polar(rng.uniform(4, 12), rng.uniform(0, 360)))
    while True:
        threat = create_intercept(own, rng.uniform(0, 360), rng.uniform(3, 14), rng.uniform(6, 9))
        if abs(threat.position_nm) > 0.6 and project_lights(own, [threat._replace(**SENSORS[0])]):
            break
    beyond_nm = threat.position_nm * from_polar(rng.uniform(1.2, 2.2), rng.uniform(-1, 1))
    passing = create_intercept(own, rng.uniform(0, 360), 16, rng.uniform(2, 9), rng.uniform(-2, 2))
    return own, threat, Vessel(beyond_nm, own.velocity_kn), passing


@cache
def run_encounter(own, vessels, has_zone=False):
    watch = NmeaWatch(zones=[ZONE] * has_zone)
    return [add_traffic(watch, time_s, own, vessels) for time_s in TIMES_S]


def list_alarm_levels(reports, own, threat):
    """Return each frame's level on the threat's bearing: 0 for none, 1 warning, 2 danger."""
    levels = []
    for report in reports:
        offset_nm = (
            threat.advance_by(report.time_s).position_nm - own.advance_by(report.time_s).position_nm
        )
        ids = {
            contact.id
            for contact in report.contacts
            if (from_polar(1, contact.compass_bearing_deg) / offset_nm * abs(offset_nm)).real
            > 0.999
        }
        alarms = [a for a in report.alarms if a.cause == "collision" and a.contact in ids]
        levels.append(max((1 + (alarm.level == "danger") for alarm in alarms), default=0))
    return np.array(levels)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("index", range(3))
def test_added_sensor_target_or_zone_never_delays_or_removes_alarm(seed, index):
    own, threat, beyond, passing = sample_encounter(seed)
    threat, rng = threat._replace(**SENSORS[index]), np.random.default_rng([seed, index])
    expected = list_alarm_levels(run_encounter(own, (threat,)), own, threat)
    assert expected[-1]
    others = (
        beyond._replace(**[{"mmsi": 8}, {"radar_number": 2}][rng.integers(2)]),
        passing._replace(lights=Status.SAILING, mmsi=9, radar_number=1, radar_talker="RB"),
    )
    for vessels, has_zone in [
        ((threat._replace(**SENSORS[(index + 1 + seed % 2) % 3]),), True),
        ((threat, *others), False),
    ]:
        levels = list_alarm_levels(run_encounter(own, vessels, has_zone), own, threat)
        assert (levels >= expected).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_added_camera_never_delays_or_removes_alarm(seed):
    own, threat, beyond, passing = sample_encounter(seed)
    threat, beyond, passing = (item._replace(**SENSORS[0]) for item in (threat, beyond, passing))
    expected = list_alarm_levels(run_encounter(own, (threat,)), own, threat)
    rng = np.random.default_rng([seed, 20])
    # The added camera sees the threat, or only other vessels, one of them on the same bearing.
    for others in ([threat], [beyond, passing]):
        watch = create_camera_watch({"added": rng.uniform(-25, 25), "bow": 0})
        vessels, errors_deg = {"added": others, "bow": [threat]}, {"added": rng.uniform(-1, 1)}
        reports = [add_camera_traffic(watch, t, own, vessels, errors_deg)[-1] for t in TIMES_S]
        assert (list_alarm_levels(reports, own, threat) >= expected).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_relabelling_ids_changes_no_alarm_or_advice(seed):
    own, *vessels = sample_encounter(seed)

    def summarize_run(numbers):
        labelled = [
            vessel._replace(lights=Status.POWER_DRIVEN, mmsi=100 + number, radar_number=number)
            for vessel, number in zip(vessels, numbers, strict=True)
        ]
        summaries = []
        for report in run_encounter(own, tuple(sorted(labelled, key=lambda vessel: vessel.mmsi))):
            indices = {c.id: numbers.index(c.mmsi - 100) for c in report.contacts if c.mmsi}
            summaries.append({(indices.get(a.contact), a.level, a.raised) for a in report.alarms})
            summaries[-1] |= {
                (indices[c.id], c.risk, c.advice.role, c.advice.alterations)
                for c in report.contacts
                if c.mmsi
            }
        return summaries

    assert summarize_run([1, 2, 3]) == summarize_run([30, 20, 10])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_alarm_ends_without_a_reason_as_sensors_drop_out(seed):
    own, threat, _, passing = sample_encounter(seed)
    rng, watch = np.random.default_rng(seed), NmeaWatch(zones=[ZONE])
    dropouts_s, active, reasons = rng.uniform(60, 330, 3), set(), []
    tcpa_s = 3600 * abs(threat.position_nm / (threat.velocity_kn - own.velocity_kn))
    for time_s in range(0, 2400, 6):
        vessel = threat
        for sensor, dropout_s in zip(SENSORS, dropouts_s, strict=True):
            vessel = vessel._replace(**sensor) if time_s < dropout_s else vessel
        report = add_traffic(watch, time_s, own, [vessel, passing._replace(mmsi=9)])
        cleared = {e.alarm.id: e.reason for e in report.events if e.event == "alarm_cleared"}
        assert active - {alarm.id for alarm in report.alarms} == cleared.keys()
        active, reasons = {alarm.id for alarm in report.alarms}, [*reasons, *cleared.values()]
        if 6 <= time_s <= tcpa_s:
            assert "collision" in {alarm.cause for alarm in report.alarms}
    assert not active
    assert reasons
    assert all(reasons)
