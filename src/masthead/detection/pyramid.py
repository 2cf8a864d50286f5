"""An image pyramid, built once for each frame and shared by all detectors."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from masthead.arrays import Array, ImageArray

_TONE_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.97])
_NIGHT_THRESHOLD = 100  # for the grey level's 75th percentile
# Lights may be visible if any tone is at or below its threshold: a twentieth of the image is
# black, a quarter is dark, or three quarters are dull.
_DARK_THRESHOLDS = (20, 60, 0, 150, 0)


def crop_window(image: Array, left: int, top: int, width: int, height: int) -> Array:
    """Return a window of `image`, whose border is replicated where the window extends beyond it."""
    image_height, image_width = image.shape[:2]
    # A window that is entirely outside the image equals one that overlaps it by a pixel.
    left = min(max(left, 1 - width), image_width - 1)
    top = min(max(top, 1 - height), image_height - 1)
    crop = image[max(top, 0) : top + height, max(left, 0) : left + width]
    if crop.shape[:2] == (height, width):
        return crop
    padding = -top, top + height - image_height, -left, left + width - image_width
    pad_top, pad_bottom, pad_left, pad_right = (max(size, 0) for size in padding)
    return cv2.copyMakeBorder(crop, pad_top, pad_bottom, pad_left, pad_right, cv2.BORDER_REPLICATE)


def crop_squares(image: Array, corners: Array, side_px: int) -> Array:
    """Return the `crop_window` of `side_px` at each left and top of `corners`, as one array."""
    height, width, *channels = image.shape
    squares = np.empty((len(corners), side_px, side_px, *channels), image.dtype)
    is_inside = ((corners >= 0) & (corners <= (width - side_px, height - side_px))).all(1)
    if is_inside.any():  # copying their rows is ten times as fast as gathering their pixels
        shape = height - side_px + 1, width - side_px + 1, *squares.shape[1:]
        views = as_strided(image, shape, image.strides[:2] + image.strides)
        squares[is_inside] = views[corners[is_inside, 1], corners[is_inside, 0]]
    for index in np.flatnonzero(~is_inside).tolist():
        left, top = corners[index].tolist()
        squares[index] = crop_window(image, left, top, side_px, side_px)
    return squares


class Pyramid:
    """`pyramid[level]` is `image` halved `level` times, computed on first use."""

    def __init__(self, image: ImageArray) -> None:
        self._levels = [image]
        self.height, self.width = image.shape[:2]
        self._tones: Array | None = None

    def __getitem__(self, level: int) -> ImageArray:
        while len(self._levels) <= level:
            previous = self._levels[-1]
            height, width = (max(1, side // 2) for side in previous.shape[:2])
            # Dropping an odd row or column keeps the scale factor at exactly two.
            cropped = previous[: 2 * height, : 2 * width]
            self._levels.append(cv2.resize(cropped, (width, height), interpolation=cv2.INTER_AREA))
        return self._levels[level]

    def select_level(self, scale: float) -> int:
        """Return the coarsest level whose size is at least `scale` times the full size."""
        return max(0, int(1 / scale).bit_length() - 1)

    @property
    def thumbnail(self) -> ImageArray:
        """The coarsest level whose longer side is at least 96 px."""
        return self[self.select_level(96 / max(self.width, self.height))]

    @property
    def tones(self) -> Array:
        """The 5th, 25th, 50th, 75th and 97th percentiles of the grey level."""
        if self._tones is None:
            greys = np.sort(cv2.cvtColor(self.thumbnail, cv2.COLOR_RGB2GRAY), None, "stable")
            self._tones = greys[(_TONE_QUANTILES * greys.size).astype(int)]
        return self._tones

    @property
    def is_night(self) -> bool:
        """Whether three quarters of the image are dark."""
        return bool(self.tones[3] < _NIGHT_THRESHOLD)

    @property
    def is_dark(self) -> bool:
        """Whether enough of the image is dark for lights to be visible, as at dusk or night."""
        return bool((self.tones <= _DARK_THRESHOLDS).any())
