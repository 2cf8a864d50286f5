"""Each track's ruling, given the history of its encounter."""

import numpy as np

from masthead.classification.results import STATUSES
from masthead.collision.probabilistic_advice import AdviceResult, evaluate_rules
from masthead.collision.risk import UNKNOWN_RATE
from masthead.colregs import Branch, Duty, Manoeuvre, Status
from masthead.colregs.steering import NO_RISK, Ruling, Situation
from masthead.config.settings import Limits
from masthead.fusion.fused_track import Encounter, FusedTrack, Overtaker, OvertakingCandidate
from masthead.geometry import wrap_deg
from masthead.report import ALARMING, OwnShip, Risk
from masthead.tracking.compass_error import MIN_COURSE_SPEED_KN
from masthead.tracking.state import Kinematics, TrackState

# Overtaking is established once it has been the only ruling for this long, on a steady heading.
OVERTAKING_DELAY_S, STEADY_HEADING_DEG = 30.0, 10.0
# Without a range, Rule 17 permits action this long after the risk began.
MAY_ACT_DELAY_S = 60.0
LEEWAY_ERROR_DEG = 5.0  # of a bearing from the course, where there is no heading
_ANCHORED = np.eye(len(STATUSES))[STATUSES.index(Status.ANCHORED)]
_UNCONFIRMED_BRANCH = Branch(
    condition="if she is not what she seems", role=Duty.AVOID, rule=2, probability=None
)
GIVING_WAY = (Duty.GIVE_WAY, Duty.BOTH_TURN_STARBOARD)
_TURN_TOWARD_OBSTRUCTION = {"left": Manoeuvre.TURN_STARBOARD, "right": Manoeuvre.TURN_PORT}


def advance_encounter(
    time_s: float, track: FusedTrack, situation: Situation, own: OwnShip
) -> AdviceResult:
    """Return the ruling for `track`, and advance its encounter to `time_s`."""
    encounter, state = track.encounter, track.hazard_state
    if track.risk is Risk.CLEAR:
        if _get_range_trend(state.kinematics) > 0:
            encounter.overtaker = None  # finally past and clear
        encounter.overtaking_candidate = None
        encounter.at_risk_since_s = encounter.give_way_heading_deg = None
        encounter.has_turned = False
        return AdviceResult(NO_RISK)
    result = _evaluate_track(state, situation._replace(overtaking=encounter.overtaker), own)
    if (heading_deg := _get_heading_deg(own)) is not None:
        result = _apply_give_way_history(encounter, result, heading_deg)
    _establish_overtaking(time_s, track, result.ruling, own)
    return result


def _get_heading_deg(own: OwnShip) -> float | None:
    """Return own heading, or without a compass the course, if own ship is making way."""
    if own.heading_deg is None and (own.speed_kn or 0) >= MIN_COURSE_SPEED_KN:
        return own.course_deg
    return own.heading_deg


def _evaluate_track(state: TrackState, situation: Situation, own: OwnShip) -> AdviceResult:
    kinematics, appearance = state.kinematics, state.appearance
    bearing = kinematics.bearing_deg, kinematics.bearing_error_deg or 0
    compass_deg, heading_deg = kinematics.compass_bearing_deg, _get_heading_deg(own)
    if bearing[0] is None and compass_deg is not None and heading_deg is not None:
        bearing = wrap_deg(compass_deg - heading_deg), LEEWAY_ERROR_DEG
    if appearance.kind == "mark":
        # Swell makes a yacht's light flash, so only AIS can show that it is a fixed mark.
        statuses = _ANCHORED if kinematics.stationary_half_width_nm is not None else None
        ruling, branches = evaluate_rules(situation, statuses, None, *bearing)
        ruling = ruling._replace(role=Duty.AVOID, reason="it looks like a mark, and is not clear")
        return AdviceResult(ruling, branches)
    result = evaluate_rules(situation, appearance.statuses, appearance.aspects, *bearing)
    ruling = result.ruling
    if ruling.role is Duty.STAND_ON and (not appearance.is_legible or state.unseen_s):
        if not kinematics.ground_motion:
            return evaluate_rules(situation, None, None, *bearing)
        reason = "she should keep clear, but her lights do not confirm it"
        branch = Branch(
            condition=f"if {ruling.reason}", role=ruling.role, rule=ruling.rule, probability=None
        )
        result = AdviceResult(
            ruling._replace(role=Duty.AVOID, reason=reason), (branch, _UNCONFIRMED_BRANCH)
        )
    if appearance.pass_side:
        ruling, barred = result.ruling, _TURN_TOWARD_OBSTRUCTION[appearance.pass_side]
        manoeuvres = tuple(m for m in ruling.manoeuvres if m is not barred)
        ruling = ruling._replace(manoeuvres=manoeuvres, forbidden=(*ruling.forbidden, barred))
        return result._replace(ruling=ruling)
    return result


def _apply_give_way_history(
    encounter: Encounter, result: AdviceResult, heading_deg: float
) -> AdviceResult:
    """Return `result`, without `stand_on` if own ship has turned since it had to give way."""
    ruling, initial_deg = result.ruling, encounter.give_way_heading_deg
    if initial_deg is None:
        if ruling.role in GIVING_WAY:
            encounter.give_way_heading_deg = heading_deg
        return result
    encounter.has_turned = abs(wrap_deg(heading_deg - initial_deg)) > STEADY_HEADING_DEG
    if encounter.has_turned and (
        ruling.role is Duty.STAND_ON or _UNCONFIRMED_BRANCH in result.branches
    ):
        reason = "you were giving way to her, and she is not yet past and clear"
        return AdviceResult(ruling._replace(role=Duty.AVOID, rule=2, reason=reason))
    return result


def _establish_overtaking(time_s: float, track: FusedTrack, ruling: Ruling, own: OwnShip) -> None:
    encounter = track.encounter
    is_closing = _get_range_trend(track.state.kinematics) < 0
    if ruling.rule != 13 or ruling.role is Duty.AVOID or not is_closing or own.heading_deg is None:
        encounter.overtaking_candidate = None
        return
    overtaker: Overtaker = "own" if ruling.role is Duty.GIVE_WAY else "other"
    candidate = encounter.overtaking_candidate
    # Turning own stern to a crossing vessel does not make it an overtaker.
    if overtaker == "other" and not candidate and track.state.tracked_s > 2 * OVERTAKING_DELAY_S:
        return
    if (
        not candidate
        or candidate.overtaker != overtaker
        or abs(wrap_deg(own.heading_deg - candidate.own_heading_deg)) > STEADY_HEADING_DEG
    ):
        encounter.overtaking_candidate = OvertakingCandidate(overtaker, time_s, own.heading_deg)
    elif time_s - candidate.since_s >= OVERTAKING_DELAY_S:
        encounter.overtaker = overtaker


def advance_stage(time_s: float, track: FusedTrack, limits: Limits) -> int:
    """Return the stage of Rule 17, which does not decrease while the risk lasts."""
    encounter, kinematics = track.encounter, track.state.kinematics
    if track.risk not in ALARMING:
        encounter.stage = 1
        return 1
    if encounter.at_risk_since_s is None:
        encounter.at_risk_since_s = time_s
    may_act_min = 2 * limits.danger_min
    if kinematics.approach and kinematics.approach.tcpa_min is not None:
        is_soon = kinematics.approach.tcpa_min < may_act_min
    else:
        is_growing = (kinematics.growth_per_min or UNKNOWN_RATE).value > 1 / may_act_min
        is_soon = is_growing or time_s - encounter.at_risk_since_s > MAY_ACT_DELAY_S
    encounter.stage = max(encounter.stage, 3 if track.risk is Risk.DANGER else 1 + is_soon)
    return encounter.stage


def _get_range_trend(kinematics: Kinematics) -> int:
    """Return -1 if the range is closing, 1 if it is opening, and 0 if that is unknown."""
    if kinematics.approach and (tcpa_min := kinematics.approach.tcpa_min):
        return -1 if tcpa_min > 0 else 1
    growth, error = kinematics.growth_per_min or UNKNOWN_RATE
    return (growth < -3 * error) - (growth > 3 * error)
