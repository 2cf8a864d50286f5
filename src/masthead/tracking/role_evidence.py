"""Converts the light classifier's probabilities into those on which advice is based.

The classifier is trained with a nearly flat prior, and allows in every frame for lamps that are
hidden or missed. Advice needs the prior of real traffic. And a lamp that has not shown through
many frames, rolls and aspects is not there, so a lasting classification is sharpened.
"""

import math

import numpy as np

from masthead.arrays import Array
from masthead.classification.results import ASPECT_BIN_CENTERS_DEG, STATUSES
from masthead.colregs import Status
from masthead.colregs.lamps import ABAFT_BEAM_DEG
from masthead.colregs.steering import get_equivalent_status

# Each status's frequency in coastal traffic over its frequency in training, relative to a
# power-driven vessel. These are estimates, kept high for rare statuses so that clear lights win.
_PRIOR_RATIOS = {
    Status.POWER_DRIVEN: 1.0,
    Status.SAILING: 0.5,
    Status.ANCHORED: 0.5,
    Status.TOWED: 0.4,
    Status.TRAWLING: 0.35,
    Status.FISHING: 0.35,
    Status.TOWING: 0.3,
    Status.PILOT: 0.3,
    Status.AGROUND: 0.05,
}
_PRIOR = np.array([_PRIOR_RATIOS.get(status, 0.2) for status in STATUSES])
# The exponent rises from 1 to its maximum over both this time and this many frames.
MAX_EXPONENT, FULL_CONFIDENCE_S, FULL_CONFIDENCE_FRAMES = 2.5, 30.0, 10
# A hypothesis with this probability is supported by the lights, and keeps at least this fraction
# of it. Weaker ones are mostly the classifier's allowance for hidden lamps, and keep less.
SUPPORTED_PROBABILITY = 0.1
# A signal's lamps are 1 or 2 m apart, and can merge with each other or with a masthead light in a
# group that is less tall than this: in one frame, and at full confidence.
MIN_LEGIBLE_HEIGHT_PX, MIN_SUSTAINED_HEIGHT_PX = 10.0, 7.0
LEGIBLE_TIMEOUT_S = 5.0  # so that one missed lamp does not change the advice
# Astern, port, ahead, starboard and astern again.
_SECTORS = np.digitize(ASPECT_BIN_CENTERS_DEG, [-ABAFT_BEAM_DEG, -5, 5, ABAFT_BEAM_DEG]) % 4


class RoleEvidence:
    def __init__(self) -> None:
        self._status: Status | None = None
        self._start_s = self._time_s = 0.0
        self._frame_count = self._light_count = 0
        self._last_legible_s = -math.inf

    @property
    def is_legible(self) -> bool:
        """Whether the lights show color, and are far enough apart to hide no signal."""
        return self._time_s - self._last_legible_s <= LEGIBLE_TIMEOUT_S

    @property
    def _confidence(self) -> float:
        """From 0 to 1, as the classification lasts. One light stays ambiguous for ever."""
        elapsed_fraction = (self._time_s - self._start_s) / FULL_CONFIDENCE_S
        frame_fraction = self._frame_count / FULL_CONFIDENCE_FRAMES
        return min(elapsed_fraction, frame_fraction, self._light_count > 1)

    def add_frame(
        self, time_s: float, statuses: Array, light_count: int, colored_height_px: float
    ) -> None:
        """Add a frame with `light_count` lights, after which the smoothed result is `statuses`."""
        status = get_equivalent_status(STATUSES[int(statuses.argmax())])
        if status is not self._status or light_count > self._light_count:
            self._status, self._light_count = status, light_count
            self._start_s, self._frame_count, self._last_legible_s = time_s, 0, -math.inf
        self._frame_count, self._time_s = self._frame_count + 1, time_s
        reduction_px = self._confidence * (MIN_LEGIBLE_HEIGHT_PX - MIN_SUSTAINED_HEIGHT_PX)
        if colored_height_px >= MIN_LEGIBLE_HEIGHT_PX - reduction_px:
            self._last_legible_s = time_s

    def adjust_probabilities(self, statuses: Array, aspects: Array) -> tuple[Array, Array]:
        """Return `statuses` and `aspects` as advice should weight them."""
        exponent = 1 + (MAX_EXPONENT - 1) * self._confidence
        # Whole sectors are sharpened, since sharpening each bin would favor the narrow ones.
        sectors = np.bincount(_SECTORS, aspects)
        sector_weights = _sharpen_probabilities(sectors, exponent) / np.maximum(sectors, 1e-12)
        return _sharpen_probabilities(statuses, exponent, _PRIOR), aspects * sector_weights[
            _SECTORS
        ]


def _sharpen_probabilities(raw: Array, exponent: float, prior: Array | float = 1.0) -> Array:
    weights = raw**exponent * prior
    weights = np.maximum(weights / weights.sum(), raw * np.minimum(raw, SUPPORTED_PROBABILITY))
    return weights / weights.sum()
