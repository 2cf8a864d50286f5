"""Detects distant craft in a band along the horizon, at the image's full resolution."""

import os
from dataclasses import replace

import numpy as np

from masthead.arrays import ImageArray
from masthead.detection.boxes import (
    TILE_OVERLAP_PX,
    BoxDetections,
    compute_tile_offsets,
    detect_in_tiles,
    get_input_size,
)
from masthead.detection.horizon import Horizon
from masthead.detection.hulls import Hull, to_hulls
from masthead.detection.pyramid import Pyramid
from masthead.geometry import compute_iou
from masthead.inference.backend import InferenceBackend, Network

MAX_SIZE_PX = 64
TILE_PX = (160, 672)  # height, width; three tiles span 1080p
# The band's approximate area, or an eighth of the image if that is larger.
BAND_AREA_PX = 1920 * 160
BAND_FRACTION_ABOVE_HORIZON = 0.3
_DUPLICATE_IOU = 0.3
# The hull network is unreliable on boxes smaller than a square of this fraction of the width.
_SMALL_HULL_FRACTION = 1 / 40
# Waves and shores score up to 0.5, which this exponent maps to the default min_score.
_SCORE_EXPONENT = 1.75


def compute_band_tile_origins(
    image: ImageArray, horizon: Horizon, tile_px: tuple[int, int]
) -> list[list[int]]:
    """Return the left and top of each tile in the band. `tile_px` is a tile's height and width.

    Each column of tiles is shifted vertically to follow the slope of `horizon`.
    """
    height, width = image.shape[:2]
    tile_height, tile_width = tile_px
    stride_px = tile_height - TILE_OVERLAP_PX
    target_height = max(BAND_AREA_PX / width, height / 8)
    row_count = max(1, round((target_height - TILE_OVERLAP_PX) / stride_px))
    band_height = min(height, row_count * stride_px + TILE_OVERLAP_PX)
    origins = []
    for left in compute_tile_offsets(width, tile_width):
        horizon_px = horizon.y_px + horizon.slope * (left + (min(tile_width, width) - width) / 2)
        band_top = horizon_px - BAND_FRACTION_ABOVE_HORIZON * band_height
        top = int(min(max(band_top, 0), height - band_height))
        origins += [[left, top + y] for y in compute_tile_offsets(band_height, tile_height)]
    return origins


class DistantDetector:
    """Detects craft of up to MAX_SIZE_PX, which are too small for the hull network."""

    def __init__(
        self, model: str | os.PathLike[str] = "distant", *, backend: InferenceBackend | None = None
    ) -> None:
        self._network = Network(model, "distant", backend=backend)

    def __call__(self, image: ImageArray, horizon: Horizon, min_score: float) -> BoxDetections:
        """Return the craft near `horizon` whose raw network score reaches `min_score`."""
        origins = compute_band_tile_origins(image, horizon, get_input_size(self._network))
        craft = detect_in_tiles(self._network, image, origins, min_score)
        return craft.select_rows((craft.boxes[:, 2:] - craft.boxes[:, :2]).max(1) <= MAX_SIZE_PX)

    def merge_with_hulls(
        self, hulls: list[Hull], pyramid: Pyramid, horizon: Horizon, min_score: float
    ) -> list[Hull]:
        """Return `hulls` and the distant craft in `pyramid`, deduplicated, highest score first."""
        if pyramid.is_night:  # only the lights of a distant craft are visible
            return hulls
        craft = self(pyramid[0], horizon, min_score ** (1 / _SCORE_EXPONENT))
        craft = craft._replace(scores=craft.scores**_SCORE_EXPONENT)
        if not hulls:
            return to_hulls(craft, ())
        boxes = np.array([hull.box for hull in hulls])
        scores = np.array([hull.score for hull in hulls])
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        is_small = areas < (_SMALL_HULL_FRACTION * pyramid.width) ** 2
        scores = np.where(is_small, scores**_SCORE_EXPONENT, scores)
        # The next masks have shape (craft, hull).
        outscores = craft.scores[:, None] > np.where(is_small, scores / 4, scores)
        overlaps = compute_iou(craft.boxes[:, None], boxes) > _DUPLICATE_IOU
        centres = (craft.boxes[:, None, :2] + craft.boxes[:, None, 2:]) / 2
        # A detection inside a hull's box is part of that ship, such as a lifeboat or wheelhouse.
        is_inside = ((centres > boxes[:, :2]) & (centres < boxes[:, 2:])).all(-1)
        is_accepted = ~((overlaps | is_inside) & ~outscores).any(1)
        is_replaced = ((overlaps | (is_inside & is_small)) & is_accepted[:, None]).any(0)
        merged = [
            replace(hulls[index], score=float(scores[index]))
            for index in np.flatnonzero(~is_replaced)
        ]
        merged += to_hulls(craft.select_rows(is_accepted), ())
        return sorted(merged, key=lambda hull: -hull.score)
