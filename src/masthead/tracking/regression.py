"""Online linear regression of a noisy time series, with an adaptive window."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array

# Errors of frames within one bin are correlated, so a bin counts as one sample.
BIN_S = 3.0
WINDOWS_S = (30, 60, 120, 240)
MIN_BINS = 6
SUFFICIENT_RELATIVE_ERROR = 0.12


class LinearFit(NamedTuple):
    slope: float  # per second
    error: float  # of the slope
    span_s: float
    time_s: float  # the center of the window
    value: float  # at time_s

    def predict_value(self, time_s: float) -> float:
        return self.value + self.slope * (time_s - self.time_s)


class SlopeEstimator:
    """Fits the shortest window that is precise enough, so that the slope follows a turn.

    `min_std` is the noise floor of one bin.
    """

    def __init__(self, min_std: float) -> None:
        self.fit: LinearFit | None = None
        self._min_std = min_std
        self._bins: deque[tuple[float, float, int]] = deque()  # time, value, series
        self._open_samples: dict[int, list[tuple[float, float]]] = {}
        self._bin_start_s = -math.inf

    def add_sample(self, time_s: float, value: float, series: int = 0) -> bool:
        """Return whether `fit` was updated. Each `series` has its own intercept."""
        if is_due := time_s - self._bin_start_s >= BIN_S:
            self._close_bin(time_s)
        self._open_samples.setdefault(series, []).append((time_s, value))
        return is_due

    def subtract_curve(self, curve: Callable[[Array], Array], start_s: float) -> SlopeEstimator:
        """Return an estimator of the bins from `start_s` on, minus `curve` at their times."""
        result, bins = SlopeEstimator(self._min_std), self.select_bins(start_s)
        bins[:, 1] -= curve(bins[:, 0])
        result._bins.extend(map(tuple, bins.tolist()))
        result._close_bin(self._bin_start_s)
        return result

    def fit_since(self, start_s: float) -> LinearFit | None:
        """Return the fit to the bins from `start_s` on, or None if there are too few."""
        bins = self.select_bins(start_s)
        if len(bins) == len(self._bins):
            return self.fit
        return self._fit_best_window(bins) if len(bins) >= MIN_BINS else None

    def select_bins_since_slowdown(self, start_s: float) -> Array:
        """Return the bins after both `start_s` and the slope's last decrease or reversal."""
        bins = self.select_bins(start_s)
        for window_s in WINDOWS_S[:-1]:
            split = int(bins[:, 0].searchsorted(self._bin_start_s - window_s))
            if split >= 2 * MIN_BINS and (recent := self._fit_line(bins[split:])):
                previous = self._fit_line(bins[max(split - 6 * MIN_BINS, 0) : split])
                if previous and _is_slower(recent, previous):
                    return bins[split:]
        return bins

    def select_bins(self, start_s: float) -> Array:
        """Return the rows of time, value and series from `start_s` on."""
        return np.array([row for row in self._bins if row[0] >= start_s]).reshape(-1, 3)

    def _close_bin(self, time_s: float) -> None:
        if self._open_samples:
            series, samples = max(self._open_samples.items(), key=lambda item: len(item[1]))
            times_s, values = zip(*samples, strict=True)
            self._bins.append((sum(times_s) / len(samples), sum(values) / len(samples), series))
        self._open_samples, self._bin_start_s = {}, time_s
        while self._bins and self._bins[0][0] < time_s - WINDOWS_S[-1]:
            self._bins.popleft()
        has_enough_bins = len(self._bins) >= MIN_BINS
        self.fit = self._fit_best_window(np.array(self._bins)) if has_enough_bins else None

    def _fit_best_window(self, bins: Array) -> LinearFit | None:
        fits: list[LinearFit] = []
        for window_s in WINDOWS_S:
            recent = bins[bins[:, 0] >= self._bin_start_s - window_s]
            if fit := self._fit_line(recent):
                if any(abs(fit.slope - shorter.slope) > 3 * shorter.error for shorter in fits):
                    break
                fits.append(fit)
                is_precise = fit.error < SUFFICIENT_RELATIVE_ERROR * abs(fit.slope)
                if is_precise or len(recent) == len(bins):
                    break
        return fits[-1] if fits else None

    def _fit_line(self, bins: Array) -> LinearFit | None:
        series = bins[:, 2].astype(int)
        counts = np.bincount(series)
        degrees_of_freedom = len(bins) - int(np.count_nonzero(counts)) - 1
        if degrees_of_freedom < MIN_BINS - 2:
            return None
        t, y = (row - np.bincount(series, row)[series] / counts[series] for row in bins.T[:2])
        slope = float(t @ y / (t @ t))
        variance = estimate_bin_variance(y - slope * t, degrees_of_freedom, self._min_std)
        center_s, value = bins[:, :2].mean(0).tolist()
        span_s = float(bins[-1, 0] - bins[0, 0])
        return LinearFit(slope, math.sqrt(variance / (t @ t)), span_s, center_s, value)


def _is_slower(recent: LinearFit, previous: LinearFit) -> bool:
    decrease = abs(previous.slope) - recent.slope * math.copysign(1, previous.slope)
    return decrease > 2 * math.hypot(recent.error, previous.error)


def estimate_bin_variance(residuals: Array, degrees_of_freedom: int, min_std: float) -> float:
    """Return the variance of `residuals`, floored at `min_std**2`.

    It is inflated for lag-1 autocorrelation, and for few `degrees_of_freedom`.
    """
    variance = max(float(residuals @ residuals) / degrees_of_freedom, min_std**2)
    correlation = float(residuals[1:] @ residuals[:-1]) / (variance * degrees_of_freedom)
    correlation = min(max(correlation, 0), 0.7)
    return variance * (1 + correlation) / (1 - correlation) * (1 + 3 / degrees_of_freedom) ** 2
