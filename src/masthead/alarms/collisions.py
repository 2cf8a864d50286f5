"""Collision and lost-target alarm conditions, grouped so that each hazard has one alarm."""

from collections.abc import Sequence

from masthead.alarms.conditions import (
    END_DELAY_S,
    end_condition,
    transfer_condition,
    update_condition,
)
from masthead.alarms.manager import AlarmManager, AlarmRequest
from masthead.alarms.messages import describe_collision, describe_lost_target
from masthead.config.settings import Limits
from masthead.fusion.fused_track import AlarmCondition, FusedTrack, TrackSource
from masthead.geometry import wrap_deg
from masthead.report import EndReason, Risk

# The end delay for a track that is no longer alarming, but is not shown to be clear either.
UNCERTAIN_END_DELAY_S = 120.0
# Tracks within this bearing, and with no range to separate them, share an alarm. One leaves it,
# and raises its own, when it has been further apart for the delay.
SAME_HAZARD_DEG, SEPARATION_DELAY_S = 1.5, 5.0
LOST_TARGET_DELAY_S = 5.0  # so that one bad radar scan raises nothing

type _Conditions = dict[FusedTrack, list[AlarmCondition]]


class CollisionMonitor:
    def __init__(self, manager: AlarmManager) -> None:
        self._manager = manager
        self._alarmed: list[TrackSource] = []  # in the order of their activation
        self._separated_since_s: dict[FusedTrack, float] = {}
        self._lost: dict[FusedTrack, AlarmCondition] = {}

    def update_conditions(
        self, time_s: float, step_s: float, tracks: Sequence[FusedTrack], limits: Limits
    ) -> list[AlarmRequest]:
        """Update the conditions of `tracks`, and return a request for each hazard."""
        for track in tracks:
            for source in track.sources:
                if source.sensor_track or not (source.state.unseen_s or source.is_held):
                    was_alarmed = source.is_alarmed
                    update_condition(source.collision, time_s, step_s, source.risk)
                    if source.is_alarmed and not was_alarmed:
                        self._alarmed.append(source)
        self._transfer_conditions()
        conditions: _Conditions = {}
        for source in self._alarmed:
            if reason := _find_end_reason(time_s, source, limits):
                end_condition(source.collision, reason)
            else:
                conditions.setdefault(source.track, []).append(source.collision)
        self._alarmed = [source for source in self._alarmed if source.is_alarmed]
        groups = self._group_hazards(time_s, conditions)
        return [
            _create_request(group, conditions) for group in groups
        ] + self._update_lost_targets()

    def _transfer_conditions(self) -> None:
        """Move the condition of each camera track that has a successor to that successor."""
        for source in self._alarmed:
            if source.successor:
                transfer_condition(source.collision, source.successor.collision)
        self._alarmed = [*dict.fromkeys(source.successor or source for source in self._alarmed)]

    def _group_hazards(self, time_s: float, conditions: _Conditions) -> list[list[FusedTrack]]:
        """Return the groups that share an alarm. A visible track leads each group that has one."""
        groups: list[list[FusedTrack]] = []
        alarm_ids = {
            track: {condition.alarm_id for condition in active} - {None}
            for track, active in conditions.items()
        }
        previous_since_s, self._separated_since_s = self._separated_since_s, {}

        def is_member(track: FusedTrack, leader: FusedTrack) -> bool:
            if not alarm_ids[track]:
                alarms = map(self._manager.get_alarm, alarm_ids[leader])
                return _can_join(track, leader, any(a and a.acknowledged for a in alarms))
            if alarm_ids[track].isdisjoint(alarm_ids[leader]):
                return False
            if track.state.unseen_s or leader.state.unseen_s or _is_same_hazard(track, leader):
                return True
            since_s = self._separated_since_s[track] = previous_since_s.get(track, time_s)
            return time_s - since_s < SEPARATION_DELAY_S

        for track in conditions:
            if group := next((group for group in groups if is_member(track, group[0])), None):
                is_replacement = group[0].state.unseen_s > max(track.state.unseen_s, 2)
                group.insert(0 if is_replacement else len(group), track)
            else:
                groups.append([track])
        return groups

    def _update_lost_targets(self) -> list[AlarmRequest]:
        """Return a request for each alarmed track whose risk no sensor observes any more."""
        observed = {source.track for source in self._alarmed if not source.state.unseen_s}
        previous, self._lost = self._lost, {}
        for source in self._alarmed:
            is_lost = source.sensor_track and source.state.unseen_s >= LOST_TARGET_DELAY_S
            if is_lost and (track := source.track) not in observed | self._lost.keys():
                self._lost[track] = previous.pop(track, AlarmCondition(Risk.WARNING))
        for track, condition in previous.items():
            end_condition(condition, "timed_out" if track.state.unseen_s else "recovered")
        return [
            AlarmRequest([c], "lost_target", Risk.WARNING, describe_lost_target(track), [track.id])
            for track, c in self._lost.items()
        ]


def _find_end_reason(time_s: float, source: TrackSource, limits: Limits) -> EndReason | None:
    condition, unseen_s = source.collision, source.state.unseen_s
    if source.risk is None:
        return "disabled"
    others = source.track.sources if source.sensor_track else source.track.sensor_sources
    if source.is_corroborated and unseen_s and all(other is source for other in others):
        return "merged"  # another camera track has replaced it on the same vessel
    # One noisy frame does not prolong a camera's alarm that AIS or radar shows to be over.
    last_s = condition.last_sustained_s if source.is_corroborated else condition.last_cause_s
    if source.is_clear:
        is_estimate = unseen_s and source.sensor_track and not source.is_corroborated
        return ("timed_out" if is_estimate else "clear") if time_s - last_s > END_DELAY_S else None
    if unseen_s and not source.is_corroborated:
        # An unobserved track may still be closing: wait until it must have passed.
        timeout_s = 60 * limits.tcpa_min
        return "timed_out" if time_s - last_s > timeout_s or unseen_s > 2 * timeout_s else None
    if any(other.is_alarmed for other in source.track.sources if other is not source) and unseen_s:
        return None
    return "risk_subsided" if time_s - last_s > UNCERTAIN_END_DELAY_S else None


def _can_join(track: FusedTrack, leader: FusedTrack, is_acknowledged: bool) -> bool:
    """Return whether the newly alarming `track` needs no alarm besides that of `leader`."""
    if not _is_same_hazard(track, leader):
        return False
    if not is_acknowledged or track.tow is leader:
        return True
    # A silenced alarm covers only the same object: one that replaces or overlaps the leader.
    state, leader_state = track.state, leader.state
    is_replacement = leader_state.unseen_s > 0 and state.tracked_s <= leader_state.unseen_s + 2
    return is_replacement or _compute_gap_deg(track, leader) < 0


def _is_same_hazard(track: FusedTrack, leader: FusedTrack) -> bool:
    if track.tow is leader:
        return True
    if track.state.kinematics.range_nm or leader.state.kinematics.range_nm:
        return False
    # A track that has long been out of view cannot account for a new one.
    is_recent = leader.state.unseen_s <= END_DELAY_S
    return is_recent and _compute_gap_deg(track, leader) < SAME_HAZARD_DEG


def _compute_gap_deg(first: FusedTrack, second: FusedTrack) -> float:
    """Return the angle between the tracks' nearer edges, which is negative if they overlap."""
    first_deg, second_deg = first.state.kinematics.bearing_deg, second.state.kinematics.bearing_deg
    if first_deg is None or second_deg is None:
        return 180
    half_widths_deg = (first.state.width_deg + second.state.width_deg) / 2
    return abs(wrap_deg(first_deg - second_deg)) - half_widths_deg


def _create_request(group: Sequence[FusedTrack], conditions: _Conditions) -> AlarmRequest:
    active = [condition for track in group for condition in conditions[track]]
    level = Risk.DANGER if any(c.level is Risk.DANGER for c in active) else Risk.WARNING
    message, ids = describe_collision(group[0], level), [track.id for track in group]
    return AlarmRequest(active, "collision", level, message, ids, camera=group[0].camera)
