"""Builds the light network's inputs: image patches and scalar features for each proposal."""

from typing import NamedTuple

import cv2
import numpy as np

from masthead.arrays import Array
from masthead.detection.light_proposals import Proposals
from masthead.detection.pyramid import Pyramid, crop_squares

PATCH_PX = 16
PATCH_LEVELS = (0, 2, 4)  # above the proposal's level: the light, its neighbours, and the scene
FEATURE_COUNT, TONE_COUNT = 10, 5  # the first features are Pyramid.tones
_DENSITY_RADIUS_PX = 150  # along x, within which other proposals are counted
# A square root expands the dark grey levels, which make up most of a night image.
_SQRT_LUT = (16 * np.sqrt(np.arange(256))).round().clip(0, 255).astype(np.uint8)


class ProposalContext(NamedTuple):
    """What the features take from all proposals of an image, for a later search of a part of it."""

    sorted_x: Array = np.zeros(0)
    chroma_feature: float = 0.0

    @classmethod
    def from_features(cls, proposals: Proposals, features: Array) -> ProposalContext:
        return cls(np.sort(proposals.xy[:, 0]), float(features[0, 6]))


def extract_patches(
    pyramid: Pyramid, proposals: Proposals, context: ProposalContext | None = None
) -> tuple[Array, Array]:
    """Return the patches and context features of `proposals`, which must not be empty.

    Their shapes are (proposal, level, row, column, RGB) and (proposal, FEATURE_COUNT).
    `context` is required if `proposals` come from only a part of the image.
    """
    patches = _crop_patches(pyramid, proposals.xy, proposals.levels[:, None] + PATCH_LEVELS)
    # Chroma reveals a camera in infrared mode, whose image has no colour anywhere.
    centre = slice(PATCH_PX // 2 - 2, PATCH_PX // 2 + 3)
    chroma = map(_compute_max_chroma, (pyramid.thumbnail, patches[:, 0, centre, centre]))
    x = proposals.xy[:, 0]
    counts = _count_neighbours(np.sort(x), x)
    features = np.empty((len(x), FEATURE_COUNT), np.float32)
    features[:, :7] = np.sqrt(np.array([*pyramid.tones, *chroma]) / 255)
    if context:
        features[:, 6] = max(features[0, 6], context.chroma_feature)
        counts = np.maximum(counts, _count_neighbours(context.sorted_x, x))
    features[:, 7] = np.log(np.minimum(counts, 60)) / 4
    features[:, 8], features[:, 9] = proposals.levels == 0, proposals.levels / 5
    return cv2.LUT(patches.reshape(len(x), -1), _SQRT_LUT).reshape(patches.shape), features


def _count_neighbours(sorted_x: Array, x: Array) -> Array:
    starts, ends = sorted_x.searchsorted([x - _DENSITY_RADIUS_PX, x + _DENSITY_RADIUS_PX])
    return ends - starts


def _compute_max_chroma(pixels: Array) -> int:
    """Return the largest absolute difference of red or blue from green in `pixels`."""
    red, green, blue = cv2.split(pixels.reshape(1, -1, 3))
    return int(max(cv2.norm(channel, green, cv2.NORM_INF) for channel in (red, blue)))


def _crop_patches(pyramid: Pyramid, xy: Array, levels: Array) -> Array:
    """Return a patch centred on each of `xy` at each of its `levels`, with borders replicated."""
    patches = np.empty((*levels.shape, PATCH_PX, PATCH_PX, 3), np.uint8)
    for level in set(levels.ravel().tolist()):
        selection = np.nonzero(levels == level)
        corners = (xy[selection[0]] / 2**level).astype(int) - PATCH_PX // 2
        patches[selection] = crop_squares(pyramid[level], corners, PATCH_PX)
    return patches
