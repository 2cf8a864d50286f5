"""Runs a bounding-box network on a full image or on tiles, and suppresses duplicate boxes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.detection.pyramid import Pyramid
from masthead.geometry import compute_iou
from masthead.inference.backend import Network

MARGIN_GREY = 114  # the padding's grey level
MIN_BOX_SCORE = 0.01
MAX_CELLS = 1000  # that enter non-maximum suppression (NMS)
MAX_BOXES = 300
NMS_IOU = 0.5
TILE_OVERLAP_PX = 48  # any smaller object lies entirely within some tile


class BoxDetections(NamedTuple):
    """Parallel arrays with one row for each detection, in descending order of score."""

    boxes: Array  # x1, y1, x2, y2
    scores: Array
    types: Array  # class probabilities, shape (box, class)

    def select_rows(self, rows: Array) -> BoxDetections:
        """Return the detections at `rows`, which are indices or a boolean mask."""
        return BoxDetections(*(column[rows] for column in self))


def merge_detections(parts: Iterable[BoxDetections]) -> BoxDetections:
    """Return the concatenation of `parts`, with duplicates removed by NMS."""
    detections = BoxDetections(*map(np.concatenate, zip(*parts, strict=True)))
    return detections.select_rows(suppress_non_maxima(detections.boxes, detections.scores, 0))


def suppress_non_maxima(boxes: Array, scores: Array, min_score: float) -> Array:
    """Return the indices of at most MAX_BOXES `boxes` that survive NMS, highest score first."""
    boxes_xywh = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    rows = cv2.dnn.NMSBoxes(boxes_xywh, scores, min_score, NMS_IOU)  # type: ignore[arg-type]
    return np.array(rows, np.int64)[:MAX_BOXES]


def pad_to_frame(image: ImageArray, height: int, width: int) -> ImageArray:
    """Return a batch of one: `image` padded at the bottom and right to `height` by `width`."""
    bottom, right = height - image.shape[0], width - image.shape[1]
    grey = (MARGIN_GREY,) * 3
    return cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=grey)[None]


def fit_to_frame(pyramid: Pyramid, height: int, width: int) -> tuple[ImageArray, Array]:
    """Return the image letterboxed to `height` by `width` as a batch of one, and its x, y scale."""
    scale = min(width / pyramid.width, height / pyramid.height)
    level = pyramid.select_level(scale)
    source = pyramid[level]
    full_size = np.array(source.shape[1::-1]) * 2**level
    size = np.clip((full_size * scale).round().astype(int), 1, (width, height))
    return pad_to_frame(cv2.resize(source, tuple(size)), height, width), size / full_size


def get_input_size(network: Network) -> tuple[int, int]:
    """Return the height and width of `network`'s input image, in pixels."""
    _, height, width, _ = network.metadata.inputs["pictures"]
    assert height
    assert width
    return height, width


def detect_boxes(
    network: Network, batch: ImageArray, size_px: Array, min_score: float
) -> BoxDetections:
    """Return the detections that reach `min_score` in `batch`, one padded image, in its pixels.

    `size_px` is the width and height of the image without its padding.
    """
    boxes, scores, logits = (output[0] for output in network(batch, copy=False))
    min_score = max(min_score, MIN_BOX_SCORE)
    # Cells far below min_score would have negligible weight in the vote.
    cells = np.flatnonzero(scores >= max(min_score / 4, MIN_BOX_SCORE))
    if not len(cells):
        return BoxDetections(boxes[cells], scores[cells], logits[cells])
    cells = cells[np.argsort(-scores[cells])[:MAX_CELLS]]
    boxes, scores = np.clip(boxes[cells], 0, np.tile(size_px, 2)), scores[cells]
    scores[(boxes[:, 2:] - boxes[:, :2]).min(1) < 1] = 0  # the box lies in the padding
    maxima = suppress_non_maxima(boxes, scores, min_score)
    # Box voting: the weighted mean of all overlapping cells is more stable than the best cell.
    iou = compute_iou(boxes[maxima, None], boxes)
    weights = scores * iou**2 * (iou > NMS_IOU)
    weights /= weights.sum(1, keepdims=True)
    probabilities = np.exp(logits[cells] - logits[cells].max(1, keepdims=True))
    probabilities /= probabilities.sum(1, keepdims=True)
    return BoxDetections(weights @ boxes, scores[maxima], weights @ probabilities)


def detect_in_full_image(
    network: Network, pyramid: Pyramid, min_score: float
) -> tuple[BoxDetections, float]:
    """Return detections in full-resolution pixels, and the scale of the network's input."""
    batch, scale = fit_to_frame(pyramid, *get_input_size(network))
    detections = detect_boxes(network, batch, scale * (pyramid.width, pyramid.height), min_score)
    return detections._replace(boxes=detections.boxes / np.tile(scale, 2)), float(scale[0])


def compute_tile_offsets(size_px: int, tile_px: int) -> list[int]:
    """Return the offsets of overlapping tiles, `tile_px` long, that cover an axis of `size_px`."""
    return [*range(0, size_px - tile_px, tile_px - TILE_OVERLAP_PX), max(size_px - tile_px, 0)]


def detect_in_tiles(
    network: Network, image: ImageArray, origins: Iterable[Sequence[int]], min_score: float
) -> BoxDetections:
    """Return the detections in unscaled tiles of `image`, in the image's pixels.

    `origins` holds the left and top of each tile. Tiles have the size of the network's input.
    """
    height, width = get_input_size(network)
    parts = []
    for left, top in origins:
        tile = image[top : top + height, left : left + width]
        size_px = np.array(tile.shape[1::-1])
        detections = detect_boxes(network, pad_to_frame(tile, height, width), size_px, min_score)
        if len(detections.scores):
            edges = np.array([left, top, left + size_px[0], top + size_px[1]])
            boxes = detections.boxes + edges[[0, 1, 0, 1]]
            # A box that touches a tile's edge inside the image may be part of a larger object.
            is_interior_edge = edges != (0, 0, *image.shape[1::-1])
            is_truncated = (is_interior_edge & (np.abs(boxes - edges) < 2)).any(1)
            detections = detections._replace(boxes=boxes).select_rows(~is_truncated)
        parts.append(detections)
    return merge_detections(parts)
