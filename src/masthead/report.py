"""The public result types. Unknown values are None."""

import json
import math
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from masthead.colregs import Advice, Color, Role, Status, View

DEFAULT_MIN_SCORE = 0.3

Box = tuple[float, float, float, float]  # x1, y1, x2, y2
Health = Literal["ok", "lost", "frozen", "blind"]
Length = Literal["under_50m", "50m_or_more"]
Kind = Literal["vessel", "mark"]
Sensor = Literal["hull", "lights", "ais", "radar"]
Reading = Literal["legible", "single_white", "unreadable", "irregular"]
ContactFlag = Literal["no_ais", "lights_contradict_ais"]
# In rank order.
AlarmCause = Literal[
    "distress",
    "collision",
    "lost_target",
    "zone",
    "camera",
    "detector",
    "nmea",
    "signalk",
    "recorder",
    "output",
]
EndReason = Literal[
    "clear",
    "risk_subsided",
    "timed_out",
    "left_zone",
    "zone_removed",
    "recovered",
    "deactivated",
    "disabled",
    "merged",
]
CrossingDirection = Literal["left_to_right", "right_to_left", "top_to_bottom", "bottom_to_top"]


@dataclass(kw_only=True)
class Light:
    x: float
    y: float
    color: Color
    score: float
    contact: int | None = None
    role: Role | None = None


@dataclass(kw_only=True)
class Candidate:
    """One status that the lights allow, and what follows if it is the true status."""

    status: Status
    probability: float
    view: View | None
    length: Length | None
    making_way: bool | None


@dataclass(kw_only=True)
class PaperClass:
    """The output of the lights paper's two-stage classifier for one vessel."""

    indicators: list[int]  # M1 to M23
    view: View
    classes: list[int]  # of N1 to N36; from astern, all that share the stern label
    names: list[str]
    probability: float


@dataclass(frozen=True, kw_only=True)
class Flash:
    color: Color
    period_s: float


class Risk(StrEnum):
    CLEAR = "clear"
    POSSIBLE = "possible"  # not shown to be clear, but no cause for an alarm yet
    WARNING = "warning"
    DANGER = "danger"


ALARMING = (Risk.WARNING, Risk.DANGER)


@dataclass(kw_only=True)
class Contact:
    """One object in one report. docs/watch.md defines each field."""

    id: int = 0
    kind: Kind = "vessel"
    seen_by: list[Sensor]
    box: Box | None
    score: float
    type: str | None = None
    types: dict[str, float] = field(default_factory=dict)
    candidates: list[Candidate] = field(default_factory=list)
    aspect_deg: tuple[float, float] | None = None
    bearing_deg: float | None = None
    range_nm: float | None = None
    mmsi: int | None = None
    advice: Advice | None = None
    paper: PaperClass | None = None
    flash: Flash | None = None
    pass_side: Literal["left", "right"] | None = None  # of a dredger, as seen from own ship
    tow_with: int | None = None  # the id of its tow, or of its tug
    unseen_s: float = 0.0
    risk: Risk | None = None
    # Each error is one standard deviation.
    bearing_error_deg: float | None = None
    compass_bearing_deg: float | None = None
    drift_deg_min: float | None = None
    drift_error_deg_min: float | None = None
    growth_per_min: float | None = None
    growth_error_per_min: float | None = None
    range_error_nm: float | None = None
    cpa_nm: float | None = None
    cpa_error_nm: float | None = None
    tcpa_min: float | None = None
    tcpa_error_min: float | None = None
    position: tuple[float, float] | None = None  # latitude, longitude
    course_deg: float | None = None  # over the ground, as is speed_kn
    speed_kn: float | None = None
    name: str | None = None
    ais_status: str | None = None
    distress: Literal["man_overboard", "sart", "epirb"] | None = None
    radar_number: int | None = None
    flags: list[ContactFlag] = field(default_factory=list)
    passage: int | None = None  # the id of its Passage, once that has started
    passage_unverified: bool = False  # just after a gap, when it may be another vessel
    reading: Reading | None = None
    camera: str | None = None  # of several, the one with the best view

    @property
    def is_visible(self) -> bool:
        """Whether any camera sees it. `box` is only for the report's own camera."""
        return "hull" in self.seen_by or "lights" in self.seen_by


@dataclass(frozen=True, kw_only=True)
class OwnShip:
    """Own ship's instrument readings at one frame. NaN and infinity become None."""

    heading_deg: float | None = None  # true
    roll_deg: float | None = None  # starboard side down
    pitch_deg: float | None = None  # bow up
    course_deg: float | None = None
    speed_kn: float | None = None
    wind_deg: float | None = None  # where the true wind comes from, off the bow
    position: tuple[float, float] | None = None  # latitude, longitude

    def __post_init__(self) -> None:
        for name in _OWN_SHIP_SCALARS:
            object.__setattr__(self, name, _to_finite_float(getattr(self, name)))
        if self.position is not None:
            latitude, longitude = map(_to_finite_float, self.position)
            is_known = latitude is not None and longitude is not None
            object.__setattr__(self, "position", (latitude, longitude) if is_known else None)


_OWN_SHIP_SCALARS = [item.name for item in fields(OwnShip) if item.name != "position"]


def _to_finite_float(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


LinkState = Literal["ok", "quiet", "closed", "silent", "unreadable"]
LinkContent = Literal["instruments", "ais", "radar"]


@dataclass(frozen=True, kw_only=True)
class NmeaLinkStatus:
    number: int  # its position among the inputs, from 1
    state: LinkState
    carries: list[LinkContent]
    protocol: Literal["nmea", "signalk"] = "nmea"
    note: str | None = None  # why a Signal K server gives no access

    @property
    def is_lost(self) -> bool:
        return self.state not in ("ok", "quiet")


@dataclass(frozen=True, kw_only=True)
class NmeaStatus:
    health: Literal["ok", "lost"]  # lost if any of `links` is
    lost: list[str]  # of heading, position and speed: those that the feed has stopped giving
    sentences: int
    rejected: int
    note: str | None = None
    dropped: int = 0  # lines that arrived faster than they could be read
    links: list[NmeaLinkStatus] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class OwnStatus:
    """The status that the advice is for, where Signal K can change it."""

    status: Status | None
    source: Literal["settings", "signalk", "assumed"]
    note: str | None = None  # why Signal K's state is not followed
    fault: bool = False  # it was followed, and has stopped

    def describe_status(self) -> str:
        name = self.status.replace("_", " ") if self.status else "not set"
        origin = {"settings": "as set", "signalk": "from Signal K", "assumed": "assumed"}
        return f"{name} ({origin[self.source]}{f': {self.note}' if self.note else ''})"


@dataclass(frozen=True, kw_only=True)
class Alarm:
    id: int
    cause: AlarmCause
    contact: int | None
    zone: str | None = None
    level: Risk
    text: str
    title: str = ""  # with detail, the parts of text
    detail: str = ""
    since_s: float
    raised: bool  # true only in the frame in which it is new or escalates
    acknowledged: bool = False
    camera: str | None = None  # of several, the one that has failed or shows the cause


@dataclass(frozen=True, kw_only=True)
class AlarmEvent:
    event: Literal["alarm_raised", "alarm_escalated", "alarm_acknowledged", "alarm_cleared"]
    alarm: Alarm
    reason: EndReason | None = None  # for alarm_cleared


@dataclass(frozen=True, kw_only=True)
class Passage:
    """One vessel, from its first sighting to its last. docs/events.md defines each field."""

    id: int
    contact: int
    kind: Kind
    duration_s: float
    unseen_s: float
    seen_by: list[Sensor]
    type: str | None
    status: Status | None
    mmsi: int | None
    name: str | None
    closest_nm: float | None


@dataclass(frozen=True, kw_only=True)
class TrackEvent:
    event: Literal["track_started", "track_ended"]
    passage: Passage
    merged_into: int | None = None  # for track_ended: the passage that proved to be the same vessel


@dataclass(frozen=True, kw_only=True)
class CrossingEvent:
    event: Literal["line_crossed"] = "line_crossed"
    passage: Passage
    line: str
    direction: CrossingDirection


Event = AlarmEvent | TrackEvent | CrossingEvent


class Acknowledgement(NamedTuple):
    """Selects the alarms that match each field that is set: all alarms, if none is."""

    contact: int | None = None
    alarm: int | None = None


def format_utc(utc_s: float) -> str:
    """Return the Unix time `utc_s` as in `Report.utc`, such as 2026-03-14T22:00:00.000Z."""
    return datetime.fromtimestamp(utc_s, UTC).isoformat("T", "milliseconds")[:-6] + "Z"


@dataclass(kw_only=True)
class Report:
    schema: int = 1
    source: str | None
    camera: str | None = None  # its name among `[[cameras]]`
    frame: int
    time_s: float | None
    utc: str | None = None
    width: int | None  # None while a stream is lost
    height: int | None
    health: Health = "ok"
    camera_health: dict[str, Health | None] | None = None  # of each camera; None until it starts
    age_s: float | None = None  # of a live frame, when this report was made
    dropped: int | None = None  # live frames skipped since the previous report
    lights: list[Light]
    unread_lights: int = 0  # light proposals beyond the limit for one frame
    contacts: list[Contact]
    own_ship: OwnShip | None = None
    own_status: OwnStatus | None = None
    nmea: NmeaStatus | None = None
    alarms: list[Alarm] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # since the previous report

    @property
    def is_first(self) -> bool:
        """Whether it starts its source: with several cameras, whether none has reported before."""
        started = [name for name, health in (self.camera_health or {}).items() if health]
        return self.frame == 0 and started in ([], [self.camera])

    @property
    def camera_faults(self) -> dict[str | None, Health]:
        """The health of each camera that is not "ok", by name."""
        cameras = self.camera_health.items() if self.camera_health else [(None, self.health)]
        return {name: health for name, health in cameras if health and health != "ok"}

    @property
    def overall_health(self) -> Health:
        """The health of the first camera with a fault, so that "ok" holds for them all."""
        return next(iter(self.camera_faults.values()), "ok")

    def to_json(self) -> str:
        return json.dumps(self, default=vars, allow_nan=False)

    def to_dict(self) -> dict[str, Any]:
        return dict(json.loads(self.to_json()))
