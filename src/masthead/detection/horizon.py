"""Finds the horizon, or a far shore's waterline: the longest nearly horizontal straight edge."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.detection.pyramid import Pyramid

STRIP_COUNT = 16  # vertical strips, each of which votes for rows
MAX_ROLL_DEG = 14
MIN_CLEAR_STRENGTH = 0.5
_MIN_SEARCH_WIDTH_PX = 400  # of the pyramid level that is searched
# A gradient of this multiple of its strip's median gradient casts half a vote.
_HALF_VOTE_RATIO = 4.0


class Horizon(NamedTuple):
    """A line in full-resolution pixels."""

    y_px: float  # at the image's centre column
    slope: float  # dy/dx, with y downward
    strength: float  # 0 to 1: the fraction of the width that shows the edge

    @property
    def is_clear(self) -> bool:
        """Whether the line is strong enough to measure from."""
        return self.strength >= MIN_CLEAR_STRENGTH


def find_horizon(pyramid: Pyramid) -> Horizon:
    """Return the strongest line, however weak. Check its `is_clear` before measuring from it."""
    level = pyramid.select_level(_MIN_SEARCH_WIDTH_PX / pyramid.width)
    image = pyramid[level]
    height, width = image.shape[:2]
    if height < 16 or width < STRIP_COUNT:
        return Horizon(pyramid.height / 2, 0.0, 0.0)
    votes = _compute_edge_votes(image)
    slopes, row_offsets, max_offset = _build_candidate_lines(width)
    padded_votes = cv2.copyMakeBorder(votes, 0, 0, max_offset, max_offset, cv2.BORDER_CONSTANT)
    windows = np.lib.stride_tricks.sliding_window_view(padded_votes, height, axis=1)
    vote_sums = np.zeros((len(slopes), height), votes.dtype)
    for strip_windows, offsets in zip(windows, row_offsets.T + max_offset, strict=True):
        vote_sums += strip_windows[offsets]  # one strip at a time stays in the CPU's cache
    slope_index, row = divmod(int(vote_sums.argmax()), height)

    # Refine the line beyond the search grid, by a fit to each strip's subpixel edge position.
    rows = (row + row_offsets[slope_index, :, None] + np.arange(-1, 2)).clip(0, height - 1)
    weights = np.take_along_axis(votes, rows, 1) ** 4 + 1e-9
    x = ((np.arange(STRIP_COUNT) + 0.5) / STRIP_COUNT - 0.5) * width
    slope, y = slopes[slope_index], float(row)
    if np.count_nonzero(weights.max(1) > 0.02) >= STRIP_COUNT // 3:
        y, slope = np.polynomial.polynomial.polyfit(
            x, (weights * rows).sum(1) / weights.sum(1), 1, w=weights.max(1)
        )
    strength = vote_sums[slope_index, row] / STRIP_COUNT
    return Horizon(float((y + 0.5) * 2**level), float(slope), float(strength))


def _compute_edge_votes(image: ImageArray) -> Array:
    """Return the strength of horizontal edges in `image`, from 0 to 1, with shape (strip, row)."""
    height, width = image.shape[:2]
    strip_width = width // STRIP_COUNT
    # OpenCV averages down columns several times faster than along rows, hence the transpose.
    columns = cv2.transpose(image[:, : strip_width * STRIP_COUNT].reshape(-1, strip_width, 3))
    strips = cv2.reduce(columns, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F).reshape(height, -1, 3)
    channel_gradients = np.abs(cv2.Sobel(strips, -1, 0, 1, ksize=1))
    gradients = cv2.transform(channel_gradients, np.ones((1, 3))).T
    medians = np.partition(gradients, height // 2, axis=1)[:, height // 2, None] + 1
    votes = gradients / (gradients + _HALF_VOTE_RATIO * medians)
    # Letterboxing and borders give perfect edges, so uniform top and bottom rows get no votes.
    is_uniform = (image[:, ::strip_width] == image[:, :1]).all((1, 2))
    is_border = np.logical_and.accumulate(is_uniform)
    is_border |= np.logical_and.accumulate(is_uniform[::-1])[::-1]
    votes[:, np.convolve(is_border, np.ones(5), "same") > 0] = 0
    return votes


@cache
def _build_candidate_lines(width: int) -> tuple[Array, Array, int]:
    """Return the slopes to search, their row offsets with shape (slope, strip), and the maximum."""
    max_offset = int(width / 2 * np.tan(np.radians(MAX_ROLL_DEG)))
    # Zero slope comes first, so that it wins a tie.
    end_offsets = np.array(sorted(range(-max_offset, max_offset + 1), key=abs))
    strip_centres = (np.arange(STRIP_COUNT) + 0.5) / STRIP_COUNT * 2 - 1
    row_offsets = np.outer(end_offsets, strip_centres).round().astype(int)
    return end_offsets / (width / 2), row_offsets, max_offset
