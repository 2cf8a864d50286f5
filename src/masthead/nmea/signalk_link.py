"""The state of a Signal K server, whose data arrives as sentences on a link of its own.

What NMEA cannot express comes in one proprietary sentence, so a recording replays that too.
"""

import math
from typing import Literal

from masthead.colregs import Status
from masthead.colregs.steering import IMMOBILE
from masthead.config.settings import Settings
from masthead.nmea.sentences import Sentence, compose_sentence
from masthead.report import OwnShip, OwnStatus

SIGNALK_LINK = 999
STATE_SENTENCE_TYPE = "PMHDK"
# The server's auto-state plugin repeats an unchanged state only every 10 minutes.
STATE_TIMEOUT_S = 660.0
# Above this speed, and for this long afterwards, own ship is not taken to be at anchor.
MAX_IMMOBILE_SPEED_KN, UNDER_WAY_HOLD_S = 1.0, 120.0

type AccessProblem = Literal["pending", "denied", "disabled", "refused", "read_only"]
# "unknown" is a state with no equivalent status, and None is no state at all.
type ReportedStatus = Status | Literal["unknown", "stale"] | None

ACCESS_MESSAGES: dict[str, str] = {
    "pending": "approve its request in the server, under Security, Access Requests",
    "denied": "its request was denied. Restart Masthead to ask again",
    "disabled": "the server takes no access request. Set signalk.token",
    "refused": "the server refuses its token",
    "read_only": "it may not write, so its alarms do not reach the server",
}


def compose_state_sentence(status: ReportedStatus, problem: AccessProblem | None) -> str:
    return compose_sentence(STATE_SENTENCE_TYPE, status, problem)


class SignalKState:
    """Combines `navigation.state` with the user's status, never to a more privileged result."""

    def __init__(self) -> None:
        self.access_message: str | None = None
        self._reported = ""
        self._has_reported = False
        self._under_way_s = -math.inf
        self._configured: Status | None = None
        self._last_followed: Status | None = None  # since the user's status last changed

    def receive_sentence(self, sentence: Sentence) -> None:
        self._reported = sentence.get_field(1)
        self._has_reported |= bool(self._reported)
        self.access_message = ACCESS_MESSAGES.get(sentence.get_field(2))

    def resolve_status(
        self, time_s: float, own: OwnShip, settings: Settings, *, is_lost: bool
    ) -> OwnStatus:
        """Return the status for advice at `time_s`. `is_lost` is whether the server is lost."""
        configured = settings.own.status
        if configured != self._configured:
            self._configured, self._last_followed = configured, None
        if (own.speed_kn or 0) > MAX_IMMOBILE_SPEED_KN:
            self._under_way_s = time_s
        if settings.shore or not (settings.signalk.follow_state and self._has_reported):
            return OwnStatus(status=configured, source="settings")
        if is_lost or self._reported not in Status:
            cause = "is not one that Masthead knows" if self._reported == "unknown" else "is stale"
            note = "Signal K is lost" if is_lost else f"Signal K's state {cause}"
            return self._select_fallback(
                note, is_fault=self._last_followed not in (None, Status.POWER_DRIVEN)
            )
        reported = Status(self._reported)
        claim = f"Signal K says {reported.replace('_', ' ')}"
        if reported in IMMOBILE and time_s - self._under_way_s <= UNDER_WAY_HOLD_S:
            return self._select_fallback(f"{claim}, but own ship is moving", is_fault=False)
        if _may_replace(configured, reported):
            self._last_followed = reported
            return OwnStatus(status=reported, source="signalk")
        return self._select_fallback(claim, is_fault=False)

    def _select_fallback(self, note: str, *, is_fault: bool) -> OwnStatus:
        """Return the user's status, unless there is none or Signal K last contradicted it."""
        if self._configured and self._last_followed in (None, self._configured):
            return OwnStatus(status=self._configured, source="settings", note=note, fault=is_fault)
        return OwnStatus(status=Status.POWER_DRIVEN, source="assumed", note=note, fault=is_fault)


def _may_replace(configured: Status | None, reported: Status) -> bool:
    """Return whether `reported` may replace the user's status `configured`.

    An engine says nothing against fishing or towing, so it overrides only sailing and anchoring.
    """
    if configured in (None, reported):
        return True
    if configured in IMMOBILE:
        return reported not in IMMOBILE
    return configured is Status.SAILING and reported is Status.POWER_DRIVEN
