"""Samples random voyages with one encounter each, on a collision course or passing clear."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.colregs import Color, Status, Vessel
from masthead.geometry import METRES_PER_NM
from masthead.simulation.fleet import choose_option, sample_rig, sample_tow_offsets_m, sample_vessel
from masthead.simulation.voyage import Buoy, Course, Leg, Point, Ship, Shore, Voyage, to_unit_vector

FOV_DEG = 60.0
CPA_TIME_S = 540.0
CHANGE_TIME_S = 10.0
# Own ship's status and the other vessel's. Every rank of Rule 18 occurs on both sides.
_STATUS_PAIRS = (
    (Status.POWER_DRIVEN, Status.POWER_DRIVEN),
    (Status.POWER_DRIVEN, Status.SAILING),
    (Status.POWER_DRIVEN, Status.TRAWLING),
    (Status.POWER_DRIVEN, Status.NOT_UNDER_COMMAND),
    (Status.SAILING, Status.POWER_DRIVEN),
    (Status.POWER_DRIVEN, Status.POWER_DRIVEN),
    (Status.POWER_DRIVEN, Status.RESTRICTED),
    (Status.SAILING, Status.FISHING),
    (Status.POWER_DRIVEN, Status.CONSTRAINED_BY_DRAUGHT),
    (Status.FISHING, Status.SAILING),
    (Status.POWER_DRIVEN, Status.TOWING),
    (Status.RESTRICTED, Status.POWER_DRIVEN),
    (Status.POWER_DRIVEN, Status.POWER_DRIVEN),
)
_MAX_SPEED_KN = {Status.POWER_DRIVEN: 18, Status.CONSTRAINED_BY_DRAUGHT: 12}
_MIN_IN_VIEW_S = 180
# Period (s), flash duration (s) and flashes per group: Q, Fl, Iso, Oc, Fl(2) and Q(3).
_LIGHT_CHARACTERISTICS = (
    (1, 0.3, 1),
    (2.5, 0.5, 1),
    (5, 0.5, 1),
    (4, 2, 1),
    (4, 3, 1),
    (6, 0.5, 2),
    (10, 0.4, 3),
)


def sample_voyage(seed: int, index: int, *, near_miss: bool = False) -> Voyage:
    """Return encounter `index` of the sequence that `seed` determines.

    An even `index` is a collision course, or with `near_miss` has a CPA of 0.05 to 0.25 nm. An odd
    `index` passes 1 to 2 nm clear.
    """
    rng = np.random.default_rng([seed, index, 4])
    own_status, status = _STATUS_PAIRS[index // 2 % len(_STATUS_PAIRS)]
    cpa_nm = index % 2 * rng.uniform(1, 2)
    miss_nm = rng.uniform(0.05, 0.25) if near_miss else 0
    while True:
        own = _sample_own_course(rng, own_status)
        vessel = sample_vessel(rng, status)
        speed_kn = rng.uniform(3, _MAX_SPEED_KN.get(status, 8)) * vessel.making_way
        cpa_time_s = CPA_TIME_S * (rng.uniform(0.8, 2) if cpa_nm else 1)
        course = own.create_intercept(
            cpa_time_s,
            rng.uniform(0, 360),
            speed_kn,
            (cpa_nm or miss_nm) * int(rng.choice([-1, 1])),
        )
        voyage = Voyage(
            own=own,
            own_status=own_status,
            duration_s=CPA_TIME_S - 30,
            ships=(Ship(sample_rig(rng, vessel, tolerance=0), course),),
            seed=int(rng.integers(2**31)),
        )
        if _is_valid_encounter(voyage, collision=not cpa_nm, until_s=CPA_TIME_S - 180 * near_miss):
            shore = _sample_shore(rng, own) if rng.random() < 0.3 else None
            return replace(voyage, ships=attach_tow(rng, voyage.ships[0]), shore=shore)


def sample_flashing_voyage(seed: int, index: int) -> Voyage:
    """Return a short voyage past a flashing light, determined by `seed` and `index`.

    An even `index` has an air-cushion vessel. An odd `index` has a buoy, for four of its periods.
    """
    rng = np.random.default_rng([seed, index, 5])
    own = Course((0, 0), rng.uniform(0, 360), rng.uniform(4, 12))
    range_m = METRES_PER_NM * (rng.uniform(0.3, 1.5) if index % 2 else rng.uniform(0.2, 0.6))
    point_m = _to_point(range_m * to_unit_vector(own.heading_deg + rng.uniform(-10, 10)))
    voyage = Voyage(own=own, duration_s=5, seed=int(rng.integers(2**31)))
    if index % 2:
        period_s, flash_s, flash_count = choose_option(rng, _LIGHT_CHARACTERISTICS)
        color = choose_option(rng, (Color.RED, Color.GREEN, Color.WHITE, Color.YELLOW))
        buoy = Buoy(point_m, color, period_s, flash_s, flash_count, rng.uniform(0, period_s))
        return replace(voyage, duration_s=4 * period_s + 2, buoys=(buoy,))
    rig = sample_rig(rng, sample_vessel(rng, Status.AIR_CUSHION), tolerance=0)
    return replace(voyage, ships=(Ship(rig, Course(point_m, rng.uniform(0, 360), 25)),))


def sample_changing_voyage(seed: int, index: int) -> Voyage:
    """Return a short voyage in which a vessel's lights change at about `CHANGE_TIME_S`.

    For an even `index` a vessel turns, so that its red sidelight gives way to its green. For an odd
    `index` a stopped trawler starts making way.
    """
    rng = np.random.default_rng([seed, index, 6])
    own = Course((0, 0), rng.uniform(0, 360), 4)
    bearing_deg = own.heading_deg + rng.uniform(-10, 10)
    point_m = _to_point(METRES_PER_NM * rng.uniform(0.2, 0.5) * to_unit_vector(bearing_deg))
    course = Course(point_m, bearing_deg + 180 + rng.uniform(30, 40), 6)
    if index % 2:
        trawler = Vessel(Status.TRAWLING, rng.uniform(15, 45))
        moving_rig = sample_rig(rng, trawler, tolerance=0)
        signal = tuple(lamp for lamp in moving_rig.lamps if lamp.all_round)
        stopped_rig = replace(moving_rig, vessel=replace(trawler, making_way=False), lamps=signal)
        course = replace(course, speed_kn=0, legs=(Leg(CHANGE_TIME_S, 4),))
        ship = Ship(stopped_rig, course, ((CHANGE_TIME_S, moving_rig),))
    else:
        vessel = Vessel(Status.POWER_DRIVEN, rng.uniform(15, 90))
        ship = Ship(
            sample_rig(rng, vessel, tolerance=0), course.append_turn(CHANGE_TIME_S - 6, -70, 6)
        )
    return Voyage(
        own=own, duration_s=2 * CHANGE_TIME_S, ships=(ship,), seed=int(rng.integers(2**31))
    )


def attach_tow(rng: Generator, ship: Ship) -> tuple[Ship, ...]:
    """Return `ship`, followed by its tows if it is a tug. `ship.course` must be straight."""
    vessel, course = ship.rig.vessel, ship.course
    tows = vessel.create_tows(rng.uniform(30, 90))
    rigs = [sample_rig(rng, tow, tolerance=0) for tow in tows]
    towline_m = 250 if vessel.long_tow else 70
    ships = [ship]
    for rig, (ahead_m, abeam_m, _) in sample_tow_offsets_m(rng, ship.rig, rigs, towline_m):
        offset_m = ahead_m * to_unit_vector(course.heading_deg) + abeam_m * to_unit_vector(
            course.heading_deg + 90
        )
        ships.append(Ship(rig, replace(course, start_m=_to_point(course.start_m + offset_m))))
    return tuple(ships)


def _sample_own_course(rng: Generator, status: Status) -> Course:
    """Return a random course with one turn in the first minutes, and a later turn out and back."""
    speed_kn = rng.uniform(5, 14 if status is Status.POWER_DRIVEN else 8)
    turn_deg, swerve_deg = rng.uniform((8, 5), (25, 12)) * rng.choice([-1, 1], 2)
    swerve_s = rng.uniform(240, 400)
    return (
        Course((0, 0), rng.uniform(0, 360), speed_kn)
        .append_turn(rng.uniform(20, 150), turn_deg)
        .append_turn(swerve_s, swerve_deg)
        .append_turn(swerve_s + 20, -swerve_deg)
    )


def _is_valid_encounter(voyage: Voyage, *, collision: bool, until_s: float) -> bool:
    """Return whether the other vessel's lights are in view for long enough to evaluate `voyage`.

    With `collision`, it must start beyond 0.8 nm and be in view from 180 s to `until_s`. Otherwise
    it must stay clear throughout, despite own ship's turns.
    """
    times_s = np.arange(0, voyage.duration_s, 30)
    states = [voyage.get_ships(time_s)[0] for time_s in times_s]
    lamps = [voyage.ships[0].rig.showing(state.aspect_deg) for state in states]
    in_view = np.array(
        [
            abs(state.bearing_deg) < FOV_DEG / 2 - 2
            and any(state.range_nm < lamp.range_nm for lamp in visible_lamps)
            for state, visible_lamps in zip(states, lamps, strict=True)
        ]
    )
    if collision:
        return bool(
            in_view[(times_s >= 180) & (times_s <= until_s)].all() and states[0].range_nm > 0.8
        )
    stays_clear = all(state.cpa_nm > 0.8 and state.range_nm > 1 for state in states)
    return stays_clear and 30 * in_view.sum() >= _MIN_IN_VIEW_S


def _sample_shore(rng: Generator, own: Course) -> Shore:
    """Return a shore parallel to the `own` course, 2.3 to 3 nm to one side."""
    heading_deg = own.compute_fix(CPA_TIME_S).heading_deg
    abeam_m = (
        rng.choice([-1, 1]) * rng.uniform(2.3, 3) * METRES_PER_NM * to_unit_vector(heading_deg + 90)
    )
    start_m, end_m = (
        _to_point(abeam_m + ahead_nm * METRES_PER_NM * to_unit_vector(heading_deg))
        for ahead_nm in (2, 9)
    )
    return Shore(start_m, end_m)


def _to_point(point_m: Array) -> Point:
    return float(point_m[0]), float(point_m[1])
