"""Selects the parts of an image that may hold a light, and packs them into fixed-size tiles.

An image is divided into bands as high as a tile's core, and each band into narrow columns. The
proposal network is convolutional, so columns from anywhere can lie side by side in one tile.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.detection.pyramid import Pyramid, crop_window

COLUMN_PX = 8  # a column's width, which is the network's stride and a tile's margin
CORE_PX = (120, 320)  # height, width
TILE_PX = (CORE_PX[0] + 2 * COLUMN_PX, CORE_PX[1] + 2 * COLUMN_PX)
# A peak is compared with the pixels this far away, at half resolution.
_PEAK_RADIUS_PX = 3
_BAND_OVERLAP_PX = 2  # at half resolution, for a light on the boundary of two bands
# A peak exceeds its background by this fraction, plus a threshold that rises with the noise.
_MIN_RELATIVE_CONTRAST = 0.11
_MIN_THRESHOLD, _MAX_THRESHOLD, _NOISE_FACTOR = 5, 9, 2


class Band(NamedTuple):
    """The columns of one band that the network reads, in pixels of the pyramid's `level`."""

    level: int
    top: int
    lefts: Array
    is_searched: Array  # False for a column that is only the margin of another


def find_peak_columns(pyramid: Pyramid, level: int) -> Array:
    """Return a mask, as (band, column), of where a color channel of `level` has a peak.

    A peak is brighter than its neighbours' mean both horizontally and vertically, which the
    horizon, masts and most waves are not.
    """
    image, radius_px = pyramid[level + 1], _PEAK_RADIUS_PX
    contrasts = np.zeros(compute_grid_shape(pyramid, level), np.uint8)
    band_px, weight = CORE_PX[0] // 2, (1 + _MIN_RELATIVE_CONTRAST) / 2
    margin_px, inner = radius_px + _BAND_OVERLAP_PX, slice(radius_px, -radius_px)
    before, after = slice(-2 * radius_px), slice(2 * radius_px, None)
    width_px = contrasts.shape[1] * COLUMN_PX // 2
    for band, row in enumerate(contrasts):  # one band at a time stays in the CPU's cache
        size_px = width_px + 2 * radius_px, band_px + 2 * margin_px
        crop = crop_window(image, -radius_px, band * band_px - margin_px, *size_px)
        weighted = cv2.convertScaleAbs(crop, alpha=weight)
        background = cv2.max(
            cv2.add(weighted[inner, before], weighted[inner, after]),
            cv2.add(weighted[before, inner], weighted[after, inner]),
        )
        row[:] = cv2.subtract(crop[inner, inner], background).max(0).reshape(len(row), -1).max(1)
    noise = int(np.sort(contrasts, None, "stable")[contrasts.size // 2])
    return contrasts > min(_MIN_THRESHOLD + _NOISE_FACTOR * noise, _MAX_THRESHOLD)


def compute_grid_shape(pyramid: Pyramid, level: int) -> tuple[int, int]:
    """Return the number of bands and of columns that cover `level`."""
    height, width = pyramid[level].shape[:2]
    return -(-height // CORE_PX[0]), -(-width // COLUMN_PX)


def list_bands(mask: Array, level: int) -> list[Band]:
    """Return the bands that search the columns in `mask`, and those next to them."""
    padded = np.zeros((len(mask), mask.shape[1] + 2), np.uint8)
    padded[:, 1:-1] = cv2.dilate(mask.view(np.uint8), kernel := np.ones((1, 3), np.uint8))
    return [
        Band(level, band * CORE_PX[0], (columns - 1) * COLUMN_PX, padded[band, columns] > 0)
        for band, is_read in enumerate(cv2.dilate(padded, kernel))
        if len(columns := np.flatnonzero(is_read))
    ]


def iter_tiles(pyramid: Pyramid, bands: Sequence[Band]) -> Iterator[ImageArray]:
    """Yield the columns of `bands` in order, as batches of one tile.

    Consecutive tiles overlap by their margins, and the last is padded with black.
    """
    pending = np.zeros((TILE_PX[0], 0, 3), np.uint8)
    for level, top, lefts, _ in bands:
        left, right = int(lefts[0]), int(lefts[-1]) + COLUMN_PX
        crop = crop_window(pyramid[level], left, top - COLUMN_PX, right - left, TILE_PX[0])
        columns = crop.reshape(TILE_PX[0], -1, COLUMN_PX * 3)
        pixels = columns.take((lefts - left) // COLUMN_PX, 1).reshape(TILE_PX[0], -1, 3)
        pending = np.hstack([pending, pixels])
        while pending.shape[1] >= TILE_PX[1]:
            yield pending[None, :, : TILE_PX[1]]
            pending = pending[:, CORE_PX[1] :]
    if pending.shape[1] > 2 * COLUMN_PX:
        right = TILE_PX[1] - pending.shape[1]
        yield cv2.copyMakeBorder(pending, 0, 0, 0, right, cv2.BORDER_CONSTANT)[None]


def locate_points(bands: Sequence[Band], packed_xy: Array) -> tuple[Array, Array, Array]:
    """Return the full-resolution position of each point, its level, and whether it is searched.

    `packed_xy` is in the cores of the tiles of `iter_tiles`, laid side by side.
    """
    lefts = np.concatenate([band.lefts for band in bands])
    is_searched = np.concatenate([band.is_searched for band in bands])
    levels, tops = np.repeat([band[:2] for band in bands], [len(b.lefts) for b in bands], 0).T
    x, y = packed_xy.T
    # The last column is a margin, so a point in the padding beyond it is not searched either.
    columns = np.minimum(x // COLUMN_PX + 1, len(lefts) - 1).astype(int)
    xy = np.column_stack([lefts[columns] + x % COLUMN_PX, tops[columns] + y])
    return xy * 2 ** levels[columns, None], levels[columns], is_searched[columns]
