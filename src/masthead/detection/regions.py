"""Point-in-polygon tests for masks and guard zones."""

from collections.abc import Sequence

import cv2
import numpy as np

from masthead.config.settings import Polygon
from masthead.detection.hulls import Hull
from masthead.detection.light_detections import LightDetections


def contains_points(polygon: Polygon, points: Sequence[Sequence[float]]) -> list[bool]:
    """Return whether each of `points` is in `polygon`. Both are in fractions of the image size."""
    contour = np.array(polygon, np.float32)
    return [cv2.pointPolygonTest(contour, (x, y), False) >= 0 for x, y in points]


def apply_masks(
    masks: Sequence[Polygon], hulls: list[Hull], lights: LightDetections, size_px: tuple[int, int]
) -> tuple[list[Hull], LightDetections]:
    """Return the `hulls` and `lights` centred outside all `masks`. `size_px` is width, height."""
    for mask in masks:
        centres = [((hull.box[:2] + hull.box[2:]) / 2 / size_px).tolist() for hull in hulls]
        hull_flags = contains_points(mask, centres)
        hulls = [hull for hull, is_masked in zip(hulls, hull_flags, strict=True) if not is_masked]
        lights = lights[~np.array(contains_points(mask, (lights.xy / size_px).tolist()), bool)]
    return hulls, lights
