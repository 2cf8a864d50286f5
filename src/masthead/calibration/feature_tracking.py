"""Tracks lights and corners above the water between frames, by optical flow."""

from collections.abc import Sequence
from itertools import count

import cv2
import numpy as np

from masthead.arrays import Array
from masthead.config.settings import Polygon
from masthead.detection.horizon import find_horizon
from masthead.detection.pyramid import Pyramid

MAX_FEATURE_COUNT = 32
# Optical flow drifts with every step, so a feature is dropped at this age.
MAX_AGE_S = 60.0
# A feature that is stationary while another moves is on own ship, or in a caption.
MAX_STATIONARY_PX, MIN_MOVING_PX = 2, 40
_WORKING_WIDTH_PX, _MAX_ROUND_TRIP_ERROR_PX, _MARGIN_PX = 900, 0.4, 12


class FeatureTracker:
    """Tracks features outside `masks`, through images of one size."""

    def __init__(self, masks: Sequence[Polygon]) -> None:
        self._masks, self._ids = masks, count()
        self._previous_grey: Array | None = None
        self._allowed_mask = np.zeros((0, 0), np.uint8)
        self._features = np.zeros((0, 6))  # x, y, start x, start y, start time, id

    def track_features(self, time_s: float, pyramid: Pyramid) -> Array:
        """Advance to `pyramid` at `time_s`, and return a row of x, y and id for each feature."""
        level = pyramid.select_level(_WORKING_WIDTH_PX / pyramid.width)
        grey = cv2.GaussianBlur(cv2.cvtColor(pyramid[level], cv2.COLOR_RGB2GRAY), (0, 0), 1)
        if self._previous_grey is None:
            self._allowed_mask = np.zeros_like(grey)
            self._allowed_mask[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX] = 1
            for mask in self._masks:
                polygon_px = np.array(np.multiply(mask, grey.shape[::-1]), int)
                cv2.fillPoly(self._allowed_mask, [polygon_px], 0)
        elif len(self._features):
            self._move_features(time_s, self._previous_grey, grey)
        self._previous_grey = grey
        if len(self._features) < 0.75 * MAX_FEATURE_COUNT:
            self._add_features(time_s, grey, _compute_above_water_mask(pyramid, level))
        return np.column_stack([(self._features[:, :2] + 0.5) * 2**level, self._features[:, 5]])

    def _move_features(self, time_s: float, previous: Array, current: Array) -> None:
        old = self._features[:, :2].astype(np.float32)
        new, status, _ = cv2.calcOpticalFlowPyrLK(previous, current, old, old.copy(), maxLevel=4)
        back, _, _ = cv2.calcOpticalFlowPyrLK(current, previous, new, new.copy(), maxLevel=4)
        is_valid = (status[:, 0] > 0) & (np.hypot(*(back - old).T) < _MAX_ROUND_TRIP_ERROR_PX)
        is_valid &= time_s - self._features[:, 4] < MAX_AGE_S
        x, y = new.clip(0, np.array(current.shape[::-1]) - 1).astype(int).T
        self._features[:, :2] = new
        features = self._features[is_valid & (self._allowed_mask[y, x] > 0)]
        displacements_px = np.hypot(*(features[:, :2] - features[:, 2:4]).T)
        latest_moving_s = features[displacements_px > MIN_MOVING_PX, 4].max(initial=-np.inf)
        is_aboard = (displacements_px < MAX_STATIONARY_PX) & (features[:, 4] <= latest_moving_s)
        for x, y in features[is_aboard, :2].astype(int).tolist():
            cv2.circle(self._allowed_mask, (x, y), _MARGIN_PX, 0, cv2.FILLED)
        self._features = features[~is_aboard]

    def _add_features(self, time_s: float, grey: Array, above_water_mask: Array) -> None:
        mask, spacing_px = self._allowed_mask & above_water_mask, grey.shape[1] // 50
        for x, y in self._features[:, :2].astype(int).tolist():
            cv2.circle(mask, (x, y), spacing_px, 0, cv2.FILLED)
        max_count = MAX_FEATURE_COUNT - len(self._features)
        corners = cv2.goodFeaturesToTrack(grey, max_count, 0.03, spacing_px, mask=mask, blockSize=5)
        if corners is not None:
            rows = [(x, y, x, y, time_s, next(self._ids)) for x, y in corners.reshape(-1, 2)]
            self._features = np.vstack([self._features, rows])


def _compute_above_water_mask(pyramid: Pyramid, level: int) -> Array:
    """Return a mask that excludes the moving waves. With no clear horizon, it excludes nothing."""
    horizon, (height, width) = find_horizon(pyramid), pyramid[level].shape[:2]
    rows = horizon.y_px / 2**level + horizon.slope * (np.arange(width) - width / 2) + width / 200
    return np.array(
        np.arange(height)[:, None] < (rows if horizon.is_clear else rows + height), np.uint8
    )
