"""Splits a combined lantern, which the light network reports as one light, into its sidelights."""

import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.colregs import Color
from masthead.detection.light_detections import LightDetections, encode_colors

MIN_RADIUS_PX = 3.0  # in a smaller light, chroma subsampling mixes the two colors
_MIN_CHROMA = 60  # red minus green, or the reverse, of 255
_MIN_WIDTH_RATIO = 0.5  # of the smaller half to the larger
_SEARCH_RADII = 2.5  # the detection may be centered on either half
_MAX_GAP_RADII = 0.5


def split_combined_lanterns(image: ImageArray, lights: LightDetections) -> LightDetections:
    """Return `lights`, with two for each that is green on its left and red on its right."""
    parts, start = [], 0
    for index in np.flatnonzero(lights.radii_px >= MIN_RADIUS_PX).tolist():
        (x, y), radius_px = lights.xy[index].tolist(), float(lights.radii_px[index])
        centers_x = _find_halves(image, x, y, radius_px)
        if centers_x is None:
            continue
        # Another detection on the lantern shows that the network has resolved it already.
        distances_px = np.hypot(*(lights.xy - (centers_x.mean(), y)).T)
        if np.count_nonzero(distances_px < np.ptp(centers_x)) <= 1:
            halves = lights[[index, index]]
            halves.xy[:, 0] = centers_x
            halves.radii_px[:] = np.ptp(centers_x) / 2
            halves.color_probabilities[:] = encode_colors([Color.GREEN, Color.RED])
            parts += [lights[start:index], halves]
            start = index + 1
    return LightDetections.concatenate([*parts, lights[start:]]) if parts else lights


def _find_halves(image: ImageArray, x: float, y: float, radius_px: float) -> Array | None:
    """Return the x of adjacent green and red spans in the row through `x`, `y`, or None."""
    left = max(int(x - _SEARCH_RADII * radius_px), 0)
    row = image[min(int(y), len(image) - 1), left : int(x + _SEARCH_RADII * radius_px) + 1]
    redness = row[:, 0].astype(np.int16) - row[:, 1]
    green, red = np.flatnonzero(redness < -_MIN_CHROMA), np.flatnonzero(redness > _MIN_CHROMA)
    shorter, longer = sorted((len(green), len(red)))
    if shorter < max(2, _MIN_WIDTH_RATIO * longer):
        return None
    if not 0 < red[0] - green[-1] <= 2 + _MAX_GAP_RADII * radius_px:
        return None
    return np.array([green.mean(), red.mean()]) + left + 0.5
