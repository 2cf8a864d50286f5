"""The single store of alarms and their acknowledgements."""

import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, get_args

from masthead.fusion.fused_track import AlarmCondition
from masthead.report import Acknowledgement, Alarm, AlarmCause, AlarmEvent, EndReason, Risk

# Acknowledging this contact id silences the alarms that have no contact.
EQUIPMENT_CONTACT = 0
# A replay cannot reproduce these, so they must not shift the other alarms' ids.
_FIXED_IDS: dict[AlarmCause, int] = {"recorder": 0, "output": -1, "detector": -2}
_CAUSE_RANKS = {cause: rank for rank, cause in enumerate(get_args(AlarmCause))}


class AlarmMessage(NamedTuple):
    """A `detail` that starts in lower case continues the title after a colon."""

    title: str
    detail: str = ""

    @property
    def text(self) -> str:
        separator = ":" if self.detail[:1].islower() else "."
        return f"{self.title}{separator} {self.detail}".rstrip()


class AlarmRequest(NamedTuple):
    """One hazard that needs an alarm in this frame, because its `conditions` are active."""

    conditions: Sequence[AlarmCondition]
    cause: AlarmCause
    level: Risk
    message: AlarmMessage
    contacts: Sequence[int] = ()  # the first is the alarm's own
    zone: str | None = None
    is_worse: bool = False  # sound again, even at the same level
    camera: str | None = None


@dataclass
class _ActiveAlarm:
    alarm: Alarm
    conditions: Sequence[AlarmCondition]
    contacts: Collection[int]


class AlarmManager:
    """Gives each request one alarm, which follows its conditions. It is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ids = count(1)
        self._active: dict[int, _ActiveAlarm] = {}
        self._events: list[AlarmEvent] = []
        self._last_requests: list[AlarmRequest] = []

    def get_alarm(self, alarm_id: int | None) -> Alarm | None:
        """Return the current state of an active alarm, or None."""
        active = None if alarm_id is None else self._active.get(alarm_id)
        return active.alarm if active else None

    def refresh_alarm(self, alarm: Alarm) -> Alarm:
        """Return `alarm`, from an earlier report, as acknowledged if it has been since."""
        current = self.get_alarm(alarm.id)
        is_acknowledged = current and current.acknowledged and current.since_s == alarm.since_s
        return replace(alarm, acknowledged=True) if is_acknowledged else alarm

    def acknowledge(self, selection: Acknowledgement) -> int:
        """Silence the alarms that match all set fields of `selection`. Return how many."""
        with self._lock:
            matching = [
                active
                for active in self._active.values()
                if not active.alarm.acknowledged
                if selection.alarm in (None, active.alarm.id)
                if selection.contact in (None, *(active.contacts or [EQUIPMENT_CONTACT]))
            ]
            for active in matching:
                active.alarm = replace(active.alarm, acknowledged=True, raised=False)
                self._events.append(AlarmEvent(event="alarm_acknowledged", alarm=active.alarm))
            return len(matching)

    def update_alarms(
        self, time_s: float, requests: Iterable[AlarmRequest]
    ) -> tuple[list[Alarm], list[AlarmEvent]]:
        """Return the active alarms in rank order, and the events since the previous call."""
        with self._lock:
            unclaimed, self._active = dict(self._active), {}
            self._last_requests = list(requests)
            for request in self._last_requests:
                ids = dict.fromkeys(condition.alarm_id for condition in request.conditions)
                previous = [unclaimed.pop(i).alarm for i in ids if i is not None and i in unclaimed]
                alarm = self._update_alarm(time_s, request, previous)
                self._active[alarm.id] = _ActiveAlarm(alarm, request.conditions, request.contacts)
                for condition in request.conditions:
                    condition.alarm_id = alarm.id
            for active in unclaimed.values():
                reasons = (c.end_reason for c in active.conditions if c.end_reason)
                self._emit_cleared(active.alarm, next(reasons, "merged"))
            events, self._events = self._events, []
            return sorted(
                (active.alarm for active in self._active.values()), key=_rank_alarm
            ), events

    def update_process_alarms(
        self, time_s: float, requests: Iterable[AlarmRequest]
    ) -> tuple[list[Alarm], list[AlarmEvent]]:
        """Like `update_alarms` for the causes with fixed ids. All other alarms stay as they are."""
        held = [
            r._replace(is_worse=False) for r in self._last_requests if r.cause not in _FIXED_IDS
        ]
        return self.update_alarms(time_s, [*held, *(r for r in requests if r.cause in _FIXED_IDS)])

    def _update_alarm(self, time_s: float, request: AlarmRequest, previous: list[Alarm]) -> Alarm:
        """Return the alarm for `request`, which continues the worst and oldest of `previous`."""
        base = min(previous, key=_rank_alarm, default=None)
        for alarm in previous:
            if alarm is not base:
                self._emit_cleared(alarm, "merged")
        was_danger = base is not None and base.level is Risk.DANGER
        is_escalated = request.is_worse or (request.level is Risk.DANGER and not was_danger)
        is_raised = not base or is_escalated
        if base:
            alarm_id = base.id
        else:
            alarm_id = _FIXED_IDS[request.cause] if request.cause in _FIXED_IDS else next(self._ids)
        message = request.message
        alarm = Alarm(
            id=alarm_id,
            cause=request.cause,
            contact=request.contacts[0] if request.contacts else None,
            zone=request.zone,
            level=Risk.DANGER if was_danger else request.level,
            title=message.title,
            detail=message.detail[:1].upper() + message.detail[1:],
            text=message.text,
            since_s=base.since_s if base else round(time_s, 3),
            raised=is_raised,
            acknowledged=not is_raised and all(alarm.acknowledged for alarm in previous),
            camera=request.camera,
        )
        if is_raised:
            event = AlarmEvent(event="alarm_escalated" if base else "alarm_raised", alarm=alarm)
            self._events.append(event)
        return alarm

    def _emit_cleared(self, alarm: Alarm, reason: EndReason) -> None:
        alarm = replace(alarm, raised=False)
        self._events.append(AlarmEvent(event="alarm_cleared", alarm=alarm, reason=reason))


def _rank_alarm(alarm: Alarm) -> tuple[int, bool, int]:
    return _CAUSE_RANKS[alarm.cause], alarm.level is not Risk.DANGER, alarm.id
