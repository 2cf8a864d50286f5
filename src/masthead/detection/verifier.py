"""Rescores hull candidates, and refines their boxes, from a crop of each."""

import os
from dataclasses import replace

import cv2
import numpy as np

from masthead.arrays import Array
from masthead.detection.boxes import MARGIN_GREY, suppress_non_maxima
from masthead.detection.hulls import Hull
from masthead.detection.pyramid import Pyramid
from masthead.inference.backend import InferenceBackend, Network

CROP_PX = 96
# A crop's side is its box's times this factor, plus the margin that shows a speck's surroundings.
CONTEXT_FACTOR, CONTEXT_MARGIN_PX = 1.6, 16
MAX_CANDIDATE_COUNT = 24
# A hull's score is the product of its detector's and the verifier's, with these exponents.
_DETECTOR_EXPONENT, _VERIFIER_EXPONENT = 0.6, 0.5
# The weight of the verifier's offsets, by a box's longer side. It improves only small boxes.
_OFFSET_SIZES_PX, _OFFSET_WEIGHTS = (64, 128), (0.85, 0)
_MIN_SCORE_EXPONENT = 3  # a score falls at most to this power, so 0.67 still makes a contact
_MAX_ISOLATED_CLUTTER = 0.1  # of a crop's border, as a fraction of its centre's contrast
_CERTAIN_SCORE = 0.8  # from which a large hull is not verified


def compute_crop_sizes_px(boxes: Array) -> Array:
    """Return the width and height, in the image, of the crop around each of `boxes`."""
    return CONTEXT_FACTOR * (boxes[:, 2:] - boxes[:, :2]) + CONTEXT_MARGIN_PX


def extract_crops(pyramid: Pyramid, boxes: Array, side_px: int = CROP_PX) -> Array:
    """Return a square crop centred on each of `boxes`.

    A `side_px` above CROP_PX shows more of the surroundings, at the same scale.
    """
    crops = np.empty((len(boxes), side_px, side_px, 3), np.uint8)
    for crop, box, step_px in zip(
        crops, boxes, compute_crop_sizes_px(boxes) / CROP_PX, strict=True
    ):
        level = pyramid.select_level(1 / np.sqrt(step_px.prod()))
        origin = (box[:2] + box[2:] - step_px * (side_px - 1)) / 2
        transform = np.column_stack([np.diag(step_px), origin - 2**level / 2]) / 2**level
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size, grey = (side_px, side_px), (MARGIN_GREY,) * 3
        cv2.warpAffine(pyramid[level], transform, size, crop, flags, borderValue=grey)
    return crops


def compute_inputs(pyramid: Pyramid, boxes: Array) -> tuple[Array, Array]:
    """Return the crops of `boxes`, and each box's width and height as fractions of its crop's."""
    fractions = (boxes[:, 2:] - boxes[:, :2]) / compute_crop_sizes_px(boxes)
    return extract_crops(pyramid, boxes), fractions.astype(np.float32)


def find_isolated_crops(crops: Array) -> Array:
    """Return a mask of the `crops` whose centre stands out from a plain border.

    Each row has its own background, so that the horizon is not clutter.
    """
    greens = crops[:, ::3, ::3, 1].astype(np.float32)
    side = greens.shape[1]
    is_border = np.ones((side, side), bool)
    is_border[5:-5, 5:-5] = False
    backgrounds = np.median(greens[..., is_border[side // 2]], 2, keepdims=True)
    contrasts, centre = np.abs(greens - backgrounds), slice(side // 2 - 4, side // 2 + 4)
    limits = _MAX_ISOLATED_CLUTTER * contrasts[:, centre, centre].mean((1, 2))
    return contrasts[:, is_border].mean(1) < limits


class HullVerifier:
    def __init__(
        self, model: str | os.PathLike[str] = "verifier", *, backend: InferenceBackend | None = None
    ) -> None:
        self._network = Network(model, "verifier", backend=backend)

    def __call__(self, pyramid: Pyramid, hulls: list[Hull], min_score: float) -> list[Hull]:
        """Return `hulls` rescored and deduplicated, highest score first.

        A hull is unchanged if it is large and certain, cannot reach `min_score`, or comes after
        MAX_CANDIDATE_COUNT others that are verified.
        """
        boxes, scores = (
            np.reshape([h.box for h in hulls], (-1, 4)),
            np.array([h.score for h in hulls]),
        )
        sizes_px = (boxes[:, 2:] - boxes[:, :2]).max(1)
        weights = np.interp(sizes_px, _OFFSET_SIZES_PX, _OFFSET_WEIGHTS)
        # At night a crop of a lit building resembles a ship, so no score is raised.
        max_scores = scores if pyramid.is_night else scores**_DETECTOR_EXPONENT
        is_due = (max_scores >= min_score) & ((scores < _CERTAIN_SCORE) | (weights > 0))
        if not len(rows := np.flatnonzero(is_due)[:MAX_CANDIDATE_COUNT]):
            return hulls
        crops, fractions = compute_inputs(pyramid, boxes[rows])
        # One crop at a time is as fast as a batch, and needs no padding.
        outputs = map(self._network, crops[:, None], fractions[:, None], strict=True)
        probabilities, offsets = map(np.concatenate, zip(*outputs, strict=True))
        products = scores[rows] ** _DETECTOR_EXPONENT * probabilities**_VERIFIER_EXPONENT
        # An object alone on open water is a hazard even if it resembles no vessel in training.
        min_scores = scores[rows] ** np.where(find_isolated_crops(crops), 1, _MIN_SCORE_EXPONENT)
        scores[rows] = products.clip(min_scores, max_scores[rows])
        boxes[rows] += (
            weights[rows, None] * offsets * np.tile(compute_crop_sizes_px(boxes[rows]), 2)
        )
        boxes = boxes.clip(0, (pyramid.width, pyramid.height) * 2)
        return [
            replace(hulls[row], box=boxes[row], score=float(scores[row]))
            for row in suppress_non_maxima(boxes, scores, 0)
        ]
