"""Applies the steering rules over a distribution of status, aspect and bearing."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.classification.results import ASPECT_BIN_CENTERS_DEG, ASPECT_BINS, STATUSES
from masthead.colregs import Branch, Duty, Manoeuvre
from masthead.colregs.steering import Ruling, Situation, apply_steering_rules, get_equivalent_status

# A role is given if the other roles have at most this probability. A wrong stand_on is worse.
MAX_DISSENT, MAX_STAND_ON_DISSENT = 0.03, 0.01
# A ruling with this probability still forbids a manoeuvre, and is shown as a branch.
MIN_BRANCH_PROBABILITY = 0.005
MIN_HEAD_ON_PROBABILITY = 0.3
_UNIFORM_STATUSES, _UNIFORM_ASPECTS = (np.full(n, 1 / n) for n in (len(STATUSES), ASPECT_BINS))
_ALL_BEARINGS_DEG = (-150, -60, 0, 60, 100, 150)


class AdviceResult(NamedTuple):
    ruling: Ruling
    branches: tuple[Branch, ...] = ()


def evaluate_rules(
    situation: Situation,
    statuses: Array | None,
    aspects: Array | None,
    bearing_deg: float | None,
    error_deg: float = 0,
) -> AdviceResult:
    """Return the ruling that the hypotheses agree on, or else `avoid` with its branches.

    `statuses` and `aspects` are probabilities. None, for them or `bearing_deg`, allows any value.
    """
    bearings_deg: Sequence[int] = _ALL_BEARINGS_DEG
    if bearing_deg is not None:
        # Whole degrees, rounded outward, so that the tables can be cached.
        radius_deg = min(2 * error_deg, 180)
        bearings_deg = range(floor(bearing_deg - radius_deg), ceil(bearing_deg + radius_deg) + 1)
    keys = (None if p is None else p.astype(float).tobytes() for p in (statuses, aspects))
    return _evaluate_rules(situation, bearings_deg, *keys)


@lru_cache(256)
def _evaluate_rules(
    situation: Situation, bearings_deg: Sequence[int], statuses: bytes | None, aspects: bytes | None
) -> AdviceResult:
    has_bearing = bearings_deg is not _ALL_BEARINGS_DEG
    joint = np.outer(
        np.frombuffer(statuses) if statuses else _UNIFORM_STATUSES,
        np.frombuffer(aspects) if aspects else _UNIFORM_ASPECTS,
    ).ravel()
    probabilities: dict[Ruling, float] = {}
    min_stand_on_probability = 1.0  # over the bearings
    tables = Counter(_build_ruling_table(situation, bearing_deg) for bearing_deg in bearings_deg)
    for (rulings, indices), bearing_count in tables.items():
        sums = np.bincount(np.frombuffer(indices, np.uint8), joint).tolist()
        pairs = list(zip(rulings, sums, strict=True))
        stand_on_probability = sum(p for ruling, p in pairs if ruling.role is Duty.STAND_ON)
        min_stand_on_probability = min(min_stand_on_probability, stand_on_probability)
        for ruling, probability in pairs:
            weighted = probability * bearing_count / len(bearings_deg)
            probabilities[ruling] = probabilities.get(ruling, 0) + weighted
    # Uniform weights are not probabilities, and exclude nothing.
    is_measured = statuses is not None and aspects is not None and has_bearing
    ranked = sorted((item for item in probabilities.items() if item[1] > 0), key=lambda i: -i[1])
    plausible = [ruling for ruling, p in ranked if p >= MIN_BRANCH_PROBABILITY * is_measured]
    forbidden = tuple(m for m in Manoeuvre if any(m in ruling.forbidden for ruling in plausible))
    discouraged = tuple(m for m in Manoeuvre if any(m in r.discouraged for r in plausible))
    first = ranked[0][0]._replace(forbidden=forbidden, discouraged=discouraged)
    if is_measured and (head_on := _find_head_on_ruling(ranked)):
        return AdviceResult(head_on._replace(forbidden=forbidden))
    if first.role is Duty.STAND_ON:
        is_agreed = is_measured and 1 - min_stand_on_probability <= MAX_STAND_ON_DISSENT
    else:
        dissent = sum(p for ruling, p in ranked if ruling.role is not first.role)
        is_agreed = dissent <= MAX_DISSENT * is_measured
    manoeuvres = tuple(m for m in first.manoeuvres if all(m in r.manoeuvres for r in plausible))
    if has_bearing and is_agreed:
        return AdviceResult(first._replace(manoeuvres=manoeuvres))

    reason = "who gives way is not certain" if has_bearing else "her bearing is not known"
    if len({ruling.reason for ruling in plausible}) == 1 and first.role is Duty.AVOID:
        reason = first.reason
    branches = _list_branches(ranked, MIN_BRANCH_PROBABILITY, is_measured=is_measured)
    if len(branches) < 2 and has_bearing:
        branches = _list_branches(ranked, 0, is_measured=is_measured)[:2]
    rule = first.rule if len({ruling.rule for ruling in plausible}) == 1 else 2
    return AdviceResult(
        Ruling(Duty.AVOID, rule, reason, manoeuvres, forbidden, discouraged), branches
    )


def _find_head_on_ruling(ranked: list[tuple[Ruling, float]]) -> Ruling | None:
    """Return the head-on ruling if only the exact angle is uncertain, as Rule 14(c) directs."""
    head_on = [(ruling, p) for ruling, p in ranked if ruling.role is Duty.BOTH_TURN_STARBOARD]
    if sum(p for _, p in head_on) < MIN_HEAD_ON_PROBABILITY:
        return None
    dissent = sum(p for ruling, p in ranked if not ruling.is_between_power_driven)
    return head_on[0][0] if dissent <= MAX_DISSENT else None


def _list_branches(
    ranked: list[tuple[Ruling, float]], min_probability: float, *, is_measured: bool
) -> tuple[Branch, ...]:
    probabilities: dict[tuple[Duty, int | None, str], float] = {}
    for ruling, probability in ranked:
        probabilities[ruling[:3]] = probabilities.get(ruling[:3], 0) + probability
    return tuple(
        Branch(
            condition=f"if {reason}",
            role=role,
            rule=rule,
            probability=round(probability, 3) if is_measured else None,
        )
        for (role, rule, reason), probability in probabilities.items()
        if probability >= min_probability * is_measured
    )


@lru_cache(1024)
def _build_ruling_table(situation: Situation, bearing_deg: int) -> tuple[tuple[Ruling, ...], bytes]:
    """Return the distinct rulings, and the index of the ruling for each status and aspect bin."""
    indices: dict[Ruling, int] = {}
    rows = {
        status: bytes(
            indices.setdefault(
                apply_steering_rules(situation, status, bearing_deg, aspect_deg), len(indices)
            )
            for aspect_deg in ASPECT_BIN_CENTERS_DEG.tolist()
        )
        for status in dict.fromkeys(map(get_equivalent_status, STATUSES))
    }
    return tuple(indices), b"".join(rows[get_equivalent_status(status)] for status in STATUSES)
