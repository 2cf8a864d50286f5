"""Estimates one track's status and aspect, from its light classifications over time."""

from collections.abc import Sequence

from masthead.classification.dredger import find_clear_side
from masthead.classification.readings import classify_reading, flatten_probabilities
from masthead.classification.results import (
    STATUSES,
    ClassProbabilities,
    LightClassification,
    compute_aspect_interval,
    list_candidates,
)
from masthead.classification.smoothing import ClassificationSmoother, apply_flashing_yellow
from masthead.colregs import Status
from masthead.detection.light_detections import LightPoint
from masthead.tracking.role_evidence import RoleEvidence
from masthead.tracking.state import Appearance

MIN_DREDGING_PROBABILITY = 0.3
# A track is irregular above this running fraction of irregular frames. One frame adds less, and
# about a second of them adds more.
MIN_IRREGULAR_FRACTION, MAX_IRREGULAR_GAIN, IRREGULAR_TIME_CONSTANT_S = 0.4, 0.25, 2.0
_DREDGING = STATUSES.index(Status.DREDGING)


class StatusEstimator:
    def __init__(self) -> None:
        self._smoother: ClassificationSmoother | None = None
        self._clear_side = 0.0  # of a dredger: a running mean from -1 (left) to 1 (right)
        self._role_evidence = RoleEvidence()
        self._time_s, self._frame_count = 0.0, 0
        self._irregular_fraction = self._cluttered_fraction = 0.0
        self._lights: Sequence[LightPoint] = ()  # of the latest classification
        self._cache: tuple[ClassProbabilities, Appearance] | None = None

    def add_classification(
        self,
        time_s: float,
        classification: LightClassification,
        lights: Sequence[LightPoint],
        detection_count: int,
        colored_height_px: float,
    ) -> None:
        if self._smoother:
            self._smoother.add_classification(time_s, classification)
        else:
            self._smoother = ClassificationSmoother(time_s, classification)
        statuses = self._smoother.probabilities.statuses
        self._role_evidence.add_frame(
            time_s, statuses, len(classification.lights), colored_height_px
        )
        self._frame_count += 1
        gain = min((time_s - self._time_s) / IRREGULAR_TIME_CONSTANT_S, MAX_IRREGULAR_GAIN)
        gain, self._time_s = max(gain, 1 / self._frame_count), time_s
        self._irregular_fraction += gain * (classification.is_irregular - self._irregular_fraction)
        self._cluttered_fraction += gain * (classification.is_cluttered - self._cluttered_fraction)
        self._lights = lights[: len(classification.lights)]
        side = 0
        if statuses[_DREDGING] >= MIN_DREDGING_PROBABILITY:
            side = find_clear_side(lights)
        self._clear_side += (side - self._clear_side) * max(0.2, 1 / detection_count)

    def apply_estimate(self, appearance: Appearance, *, is_air_cushion: bool) -> Appearance:
        """Return `appearance` with the fields that the lights determine."""
        if not self._smoother:
            return appearance
        probabilities = self._smoother.probabilities
        if is_air_cushion:
            probabilities = apply_flashing_yellow(probabilities)
        is_irregular = self._irregular_fraction > MIN_IRREGULAR_FRACTION
        if is_irregular:
            probabilities = flatten_probabilities(probabilities)
        if not self._cache or self._cache[0] is not probabilities:
            statuses, aspects = self._role_evidence.adjust_probabilities(*self._smoother.plausible)
            estimate = Appearance(
                candidates=tuple(list_candidates(probabilities.statuses, *probabilities[2:])),
                aspect_deg=compute_aspect_interval(probabilities.aspects),
                statuses=probabilities.statuses if is_air_cushion else statuses,
                aspects=aspects,
            )
            self._cache = probabilities, estimate
        estimate = self._cache[1]
        if appearance.kind == "vessel":
            reading = classify_reading(
                estimate.candidates,
                self._lights,
                is_irregular=is_irregular,
                is_cluttered=self._cluttered_fraction > 0.5,
            )
            appearance = appearance._replace(
                candidates=estimate.candidates, reading=reading, aspect_deg=estimate.aspect_deg
            )
        if is_irregular:  # any status and aspect is possible
            return appearance._replace(statuses=None, aspects=None, is_legible=False)
        if abs(self._clear_side) > 0.4:
            appearance = appearance._replace(pass_side="right" if self._clear_side > 0 else "left")
        return appearance._replace(
            statuses=estimate.statuses,
            aspects=estimate.aspects,
            is_legible=self._role_evidence.is_legible,
        )
