"""Converts samples of more than 8 bits to 8, whatever part of their range a camera uses."""

import cv2
import numpy as np

from masthead.arrays import Array

_SENSOR_BIT_DEPTHS = (10, 12, 14, 16)
_WIDENING_FACTORS = (257, 256, 64, 16, 4, 1)
_NEIGHBOR_KERNEL = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def to_uint8(samples: Array, *, display_referred: bool = False) -> Array:
    """Return `samples` scaled to uint8, with non-finite values as black.

    `display_referred` samples were saved for viewing, so a dark image is not stretched.
    """
    if samples.dtype != np.uint16:
        samples = samples.astype(np.float32)
        is_finite = np.isfinite(samples)
        samples[~is_finite] = samples[is_finite].min() if is_finite.any() else 0
    elif factor := 256 if display_referred else _find_widening_factor(samples):
        return (samples // factor).astype(np.uint8)
    black, white = _estimate_black_and_white_levels(samples)
    gain = 255 / (white - black)
    return cv2.addWeighted(samples, gain, samples, 0, -black * gain, dtype=cv2.CV_8U)


def _find_widening_factor(samples: Array) -> int | None:
    """Return the factor by which 8-bit values were multiplied to give `samples`, or None."""
    lower_bound = samples.max() // 256
    factors = (factor for factor in _WIDENING_FACTORS if factor > lower_bound)
    return next((factor for factor in factors if not (samples % factor).any()), None)


def _estimate_black_and_white_levels(samples: Array) -> tuple[float, float]:
    # An isolated extreme value is a stuck pixel, and must not set the range.
    low = float(np.maximum(samples, cv2.erode(samples, _NEIGHBOR_KERNEL)).min())
    high = float(np.minimum(samples, cv2.dilate(samples, _NEIGHBOR_KERNEL)).max())
    if samples.dtype != np.uint16 and 0 <= low <= high <= 1:
        return 0, 1
    for bit_depth in _SENSOR_BIT_DEPTHS:
        if low >= 0 and high < 2**bit_depth < 2 * (high - low):
            return 0, 2**bit_depth - 1
    # All of a thermal camera's samples may lie between 7,000 and 9,000.
    return (low, high) if high > low else (0, 2**16 - 1)
