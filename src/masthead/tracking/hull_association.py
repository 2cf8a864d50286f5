"""Uses the overlap of hull boxes: to remove duplicates, and to continue tracks on weak scores."""

from collections.abc import Sequence

import numpy as np

from masthead.arrays import Array
from masthead.geometry import compute_iou
from masthead.report import Box
from masthead.tracking.detections import Detection

MIN_IOU = 0.3
# Two boxes are on one hull if they share this fraction of the narrower one's width, and their
# heights and waterlines agree. A boat in front of a ship is shorter, or has a lower waterline.
MIN_SHARED_WIDTH, MIN_HEIGHT_RATIO, MAX_WATERLINE_OFFSET = 0.4, 0.55, 0.2
_NOISE_PX = 1.5
# Two boxes that both reach this score are two vessels, however they overlap.
DISTINCT_SCORE = 0.7


def remove_duplicate_hulls(
    detections: Sequence[Detection], tracked_boxes: Sequence[Box], min_score: float
) -> Sequence[Detection]:
    """Return `detections`, which are by descending score, without second boxes on one hull.

    Both boxes remain if they continue two of `tracked_boxes`, as when vessels cross. A box below
    `min_score` always remains.
    """
    indices = [index for index, detection in enumerate(detections) if detection.has_hull]
    if len(indices) < 2:
        return detections
    boxes = np.array([detections[index].box for index in indices])
    is_duplicate = np.triu(_compare_hulls(boxes[:, None], boxes), 1)
    if tracked_boxes and is_duplicate.any():
        iou = compute_iou(boxes[:, None], np.array(tracked_boxes))
        is_tracked, owners = iou.max(1) > MIN_IOU, iou.argmax(1)
        is_duplicate &= ~(is_tracked[:, None] & is_tracked & (owners[:, None] != owners))
    removed: set[int] = set()
    for first, second in np.argwhere(is_duplicate).tolist():
        duplicate = detections[indices[second]]
        is_distinct = not min_score <= duplicate.score < DISTINCT_SCORE or duplicate.light_indices
        if indices[first] not in removed and not is_distinct:
            removed.add(indices[second])
    return [detection for index, detection in enumerate(detections) if index not in removed]


def associate_weak_hulls(
    tracked_boxes: Sequence[Box], weak_hulls: Sequence[Detection], detections: Sequence[Detection]
) -> dict[int, Detection]:
    """Return the one of `weak_hulls` that continues each index of `tracked_boxes`, if any.

    A weak hull that overlaps one of `detections` belongs to that, and continues no other track.
    """
    if not (tracked_boxes and weak_hulls):
        return {}
    boxes = np.array([hull.box for hull in weak_hulls])
    iou = compute_iou(np.array(tracked_boxes)[:, None], boxes)
    if detections:
        strong_boxes = np.array([detection.box for detection in detections])
        iou[iou < compute_iou(strong_boxes[:, None], boxes).max(0)] = 0
    pairs = {}
    while iou.max() > MIN_IOU:
        track_index, hull_index = divmod(int(iou.argmax()), len(boxes))
        pairs[track_index] = weak_hulls[hull_index]
        iou[track_index] = iou[:, hull_index] = 0
    return pairs


def _compare_hulls(first: Array, second: Array) -> Array:
    """Return whether the boxes `first` and `second` are on one hull, with broadcasting."""
    sizes, other_sizes = first[..., 2:] - first[..., :2], second[..., 2:] - second[..., :2]
    min_sizes, max_height = np.minimum(sizes, other_sizes), np.maximum(sizes, other_sizes)[..., 1]
    shared_width = np.minimum(first, second)[..., 2] - np.maximum(first, second)[..., 0]
    return (
        (shared_width > MIN_SHARED_WIDTH * min_sizes[..., 0])
        & (min_sizes[..., 1] > MIN_HEIGHT_RATIO * max_height)
        & (np.abs(first[..., 3] - second[..., 3]) < MAX_WATERLINE_OFFSET * max_height + _NOISE_PX)
    )
