"""Smooths the classification of one vessel's lights over time."""

import math

import numpy as np

from masthead.arrays import Array
from masthead.classification.results import STATUSES, ClassProbabilities, LightClassification
from masthead.colregs import Status

# Frames closer in time than this are redundant, so only the first of them is used.
MIN_INTERVAL_S = 0.19
TIME_CONSTANT_S = 4.0
MIN_TIME_CONSTANT_FRAMES = 6
PLAUSIBLE_TIME_CONSTANT_S = 8.0
# A frame's weight is multiplied by this for each light that the detector missed.
MISSED_LIGHT_WEIGHT = 0.2
# A light that is absent for this long was not missed: it is switched off or occluded.
LIGHT_TIMEOUT_S, LIGHT_TIMEOUT_FRAMES = 1.0, 4
CONTRADICTION_OVERLAP = 0.2  # two distributions that overlap no more than this contradict
_AIR_CUSHION_INDEX = STATUSES.index(Status.AIR_CUSHION)


class ClassificationSmoother:
    """An exponential moving average, starting from `classification` at `time_s`.

    Errors in consecutive frames are correlated, so multiplying them would be overconfident.
    `probabilities` is the average. `plausible` holds the status and aspect distributions with a
    decaying peak hold, so that a hypothesis that was recently probable is not yet ruled out.
    """

    def __init__(self, time_s: float, classification: LightClassification) -> None:
        self.probabilities = classification.probabilities
        self.plausible = self._peaks = self.probabilities.statuses, self.probabilities.aspects
        self._time_s, self._total_weight, self._frame_count = time_s, 1.0, 1
        self._typical_light_count = float(len(classification.lights))
        # The latest light count, with the start time and frame count of its unbroken streak.
        self._light_count = len(classification.lights)
        self._streak_start_s, self._streak_frames = time_s, 1

    def add_classification(self, time_s: float, classification: LightClassification) -> None:
        """Update `probabilities` and `plausible` with the `classification` at `time_s`."""
        self._frame_count += 1
        if time_s - self._time_s < MIN_INTERVAL_S and self._frame_count > MIN_TIME_CONSTANT_FRAMES:
            return
        interval_s, self._time_s = time_s - self._time_s, time_s
        decay = max(math.exp(-interval_s / TIME_CONSTANT_S), 1 - 1 / MIN_TIME_CONSTANT_FRAMES)
        missed_count = self._update_light_count(len(classification.lights), decay)
        weight = MISSED_LIGHT_WEIGHT**missed_count
        old, new = self.probabilities, classification.probabilities
        overlap = min(map(_compute_overlap, _to_marginals(old), _to_marginals(new), strict=True))
        # With no light missed, a contradiction is a real change, such as a turn: history resets.
        keeps_history = missed_count > 0.5 or overlap > CONTRADICTION_OVERLAP
        self._total_weight = weight + decay * self._total_weight * keeps_history
        self.probabilities = _interpolate_probabilities(old, new, weight / self._total_weight)
        peak_decay = math.exp(-interval_s / PLAUSIBLE_TIME_CONSTANT_S)
        statuses = np.maximum(peak_decay * self._peaks[0], self.probabilities.statuses)
        aspects = np.maximum(peak_decay * self._peaks[1], self.probabilities.aspects)
        self._peaks = statuses, aspects
        self.plausible = statuses / statuses.sum(), aspects / aspects.sum()

    def _update_light_count(self, light_count: int, decay: float) -> float:
        """Update the typical light count, and return by how much `light_count` fell short of it."""
        if light_count != self._light_count:
            self._light_count = light_count
            self._streak_start_s, self._streak_frames = self._time_s, 0
        self._streak_frames += 1
        streak_s = self._time_s - self._streak_start_s
        if streak_s >= LIGHT_TIMEOUT_S and self._streak_frames >= LIGHT_TIMEOUT_FRAMES:
            self._typical_light_count = light_count
        missed_count = max(self._typical_light_count - light_count, 0)
        gain = 1 - decay if missed_count else 0.5
        self._typical_light_count += (light_count - self._typical_light_count) * gain
        return missed_count


def apply_flashing_yellow(probabilities: ClassProbabilities) -> ClassProbabilities:
    """Return `probabilities` given a yellow flashing at 2 Hz, which only air-cushion craft show."""
    statuses = 0.02 * probabilities.statuses
    statuses[_AIR_CUSHION_INDEX] += 0.98
    views, lengths, ways = (table.copy() for table in probabilities[2:])
    for table in (views, lengths):
        table[_AIR_CUSHION_INDEX] = probabilities.statuses @ table
    return ClassProbabilities(statuses, probabilities.aspects, views, lengths, ways)


def _interpolate_probabilities(
    old: ClassProbabilities, new: ClassProbabilities, fraction: float
) -> ClassProbabilities:
    """Return the mixture of `old` and `new` in which `new` has the weight `fraction`."""
    statuses = old.statuses + fraction * (new.statuses - old.statuses)
    # A table that is conditional on status is mixed by each side's probability of that status.
    row_fractions = (fraction * new.statuses / np.maximum(statuses, 1e-12))[:, None]
    tables = zip(old[2:], new[2:], strict=True)
    return ClassProbabilities(
        statuses,
        old.aspects + fraction * (new.aspects - old.aspects),
        *(old_table + row_fractions * (new_table - old_table) for old_table, new_table in tables),
    )


def _to_marginals(probabilities: ClassProbabilities) -> tuple[Array, ...]:
    """Return the marginal distributions of status, aspect, view and making way."""
    statuses, aspects, views, _, ways = probabilities
    return statuses, aspects, statuses @ views, statuses @ ways


def _compute_overlap(first: Array, second: Array) -> float:
    """Return the histogram intersection of two distributions, from 0 to 1."""
    return float(np.minimum(first, second).sum())
