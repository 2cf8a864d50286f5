"""Pools the hull network's type probabilities along one track."""

import math
from collections.abc import Mapping

from masthead.report import Kind
from masthead.tracking.detections import Detection
from masthead.tracking.state import Appearance

MARK_TYPE = "buoy"
CONFIDENT_TYPE_PROBABILITY = 0.85
# Consecutive frames repeat one view, and so one error. In video, the probability that names a
# type falls from 1 to CONFIDENT_TYPE_PROBABILITY over this much observation.
MIN_OBSERVED_S = 5.0
TIME_CONSTANT_S = 120.0


def select_type(
    probabilities: Mapping[str, float], min_probability: float = CONFIDENT_TYPE_PROBABILITY
) -> tuple[Kind, str | None]:
    """Return the kind, and the first of `probabilities` if it reaches `min_probability`."""
    best_type, probability = next(iter(probabilities.items()), (None, 0))
    hull_type = best_type if probability >= min_probability else None
    return "mark" if hull_type == MARK_TYPE else "vessel", hull_type


class HullTypeEstimator:
    """A weighted mean. A product would become certain of any error that frames share."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = {}
        self._weight = self._observed_s = 0.0

    def update_type(self, detection: Detection, step_s: float) -> Appearance:
        """Add `detection`, and return an appearance with the pooled kind and type."""
        if detection.type_probabilities:
            decay = math.exp(-step_s / TIME_CONSTANT_S)
            self._observed_s += min(step_s, MIN_OBSERVED_S / 2) if self._sums else 0
            self._weight = decay * self._weight + detection.score
            self._sums = {
                name: decay * self._sums.get(name, 0) + detection.score * probability
                for name, probability in detection.type_probabilities.items()
            }
        if not (self._sums and detection.has_hull):
            return Appearance()
        ranked = sorted(self._sums.items(), key=lambda item: -item[1])
        probabilities = {name: total / self._weight for name, total in ranked}
        missing_fraction = max(1 - self._observed_s / MIN_OBSERVED_S, 0)
        margin = missing_fraction * (1 - CONFIDENT_TYPE_PROBABILITY)
        kind, hull_type = select_type(probabilities, CONFIDENT_TYPE_PROBABILITY + margin)
        if detection.classification and len(detection.classification.lights) > 1:
            kind = "vessel"  # a buoy has one light
        return Appearance(kind, hull_type, probabilities)
