"""Immutable, unrounded estimates of one track at one frame. Unknown values are None."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from masthead.arrays import Array
from masthead.geometry import wrap_deg
from masthead.report import Candidate, Flash, Kind, PaperClass, Reading
from masthead.tracking.cpa_probability import CpaModel
from masthead.tracking.detections import Detection


class Estimate(NamedTuple):
    value: float
    error: float  # one standard deviation


class Approach(NamedTuple):
    """The closest point of approach. `tcpa_min` is None if the range is constant."""

    cpa_nm: float
    cpa_error_nm: float
    tcpa_min: float | None
    tcpa_error_min: float | None = None


class GroundMotion(NamedTuple):
    speed_kn: float
    course_deg: float | None


class Kinematics(NamedTuple):
    bearing_deg: float | None = None  # relative to the bow
    bearing_error_deg: float | None = None
    compass_bearing_deg: float | None = None
    drift_deg_min: Estimate | None = None
    growth_per_min: Estimate | None = None
    range_nm: Estimate | None = None
    approach: Approach | None = None
    position: tuple[float, float] | None = None
    ground_motion: GroundMotion | None = None
    min_drift_deg_min: float = 0.0  # a lower bound on its magnitude, since own ship's last turn
    cpa_model: CpaModel | None = None  # from bearings alone
    # The same bearings without the compass's possible error, if that is significant.
    corrected: Kinematics | None = None
    # For an object that AIS or radar shows at rest: half its extent across own ship's track.
    stationary_half_width_nm: float | None = None

    @property
    def has_passed(self) -> bool:
        return self.approach is not None and (self.approach.tcpa_min or 0) < 0


class Appearance(NamedTuple):
    """What the object is, and which way it faces."""

    kind: Kind = "vessel"
    type: str | None = None
    type_probabilities: Mapping[str, float] = {}
    candidates: tuple[Candidate, ...] = ()
    aspect_deg: tuple[float, float] | None = None
    reading: Reading | None = None
    paper: PaperClass | None = None
    flash: Flash | None = None
    pass_side: Literal["left", "right"] | None = None
    # Probabilities over STATUSES and the aspect bins. None allows any value.
    statuses: Array | None = None
    aspects: Array | None = None
    # The lights show color, and are far enough apart that no signal can be hidden among them.
    is_legible: bool = False
    is_drawing: bool = False  # and so not to scale


class TrackState(NamedTuple):
    kinematics: Kinematics
    appearance: Appearance = Appearance()
    score: float = 1.0
    detection: Detection | None = None  # in this frame, for a camera track
    width_deg: float = 0.0
    height_deg: float = 0.0
    # The bottom center of the box, as fractions of the image's width and height.
    foot: tuple[float, float] | None = None
    tracked_s: float = 0.0
    unseen_s: float = 0.0  # positive while the track is coasted
    is_confirmed: bool = True  # detected often enough not to be a glint
    # The estimate that also uses the history from the camera that saw the object before.
    continued: TrackState | None = None

    def apply_heading(self, heading_deg: float | None) -> TrackState:
        """Return a copy whose bearing from the bow is for `heading_deg`, if that can be known."""
        compass_deg = self.kinematics.compass_bearing_deg
        if compass_deg is None or heading_deg is None:
            return self
        return self._replace(
            kinematics=self.kinematics._replace(bearing_deg=wrap_deg(compass_deg - heading_deg)),
            continued=self.continued and self.continued.apply_heading(heading_deg),
        )

    def coast(self, step_s: float, heading_deg: float | None) -> TrackState:
        """Return the state after `step_s` more without a detection, on the same compass bearing."""
        return self.apply_heading(heading_deg)._replace(
            detection=None,
            unseen_s=self.unseen_s + step_s,
            continued=self.continued and self.continued.coast(step_s, heading_deg),
        )
