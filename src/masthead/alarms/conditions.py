"""The debouncing that all alarm conditions of a track share."""

from masthead.fusion.fused_track import AlarmCondition
from masthead.report import ALARMING, EndReason, Risk
from masthead.tracking.flash_detection import MAX_PERIOD_S

RAISE_DELAY_S = 2.0  # for which the cause must last
END_DELAY_S = 30.0  # for which it must be absent


def update_condition(
    condition: AlarmCondition, time_s: float, step_s: float, level: Risk | None
) -> None:
    """Record that a frame, `step_s` after the previous one, shows `level` as the cause.

    Frames that do not show the track are skipped, so a light's eclipse does not restart the delay.
    """
    if time_s - condition.last_cause_s > max(MAX_PERIOD_S, 1.5 * step_s):
        condition.pending_since_s.clear()
    if level not in ALARMING:
        condition.pending_since_s.clear()
        return
    condition.last_cause_s = time_s
    if level is Risk.WARNING:
        condition.pending_since_s.pop(Risk.DANGER, None)
    for pending in ALARMING[: ALARMING.index(level) + 1]:  # a danger is also a warning
        if time_s - condition.pending_since_s.setdefault(pending, time_s) >= RAISE_DELAY_S:
            condition.last_sustained_s, condition.end_reason = time_s, None
            condition.level = Risk.DANGER if condition.level is Risk.DANGER else pending


def transfer_condition(condition: AlarmCondition, successor: AlarmCondition) -> None:
    """End the active `condition`, and make `successor` at least as severe under the same alarm."""
    if successor.level is not Risk.DANGER:
        successor.level = condition.level
    successor.last_cause_s = max(successor.last_cause_s, condition.last_cause_s)
    successor.last_sustained_s = max(successor.last_sustained_s, condition.last_sustained_s)
    successor.alarm_id, successor.end_reason = successor.alarm_id or condition.alarm_id, None
    end_condition(condition, "merged")


def end_condition(condition: AlarmCondition, reason: EndReason) -> None:
    condition.level, condition.alarm_id, condition.end_reason = None, None, reason
    condition.pending_since_s.clear()
