"""Measures the open sky above a detected horizon, and finds the lights that are alone in it."""

import cv2
import numpy as np

from masthead.arrays import Array
from masthead.detection.horizon import Horizon
from masthead.detection.pyramid import Pyramid

_WIDTH_PX, _COLUMN_COUNT = 400, 48
# Brightness is compared between bands of rows, with a gap so that a thin rail gives no step.
_BAND_ROWS, _GAP_ROWS = 4, 3
_MIN_STEP = 2.0  # grey levels
# A second step of this fraction of the first may be the true horizon, or a shore.
_MAX_RELATIVE_STEP = 0.35
_MIN_HEIGHT_FRACTION = 0.1  # of the image's width: 6 degrees in a field of view of 60
# A masthead light has its vessel's lower lights within this multiple of its height, sideways.
_MAX_OFFSET_RATIO = 2.0


def measure_sky_height_px(pyramid: Pyramid, horizon: Horizon) -> float:
    """Return the distance from `horizon` up to the next horizontal edge, or to the image's top.

    Return 0 unless `horizon` is clear and brighter above than below. The strongest line in a
    night image is often own ship's rail or lit deck, and the water is above that.
    """
    if not horizon.is_clear:
        return 0.0
    level = pyramid.select_level(_WIDTH_PX / pyramid.width)
    image, scale = pyramid[level], 2**level
    height, width = image.shape[:2]
    columns = np.linspace(0, width - 1, _COLUMN_COUNT).astype(int)
    line = (horizon.y_px / scale + horizon.slope * (columns - width / 2)).astype(int)
    reach = _BAND_ROWS + _GAP_ROWS
    offsets = np.arange(-reach, max(line.max(), 0) + reach + 1)  # upward
    rows = (line - offsets[:, None]).clip(0, height - 1)
    # The median across columns ignores lights and captions.
    greys = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[rows, columns]
    profile = np.sort(greys, axis=1, kind="stable")[:, _COLUMN_COUNT // 2]
    bands = np.convolve(profile, np.ones(_BAND_ROWS) / _BAND_ROWS, "valid")
    steps = bands[reach + _GAP_ROWS + 1 :] - bands[: -(reach + _GAP_ROWS + 1)]
    if steps[0] < _MIN_STEP:
        return 0.0
    is_edge = np.abs(steps[reach + 1 :]) > _MAX_RELATIVE_STEP * steps[0]
    return float(scale * (reach + 1 + is_edge.argmax() if is_edge.any() else len(steps)))


def find_isolated_sky_lights(
    xy: Array, horizon: Horizon, sky_height_px: float, width_px: int
) -> Array:
    """Return whether each light of `xy` is high in the open sky, with no low light under it."""
    x, y = xy.T
    heights_px = horizon.y_px + horizon.slope * (x - width_px / 2) - y
    is_high = (heights_px > _MIN_HEIGHT_FRACTION * width_px) & (heights_px < sky_height_px)
    offsets_px = np.abs(x[is_high, None] - x[~is_high]).min(1, initial=np.inf)
    is_high[is_high] = offsets_px > _MAX_OFFSET_RATIO * heights_px[is_high]
    return is_high
