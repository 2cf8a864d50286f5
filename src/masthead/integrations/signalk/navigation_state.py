"""Reduces own ship's `navigation.state` and engine data to one status."""

import math
import re

from masthead.colregs import Status
from masthead.integrations.signalk.deltas import Update, parse_number
from masthead.nmea.signalk_link import STATE_TIMEOUT_S, ReportedStatus

# An engine's revolutions are periodic, and stop arriving when it is switched off.
REVOLUTIONS_TIMEOUT_S = 15.0
_MAX_ENTRY_COUNT = 64
_ENGINE_PATH = re.compile(r"propulsion\.[^.]+\.(revolutions|state)")
# The auto-state plugin can go on reporting "moored" for minutes after own ship has motored away.
_ENGINELESS_STATUSES = (Status.SAILING, Status.ANCHORED)
# The misspelling is the specification's.
_RESTRICTED = "restricted manouverability"
_STATUSES = {
    "motoring": Status.POWER_DRIVEN,
    "sailing": Status.SAILING,
    "anchored": Status.ANCHORED,
    "moored": Status.ANCHORED,
    "not-under-way": Status.ANCHORED,
    "aground": Status.AGROUND,
    "not under command": Status.NOT_UNDER_COMMAND,
    "constrained by draft": Status.CONSTRAINED_BY_DRAUGHT,
    "towing < 200m": Status.TOWING,
    "towing > 200m": Status.TOWING,
    "pushing": Status.PUSHING,
    "pilotage": Status.PILOT,
    "fishing": Status.FISHING,
    "fishing-hampered": Status.FISHING,
    "trawling": Status.TRAWLING,
    "trawling-shooting": Status.TRAWLING,
    "trawling-hauling": Status.TRAWLING,
    "mine clearance": Status.MINE_CLEARANCE,
    _RESTRICTED: Status.RESTRICTED,
    f"{_RESTRICTED} towing < 200m": Status.RESTRICTED_TOWING,
    f"{_RESTRICTED} towing > 200m": Status.RESTRICTED_TOWING,
    f"{_RESTRICTED} underwater operations": Status.DREDGING,
}


class NavigationStateTracker:
    def __init__(self) -> None:
        self._states: dict[str, tuple[float, Status | None]] = {}  # by source, with their times
        self._engine_expiries_s: dict[str, float] = {}  # by path, for those that show it running

    def receive_update(self, time_s: float, update: Update) -> None:
        time_s -= update.cached_age_s or 0
        for path, value in update.values.items():
            if path == "navigation.state":
                self._states.pop(update.source, None)
                self._states[update.source] = time_s, _STATUSES.get(str(value))
            elif match := _ENGINE_PATH.fullmatch(path):
                self._engine_expiries_s.pop(path, None)
                if match[1] == "state" and value == "started":
                    self._engine_expiries_s[path] = math.inf  # it is sent only when it changes
                elif match[1] == "revolutions" and parse_number(value):
                    self._engine_expiries_s[path] = time_s + REVOLUTIONS_TIMEOUT_S
        for table in (self._states, self._engine_expiries_s):
            while len(table) > _MAX_ENTRY_COUNT:
                del table[next(iter(table))]

    def get_status(self, time_s: float) -> ReportedStatus:
        """Return the status at `time_s`. It is power-driven if the evidence conflicts."""
        valid = {s for state_s, s in self._states.values() if time_s - state_s <= STATE_TIMEOUT_S}
        if not valid:
            return "stale" if self._states else None
        statuses = [status for status in valid if status]
        if not statuses:
            return "unknown"
        has_engine = any(time_s <= expiry_s for expiry_s in self._engine_expiries_s.values())
        is_conflicting = len(statuses) > 1 or (has_engine and statuses[0] in _ENGINELESS_STATUSES)
        return Status.POWER_DRIVEN if is_conflicting else statuses[0]
