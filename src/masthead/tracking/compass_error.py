"""Estimates how much of the heading's change could be compass error rather than a turn.

A wandering compass adds its rate to every compass bearing, and so can make a collision course look
like a drift. Two references check it. Under way, it is the GPS course. Otherwise it is the image:
a slow change of heading may be no turn at all, and then the relative bearings are the true ones.
Neither check is proof, since leeway changes and helmsmen wander, so both hypotheses are kept.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from masthead.geometry import wrap_deg
from masthead.report import OwnShip
from masthead.tracking.regression import MIN_BINS, SlopeEstimator, estimate_bin_variance

MIN_COURSE_SPEED_KN = 2.0  # below it, the GPS course is too noisy
# A slower error does not matter, and a faster change of heading is a real turn.
MIN_RATE_DEG_MIN, MAX_RATE_DEG_MIN = 0.2, 10.0
_SMOOTHING_BINS = 5  # averages out yaw
SECONDS_PER_POLYNOMIAL_DEGREE = 80


class CompassError(NamedTuple):
    curve_deg: Polynomial  # a function of time, up to a constant
    start_s: float  # from when the curve is valid, with no real turn since


class CompassState(NamedTuple):
    last_turn_s: float
    error: CompassError | None  # None if it is negligible


class CompassErrorEstimator:
    def __init__(self) -> None:
        self.error: CompassError | None = None
        self._headings = SlopeEstimator(0.05)
        self._heading_deg = 0.0
        self._offsets = SlopeEstimator(0.05)
        self._offset_deg, self._has_course = 0.0, False

    def update_error(self, time_s: float, own: OwnShip) -> None:
        if own.heading_deg is None:
            return
        # The thresholds differ, so that a speed near one does not restart the series repeatedly.
        min_speed_kn = MIN_COURSE_SPEED_KN / (2 if self._has_course else 1)
        course_deg = own.course_deg if (own.speed_kn or 0) >= min_speed_kn else None
        if self._has_course != (course_deg is not None):
            self._has_course = course_deg is not None
            self._offsets, self._headings = SlopeEstimator(0.05), SlopeEstimator(0.05)
            self.error = None
        self._heading_deg += wrap_deg(own.heading_deg - self._heading_deg)
        self._offset_deg += wrap_deg(own.heading_deg - (course_deg or 0) - self._offset_deg)
        self._headings.add_sample(time_s, self._heading_deg)
        if self._offsets.add_sample(time_s, self._offset_deg):
            self.error = self._fit_error()

    def _fit_error(self) -> CompassError | None:
        bins = self._offsets.select_bins(self._find_leg_start_s())
        if len(bins) < MIN_BINS:
            return None
        times_s, offsets_deg, _ = bins.T
        degree = min(1 + int(np.ptp(times_s) / SECONDS_PER_POLYNOMIAL_DEGREE), 3)
        curve = Polynomial.fit(times_s, offsets_deg, degree)
        fitted_deg = curve(times_s)
        variance = estimate_bin_variance(offsets_deg - fitted_deg, len(bins) - degree - 1, 0.05)
        is_significant = fitted_deg.var() * len(bins) > 9 * degree * variance
        rate_deg_min = 60 * np.abs(curve.deriv()(times_s)).mean()
        if is_significant and rate_deg_min > MIN_RATE_DEG_MIN:
            return CompassError(curve, float(times_s[0]))
        return None

    def _find_leg_start_s(self) -> float:
        """Return when the heading last changed too fast for a compass error.

        The turn detector cannot tell this, since it takes an accumulated error for a turn.
        """
        times_s, headings_deg, _ = self._headings.select_bins(-math.inf).T
        if len(times_s) < 2 * _SMOOTHING_BINS:
            return -math.inf
        kernel = np.repeat([1, -1], _SMOOTHING_BINS) / _SMOOTHING_BINS
        changes_deg, steps_s = (
            np.convolve(row, kernel, "valid") for row in (headings_deg, times_s)
        )
        turns = np.flatnonzero(60 * np.abs(changes_deg) / steps_s > MAX_RATE_DEG_MIN)
        return float(times_s[turns[-1] + 2 * _SMOOTHING_BINS - 1]) if len(turns) else -math.inf
