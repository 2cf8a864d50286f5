"""The immutable result of analyzing one frame: the tracker's input."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from masthead.classification.results import LightClassification
from masthead.detection.glints import Glints
from masthead.detection.horizon import Horizon
from masthead.detection.hull_pixels import Descriptor
from masthead.detection.light_detections import LightDetections
from masthead.report import DEFAULT_MIN_SCORE, Box, Kind
from masthead.sources.health import ImageStatistics


class Detection(NamedTuple):
    """One object in one frame, seen by its hull, its lights or both."""

    box: Box
    score: float
    has_hull: bool
    kind: Kind = "vessel"
    type: str | None = None
    type_probabilities: Mapping[str, float] = {}
    classification: LightClassification | None = None
    light_indices: tuple[int, ...] = ()  # into FrameDetections.lights, classified or not
    stray_light_indices: tuple[int, ...] = ()  # on the hull: reported, but not used for flashes
    descriptor: Descriptor = ()  # of a hull's pixels
    has_unread_lights: bool = False  # its hull carries lights, and none is classified
    clutter_discount: float = 0.0  # what lit structure around its lights has taken off `score`

    @property
    def undiscounted_score(self) -> float:
        """The score that confirms a track, so that a lit shore delays no report and no alarm."""
        return self.score + self.clutter_discount

    @property
    def center_px(self) -> tuple[float, float]:
        left, top, right, bottom = self.box
        return (left + right) / 2, (top + bottom) / 2

    @property
    def seen_by(self) -> list[Literal["hull", "lights"]]:
        if not self.has_hull:
            return ["lights"]
        return ["hull", "lights"] if self.classification else ["hull"]


class FrameDetections(NamedTuple):
    """Everything that one frame shows."""

    size_px: tuple[int, int]  # width, height
    detections: tuple[Detection, ...] = ()  # by descending score
    lights: LightDetections = LightDetections.create_empty()
    horizon: Horizon | None = None
    min_score: float = DEFAULT_MIN_SCORE
    statistics: ImageStatistics | None = None
    unread_light_count: int = 0
    weak_hulls: tuple[Detection, ...] = ()  # below min_score: they continue tracks, and start none
    has_failed: bool = False  # the image could not be analyzed, so nothing is known of it
    glints: Glints = Glints()  # not among `lights`
    sky_height_px: float = 0.0  # above `horizon`, at night; 0 if that may not be the true horizon
    is_followed: bool = False  # its positions are measured, but its scores are an earlier search's
