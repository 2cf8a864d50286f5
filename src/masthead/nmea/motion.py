"""Velocity derived from a series of noisy, rounded positions."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.geometry import METRES_PER_NM

# Below this speed a course is noise, and many receivers omit it.
STOPPED_KN = 0.5
_KNOTS_PER_M_S = 3600 / METRES_PER_NM
# A fit uses the shortest window that is accurate enough, to minimise its lag in a turn.
_WINDOWS_S = (4, 6, 9, 13, 20, 30, 45, 70, 120)
_TARGET_ERROR_KN, _TARGET_ERROR_FRACTION = 0.2, 0.04
_MAX_ERROR_FRACTION = 0.2
# "At rest" is reported only once the positions rule out any higher speed than this.
_MAX_REST_KN = 1.3
# A position's error also drifts, as a random walk that no averaging removes.
_DRIFT_M_PER_ROOT_S = 0.6
_MIN_INTERVAL_S, _MAX_GAP_S, _MIN_SAMPLE_COUNT = 0.45, 30.0, 4
# The outlier gate allows for this acceleration, and for this jitter in arrival times.
_ACCELERATION_M_S2, _JITTER_S = 2.0, 1.5
_MAX_OUTLIER_COUNT = 3


class _Fit(NamedTuple):
    velocity_kn: complex
    error_kn: float  # one standard deviation on each axis
    rest_threshold_kn: float  # the highest speed that a stationary object's errors could give


class VelocityEstimator:
    """Fits a line to recent positions. `min_noise_m` is a floor for their standard deviation."""

    def __init__(self, min_noise_m: float) -> None:
        self._min_noise_m = self._noise_m = min_noise_m
        self._resolution_m = 0.0
        self._samples: deque[tuple[float, complex]] = deque()
        self._outlier_count = 0

    def add_position(self, time_s: float, position_nm: complex, resolution_nm: float = 0) -> None:
        """Add `position_nm` (north + east * j), whose digits were rounded to `resolution_nm`."""
        position_m, samples = position_nm * METRES_PER_NM, self._samples
        self._resolution_m = resolution_nm * METRES_PER_NM
        if samples and time_s - samples[-1][0] < _MIN_INTERVAL_S:
            return
        if samples and time_s - samples[-1][0] > _MAX_GAP_S:
            samples.clear()
        if len(samples) >= _MIN_SAMPLE_COUNT and self._is_outlier(time_s, position_m):
            self._outlier_count += 1
            if self._outlier_count < _MAX_OUTLIER_COUNT:
                return
            samples.clear()  # the positions have stepped, so earlier samples no longer apply
        self._outlier_count = 0
        samples.append((time_s, position_m))
        while time_s - samples[0][0] > _WINDOWS_S[-1]:
            samples.popleft()

    def _is_outlier(self, time_s: float, position_m: complex) -> bool:
        first_s, first_m = self._samples[-min(len(self._samples), 8)]
        last_s, last_m = self._samples[-1]
        velocity_m_s, elapsed_s = (last_m - first_m) / (last_s - first_s), time_s - last_s
        gate_m = 8 * self._noise_m + 2 * self._resolution_m + abs(velocity_m_s) * _JITTER_S
        gate_m += _ACCELERATION_M_S2 * elapsed_s * (elapsed_s + last_s - first_s) / 2
        return abs(position_m - last_m - velocity_m_s * elapsed_s) > gate_m

    def estimate_velocity_kn(self) -> complex | None:
        """Return the velocity, exactly 0 at rest, or None while the positions cannot tell."""
        if len(self._samples) < _MIN_SAMPLE_COUNT:
            return None
        times_s, positions_m = (np.array(column) for column in zip(*self._samples, strict=True))
        self._noise_m = max(_estimate_noise_m(times_s, positions_m), self._min_noise_m)
        resolution_m = max(self._resolution_m, _estimate_resolution_m(positions_m))
        best = None
        for window_s in _WINDOWS_S:
            start = int(np.searchsorted(times_s, times_s[-1] - window_s))
            if len(times_s) - start < _MIN_SAMPLE_COUNT:
                continue
            fit = _fit_line(times_s[start:], positions_m[start:], self._noise_m, resolution_m)
            if best and abs(fit.velocity_kn - best.velocity_kn) > best.rest_threshold_kn:
                break  # this window includes a manoeuvre
            best, speed_kn = fit, abs(fit.velocity_kn)
            if not start or fit.error_kn <= max(
                _TARGET_ERROR_KN, _TARGET_ERROR_FRACTION * speed_kn
            ):
                break
        if best is None:
            return None
        speed_kn = abs(best.velocity_kn)
        if speed_kn < max(best.rest_threshold_kn, STOPPED_KN):
            return 0j if best.rest_threshold_kn <= _MAX_REST_KN else None
        is_accurate = best.error_kn <= max(_MAX_ERROR_FRACTION * speed_kn, _TARGET_ERROR_KN)
        return best.velocity_kn if is_accurate else None


def _estimate_noise_m(times_s: Array, positions_m: Array) -> float:
    """Return the noise on each axis, from each position's offset from its two neighbours' chord."""
    fractions = (times_s[1:-1] - times_s[:-2]) / (times_s[2:] - times_s[:-2])
    chords_m = positions_m[:-2] + fractions * (positions_m[2:] - positions_m[:-2])
    variance_m2 = float(np.mean(np.abs(positions_m[1:-1] - chords_m) ** 2)) / 3
    return math.sqrt(variance_m2 * (1 + 8 / len(fractions)))  # few samples may understate it


def _estimate_resolution_m(positions_m: Array) -> float:
    """Return the smallest step of a series that repeats values, as one padded with zeros does."""
    steps_m = np.abs(np.diff(positions_m))
    is_repeat = steps_m == 0
    return float(steps_m[~is_repeat].min()) if is_repeat.any() and not is_repeat.all() else 0.0


def _fit_line(times_s: Array, positions_m: Array, noise_m: float, resolution_m: float) -> _Fit:
    centered_s, span_s = times_s - times_s.mean(), float(times_s[-1] - times_s[0])
    sum_squares_s2 = float(centered_s @ centered_s)
    velocity_m_s = complex(centered_s @ (positions_m - positions_m[0])) / sum_squares_s2
    noise_m_s = math.sqrt(noise_m**2 / sum_squares_s2 + _DRIFT_M_PER_ROOT_S**2 / span_s)
    # One step of the last digit, in the middle of the window, gives a slope of 1.5 steps per span.
    step_m_s = resolution_m / span_s
    return _Fit(
        velocity_m_s * _KNOTS_PER_M_S,
        math.hypot(noise_m_s, 0.4 * step_m_s) * _KNOTS_PER_M_S,
        math.hypot(3.5 * noise_m_s, 2 * step_m_s) * _KNOTS_PER_M_S,
    )
