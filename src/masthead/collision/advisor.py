"""Turns each track's ruling into advice whose manoeuvres suit all the tracks."""

from collections.abc import Sequence
from typing import NamedTuple

from masthead.collision.clearance import (
    get_stationary_limit_nm,
    get_track_limits,
    is_clearing_mines,
)
from masthead.collision.encounters import GIVING_WAY, advance_encounter, advance_stage
from masthead.collision.probabilistic_advice import AdviceResult
from masthead.collision.tows import is_possible_tow
from masthead.collision.trial_manoeuvres import TrialTarget, plan_manoeuvres
from masthead.colregs import Alteration, Duty, Manoeuvre
from masthead.colregs.advice import build_advice, list_assumptions
from masthead.colregs.steering import IMMOBILE, Ruling, Situation
from masthead.config.settings import Limits, Settings
from masthead.fusion.fused_track import FusedTrack
from masthead.geometry import from_polar
from masthead.nmea.motion import STOPPED_KN
from masthead.nmea.sensor_tracks import to_velocity_kn
from masthead.report import ALARMING, OwnShip, Risk
from masthead.tracking.state import Kinematics

FAR_CPA_LIMITS = 4  # a range, in multiples of limits.cpa_nm
HORIZON_TCPA_LIMITS = 2  # how far a trial looks ahead, in multiples of limits.tcpa_min
# With this many objects at rest, it is an anchorage, where the open-water CPA cannot be had.
MIN_ANCHORAGE_COUNT = 3
_ACTIONS = (Manoeuvre.TURN_STARBOARD, Manoeuvre.TURN_PORT, Manoeuvre.SLOW)


class _Plan(NamedTuple):
    """The result of the trial manoeuvres, for the tracks whose range and motion are known."""

    alterations: dict[FusedTrack, tuple[Alteration, ...]]
    threats: set[FusedTrack]


def update_advice(
    time_s: float, tracks: Sequence[FusedTrack], settings: Settings, own: OwnShip
) -> None:
    """Set the advice of `tracks`, and advance their encounters to `time_s`."""
    status, limits = settings.own.status, settings.limits
    if not tracks or status is None or status in IMMOBILE:
        return
    situation = Situation(
        status,
        settings.own.visibility == "restricted",
        settings.own.waters,
        # Quantized, so that a gust does not invalidate the cached ruling tables.
        None if own.wind_deg is None or status != "sailing" else 5 * round(own.wind_deg / 5),
        head_on_deg=limits.head_on_deg,
    )
    results = {track: advance_encounter(time_s, track, situation, own) for track in tracks}
    # Unconfirmed tracks are ignored, except in a single image, where none is confirmed.
    has_confirmed = any(track.state.is_confirmed for track in tracks)
    rulings = {
        track: result.ruling
        for track, result in results.items()
        if track.state.is_confirmed or not has_confirmed
    }
    objectors = {
        manoeuvre: [
            track
            for track, ruling in rulings.items()
            if manoeuvre not in ruling.manoeuvres and _is_endangered(track, manoeuvre, limits)
        ]
        for manoeuvre in _ACTIONS
    }
    plan = _plan_manoeuvres(rulings, objectors, limits, own)
    priority_id = next((track.id for track, r in rulings.items() if _has_priority(track, r)), None)
    for track, result in results.items():
        ruling, alterations, barred = _select_manoeuvres(track, result, plan, objectors, limits)
        kinematics = track.hazard_state.kinematics
        is_assumed = track.risk is Risk.POSSIBLE or _has_no_rates(kinematics)
        track.advice = build_advice(
            ruling,
            list_assumptions(situation, ruling.role, is_risk_assumed=is_assumed),
            is_tow=is_possible_tow(track),
            is_clearing_mines=is_clearing_mines(track),
            pass_side=track.state.appearance.pass_side,
            stage=advance_stage(time_s, track, limits),
            requires_sight=settings.own.visibility == "unknown",
            priority_id=priority_id,
            barred=barred,
            branches=result.branches,
            alterations=alterations,
        )


def _plan_manoeuvres(
    rulings: dict[FusedTrack, Ruling],
    objectors: dict[Manoeuvre, list[FusedTrack]],
    limits: Limits,
    own: OwnShip,
) -> _Plan:
    own_velocity_kn = to_velocity_kn(own.course_deg, own.speed_kn)
    is_all_clear = all(track.risk is Risk.CLEAR for track in rulings)
    if is_all_clear or not own_velocity_kn or abs(own_velocity_kn) < STOPPED_KN:
        return _Plan({}, set())
    stationary_limits_nm = {
        track: limit_nm
        for track in rulings
        if (limit_nm := get_stationary_limit_nm(track.sources[-1], limits, own))
    }
    is_anchorage = len(stationary_limits_nm) >= MIN_ANCHORAGE_COUNT
    targets = {}
    for track in rulings:
        limit_nm = get_track_limits(track, limits).cpa_nm
        if is_anchorage or track.risk is Risk.CLEAR:
            limit_nm = stationary_limits_nm.get(track, limit_nm)
        if target := _create_trial_target(track, limit_nm, limits):
            targets[track] = target
    horizon_min = HORIZON_TCPA_LIMITS * limits.tcpa_min
    if any(track.risk in ALARMING for track in rulings):
        # A meeting that is far in the future must not restrict the answer to a present risk.
        for track, target in targets.items():
            approach = track.hazard_state.kinematics.approach
            if approach and (approach.tcpa_min or 0) > horizon_min:
                targets[track] = target._replace(is_threat=False)
    threats = {track for track, target in targets.items() if target.is_threat}
    if not threats:
        return _Plan(dict.fromkeys(targets, ()), threats)
    untried = {m for m in _ACTIONS if any(track not in targets for track in objectors[m])}
    forbidden = untried.union(*(rulings[track].forbidden for track in threats))
    discouraged = {m for track in threats for m in rulings[track].discouraged}
    alterations = plan_manoeuvres(
        own_velocity_kn, [*targets.values()], forbidden, discouraged, horizon_min
    )
    return _Plan(dict(zip(targets, alterations, strict=True)), threats)


def _create_trial_target(track: FusedTrack, limit_nm: float, limits: Limits) -> TrialTarget | None:
    """Return None if the position or the motion of `track` is not known well enough."""
    kinematics = track.hazard_state.kinematics
    range_nm, approach, motion = kinematics.range_nm, kinematics.approach, kinematics.ground_motion
    if not (range_nm and approach and motion) or kinematics.compass_bearing_deg is None:
        return None
    if approach.cpa_error_nm > limits.cpa_nm:
        return None
    is_threat = (
        track.risk is not Risk.CLEAR and approach.cpa_nm < limit_nm and (approach.tcpa_min or 0) > 0
    )
    return TrialTarget(
        from_polar(range_nm.value, kinematics.compass_bearing_deg),
        0j if motion.course_deg is None else from_polar(motion.speed_kn, motion.course_deg),
        # With a margin, so that the measured CPA does not fall just short after the manoeuvre.
        limit_nm + min(approach.cpa_error_nm, limit_nm / 10) * is_threat,
        is_threat,
    )


def _select_manoeuvres(
    track: FusedTrack,
    result: AdviceResult,
    plan: _Plan,
    objectors: dict[Manoeuvre, list[FusedTrack]],
    limits: Limits,
) -> tuple[Ruling, tuple[Alteration, ...], tuple[Manoeuvre, int] | None]:
    """Return the ruling with its final manoeuvres, their alterations, and any barred one."""
    ruling = result.ruling
    if ruling.role is Duty.MONITOR:
        return ruling, (), None
    if track in plan.alterations:
        # All tracks share one plan, so that no two pieces of advice conflict.
        alterations = tuple(
            a for a in plan.alterations[track] if a.manoeuvre not in ruling.forbidden
        )
        manoeuvres = tuple(alteration.manoeuvre for alteration in alterations)
        has_other_hazard = any(
            other.risk in ALARMING and other not in plan.alterations
            for others in objectors.values()
            for other in others
        )
        if not plan.threats and not has_other_hazard:
            manoeuvres = (Manoeuvre.HOLD,)
        if plan.threats or manoeuvres:
            return ruling._replace(manoeuvres=manoeuvres), alterations, None
    approach = track.hazard_state.kinematics.approach
    is_open = approach and approach.cpa_nm > get_track_limits(track, limits).cpa_nm
    if is_open and track.encounter.has_turned:
        return ruling._replace(manoeuvres=(Manoeuvre.HOLD,)), (), None
    barred = next(((m, objectors[m][0].id) for m in ruling.manoeuvres[:1] if objectors[m]), None)
    manoeuvres = tuple(manoeuvre for manoeuvre in ruling.manoeuvres if not objectors[manoeuvre])
    return ruling._replace(manoeuvres=manoeuvres), (), barred


def _is_endangered(track: FusedTrack, manoeuvre: Manoeuvre, limits: Limits) -> bool:
    """Return whether `manoeuvre` may bring own ship nearer to `track`, judged without a trial."""
    kinematics = track.hazard_state.kinematics
    range_nm, error_nm = kinematics.range_nm or (0, 0)
    if track.risk is Risk.CLEAR and range_nm - 2 * error_nm > FAR_CPA_LIMITS * limits.cpa_nm:
        return False
    if kinematics.bearing_deg is None or track.risk in ALARMING:
        return True
    if manoeuvre is Manoeuvre.SLOW:
        return abs(kinematics.bearing_deg) > 90
    side = 1 if manoeuvre is Manoeuvre.TURN_STARBOARD else -1
    return 0 < side * kinematics.bearing_deg < 135


def _has_no_rates(kinematics: Kinematics) -> bool:
    return kinematics.drift_deg_min is None and kinematics.approach is None


def _has_priority(track: FusedTrack, ruling: Ruling) -> bool:
    """Return whether keeping clear of `track` comes before standing on for another."""
    if track.risk in ALARMING:
        return ruling.role is not Duty.STAND_ON
    return _has_no_rates(track.state.kinematics) and ruling.role in GIVING_WAY
