"""Measures where a clear horizon has moved to, from luma alone."""

import math

import cv2
import numpy as np

from masthead.arrays import Array
from masthead.detection.following import interpolate_peak
from masthead.detection.horizon import STRIP_COUNT, Horizon
from masthead.detection.pyramid import Pyramid

_WIDTH_PX = 400  # of the pyramid level on which the horizon is followed
_HALF_ROWS = 3


class HorizonFollower:
    """Compares later frames with the vertical gradients that `luma` has across `horizon`."""

    def __init__(self, luma: Pyramid, horizon: Horizon) -> None:
        self._horizon = horizon
        self._gradients = None
        if horizon.is_clear:
            self._gradients = _sample_gradients(luma, horizon, _HALF_ROWS)[0]

    def follow_horizon(self, luma: Pyramid, reach_px: float) -> Horizon | None:
        """Return the line in `luma` within `reach_px` of the last, or None if it is not found.

        A horizon that is not clear is returned unchanged.
        """
        near = self._horizon
        if self._gradients is None:
            return near
        scale = 2 ** luma.select_level(_WIDTH_PX / luma.width)
        reach = math.ceil(reach_px / scale) + 1
        gradients, x_px = _sample_gradients(luma, near, _HALF_ROWS + reach)
        windows = gradients[:, np.arange(2 * _HALF_ROWS + 1)[:, None] + np.arange(2 * reach + 1)]
        errors = ((windows - self._gradients[..., None]) ** 2).sum(1)
        strips, rows = np.arange(len(errors)), errors[:, 1:-1].argmin(1) + 1
        before, error, after = (errors[strips, rows + step] for step in (-1, 0, 1))
        offsets_px = scale * (rows - reach + interpolate_peak(before, error, after).clip(-1, 1))
        is_matched = error < 0.5 * (self._gradients**2).sum(1)
        # The second fit is without the strips that matched a wave or a vessel.
        for _ in range(2):
            if is_matched.sum() < STRIP_COUNT // 3:
                return None
            x, y = x_px[is_matched], offsets_px[is_matched]
            centred_x = x - x.mean()
            slope = float(centred_x @ y / (centred_x @ centred_x))
            offset_px = float(y.mean() - slope * x.mean())
            is_matched &= np.abs(offsets_px - offset_px - slope * x_px) < scale
        self._horizon = near._replace(y_px=near.y_px + offset_px, slope=near.slope + slope)
        return self._horizon


def _sample_gradients(luma: Pyramid, line: Horizon, half_rows: int) -> tuple[Array, Array]:
    """Return each strip's vertical gradients around `line`, and its x from the image's centre."""
    level = luma.select_level(_WIDTH_PX / luma.width)
    image, scale = luma[level], 2**level
    strip_width = max(image.shape[1] // STRIP_COUNT, 1)
    top = (line.y_px - line.slope * luma.width / 2) / scale - half_rows - 1
    band = cv2.warpAffine(
        image,
        np.array([[1, 0, 0], [line.slope, 1, top]]),
        (strip_width * STRIP_COUNT, 2 * half_rows + 3),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    strips = cv2.resize(
        band.astype(np.float32), (STRIP_COUNT, len(band)), interpolation=cv2.INTER_AREA
    ).T
    x_px = (np.arange(STRIP_COUNT) + 0.5) * strip_width * scale - luma.width / 2
    return strips[:, 2:] - strips[:, :-2], x_px
