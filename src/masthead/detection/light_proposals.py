"""Proposes the positions of possible lights, of any size, with a tiny network."""

import os
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.detection.light_tiles import (
    COLUMN_PX,
    CORE_PX,
    Band,
    compute_grid_shape,
    find_peak_columns,
    iter_tiles,
    list_bands,
    locate_points,
)
from masthead.detection.neighbours import find_neighbour_pairs
from masthead.detection.pyramid import Pyramid
from masthead.inference.backend import InferenceBackend, Network

# Each position in the network's output map holds the logits of SPLIT x SPLIT cells.
CELL_PX, SPLIT = 2, 4
LEVEL_STEP = 2
RADII_PX = (1.1, 5.5)  # the range that each level detects; level 0 also detects smaller lights
# A cell above STRONG_LOGIT need not be a local maximum, since two lights can be in adjacent cells.
WEAK_LOGIT, STRONG_LOGIT = -4.0, -1.5
MAX_WEAK_PROPOSALS, MAX_PROPOSALS = 48, 6000
_NEIGHBOUR_OFFSETS = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]).T[..., None]


class Proposals(NamedTuple):
    """The possible lights of one image, in descending order of logit."""

    xy: Array  # in full-resolution pixels
    levels: Array  # the pyramid level of each proposal
    dropped_count: int  # strong proposals beyond MAX_PROPOSALS


class Circles(NamedTuple):
    """The parts of an image to which a search is limited, in full-resolution pixels."""

    xy: Array
    radii_px: Array

    def contains_points(self, xy: Array, margin_px: float = 0) -> Array:
        """Return whether each of `xy` is within `margin_px` of any circle."""
        distances_px = np.linalg.norm(xy[:, None] - self.xy, axis=-1)
        return (distances_px <= self.radii_px + margin_px).any(1)

    def mark_blocks(self, level: int, block_px: tuple[int, int], shape: tuple[int, int]) -> Array:
        """Return a mask of `shape`: the blocks of `block_px` that a circle is near at `level`."""
        centres, radii = self.xy[:, ::-1], self.radii_px[:, None] + COLUMN_PX
        bounds = np.hstack([(centres + sign * radii) / 2**level // block_px for sign in (-1, 1)])
        mask = np.zeros(shape, bool)
        for top, left, bottom, right in bounds.clip(0).astype(int).tolist():
            mask[top : bottom + 1, left : right + 1] = True
        return mask


def select_levels(pyramid: Pyramid) -> range:
    """Return the levels of `pyramid` to search: every LEVEL_STEP-th, down to 12 px a side."""
    return range(0, max(1, (min(pyramid.width, pyramid.height) // 12).bit_length()), LEVEL_STEP)


def select_bands(pyramid: Pyramid, circles: Circles | None = None) -> list[Band]:
    """Return the parts of `pyramid` that have a peak, or else those near `circles`."""
    bands = []
    for level in select_levels(pyramid) if pyramid.is_dark else ():
        if circles:
            block_px = CORE_PX[0], COLUMN_PX
            mask = circles.mark_blocks(level, block_px, compute_grid_shape(pyramid, level))
        else:
            mask = find_peak_columns(pyramid, level)
        bands += list_bands(mask, level)
    return bands


class ProposalDetector:
    """The first stage of light detection, tuned for recall."""

    def __init__(
        self, model: str | os.PathLike[str] = "spots", *, backend: InferenceBackend | None = None
    ) -> None:
        self._network = Network(model, "spots", backend=backend)

    def __call__(self, pyramid: Pyramid, circles: Circles | None = None) -> Proposals:
        """Return the proposals in `pyramid`, or only near `circles`. Full daylight has none."""
        bands, tile_indices, logit_maps = select_bands(pyramid, circles), [], []
        for tile_index, tile in enumerate(iter_tiles(pyramid, bands)):
            [logit_map] = self._network(tile, copy=False)
            if logit_map.max() > WEAK_LOGIT:
                tile_indices.append(tile_index)
                logit_maps.append(logit_map.copy())
        if not logit_maps:
            return Proposals(np.zeros((0, 2)), np.zeros(0, int), 0)
        map_indices, xy, logits = _find_peaks(np.concatenate(logit_maps))
        xy[:, 0] += np.array(tile_indices)[map_indices] * CORE_PX[1]
        xy, levels, is_searched = locate_points(bands, xy)
        logits[~is_searched] = -np.inf
        logits[(xy > (pyramid.width, pyramid.height)).any(1)] = -np.inf
        if circles:
            logits[~circles.contains_points(xy, COLUMN_PX / 2)] = -np.inf
        strong_count = int(np.count_nonzero(logits > STRONG_LOGIT))
        peak_count = int(np.count_nonzero(logits > WEAK_LOGIT))
        count = min(strong_count + MAX_WEAK_PROPOSALS, peak_count, MAX_PROPOSALS)
        rows = np.argsort(-logits, kind="stable")[:count]
        xy, levels, logits = xy[rows], levels[rows], logits[rows]
        # A small, bright light is also proposed at coarser levels. Those duplicates are removed.
        coarse, fine, _ = find_neighbour_pairs(xy, CELL_PX * 2.0**levels * (levels > 0))
        is_duplicate = (levels[fine] < levels[coarse]) & (logits[fine] > logits[coarse])
        is_unique = np.ones(len(xy), bool)
        is_unique[coarse[is_duplicate]] = False
        return Proposals(xy[is_unique], levels[is_unique], max(0, strong_count - MAX_PROPOSALS))


def _find_peaks(logit_maps: Array) -> tuple[Array, Array, Array]:
    """Return each peak's tile index, its pixel position in the tile's core, and its logit."""
    logit_maps = logit_maps.reshape(*logit_maps.shape[:3], SPLIT, SPLIT)
    is_candidate = logit_maps[:, 1:-1, 1:-1] > WEAK_LOGIT
    indices = np.unravel_index(np.flatnonzero(is_candidate), is_candidate.shape)
    tile, row, column, cell_row, cell_column = indices
    x, y = column * SPLIT + cell_column, row * SPLIT + cell_row
    xs, ys = x + SPLIT + _NEIGHBOUR_OFFSETS[0], y + SPLIT + _NEIGHBOUR_OFFSETS[1]
    neighbourhood = logit_maps[tile, ys // SPLIT, xs // SPLIT, ys % SPLIT, xs % SPLIT]
    logits, maxima = neighbourhood[4], neighbourhood.max(0)
    is_peak = (logits == maxima) | (logits > np.maximum(STRONG_LOGIT, maxima - 1.5))
    return tile[is_peak], (np.column_stack([x, y])[is_peak] + 0.5) * CELL_PX, logits[is_peak]
