"""Tries turns and speed reductions against every ranged track, like a radar's trial manoeuvre."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.colregs import Alteration, Manoeuvre
from masthead.geometry import from_polar

# A smaller turn would not be readily apparent to the other vessel (Rule 8(b)).
_TURNS_DEG = range(15, 125, 5)
_SPEED_FRACTIONS = (0.75, 0.5, 0.25)
# A manoeuvre is modeled as instant, after a reaction time plus half the time that it takes.
REACTION_S, TURN_RATE_DEG_S, STOPPING_TIME_S = 10.0, 1.0, 120.0
MIN_GAIN_NM = 0.01
# In the ranking, a turn to port or a speed reduction counts as a turn this much larger.
PORT_PENALTY_DEG, SLOW_PENALTY_DEG = 15.0, 180.0


class _Candidate(NamedTuple):
    manoeuvre: Manoeuvre
    velocity_factor: complex
    amount: float  # degrees, or the fraction of the speed that remains
    delay_s: float
    cost: float


_CANDIDATES = [
    _Candidate(Manoeuvre.HOLD, 1, 0, 0, 0),
    *(
        _Candidate(
            manoeuvre,
            from_polar(1, side * turn_deg),
            turn_deg,
            REACTION_S + turn_deg / TURN_RATE_DEG_S / 2,
            turn_deg + PORT_PENALTY_DEG * (side < 0),
        )
        for manoeuvre, side in ((Manoeuvre.TURN_STARBOARD, 1), (Manoeuvre.TURN_PORT, -1))
        for turn_deg in _TURNS_DEG
    ),
    *(
        _Candidate(
            Manoeuvre.SLOW,
            fraction,
            fraction,
            REACTION_S + STOPPING_TIME_S * (1 - fraction) / 2,
            SLOW_PENALTY_DEG - fraction,
        )
        for fraction in _SPEED_FRACTIONS
    ),
]
_FACTORS = np.array([candidate.velocity_factor for candidate in _CANDIDATES])[:, None]
_DELAYS_H = np.array([candidate.delay_s / 3600 for candidate in _CANDIDATES])[:, None]


class TrialTarget(NamedTuple):
    """Vectors are north + east * j."""

    offset_nm: complex
    velocity_kn: complex  # over the ground
    limit_nm: float  # the CPA to reach
    is_threat: bool  # or else it only must not be closed


def plan_manoeuvres(
    own_velocity_kn: complex,
    targets: Sequence[TrialTarget],
    forbidden: Collection[Manoeuvre],
    discouraged: Collection[Manoeuvre],
    horizon_min: float,
) -> list[tuple[Alteration, ...]]:
    """Return, for each of `targets`, the same manoeuvres, best first, with the CPA that each gives.

    Each manoeuvre has the least alteration that takes every threat to its limit, or else does most
    for the worst one. It closes no other target within `horizon_min`, and is not `discouraged`,
    unless nothing else reaches half the limit. The tuples are empty if no manoeuvre helps.
    """
    cpas_nm = _compute_cpas(own_velocity_kn, targets, horizon_min)
    limits_nm = np.array([target.limit_nm for target in targets])
    is_threat = np.array([target.is_threat for target in targets])
    # The worst CPA as a fraction of its limit: of the threats, and of the targets that it closes.
    is_closed = cpas_nm < np.minimum(limits_nm, cpas_nm[0]) - MIN_GAIN_NM
    margins = np.where(is_threat | is_closed, cpas_nm / limits_nm, 1).min(1).clip(max=1)
    is_useful = margins > min(margins[0] + MIN_GAIN_NM / limits_nm[is_threat].max(), 0.999)
    is_useful &= [candidate.manoeuvre not in forbidden for candidate in _CANDIDATES]
    is_useful[0] = False
    is_encouraged = np.array([candidate.manoeuvre not in discouraged for candidate in _CANDIDATES])
    for is_preferred in (~is_closed.any(1), is_encouraged):
        best_preferred = margins[is_useful & is_preferred].max(initial=0)
        if best_preferred >= min(0.5, margins[is_useful].max(initial=0)):
            is_useful &= is_preferred
    # Larger alterations for a negligible gain are not worth it.
    best_margin = margins[is_useful].max(initial=0)
    is_useful &= margins >= (1 if best_margin == 1 else 0.9 * best_margin)
    chosen: dict[Manoeuvre, int] = {}
    for index in sorted(np.flatnonzero(is_useful).tolist(), key=lambda i: _CANDIDATES[i].cost):
        chosen.setdefault(_CANDIDATES[index].manoeuvre, index)
    return [
        tuple(
            _create_alteration(_CANDIDATES[index], abs(own_velocity_kn), column[index])
            for index in chosen.values()
        )
        for column in cpas_nm.T.tolist()
    ]


def _compute_cpas(
    own_velocity_kn: complex, targets: Sequence[TrialTarget], horizon_min: float
) -> Array:
    """Return the least distances, with a row for each candidate and a column for each target."""
    offsets_nm, velocities_kn, _, is_threat = map(np.array, zip(*targets, strict=True))
    # A threat that is merely put off, as by slowing for a vessel dead ahead, is not avoided.
    horizons_h = np.where(is_threat, np.inf, horizon_min / 60)
    before_kn = velocities_kn - own_velocity_kn
    after_kn = velocities_kn - own_velocity_kn * _FACTORS
    return np.minimum(
        _compute_min_distance(offsets_nm, before_kn, _DELAYS_H),
        _compute_min_distance(offsets_nm + before_kn * _DELAYS_H, after_kn, horizons_h),
    )


def _compute_min_distance(offsets_nm: Array, velocities_kn: Array, duration_h: Array) -> Array:
    times_h = -(offsets_nm * velocities_kn.conj()).real / (np.abs(velocities_kn) ** 2 + 1e-9)
    return np.abs(offsets_nm + velocities_kn * np.clip(times_h, 0, duration_h))


def _create_alteration(candidate: _Candidate, own_speed_kn: float, cpa_nm: float) -> Alteration:
    is_slow = candidate.manoeuvre is Manoeuvre.SLOW
    return Alteration(
        manoeuvre=candidate.manoeuvre,
        turn_deg=None if is_slow else int(candidate.amount),
        speed_kn=round(candidate.amount * own_speed_kn, 1) if is_slow else None,
        cpa_nm=round(cpa_nm, 2),
    )
