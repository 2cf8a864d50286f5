"""AIS encounters in which own ship follows the advice, and the other vessels hold their course."""

import cmath
import csv
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from masthead import Report
from masthead.colregs import Advice
from masthead.geometry import from_polar, wrap_deg
from support.synthetic_watch import NmeaWatch
from support.traffic import Vessel, compose_ais, compose_own_ship, create_intercept

STEP_S = 10
TURN_RATE_DEG_S, SPEED_TIME_CONSTANT_S = 1.0, 60.0
# How the helmsman reads advice that gives no amount.
BOLD_TURN_DEG, SLOW_FRACTION = 40.0, 0.5
AIS_POSITION_STD_NM, AIS_COURSE_STD_DEG = 0.003, 0.5
CPA_LIMIT_NM = 0.5
ENGINE, AT_ANCHOR, UNDEFINED = 0, 1, 15
_AIS_STATUSES = (*[ENGINE] * 6, AT_ANCHOR, 2, 3, 7, 8, UNDEFINED)


class Scenario(NamedTuple):
    own_course_deg: float
    own_speed_kn: float
    targets: Sequence[Vessel]  # own ship starts at the origin
    own_status: str = "power_driven"
    visibility: str = "clear"


class Outcome(NamedTuple):
    min_distance_nm: float
    rule_violation_count: int


def sample_scenario(seed: int, index: int) -> Scenario:
    """Return one to three vessels, at least 1 nm off, that pass within 0.15 nm in 6 to 15 min."""
    rng = np.random.default_rng([seed, index])
    is_sailing, is_restricted = rng.random() < 0.2, rng.random() < 0.2
    course_deg, speed_kn = rng.uniform(0, 360), rng.uniform(5, 9 if is_sailing else 20)
    targets: list[Vessel] = []
    while len(targets) <= index % 3:
        status = int(rng.choice(_AIS_STATUSES))
        max_speed_kn = 20 if status in (ENGINE, UNDEFINED) else 8
        target = create_intercept(
            Vessel(0j, from_polar(speed_kn, course_deg)),
            rng.uniform(0, 360),
            rng.uniform(2, max_speed_kn) * (status != AT_ANCHOR),
            tcpa_min=rng.uniform(6, 15),
            cpa_nm=rng.uniform(-0.15, 0.15),
            mmsi=len(targets) + 1,
            ais_status=status,
        )
        if abs(target.position_nm) >= 1:
            targets.append(target)
    own_status = "sailing" if is_sailing else "power_driven"
    return Scenario(
        course_deg, speed_kn, targets, own_status, "restricted" if is_restricted else "clear"
    )


def read_scenarios(path: Path) -> Iterator[Scenario]:
    """Yield the situations of a table of published encounters, which has a row for each target."""
    rows = csv.DictReader(path.read_text().splitlines())
    for _, group in groupby(rows, lambda row: row.get("file") or row["case"]):
        targets = []
        for row in group:
            start_nm = complex(float(row["north_nm"]), float(row["east_nm"]))
            speed_kn, course_deg = float(row["target_speed_kn"]), float(row["target_course_deg"])
            targets.append(
                Vessel(start_nm, from_polar(speed_kn, course_deg), mmsi=len(targets) + 1)
            )
        yield Scenario(float(row["own_course_deg"]), float(row["own_speed_kn"]), targets)


def run_scenario(
    scenario: Scenario, create_watch: Callable[..., NmeaWatch] | None = NmeaWatch
) -> Outcome:
    """Sail `scenario` until all vessels have passed. Without `create_watch`, follow no advice."""
    watch = create_watch and create_watch(
        own={"status": scenario.own_status, "visibility": scenario.visibility}
    )
    rng, own_nm = np.random.default_rng(0), 0j
    course_deg = ordered_deg = scenario.own_course_deg
    speed_kn = ordered_kn = scenario.own_speed_kn
    min_distance_nm, violation_count = math.inf, 0
    for time_s in range(0, 3600, STEP_S):
        own_kn = from_polar(speed_kn, course_deg)
        targets = [target.advance_by(time_s) for target in scenario.targets]
        motions = [(t.position_nm - own_nm, t.velocity_kn - own_kn) for t in targets]
        if min(
            _compute_min_distance_nm(*motion, 1) for motion in motions
        ) > 1.3 * CPA_LIMIT_NM and (
            course_deg == ordered_deg and abs(speed_kn - ordered_kn) < 0.1
        ):  # nothing can change any more
            return Outcome(
                min(min_distance_nm, *(_compute_min_distance_nm(*m, 1) for m in motions)),
                violation_count,
            )
        distances_nm = (_compute_min_distance_nm(*motion, STEP_S / 3600) for motion in motions)
        min_distance_nm = min(min_distance_nm, *distances_nm)
        if all((offset_nm / kn).real > 0 for offset_nm, kn in motions if kn) and time_s:
            break
        if watch:
            lines = compose_own_ship(Vessel(own_nm, own_kn))
            lines += [line for target in targets for line in _compose_noisy_ais(target, rng)]
            report = watch.add_lines(time_s, lines)
            violation_count += _count_violations(report, scenario, motions, course_deg)
            # An order is carried out in full before the next is taken.
            is_steady = course_deg == ordered_deg and abs(speed_kn - ordered_kn) < 0.1 * ordered_kn
            if is_steady and (advice := _select_advice(report)):
                ordered_deg, ordered_kn = _follow_advice(advice, course_deg, ordered_kn)
        max_turn_deg = TURN_RATE_DEG_S * STEP_S
        course_deg = min(max(ordered_deg, course_deg - max_turn_deg), course_deg + max_turn_deg)
        speed_kn -= (ordered_kn - speed_kn) * math.expm1(-STEP_S / SPEED_TIME_CONSTANT_S)
        own_nm += (own_kn + from_polar(speed_kn, course_deg)) / 2 * STEP_S / 3600
    return Outcome(min_distance_nm, violation_count)


def _select_advice(report: Report) -> Advice | None:
    """Return the advice of the first collision alarm that asks for a manoeuvre."""
    advice = {contact.id: contact.advice for contact in report.contacts}
    alarmed = (advice.get(alarm.contact) for alarm in report.alarms if alarm.cause == "collision")
    return next(
        (item for item in alarmed if item and item.manoeuvres[:1] not in ((), ("hold",))), None
    )


def _follow_advice(advice: Advice, course_deg: float, speed_kn: float) -> tuple[float, float]:
    """Return the course and speed that the first manoeuvre of `advice` asks for."""
    alteration = advice.alterations[0] if advice.alterations else None
    if advice.manoeuvres[0] == "slow":
        return course_deg, alteration.speed_kn if alteration else SLOW_FRACTION * speed_kn
    side = 1 if advice.manoeuvres[0] == "turn_starboard" else -1
    return course_deg + side * (alteration.turn_deg if alteration else BOLD_TURN_DEG), speed_kn


def _count_violations(
    report: Report,
    scenario: Scenario,
    motions: Sequence[tuple[complex, complex]],
    course_deg: float,
) -> int:
    """Return how many contacts at risk are offered a turn that the true geometry forbids.

    It shares no code with the product's rules. Near the edge of a sector, nothing is forbidden.
    """
    count = 0
    for contact in report.contacts:
        target, (offset_nm, relative_kn) = (
            scenario.targets[contact.mmsi - 1],
            motions[contact.mmsi - 1],
        )
        is_closing = relative_kn and (offset_nm / relative_kn).real < 0
        if not is_closing or _compute_min_distance_nm(offset_nm, relative_kn, 1) >= CPA_LIMIT_NM:
            continue
        true_deg = math.degrees(cmath.phase(offset_nm))
        bearing_deg = wrap_deg(true_deg - course_deg)
        aspect_deg = wrap_deg(true_deg + 180 - math.degrees(cmath.phase(target.velocity_kn)))
        forbidden = None
        if scenario.visibility == "restricted":
            is_exempt = not target.velocity_kn or (
                abs(aspect_deg) > 112.5 and abs(bearing_deg) < 90
            )
            if is_exempt:  # Rule 19(d)(i) excepts overtaking, and the target must be under way
                continue
            if abs(bearing_deg) < 87 or -177 < bearing_deg < 0:  # Rule 19(d)(i) and (ii)
                forbidden = "turn_port"
            elif 93 < bearing_deg < 174:
                forbidden = "turn_starboard"
        elif scenario.own_status == "power_driven" and target.ais_status == ENGINE:
            is_head_on = max(abs(bearing_deg), abs(aspect_deg)) < 6  # Rule 14
            is_crossing = bearing_deg * aspect_deg < 0  # Rules 15 and 17(c)
            if is_head_on or (is_crossing and max(abs(bearing_deg), abs(aspect_deg)) < 109.5):
                forbidden = "turn_port"
        count += forbidden in contact.advice.manoeuvres
    return count


def _compute_min_distance_nm(offset_nm: complex, velocity_kn: complex, duration_h: float) -> float:
    time_h = -(offset_nm / velocity_kn).real if velocity_kn else 0
    return abs(offset_nm + velocity_kn * min(max(time_h, 0), duration_h))


def _compose_noisy_ais(vessel: Vessel, rng: np.random.Generator) -> list[str]:
    position_nm = vessel.position_nm + complex(*rng.normal(0, AIS_POSITION_STD_NM, 2))
    course_deg = round(vessel.course_deg + rng.normal(0, AIS_COURSE_STD_DEG), 1) % 360
    return compose_ais(vessel._replace(position_nm=position_nm), course=course_deg)
