"""The verifier's examples: what the shipped detectors propose in labelled images."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.detection.horizon import find_horizon
from masthead.detection.hull_search import HullSearch
from masthead.detection.pyramid import Pyramid
from masthead.detection.verifier import CROP_PX, compute_crop_sizes_px, extract_crops
from masthead.geometry import compute_iou
from masthead.training.data.image_cache import Example
from masthead.training.data.mosaic import extract_window
from masthead.training.data.weather import augment_appearance, maybe_simulate_night

STORED_CROP_PX = 120  # leaves room for jitter
_MIN_SCORE = 0.04
_MAX_CANDIDATE_COUNT = 10
_EASY_SCORE, _EASY_KEEP_PROBABILITY = 0.8, 0.4


class Candidate(NamedTuple):
    """A crop of STORED_CROP_PX. Boxes are relative to its centre, in units of CROP_PX."""

    crop: Array
    box: Array
    true_box: Array  # the best match, which is empty if there is none


def sample_candidates(search: HullSearch, example: Example, rng: Generator) -> list[Candidate]:
    """Return what `search` proposes in an augmented window of `example`.

    The detectors were trained on the image, and without augmentation would seldom be wrong.
    """
    image_size = np.array(example.image.shape[1::-1])
    window_size = np.maximum(image_size * min(1, rng.uniform(0.45, 1.4)), 1).astype(int)
    corner = (rng.random(2) * (image_size - window_size)).astype(int)
    tile_size = np.maximum(window_size * rng.choice([0.6, 1, 1, 1]), 1).astype(int)
    window = extract_window(example, corner, window_size, tile_size, rng)
    pyramid = Pyramid(maybe_simulate_night(window.image, rng))
    hulls = search(pyramid, find_horizon(pyramid), _MIN_SCORE)
    boxes = np.reshape(
        [
            hull.box
            for hull in hulls[:_MAX_CANDIDATE_COUNT]
            if hull.score < _EASY_SCORE or rng.random() < _EASY_KEEP_PROBABILITY
        ],
        (-1, 4),
    )
    true_boxes = np.vstack([np.zeros(4), window.boxes])
    matches = true_boxes[compute_iou(boxes[:, None], true_boxes).argmax(1)]
    centres = np.tile((boxes[:, :2] + boxes[:, 2:]) / 2, 2)
    sizes_px = np.tile(compute_crop_sizes_px(boxes), 2)
    crops = extract_crops(pyramid, boxes, STORED_CROP_PX)
    columns = crops, (boxes - centres) / sizes_px, (matches - centres) / sizes_px
    return list(map(Candidate, *columns, strict=True))


def augment_candidate(candidate: Candidate, rng: Generator) -> Candidate:
    """Return `candidate` as a crop of CROP_PX, with its box jittered and its appearance changed."""
    scale = np.exp(rng.normal(0, 0.08, 2)) * (rng.choice([-1, 1]), 1)
    shift = rng.normal(0, 0.06, 2) * (candidate.box[2:] - candidate.box[:2])
    origin = (STORED_CROP_PX - 1) / 2 + shift * CROP_PX - scale * (CROP_PX - 1) / 2
    crop = cv2.warpAffine(
        candidate.crop,
        np.column_stack([np.diag(scale), origin]),
        (CROP_PX, CROP_PX),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    corners = (candidate.true_box.reshape(2, 2) - shift) / scale
    crop = augment_appearance(crop, rng) if rng.random() < 0.6 else crop
    return Candidate(crop, candidate.box, np.sort(corners, 0).ravel())
