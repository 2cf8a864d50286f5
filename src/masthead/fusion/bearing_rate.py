"""A camera track's bearing rate since it could last have swapped ids with another track."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from masthead.geometry import wrap_deg
from masthead.tracking.state import Estimate, Kinematics, TrackState

# Two tracks within this bearing and this size ratio can swap ids unnoticed.
AMBIGUOUS_BEARING_DEG, AMBIGUOUS_SIZE_RATIO = 1.2, 1.8
# The tracker's drift spans about LONG_WINDOW_S. Until that is unambiguous, a short fit is used.
LONG_WINDOW_S, SHORT_WINDOW_S = 60.0, 10.0
MIN_BEARING_STD_DEG, SHORT_FIT_ERROR_DEG_MIN = 0.05, 2.0


def find_ambiguous_tracks(states: Sequence[TrackState]) -> list[bool]:
    """Return, for each of `states`, whether another has a similar bearing and size."""
    bearings_deg = np.array([state.kinematics.compass_bearing_deg for state in states])
    sizes_deg = np.array([max(state.width_deg, state.height_deg) + 0.3 for state in states])
    is_near = np.abs(wrap_deg(bearings_deg[:, None] - bearings_deg)) < AMBIGUOUS_BEARING_DEG
    is_similar = np.abs(np.log(sizes_deg[:, None] / sizes_deg)) < math.log(AMBIGUOUS_SIZE_RATIO)
    # Lights appear and disappear, so their extent is no reliable size.
    has_no_hull = np.array([not (s.detection and s.detection.has_hull) for s in states], bool)
    is_similar |= has_no_hull | has_no_hull[:, None]
    return ((is_near & is_similar).sum(1) > 1).tolist()


class BearingRateEstimator:
    def __init__(self) -> None:
        self.drift_deg_min: Estimate | None = None
        self.unambiguous_s = math.inf  # the time since the track was last ambiguous
        self._last_ambiguous_s = -math.inf
        self._samples: deque[tuple[float, float]] = deque()

    def add_sample(self, time_s: float, kinematics: Kinematics, *, is_ambiguous: bool) -> None:
        if is_ambiguous:
            self._last_ambiguous_s = time_s
        self.unambiguous_s = time_s - self._last_ambiguous_s
        self._samples.append((time_s, kinematics.compass_bearing_deg or 0))
        while time_s - self._samples[0][0] > min(SHORT_WINDOW_S, self.unambiguous_s):
            self._samples.popleft()
        if self.unambiguous_s > LONG_WINDOW_S and kinematics.drift_deg_min:
            self.drift_deg_min = kinematics.drift_deg_min
        else:
            self.drift_deg_min = self._fit_short_window() if len(self._samples) > 2 else None

    def _fit_short_window(self) -> Estimate:
        times_s, bearings_deg = np.array(self._samples).T
        minutes = (times_s - times_s.mean()) / 60
        changes_deg = wrap_deg(bearings_deg - bearings_deg[0])
        norm = math.sqrt(minutes @ minutes)
        slope = float(minutes @ changes_deg) / norm**2
        residuals = changes_deg - changes_deg.mean() - slope * minutes
        std_deg = max(math.sqrt(residuals @ residuals / (len(residuals) - 2)), MIN_BEARING_STD_DEG)
        return Estimate(slope, math.hypot(2 * std_deg / norm, SHORT_FIT_ERROR_DEG_MIN))
