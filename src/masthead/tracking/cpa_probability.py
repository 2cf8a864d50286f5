"""The probability of a close approach, from compass bearings alone.

On straight courses, the tangent of the bearing change over the last `age` minutes is
drift * age / (1 + growth * age). The bearings determine the drift; their curvature, or the angular
size, determines the growth. Range is unobservable, so it is marginalized over a grid, weighted by
a range prior and by the plausibility of the implied speed.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from masthead.arrays import Array
from masthead.config.settings import Limits
from masthead.geometry import METRES_PER_NM
from masthead.tracking.regression import LinearFit, estimate_bin_variance

MIN_BEARING_BINS = 8
MIN_BEARING_STD_DEG = 0.1
TYPICAL_HEIGHT_M = 7  # from the lowest light to the highest, or of a hull with its superstructure
# The mean and standard deviation of the closing speed, as fractions of limits.closing_speed_kn.
MEAN_SPEED_FRACTION, SPEED_FRACTION_STD = 0.3, 0.45
# Growth per minute is the inverse of the time to reach own ship.
_GROWTHS = np.sinh(np.linspace(-2.4, 4, 25))[:, None] * 0.075
_RANGES_NM = np.geomspace(0.05, 8, 18)[:, None, None]
# A five-point quadrature of the standard normal distribution.
_NODES, _NODE_WEIGHTS = np.array([[-1.6, -0.7, 0, 0.7, 1.6], [0.12, 0.24, 0.28, 0.24, 0.12]])


class RangePrior(NamedTuple):
    """A log-normal prior on range, cut off at the detection range. Too vague to report."""

    max_range_nm: float
    median_nm: float = 1.0
    log_std: float = math.inf

    @classmethod
    def from_height(cls, max_range_nm: float, height_deg: float) -> Self:
        return cls(max_range_nm, TYPICAL_HEIGHT_M / math.radians(height_deg) / METRES_PER_NM, 0.7)


class CpaProbabilities(NamedTuple):
    close: float  # CPA within limits.cpa_nm
    danger: float  # CPA within half of it, and TCPA within limits.danger_min
    worst_case: float  # CPA within half of it, under a prior that does not favor long ranges


class CpaModel:
    """`bins` has rows of time and compass bearing, since own ship's last turn.

    `size_fit` is the fit to the logarithm of the angular height, if there is one.
    """

    def __init__(
        self, time_s: float, bins: Array, size_fit: LinearFit | None, prior: RangePrior
    ) -> None:
        self._time_s, self._bins, self._size_fit, self._prior = time_s, bins, size_fit, prior
        self.span_s = float(bins[-1, 0] - bins[0, 0])
        self._cache: tuple[Limits, CpaProbabilities] | None = None

    def get_probabilities(self, limits: Limits) -> CpaProbabilities:
        if self._cache is None or self._cache[0] is not limits:
            self._cache = limits, self._compute_probabilities(limits)
        return self._cache[1]

    def _compute_probabilities(self, limits: Limits) -> CpaProbabilities:
        drifts, log_weights = self._sample_motions()
        prior, speed_kn = self._prior, limits.closing_speed_kn
        # Both the area of sea and the span of speeds for each drift grow with range.
        log_weights = log_weights + 4 * np.log(_RANGES_NM)
        log_weights -= np.log1p((_RANGES_NM / prior.max_range_nm) ** 6)
        log_weights -= (np.log(_RANGES_NM / prior.median_nm) / prior.log_std) ** 2 / 2
        across, closing = (60 * _RANGES_NM * rate / speed_kn for rate in (drifts, _GROWTHS))
        squared_speeds = across**2 + (closing - MEAN_SPEED_FRACTION) ** 2
        log_weights -= squared_speeds / (2 * SPEED_FRACTION_STD**2)
        squared_rates = drifts**2 + _GROWTHS**2 + 1e-12
        cpa_nm = np.where(_GROWTHS > 0, _RANGES_NM * abs(drifts) / np.sqrt(squared_rates), np.inf)
        is_very_close = cpa_nm < limits.cpa_nm / 2
        is_soon = _GROWTHS / squared_rates < limits.danger_min
        weights = np.exp(log_weights - log_weights.max())
        near_weights = weights / _RANGES_NM**2
        return CpaProbabilities(
            float(weights[cpa_nm < limits.cpa_nm].sum() / weights.sum()),
            float(weights[is_very_close & is_soon].sum() / weights.sum()),
            float(near_weights[is_very_close].sum() / near_weights.sum()),
        )

    def _sample_motions(self) -> tuple[Array, Array]:
        """Return drifts in radians per minute, a row for each growth, and their log weights."""
        ages_min, bearings_deg = (self._time_s - self._bins[:, 0]) / 60, self._bins[:, 1]
        changes = np.tan(np.radians(bearings_deg[-4:].mean() - bearings_deg).clip(-1.2, 1.2))
        changes -= changes.mean()
        regressors = ages_min / np.maximum(1 + _GROWTHS * ages_min, 0.2)
        regressors -= regressors.mean(1, keepdims=True)
        squared_norms = (regressors**2).sum(1, keepdims=True)
        drifts = regressors @ changes[:, None] / squared_norms
        explained = drifts**2 * squared_norms
        best = int(explained.argmax())
        residuals = changes - drifts[best] * regressors[best]
        min_std = math.radians(MIN_BEARING_STD_DEG)
        variance = estimate_bin_variance(residuals, len(residuals) - 3, min_std)
        errors = np.sqrt(variance / squared_norms)
        log_weights = np.log(errors * np.gradient(_GROWTHS, axis=0)) + explained / (2 * variance)
        if size := self._size_fit:
            expected = _GROWTHS / np.maximum(1 + _GROWTHS * (self._time_s - size.time_s) / 60, 0.2)
            error = math.hypot(60 * size.error, 0.15 * 60 * size.slope, 0.01)
            log_weights -= ((expected - 60 * size.slope) / error) ** 2 / 2
        return drifts + errors * _NODES, log_weights + np.log(_NODE_WEIGHTS)
