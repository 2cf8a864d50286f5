"""Measures where known objects have moved to, from luma alone."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from masthead.arrays import Array
from masthead.detection.pyramid import Pyramid, crop_window
from masthead.sources.frame import Luma

MIN_CORRELATION = 0.6
_MAX_TEMPLATE_PX, _MIN_TEMPLATE_PX = 40, 9  # of a side, at the template's pyramid level
_MIN_REACH_PX, _MAX_REACH_PX = 3, 32
_MIN_TEMPLATE_STD = 0.5  # grey levels


def interpolate_peak[T: (float, Array)](before: T, peak: T, after: T) -> T:
    """Return the offset from `peak` of the extremum of a parabola through three samples."""
    return (before - after) / (2 * (before - 2 * peak + after) + 1e-9)


class LumaPyramid(Pyramid):
    def __init__(self, luma: Luma) -> None:
        super().__init__(luma.pixels)
        self.sample_redness = luma.sample_redness


class Template:
    """The pixels of `luma` in and just around `box`, at a level where they are few."""

    def __init__(self, luma: Pyramid, box: Array) -> None:
        left, top, right, bottom = box.tolist()
        side_px = max(math.sqrt((right - left) * (bottom - top)), 1)
        self._level = max(math.ceil(math.log2(side_px / _MAX_TEMPLATE_PX)), 0)
        scale = self._scale = 2**self._level
        width, height = (
            max(round(side / scale) + 4, _MIN_TEMPLATE_PX) for side in (right - left, bottom - top)
        )
        self._left = round(((left + right) / scale - width) / 2)
        self._top = round(((top + bottom) / scale - height) / 2)
        self._pixels = crop_window(luma[self._level], self._left, self._top, width, height)
        # OpenCV gives a uniform template a correlation of 1 everywhere.
        self._is_uniform = cv2.meanStdDev(self._pixels)[1].item() < _MIN_TEMPLATE_STD
        self._bias_px = 0j
        self._bias_px = self.measure_shift_px(luma, 0j, 0) or 0j

    def measure_shift_px(
        self,
        luma: Pyramid,
        near_px: complex,
        reach_px: float,
        min_correlation: float = MIN_CORRELATION,
    ) -> complex | None:
        """Return the template's displacement in `luma` as x + iy, or None if it is not found.

        The search covers `reach_px` around the displacement `near_px`, and a match must reach
        `min_correlation`.
        """
        if self._is_uniform:
            return None
        scale, (height, width) = self._scale, self._pixels.shape
        reach = min(math.ceil(reach_px / scale) + _MIN_REACH_PX, _MAX_REACH_PX)
        dx, dy = round(near_px.real / scale) - reach, round(near_px.imag / scale) - reach
        size = width + 2 * reach, height + 2 * reach
        window = crop_window(luma[self._level], self._left + dx, self._top + dy, *size)
        scores = cv2.matchTemplate(window, self._pixels, cv2.TM_CCOEFF_NORMED)
        _, score, _, (x, y) = cv2.minMaxLoc(scores)
        if score < min_correlation or not (0 < x < 2 * reach and 0 < y < 2 * reach):
            return None
        dx += x + interpolate_peak(*scores[y, x - 1 : x + 2].tolist())
        dy += y + interpolate_peak(*scores[y - 1 : y + 2, x].tolist())
        return scale * complex(dx, dy) - self._bias_px


def shift_box(box: Sequence[float], shift_px: complex, size_px: tuple[int, int]) -> Array | None:
    """Return `box` moved by `shift_px` in an image of `size_px`, or None if it leaves the image.

    An edge on the image's border stays there, because the object continues beyond it.
    """
    edges = [
        edge if min(edge, limit - edge) < 1 else min(max(edge + shift, 0), limit)
        for edge, shift, limit in zip(
            box, (shift_px.real, shift_px.imag) * 2, size_px * 2, strict=True
        )
    ]
    return np.array(edges) if min(edges[2] - edges[0], edges[3] - edges[1]) >= 1 else None
