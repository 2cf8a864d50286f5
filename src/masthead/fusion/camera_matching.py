"""Tests of whether two cameras' tracks can be one object."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from masthead.fusion.camera_groups import CameraTrack
from masthead.geometry import wrap_deg
from masthead.tracking.state import TrackState

# Two mountings' errors, and the parallax between them, beyond the objects' own widths.
MATCH_GATE_DEG = 2.0
# While unseen, an object's bearing rate may change by this factor.
RATE_FACTOR = 2.0
# A close vessel's rate changes faster than the tracker's fit follows, so a short window is used
# whenever the bearing changes by MIN_WINDOW_CHANGE_DEG within it.
RATE_WINDOW_S, MIN_WINDOW_CHANGE_DEG = 10.0, 2.0
# Two drifts agree within this factor, plus their errors and the tolerance.
DRIFT_FACTOR, DRIFT_TOLERANCE_DEG_MIN = 3.0, 1.0
MAX_SIZE_RATIO = 2.5  # of two heights of a hull, or two ranges


class BearingTrace:
    """Where a camera `track` was last detected, and how fast its bearing was changing."""

    def __init__(self, time_s: float, track: CameraTrack) -> None:
        self._samples: deque[tuple[float, float]] = deque()
        self.has_compass = False
        self.add_detection(time_s, track)

    def add_detection(self, time_s: float, track: CameraTrack) -> None:
        kinematics = track.best_state.kinematics
        compass_deg, samples = kinematics.compass_bearing_deg, self._samples
        if self.has_compass != (compass_deg is not None):
            samples.clear()
        self.track, self.seen_s, self.has_compass = track, time_s, compass_deg is not None
        self.bearing_deg = (kinematics.bearing_deg or 0) if compass_deg is None else compass_deg
        samples.append((time_s, self.bearing_deg))
        while len(samples) > 2 and time_s - samples[0][0] > RATE_WINDOW_S:
            samples.popleft()
        span_s, change_deg = time_s - samples[0][0], wrap_deg(self.bearing_deg - samples[0][1])
        self.rate_deg_s = kinematics.drift_deg_min.value / 60 if kinematics.drift_deg_min else 0.0
        if abs(change_deg) > MIN_WINDOW_CHANGE_DEG and span_s > RATE_WINDOW_S / 5:
            self.rate_deg_s = change_deg / span_s

    def predict_change_deg(self, time_s: float) -> float:
        return self.rate_deg_s * (time_s - self.seen_s)


def compute_gate_ratio(old: BearingTrace, new: BearingTrace) -> float:
    """Return how far `new` is from where `old` could be by then, as a multiple of the gate.

    Return NaN if only one of them has a compass bearing.
    """
    if old.has_compass != new.has_compass:
        return math.nan
    expected_deg = old.predict_change_deg(new.seen_s)
    low_deg, high_deg = sorted((expected_deg / RATE_FACTOR, expected_deg * RATE_FACTOR))
    change_deg = wrap_deg(new.bearing_deg - old.bearing_deg)
    gate_deg = MATCH_GATE_DEG + (old.track.state.width_deg + new.track.state.width_deg) / 2
    return max(low_deg - change_deg, change_deg - high_deg, 0) / gate_deg


def list_nearby_pairs(
    time_s: float, old: Sequence[BearingTrace], new: Sequence[BearingTrace]
) -> list[tuple[int, int]]:
    """Return the index pairs of `old` and `new` that `compute_gate_ratio` could put within 1."""
    bearings_deg, reaches_deg = np.array(
        [
            (t.bearing_deg, t.track.state.width_deg / 2 + abs(t.predict_change_deg(time_s)))
            for t in (*old, *new)
        ]
    ).T
    count = len(old)
    distances_deg = np.abs(wrap_deg(bearings_deg[:count, None] - bearings_deg[count:]))
    limits_deg = MATCH_GATE_DEG + RATE_FACTOR * (reaches_deg[:count, None] + reaches_deg[count:])
    return [(row, column) for row, column in np.argwhere(distances_deg <= limits_deg).tolist()]


def compare_drifts(first: TrackState, second: TrackState) -> bool | None:
    """Return whether the two drifts can be one object's, or None if either is unknown."""
    drifts = first.kinematics.drift_deg_min, second.kinematics.drift_deg_min
    if not (drifts[0] and drifts[1]):
        return None
    tolerance = DRIFT_TOLERANCE_DEG_MIN + 2 * math.hypot(drifts[0].error, drifts[1].error)
    if drifts[0].value * drifts[1].value > 0:
        tolerance += (DRIFT_FACTOR - 1) * min(abs(drifts[0].value), abs(drifts[1].value))
    return abs(drifts[0].value - drifts[1].value) <= tolerance


def can_be_same_object(first: CameraTrack, second: CameraTrack) -> bool:
    """Return whether drift, range and size allow it. A hull and a group of lights always fit."""
    if compare_drifts(first.state, second.state) is False:
        return False
    states = first.state, second.state
    ranges_nm = [s.kinematics.range_nm.value for s in states if s.kinematics.range_nm]
    heights_deg = [s.height_deg for s in states if s.detection and s.detection.has_hull]
    if not (first.is_uncropped and second.is_uncropped):  # the edge may crop a superstructure
        heights_deg = []
    return all(max(pair) <= MAX_SIZE_RATIO * min(pair) for pair in (ranges_nm, heights_deg) if pair)
