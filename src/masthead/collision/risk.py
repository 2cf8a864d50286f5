"""Rule 7: whether a track is a risk of collision. Uncertainty counts as risk."""

import math

from masthead.config.settings import Limits
from masthead.report import Risk
from masthead.tracking.state import Estimate, Kinematics, TrackState

# An alarmed track must exceed the limits by this factor to be cleared.
HYSTERESIS = 1.25
# Without a compass, or at close range, tracking for longer would add no information.
MIN_TRACKED_S = 5.0
# Thresholds on the probability of a close pass: for a new track, a drifting one and a steady one.
EARLY_THRESHOLD, DRIFTING_THRESHOLD, STEADY_THRESHOLD = 0.8, 0.55, 0.35
DANGER_THRESHOLD, CLEAR_THRESHOLD, WORST_CASE_CLEAR_THRESHOLD = 0.6, 0.1, 0.02
UNKNOWN_RATE = Estimate(0, math.inf)
_BY_SEVERITY = (Risk.CLEAR, Risk.POSSIBLE, Risk.WARNING, Risk.DANGER)
# Own course is uncertain by about this angle, which at long range exceeds a small CPA limit.
COURSE_ERROR_DEG = 2.0


def select_worse(first: Risk, second: Risk) -> Risk:
    return max(first, second, key=_BY_SEVERITY.index)


def assess_risk(state: TrackState, limits: Limits, *, is_alarmed: bool, is_tow: bool) -> Risk:
    """Return the risk that one sensor's `state` shows."""
    risk = _assess_approach(state.kinematics, limits, HYSTERESIS if is_alarmed else 1)
    if risk is None:
        risk = _assess_bearings(state, limits, is_alarmed=is_alarmed)
        # Drift clears neither a tow, nor a track whose CPA is inconclusive.
        if risk is Risk.CLEAR and (is_tow or state.kinematics.approach):
            risk = Risk.POSSIBLE
    if corrected := state.kinematics.corrected:
        corrected_state = state._replace(kinematics=corrected)
        risk = select_worse(risk, _assess_bearings(corrected_state, limits, is_alarmed=is_alarmed))
    return risk if state.is_confirmed or is_alarmed else Risk.POSSIBLE


def assess_stationary_risk(
    kinematics: Kinematics, limit_nm: float, limits: Limits, *, is_alarmed: bool
) -> Risk:
    """Return the risk of an object at rest, for which the CPA limit is `limit_nm`."""
    assert kinematics.approach
    assert kinematics.range_nm
    cpa_nm, _, tcpa_min, _ = kinematics.approach
    range_nm, margin = kinematics.range_nm.value, HYSTERESIS if is_alarmed else 1
    if tcpa_min is None or tcpa_min < 0:
        return Risk.CLEAR if range_nm > limit_nm else Risk.POSSIBLE
    if cpa_nm > limit_nm * HYSTERESIS:
        return Risk.CLEAR
    # A new alarm needs a CPA that noise in own course cannot explain, so it narrows with range.
    noise_nm = min(range_nm * math.radians(COURSE_ERROR_DEG), 0.75 * limit_nm) * (not is_alarmed)
    if cpa_nm + noise_nm > limit_nm * margin or tcpa_min > limits.tcpa_min * margin:
        return Risk.POSSIBLE
    return Risk.DANGER if cpa_nm < limit_nm / 2 and tcpa_min < limits.danger_min else Risk.WARNING


def _assess_approach(kinematics: Kinematics, limits: Limits, margin: float) -> Risk | None:
    """Return the risk from CPA and TCPA, or None if they are unknown or too imprecise."""
    if not (kinematics.approach and kinematics.range_nm):
        return None
    cpa_nm, error_nm, tcpa_min, _ = kinematics.approach
    is_wide = cpa_nm - 2 * error_nm > limits.cpa_nm * margin
    if tcpa_min is None:  # constant range, as of a neighbor at the berth
        return Risk.CLEAR if is_wide else Risk.POSSIBLE
    if tcpa_min < 0:
        is_far = kinematics.range_nm.value - 2 * kinematics.range_nm.error > limits.cpa_nm
        return Risk.CLEAR if is_far else Risk.POSSIBLE
    if is_wide:
        return Risk.CLEAR
    if error_nm > limits.cpa_nm:
        return None
    if cpa_nm > limits.cpa_nm * margin or tcpa_min > limits.tcpa_min * margin:
        return Risk.POSSIBLE
    is_urgent = cpa_nm < limits.cpa_nm / 2 and tcpa_min < limits.danger_min
    return Risk.DANGER if is_urgent else Risk.WARNING


def _assess_bearings(state: TrackState, limits: Limits, *, is_alarmed: bool) -> Risk:
    kinematics, margin = state.kinematics, HYSTERESIS if is_alarmed else 1
    # Growth is the inverse of the time to reach own ship.
    growth, growth_error = kinematics.growth_per_min or UNKNOWN_RATE
    min_growth, max_growth = growth - 3 * growth_error, growth + 3 * growth_error
    may_be_soon = max_growth >= 1 / limits.tcpa_min / margin
    probabilities = kinematics.cpa_model and kinematics.cpa_model.get_probabilities(limits)
    is_urgent = min_growth > 1 / limits.danger_min or (
        probabilities and probabilities.danger > DANGER_THRESHOLD
    )
    alarm = Risk.DANGER if is_urgent else Risk.WARNING
    is_established = is_alarmed or state.tracked_s >= MIN_TRACKED_S
    if kinematics.compass_bearing_deg is None:
        return alarm if is_established and may_be_soon else Risk.POSSIBLE
    if kinematics.range_nm:
        is_close = kinematics.range_nm.value < limits.cpa_nm
    else:
        is_close = state.height_deg > limits.close_deg
    if is_close:
        return alarm if is_established and max_growth >= 0 else Risk.POSSIBLE

    if (
        kinematics.min_drift_deg_min > margin * limits.drift_deg_min
        and probabilities
        and probabilities.close < CLEAR_THRESHOLD
        and probabilities.worst_case < WORST_CASE_CLEAR_THRESHOLD
    ):
        return Risk.CLEAR
    return alarm if may_be_soon and (is_alarmed or _is_threat(state, limits)) else Risk.POSSIBLE


def _is_threat(state: TrackState, limits: Limits) -> bool:
    """Return whether the bearings of a track that is not yet alarmed justify an alarm."""
    model = state.kinematics.cpa_model
    probability = model.get_probabilities(limits).close if model else 0
    if state.tracked_s < limits.steady_s:
        return probability > EARLY_THRESHOLD
    is_short_leg = not model or model.span_s < limits.steady_s / 3
    drift, error = state.kinematics.drift_deg_min or UNKNOWN_RATE
    if abs(drift) > max(min(2 * error, 3 * limits.drift_deg_min), limits.drift_deg_min):
        return probability > (EARLY_THRESHOLD if is_short_leg else DRIFTING_THRESHOLD)
    # Rule 7(a): if no drift has shown in all this time, a risk is deemed to exist.
    if not is_short_leg:
        return probability > STEADY_THRESHOLD
    # Own ship's turns may never leave a leg that is long enough to measure more.
    is_measured = error < 2 * limits.drift_deg_min or state.tracked_s >= 2 * limits.steady_s
    return is_measured or probability > EARLY_THRESHOLD
