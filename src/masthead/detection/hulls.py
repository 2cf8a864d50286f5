"""Detects hulls, with a probability for each hull type."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from masthead.arrays import Array
from masthead.detection.boxes import BoxDetections, detect_in_full_image
from masthead.detection.pyramid import Pyramid
from masthead.inference.backend import InferenceBackend, Network

# Type probabilities are flattened below this score, or below this size in the network's input.
CONFIDENT_SCORE, CONFIDENT_SIZE_PX = 0.82, 80
NIGHT_SCORE_EXPONENT = 1.3  # lowers scores at night, when lit buildings resemble dim hulls


@dataclass(frozen=True)
class Hull:
    """One detected hull, in full-resolution pixels."""

    box: Array  # x1, y1, x2, y2
    score: float
    types: dict[str, float]  # in descending probability; empty for a craft too distant to classify


def to_hulls(detections: BoxDetections, types: Sequence[str]) -> list[Hull]:
    """Return `detections` as hulls. `types` names the classes; if it is empty, hulls get none."""
    rows = zip(detections.boxes, detections.scores.tolist(), detections.types.tolist(), strict=True)
    return [
        Hull(box, score, dict(sorted(zip(types, row, strict=False), key=lambda item: -item[1])))
        for box, score, row in rows
    ]


def smooth_type_probabilities(probabilities: Array, scores: Array, sizes_px: Array) -> Array:
    """Return `probabilities` flattened for hulls with low `scores` or small `sizes_px`.

    The network is overconfident about the type of tiny or out-of-distribution hulls.
    """
    exponents = np.minimum(1, scores / CONFIDENT_SCORE) ** 1.5
    exponents *= np.minimum(1, sizes_px / CONFIDENT_SIZE_PX) ** 0.5
    probabilities = probabilities ** np.maximum(exponents, 0.3)[..., None]
    return probabilities / probabilities.sum(-1, keepdims=True)


class HullDetector:
    """Detects hulls in the full image, scaled to the network's input. `types` lists its classes."""

    def __init__(
        self, model: str | os.PathLike[str] = "hull", *, backend: InferenceBackend | None = None
    ) -> None:
        self._network = Network(model, "hull", backend=backend)
        self.types = self._network.metadata.classes

    def __call__(self, pyramid: Pyramid, min_score: float) -> list[Hull]:
        """Return the hulls in `pyramid` that reach `min_score`, highest score first."""
        detections, scale = detect_in_full_image(self._network, pyramid, min_score)
        boxes, scores, probabilities = detections
        sizes_px = (boxes[:, 2:] - boxes[:, :2]).max(1) * scale
        probabilities = smooth_type_probabilities(probabilities, scores, sizes_px)
        scores = scores**NIGHT_SCORE_EXPONENT if pyramid.is_night else scores
        detections = BoxDetections(boxes, scores, probabilities)
        return to_hulls(detections.select_rows(scores >= min_score), self.types)
