"""Formats a ruling of the steering rules as advice in plain maritime English."""

from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from typing import Literal, get_args

from masthead.colregs.steering import (
    HEAD_ON_DEG,
    NO_RISK,
    TOWS,
    Duty,
    Manoeuvre,
    Ruling,
    Situation,
    Waters,
    apply_steering_rules,
)
from masthead.colregs.vessels import Status

ORDERS = {
    Duty.GIVE_WAY: "Give way",
    Duty.STAND_ON: "Stand on",
    Duty.BOTH_TURN_STARBOARD: "Both turn to starboard",
    Duty.AVOID: "Keep clear with care",
    Duty.MONITOR: "Keep watching",
}
_MANOEUVRE_TEXTS = {
    Manoeuvre.HOLD: "hold your course and speed",
    Manoeuvre.TURN_STARBOARD: "turn boldly to starboard",
    Manoeuvre.TURN_PORT: "turn boldly to port",
    Manoeuvre.SLOW: "slow down",
}


@dataclass(frozen=True, kw_only=True)
class Branch:
    """The role that follows from one hypothesis about a contact."""

    condition: str
    role: Duty
    rule: int | None
    probability: float | None


@dataclass(frozen=True, kw_only=True)
class Alteration:
    """The size of one manoeuvre, and the CPA that it gives."""

    manoeuvre: Manoeuvre
    turn_deg: int | None
    speed_kn: float | None  # the speed to slow to
    cpa_nm: float


@dataclass(frozen=True, kw_only=True)
class Advice:
    role: Duty
    rule: int | None
    text: str
    # The parts of text.
    order: str = ""
    reason: str = ""
    action: str | None = None
    assumes: tuple[str, ...] = ()
    branches: tuple[Branch, ...] = ()
    manoeuvres: tuple[Manoeuvre, ...] = ()  # the best first
    alterations: tuple[Alteration, ...] = ()  # one for each manoeuvre, where a trial was possible
    stage: int | None = None  # of Rule 17: 1 must hold on, 2 may act, 3 must act


def advise(
    own: Status | str,
    other: Status | str,
    *,
    bearing_deg: float,
    aspect_deg: float,
    risk: bool = True,
    restricted_visibility: bool = False,
    waters: Waters = "open",
    wind_deg: float | None = None,
    overtaking: Literal["own", "other"] | None = None,
    head_on_deg: float = HEAD_ON_DEG,
) -> Advice:
    """Return the advice for own ship, with status `own`, toward a vessel with status `other`.

    `bearing_deg` is that vessel's direction from own bow, `aspect_deg` own ship's direction from
    its bow, and `wind_deg` the true wind's direction from own bow. All are positive to starboard.
    """
    own, other = Status(own), Status(other)
    if not all(map(isfinite, (bearing_deg, aspect_deg, wind_deg or 0))):
        raise ValueError("angles must be finite")
    if waters not in get_args(Waters) or overtaking not in (None, "own", "other"):
        raise ValueError(f"waters must be one of {get_args(Waters)}, and overtaking own or other")
    situation = Situation(own, restricted_visibility, waters, wind_deg, overtaking, head_on_deg)
    ruling = apply_steering_rules(situation, other, bearing_deg, aspect_deg) if risk else NO_RISK
    assumes, is_clearing_mines = (
        list_assumptions(situation, ruling.role),
        other is Status.MINE_CLEARANCE,
    )
    return build_advice(ruling, assumes, is_tow=other in TOWS, is_clearing_mines=is_clearing_mines)


def list_assumptions(
    situation: Situation, role: Duty, *, is_risk_assumed: bool = True
) -> tuple[str, ...]:
    if role is Duty.MONITOR:
        return ("both hold course and speed",)
    sight = "not in sight" if situation.restricted_visibility else "in sight"
    waters = situation.waters.replace("open", "open water").replace("_", " ")
    return (*["risk of collision"] * is_risk_assumed, sight, waters)


@lru_cache(256)
def build_advice(
    ruling: Ruling,
    assumes: tuple[str, ...],
    *,
    is_tow: bool = False,
    is_clearing_mines: bool = False,
    pass_side: str | None = None,
    stage: int = 1,
    requires_sight: bool = False,
    priority_id: int | None = None,
    barred: tuple[Manoeuvre, int] | None = None,
    branches: tuple[Branch, ...] = (),
    alterations: tuple[Alteration, ...] = (),
) -> Advice:
    """Return `ruling` as advice.

    `requires_sight` makes standing on conditional on seeing the vessel by eye, and `priority_id`
    on first avoiding that contact. `barred` is the ruling's best manoeuvre, with the id of the
    contact that forbids it.
    """
    role, rule, reason, manoeuvres, *_ = ruling
    is_standing_on = role is Duty.STAND_ON
    if is_standing_on and stage == 1 and priority_id is None:
        manoeuvres = (Manoeuvre.HOLD,)
    if role is Duty.BOTH_TURN_STARBOARD:
        manoeuvres = manoeuvres[:1]  # slowing applies only if the turn is barred
    order = ORDERS[role] + " only if you can see her by eye" * (is_standing_on and requires_sight)
    order += f" (Rule {rule})" if rule else ""
    actions = []
    is_holding = manoeuvres == (Manoeuvre.HOLD,) and not (is_standing_on and stage == 1)
    alterations = tuple(item for item in alterations if item.manoeuvre in manoeuvres)
    if is_holding:  # one order, not a duty to keep clear followed by its opposite
        order, reason = "Hold your course and speed", "that keeps you clear of her for now"
        actions.append("Watch her until she is past and clear.")
    elif is_standing_on and stage > 1:
        order = "You may act now (Rule 17)" if stage == 2 else "Act now (Rule 17)"
        reason = "she should keep clear, and is still closing"
        actions.append("Sound five short blasts.")
    if is_standing_on and priority_id is not None:
        actions.append(f"But you must keep clear of contact {priority_id}.")
    if role is not Duty.MONITOR and not is_holding:
        actions.append(_format_manoeuvres(manoeuvres, alterations))
    if barred and manoeuvres != (Manoeuvre.HOLD,):
        barred_text = _MANOEUVRE_TEXTS[barred[0]].replace("boldly ", "")
        actions.append(f"Do not {barred_text}, because of contact {barred[1]}.")
    if is_tow:
        actions.append("Never pass between a tug and her tow.")
    if is_clearing_mines:
        actions.append("Keep at least 1,000 m from a vessel clearing mines (Rule 27(f)).")
    if pass_side:
        actions.append(f"Pass only on the side of her two greens, {pass_side} as you see her.")
    return Advice(
        role=role,
        rule=rule,
        text=" ".join([f"{order}: {reason}.", *actions]),
        order=order,
        reason=f"{reason[0].upper()}{reason[1:]}.",
        action=" ".join(actions) or None,
        assumes=assumes,
        branches=branches,
        manoeuvres=manoeuvres,
        alterations=alterations,
        stage=stage if is_standing_on else None,
    )


def _format_manoeuvres(
    manoeuvres: tuple[Manoeuvre, ...], alterations: tuple[Alteration, ...]
) -> str:
    if not manoeuvres:
        return "No manoeuvre is sure to help: look for yourself."
    texts = [*map(_format_alteration, alterations)] or [_MANOEUVRE_TEXTS[m] for m in manoeuvres]
    return ", or ".join(texts).capitalize() + "."


def _format_alteration(alteration: Alteration) -> str:
    if alteration.turn_deg is None:
        action = f"slow to {alteration.speed_kn:g} kn"
    else:
        action = (
            f"turn {alteration.turn_deg} degrees to {alteration.manoeuvre.removeprefix('turn_')}"
        )
    digits = 2 if alteration.cpa_nm < 0.2 else 1
    return f"{action} to pass {alteration.cpa_nm:.{digits}f} nm off"
