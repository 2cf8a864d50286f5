"""The state that persists for one object, whichever sensors observe it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from masthead.colregs import Advice
from masthead.config.settings import Zone
from masthead.nmea.sensor_tracks import SensorTrack
from masthead.report import ALARMING, ContactFlag, EndReason, Risk
from masthead.tracking.state import Appearance, Kinematics, TrackState

type Overtaker = Literal["own", "other"]


@dataclass(eq=False, slots=True)
class AlarmCondition:
    """A debounced cause for an alarm. It is active while `level` is set."""

    level: Risk | None = None
    last_cause_s: float = -math.inf
    last_sustained_s: float = -math.inf  # when the cause had last lasted long enough to raise it
    pending_since_s: dict[Risk, float] = field(default_factory=dict)
    alarm_id: int | None = None  # of the alarm that covers it
    end_reason: EndReason | None = None


class OvertakingCandidate(NamedTuple):
    overtaker: Overtaker
    since_s: float
    own_heading_deg: float


@dataclass(slots=True)
class Encounter:
    """The history that the steering rules depend on."""

    overtaker: Overtaker | None = None  # once established
    overtaking_candidate: OvertakingCandidate | None = None
    at_risk_since_s: float | None = None
    stage: int = 1  # of Rule 17
    give_way_heading_deg: float | None = None  # own heading when own ship first had to give way
    has_turned: bool = False  # away from that heading

    def merge_encounter(self, other: Encounter) -> None:
        """Take over the obligations of `other`, which proved to concern the same vessel."""
        if other.overtaker == "own":
            self.overtaker = "own"
        if self.give_way_heading_deg is None:
            self.give_way_heading_deg = other.give_way_heading_deg
        times_s = (self.at_risk_since_s, other.at_risk_since_s)
        self.at_risk_since_s = min((t for t in times_s if t is not None), default=None)
        self.stage = max(self.stage, other.stage)


@dataclass(eq=False, slots=True)
class TrackSource:
    """One sensor's track of the object, with the risk and the alarm conditions that it shows alone.

    They are kept by source so that no association, right or wrong, can hide or reset them.
    """

    state: TrackState
    track: FusedTrack
    updated_s: float
    sensor_track: SensorTrack | None = None  # None for a camera
    camera: str | None = None  # the name of one of several
    is_held: bool = False  # `state` is from that camera's last frame, and this is another's
    # Another camera's track that has taken over the object, and so takes over the alarm.
    successor: TrackSource | None = None
    risk: Risk | None = None
    is_clear: bool = False  # when last observed, whether or not its alarm has ended
    # For a camera or a lost track: AIS or radar has shown the same risk, and so can show its end.
    is_corroborated: bool = False
    collision: AlarmCondition = field(default_factory=AlarmCondition)
    zones: dict[Zone, AlarmCondition] = field(default_factory=dict)
    last_foot: tuple[float, float] | None = None  # for the path through zones

    @property
    def is_alarmed(self) -> bool:
        return self.collision.level is not None


@dataclass(eq=False, slots=True)
class FusedTrack:
    """One object. `Contact` is its rounded snapshot for a report."""

    id: int
    # The fuser sets these in each frame.
    camera_sources: list[TrackSource] = field(default_factory=list)  # the best view first
    sensor_sources: list[TrackSource] = field(default_factory=list)  # the most informative first
    absent_sources: Sequence[TrackSource] = ()  # of cameras that saw it lately, and do not now
    camera_state: TrackState | None = None  # of all the cameras, without AIS or radar
    state: TrackState = TrackState(Kinematics())  # noqa: RUF009 (immutable)
    ais: SensorTrack | None = None
    radar: SensorTrack | None = None
    flags: tuple[ContactFlag, ...] = ()
    updated_s: float = -math.inf
    lights: Appearance = Appearance()  # noqa: RUF009 (as the camera last saw it)
    lights_seen_s: float = -math.inf
    status_agreed_s: float = math.inf  # when the lights last did not contradict the AIS status
    # The collision assessor sets these.
    encounter: Encounter = field(default_factory=Encounter)
    tow: FusedTrack | None = None  # the other vessel of a tug and its tow
    tow_linked_s: float = -math.inf
    risk: Risk | None = None
    advice: Advice | None = None

    @property
    def sources(self) -> list[TrackSource]:
        return self.camera_sources + self.sensor_sources

    @property
    def camera(self) -> str | None:
        """The name of the camera with the best view, or of the last to have had one."""
        return self.camera_sources[0].camera if self.camera_sources else None

    @property
    def frame_source(self) -> TrackSource | None:
        """The source that has a detection in the current frame's image."""
        return next((s for s in self.camera_sources if s.state.detection and not s.is_held), None)

    @property
    def is_obstacle(self) -> bool:
        """False for an aircraft or a distress beacon, to which the steering rules do not apply."""
        return self.ais is None or self.ais.kind not in ("aircraft", "beacon")

    @property
    def is_camera_only_risk(self) -> bool:
        """Whether a camera shows a risk that the associated AIS or radar track does not."""
        sensors = self.sensor_sources
        if not sensors or any(sensor.risk in ALARMING for sensor in sensors):
            return False
        return any(s.risk in ALARMING and not s.is_corroborated for s in self.camera_sources)

    @property
    def hazard_state(self) -> TrackState:
        """The state to act on: `state`, unless another source alone shows the risk."""
        if self.camera_state and (self.is_camera_only_risk or not self.sensor_sources):
            alarming = _find_alarming(self.camera_sources)
            if alarming is self.camera_sources[0]:
                return self.camera_state
            return alarming.state.continued or alarming.state
        alarming = _find_alarming(self.sensor_sources)
        if alarming is self.sensor_sources[0]:
            return self.state
        return self.state._replace(kinematics=alarming.state.kinematics)


def _find_alarming(sources: Sequence[TrackSource]) -> TrackSource:
    """Return the first of `sources` that shows a risk, or else the first of all."""
    return next((source for source in sources if source.risk in ALARMING), sources[0])
