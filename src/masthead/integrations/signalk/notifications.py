"""Mirrors alarms as Signal K notifications, and reads their acknowledgements back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from masthead.integrations.signalk.deltas import get_member
from masthead.report import Alarm, Risk

_CLEARED = {"state": "normal", "method": [], "message": ""}
_STOPPED = {"state": "alert", "method": ["visual"], "message": "Masthead has stopped: no lookout"}


@dataclass
class _Notification:
    """One sounding of an alarm. An escalation is a new one, which needs its own acknowledgement."""

    alarm: Alarm
    sounding_id: str = field(default_factory=lambda: uuid4().hex)
    is_confirmed: bool = False  # the server has shown it as not acknowledged
    was_reset: bool = False

    def build_value(self) -> dict[str, Any]:
        alarm = self.alarm
        value = {
            "state": "alarm" if alarm.level is Risk.DANGER else "warn",
            "method": ["visual"] if alarm.acknowledged else ["visual", "sound"],
            "message": alarm.text,
            "data": {"alarm": alarm.id, "contact": alarm.contact, "sounding": self.sounding_id},
        }
        # The server sets its own `status.acknowledged` from this key of NMEA 2000's alerts.
        return value | {"acknowledgeStatus": "Yes"} if alarm.acknowledged else value


class NotificationTable:
    """The notifications below `notifications.<name>`. It is not thread-safe."""

    def __init__(self, name: str) -> None:
        self._prefix = f"notifications.{name}."
        self._active: dict[str, _Notification] = {}  # by path
        self._published: dict[str, Any] = {}  # what the server has, apart from cleared ones
        self._paths_to_reset: set[str] = set()

    def update_alarms(self, alarms: Sequence[Alarm]) -> None:
        """Take the active alarms of the next report."""
        previous, self._active = self._active, {}
        for alarm in alarms:
            path = f"{self._prefix}{alarm.cause}{abs(alarm.id)}"
            notification = previous.get(path)
            if notification is None or alarm.raised:
                notification = _Notification(alarm)
            notification.alarm = alarm
            self._active[path] = notification

    def reset_connection(self) -> None:
        """Assume that the server has no notification, until `receive_value` shows otherwise."""
        self._published.clear()
        for notification in self._active.values():
            notification.was_reset = False

    def receive_value(self, path: str, value: object, *, is_cached: bool) -> int | None:
        """Take a value from the server. Return the id of the alarm that it acknowledges, if any."""
        if not path.startswith(self._prefix):
            return None
        if is_cached and get_member(value, "state") not in (None, "normal"):
            self._published[path] = value  # to be replaced or cleared
        notification = self._active.get(path)
        sounding_id = get_member(get_member(value, "data"), "sounding")
        if not notification or notification.alarm.acknowledged:
            return None
        if sounding_id != notification.sounding_id:
            return None
        if _is_sounding(value):
            notification.is_confirmed = True
        elif notification.is_confirmed:
            return notification.alarm.id
        elif not notification.was_reset:
            # The server keeps an earlier acknowledgement of a path until its state rises.
            notification.was_reset = True
            self._paths_to_reset.add(path)
        return None

    def collect_changes(self) -> list[tuple[str, Any]]:
        """Return the paths and values to publish, in order, and take them as published."""
        expected = {path: item.build_value() for path, item in self._active.items()}
        cleared_paths = (self._published.keys() - expected.keys()) | self._paths_to_reset
        changes = [(path, _CLEARED) for path in sorted(cleared_paths)]
        changes += [
            (path, value)
            for path, value in expected.items()
            if path in cleared_paths or value != self._published.get(path)
        ]
        self._published, self._paths_to_reset = expected, set()
        return changes

    def collect_final_changes(self) -> list[tuple[str, Any]]:
        """Return what replaces the alarms when the watch ends, so that it is not read as clear."""
        self.update_alarms([])
        return [(f"{self._prefix}stopped", _STOPPED), *self.collect_changes()]


def _is_sounding(value: object) -> bool:
    """A server without `status` shows an acknowledgement only by the loss of the sound method."""
    method, status = get_member(value, "method"), get_member(value, "status")
    is_silenced = get_member(status, "acknowledged") or get_member(status, "silenced")
    return not is_silenced and (not isinstance(method, list) or "sound" in method)
