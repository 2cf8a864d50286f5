"""Separates the glints in a light's reflection from the lights that are classified."""

from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.detection.light_detections import LightDetections

# A vessel shows at most three navigation lights below another of the same color.
MIN_GLINT_COUNT = 4
MIN_SOURCE_SCORE = 0.7
# A vessel's other lights are as large as the source. A wave reflects only a part of its light.
MAX_RADIUS_RATIO = 0.7
# The reflection's half width is 2 radii of the source, plus this fraction of the depth below it.
SPREAD = 0.1


class Glints(NamedTuple):
    """Suspected glints, with the position and index of the light that each would reflect."""

    lights: LightDetections = LightDetections.create_empty()
    source_xy: Array = np.zeros((0, 2))
    source_indices: Array = np.zeros(0, int)
    indices: Array = np.zeros(0, int)  # as `source_indices`, into the lights before separation


def separate_glints(lights: LightDetections) -> tuple[LightDetections, Glints]:
    """Return the other `lights`, and those in a column below a larger light of their color."""
    if len(lights) <= MIN_GLINT_COUNT:
        return lights, Glints()
    radii_px, colors = lights.radii_px, lights.color_probabilities.argmax(1)
    is_source = (lights.scores >= MIN_SOURCE_SCORE) & (lights.drawn_probabilities < 0.5)
    is_source &= MAX_RADIUS_RATIO * radii_px > np.sort(radii_px)[MIN_GLINT_COUNT - 1]
    sources = np.full(len(lights), -1)
    for source in sorted(np.flatnonzero(is_source), key=lambda index: -radii_px[index]):
        dx, dy = (lights.xy - lights.xy[source]).T
        radius_px = radii_px[source]
        is_below = (dy > 2 * radius_px) & (np.abs(dx) < 2 * radius_px + SPREAD * dy)
        is_below &= (colors == colors[source]) & (sources < 0)
        is_small = is_below & (radii_px < MAX_RADIUS_RATIO * radius_px)
        if sources[source] < 0 and is_small.sum() >= MIN_GLINT_COUNT:
            # Overlapping glints are detected as one larger light, among the small ones.
            is_merged = is_below & (radii_px < radius_px) & (dy > dy[is_small].min())
            sources[is_small | is_merged] = source
    is_glint = sources >= 0
    indices = sources[is_glint]
    return lights[~is_glint], Glints(
        lights[is_glint], lights.xy[indices], indices, np.flatnonzero(is_glint)
    )
