"""Finds the lone lights on which one search may have erred.

A verdict otherwise stands until the next full search, which would move the edge of a flash or give
a steady light an eclipse.
"""

from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.detection.light_proposals import Circles
from masthead.tracking.detections import FrameDetections
from masthead.tracking.flash_detection import CONFIDENT_SCORE

MAX_RETRY_COUNT = 4
MAX_RETRIED_LIGHTS = 3  # more than this is a new scene, and not a flash
_VICINITY_FRACTION = 0.015  # of the image's longer side: more than a light moves in one frame


class Retry(NamedTuple):
    """The parts of the next frame to search again."""

    circles: Circles
    attempt_count: int


def has_lost_light(previous: FrameDetections, current: FrameDetections) -> bool:
    """Return whether the search `current` lacks a lone, confident light of the `previous` frame."""
    if current.is_followed:
        return False
    rows = [item.light_indices[0] for item in previous.detections if len(item.light_indices) == 1]
    lone = previous.lights[rows]
    vicinity = _create_vicinity(current.lights.xy, current)
    return not vicinity.contains_points(lone.xy[lone.scores >= CONFIDENT_SCORE]).all()


def plan_retry(
    previous: FrameDetections, current: FrameDetections, last: Retry | None
) -> Retry | None:
    """Return the retry for the lone, confident lights that have just come to be in no detection.

    `last` is the retry that was made in `current`.
    """
    rows = _list_stray_rows(current)
    xy = current.lights.xy[rows[current.lights.scores[rows] >= CONFIDENT_SCORE]]
    if not len(xy):
        return None
    is_new = ~_create_vicinity(
        previous.lights.xy[_list_stray_rows(previous)], current
    ).contains_points(xy)
    is_retried = is_new.copy()
    if last and last.attempt_count < MAX_RETRY_COUNT:
        is_retried |= last.circles.contains_points(xy)
    vicinity = _create_vicinity(xy[is_retried], current)
    distances_px = np.linalg.norm(vicinity.xy[:, None] - current.lights.xy, axis=-1)
    is_lone = (distances_px < vicinity.radii_px[:, None]).sum(1) == 1
    if not 0 < is_lone.sum() <= MAX_RETRIED_LIGHTS:
        return None
    attempt_count = last.attempt_count + 1 if last and not is_new.any() else 1
    return Retry(_create_vicinity(vicinity.xy[is_lone], current), attempt_count)


def _list_stray_rows(frame: FrameDetections) -> Array:
    assigned = [row for item in frame.detections for row in item.light_indices]
    return np.delete(np.arange(len(frame.lights)), assigned)


def _create_vicinity(xy: Array, frame: FrameDetections) -> Circles:
    return Circles(xy, np.full(len(xy), _VICINITY_FRACTION * max(frame.size_px)))
