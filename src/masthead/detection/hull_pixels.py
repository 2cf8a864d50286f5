"""Summarizes the pixels in a hull's box: to recognize the hull again, or to reject a blank box."""

import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.report import Box
from masthead.sources.health import GREEN_CHANNEL, find_fill_channel

type Descriptor = tuple[float, ...]

_SAMPLES_PER_SIDE = 16
_TAIL_FRACTION = 0.15
_MAX_BLANK_RANGE = 2  # grey levels


def sample_pixels(image: ImageArray, box: Box) -> Array:
    """Return the RGB rows of a regular grid of pixels inside `box`."""
    left, top, right, bottom = box
    fractions = (np.arange(_SAMPLES_PER_SIDE) + 0.5) / _SAMPLES_PER_SIDE
    rows = np.minimum(top + fractions * (bottom - top), image.shape[0] - 1).astype(int)
    columns = np.minimum(left + fractions * (right - left), image.shape[1] - 1).astype(int)
    return image[rows[:, None], columns].reshape(-1, 3)


def compute_descriptor(pixels: Array) -> Descriptor:
    """Return the mean RGB, from 0 to 1, of the darkest and then of the brightest of `pixels`.

    The extremes belong to the hull more often than the mean does, which is mostly background.
    """
    ranked, count = pixels[pixels.sum(1).argsort()] / 255, int(_TAIL_FRACTION * len(pixels))
    return (*ranked[:count].mean(0).tolist(), *ranked[-count:].mean(0).tolist())


def is_blank(pixels: Array) -> bool:
    """Return whether `pixels` are of one color, or mostly a decoder's fill."""
    is_flat = bool(np.ptp(pixels, 0).max() <= _MAX_BLANK_RANGE)
    return is_flat or find_fill_channel(pixels) == GREEN_CHANNEL
