"""One camera track: its lifecycle, and the estimators that it owns."""

import copy
import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from masthead.detection.light_detections import LightPoint
from masthead.report import Box, OwnShip
from masthead.tracking.association import (
    MAX_EXTRAPOLATION_S,
    MIN_GATE_PX,
    REIDENTIFICATION_GAP_S,
    AssociationFeatures,
    blend_features,
)
from masthead.tracking.clutter import ClutterClassifier
from masthead.tracking.compass_error import CompassState
from masthead.tracking.confirmation import TrackConfirmation
from masthead.tracking.hull_type import HullTypeEstimator
from masthead.tracking.light_character import LightCharacterEstimator
from masthead.tracking.measurements import Measurement
from masthead.tracking.motion import MotionEstimator
from masthead.tracking.regression import WINDOWS_S
from masthead.tracking.state import Appearance, TrackState
from masthead.tracking.status import StatusEstimator

MIN_GROWTH_HEIGHT_PX = 4
NEARBY_MARGIN_PX = 12


class FrameContext(NamedTuple):
    """What all tracks share in one frame."""

    time_s: float
    step_s: float
    lights: Sequence[LightPoint]
    px_deg: float
    min_score: float
    is_still: bool  # a single image, and not a frame of a video
    own: OwnShip
    compass: CompassState
    is_followed: bool = False


def expand_box(box: Box, margin_px: float) -> Box:
    """Return `box` expanded on each side by `margin_px` plus half its height."""
    left, top, right, bottom = box
    margin_px += (bottom - top) / 2
    return left - margin_px, top - margin_px, right + margin_px, bottom + margin_px


class LightIndex:
    """Lights sorted by x, so that a query does not scan all of them."""

    def __init__(self, lights: Iterable[LightPoint]) -> None:
        self._lights = sorted(lights)

    def select_nearby(self, box: Box, margin_px: float) -> list[LightPoint]:
        """Return the lights inside `expand_box(box, margin_px)`."""
        left, top, right, bottom = expand_box(box, margin_px)
        column = self._lights[bisect(self._lights, (left,)) : bisect(self._lights, (right,))]
        return [light for light in column if top < light.y < bottom]


@dataclass(slots=True)
class TrackHistory:
    """The estimators of one object. A copy can continue in another camera's track."""

    status: StatusEstimator = field(default_factory=StatusEstimator)
    motion: MotionEstimator = field(default_factory=MotionEstimator)
    hull_type: HullTypeEstimator = field(default_factory=HullTypeEstimator)
    updated_s: float = 0.0
    # What other cameras' tracks have added to the counts of the track that holds it.
    extra_tracked_s: float = 0.0
    extra_detection_count: int = 0


class Track:
    # These three are from the last detection.
    state: TrackState
    box: Box
    features: AssociationFeatures

    def __init__(self, time_s: float, source_start_s: float) -> None:
        self.id: int | None = None  # assigned when it is first reported
        self.confirmation = TrackConfirmation(time_s, source_start_s)
        self.clutter = ClutterClassifier()
        self.character = LightCharacterEstimator(source_start_s)
        self._history = TrackHistory()
        # Kept apart from the track's own, since the match between the cameras may be wrong.
        self._inherited: TrackHistory | None = None
        self._inherited_s = -math.inf
        self._hull_seen_s = -math.inf

    @property
    def last_seen_s(self) -> float:
        return self.confirmation.last_seen_s

    def inherit_history(self, donor: Track, bearing_offset_deg: float) -> None:
        """Continue a copy of the history of `donor`, which is the same object in another camera.

        `bearing_offset_deg` is the donor's bearing minus this track's, at one instant.
        """
        history = copy.deepcopy(donor._inherited or donor._history)
        history.motion.change_camera(bearing_offset_deg)
        history.extra_tracked_s += donor.confirmation.tracked_s - self.confirmation.tracked_s
        history.extra_detection_count += donor.confirmation.detection_count
        self._inherited, self._inherited_s = history, self.last_seen_s

    def discard_inherited_history(self) -> None:
        self._inherited = None

    def predict_features(self, time_s: float) -> AssociationFeatures:
        """Return the features to associate at `time_s`."""
        features, drift = self.features, self.state.kinematics.drift_deg_min
        if features.has_hull:  # the association extrapolates a hull's own rate
            return features._replace(is_tentative=True) if self.id is None else features
        if not drift or abs(drift.value) < 3 * drift.error:
            return features
        # Without this, lights that cross a steady bearing can take over its track and its alarm.
        change_deg = drift.value * min(time_s - self.last_seen_s, MAX_EXTRAPOLATION_S) / 60
        return features._replace(azimuth_deg=features.azimuth_deg + change_deg)

    @property
    def is_reportable(self) -> bool:
        return self.confirmation.is_reported and not self.clutter.is_clutter

    def update_features(self, time_s: float, features: AssociationFeatures) -> None:
        """Store this frame's `features`. Call it before `update_track`."""
        if features.has_hull:
            self._hull_seen_s = time_s
        elif time_s - self._hull_seen_s <= REIDENTIFICATION_GAP_S:
            # One light stands in for a missed hull, which must still fit when it is next detected.
            features = features._replace(size_deg=self.features.size_deg, has_hull=True)
        if features.has_hull and time_s > self.last_seen_s:
            features = blend_features(self.features, features, time_s - self.last_seen_s)
        self.features = features

    def update_track(
        self, frame: FrameContext, measurement: Measurement, light_index: LightIndex
    ) -> TrackState:
        """Add this frame's `measurement`, and return the new state."""
        time_s, detection = frame.time_s, measurement.detection
        self.box, confirmation = detection.box, self.confirmation
        confirmation.add_detection(
            time_s, frame.step_s, detection.undiscounted_score, is_followed=frame.is_followed
        )
        lights = [frame.lights[index] for index in detection.light_indices]
        nearby = light_index.select_nearby(self.box, NEARBY_MARGIN_PX) if lights else []
        self.character.add_detection(
            time_s, frame.step_s, lights, nearby, confirmation.detection_count
        )
        self.state = self._update_history(self._history, frame, measurement, lights)
        if time_s - self._inherited_s > WINDOWS_S[-1]:  # no fit reaches further back
            self._inherited = None
        if self._inherited:
            continued = self._update_history(self._inherited, frame, measurement, lights)
            self.state = self.state._replace(continued=continued)
        return self.state

    def _update_history(
        self,
        history: TrackHistory,
        frame: FrameContext,
        measurement: Measurement,
        lights: Sequence[LightPoint],
    ) -> TrackState:
        """Add `measurement`, with its `lights`, to `history`. Return the state that results."""
        # The donor's camera may be slightly ahead of this one.
        time_s = history.updated_s = max(frame.time_s, history.updated_s)
        detection, confirmation = measurement.detection, self.confirmation
        detection_count = confirmation.detection_count + history.extra_detection_count
        is_weak = detection.score < frame.min_score
        if classification := detection.classification:
            history.status.add_classification(
                time_s, classification, lights, detection_count, measurement.colored_height_px
            )
        if measurement.height_deg >= MIN_GROWTH_HEIGHT_PX * frame.px_deg and not is_weak:
            series = 0 if detection.has_hull else len(lights)
            history.motion.add_height(time_s, measurement.height_deg, series)
        appearance = history.hull_type.update_type(detection, frame.step_s)
        if frame.is_still:
            appearance = Appearance(detection.kind, detection.type, detection.type_probabilities)
        appearance = appearance._replace(
            paper=classification.paper if classification else None,
            is_drawing=bool(lights) and lights[0].drawn_probability > 0.5,
        )
        appearance = self._complete_appearance(
            history, appearance, has_lights=classification is not None
        )
        if appearance.flash:
            confirmation.add_flash()
        return TrackState(
            history.motion.update_motion(time_s, measurement, frame.own, frame.compass),
            appearance,
            confirmation.mean_score if is_weak else detection.score,
            detection,
            measurement.width_deg,
            measurement.height_deg,
            measurement.foot,
            confirmation.tracked_s + history.extra_tracked_s,
            is_confirmed=confirmation.is_confirmed,
        )

    def mark_missed(self, frame: FrameContext, stray_index: LightIndex) -> None:
        """Add a frame without a detection. `stray_index` has the lights of no detection."""
        if not frame.is_followed:
            self.confirmation.add_miss()
        if self.character.is_single_light:
            stray_lights = stray_index.select_nearby(self.box, MIN_GATE_PX)
            self.character.add_miss(frame.time_s, frame.step_s, stray_lights)

    def predict_state(self, frame: FrameContext) -> TrackState:
        """Return the coasted state, which holds the last compass bearing."""
        state = self.state.coast(frame.time_s - self.last_seen_s, frame.own.heading_deg)
        has_lights = bool(state.appearance.candidates)
        return state._replace(
            appearance=self._complete_appearance(
                self._history, state.appearance, has_lights=has_lights
            )
        )

    def _complete_appearance(
        self, history: TrackHistory, appearance: Appearance, *, has_lights: bool
    ) -> Appearance:
        if (flash := self.character.flash) or appearance.flash:
            appearance = appearance._replace(flash=flash)
        if self.character.is_mark:
            return appearance._replace(
                kind="mark",
                candidates=(),
                reading=None,
                aspect_deg=None,
                statuses=None,
                aspects=None,
            )
        if not has_lights:
            return appearance
        return history.status.apply_estimate(
            appearance, is_air_cushion=self.character.is_air_cushion
        )
