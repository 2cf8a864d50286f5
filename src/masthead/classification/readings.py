"""Summarizes how much a vessel's lights show of its status."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from masthead.classification.results import ClassProbabilities
from masthead.colregs import Color
from masthead.detection.light_detections import LightPoint
from masthead.report import Candidate, Reading

# Lights are legible if this many candidates together have this probability.
LEGIBLE_CANDIDATE_COUNT, MIN_LEGIBLE_PROBABILITY = 3, 0.75
MIN_CLUTTERED_PROBABILITY = 0.95  # the same, among cabin lights or in front of a lit shore
CONFIDENT_PROBABILITY = 0.9  # from which a status is named alone
_MIN_EXTENT_PX = 10
_MIN_DISTINCT_SCORE, _MAX_WEAK_LIGHT_COUNT = 0.8, 2
_IRREGULAR_STATUS_WEIGHT = 0.1  # enough to keep the network's order


def classify_reading(
    candidates: Sequence[Candidate],
    lights: Sequence[LightPoint],
    *,
    is_irregular: bool,
    is_cluttered: bool = False,
) -> Reading:
    """Return a contact's `reading`, from its `lights` and its `candidates`, likeliest first."""
    if is_irregular:
        return "irregular"
    if len(lights) == 1 and lights[0].classify_color() is Color.WHITE:
        return "single_white"
    if candidates[0].probability < CONFIDENT_PROBABILITY and _is_indistinct(lights):
        return "unreadable"
    probability = sum(candidate.probability for candidate in candidates[:LEGIBLE_CANDIDATE_COUNT])
    min_probability = MIN_CLUTTERED_PROBABILITY if is_cluttered else MIN_LEGIBLE_PROBABILITY
    return "legible" if probability >= min_probability else "unreadable"


def _is_indistinct(lights: Sequence[LightPoint]) -> bool:
    """Return whether `lights` lack a color, are too close together, or may be cabin lights."""
    if any(light.classify_color() is Color.UNKNOWN for light in lights):
        return True
    if sum(light.score < _MIN_DISTINCT_SCORE for light in lights) > _MAX_WEAK_LIGHT_COUNT:
        return True
    distances_px = [math.hypot(a.x - b.x, a.y - b.y) for a, b in combinations(lights, 2)]
    return max(distances_px, default=math.inf) < _MIN_EXTENT_PX


def flatten_probabilities(probabilities: ClassProbabilities) -> ClassProbabilities:
    """Return nearly uniform statuses and no other information, for lights that fit no vessel."""
    statuses, *others = (np.full_like(table, 1 / table.shape[-1]) for table in probabilities)
    statuses += _IRREGULAR_STATUS_WEIGHT * (probabilities.statuses - statuses)
    return ClassProbabilities(statuses, *others)
