"""Rule 27(d): two greens mark the side on which a dredger may be passed, two reds the other."""

from collections.abc import Sequence
from itertools import combinations

from masthead.colregs import Color
from masthead.detection.light_detections import COLORS, LightPoint

# Tolerances, as fractions of the spacing within a vertical pair.
MAX_TILT, MAX_SPACING_MISMATCH, MAX_VERTICAL_OFFSET, MIN_SEPARATION = 0.4, 0.35, 0.6, 0.7
MIN_SEPARATION_PX = 3


def find_clear_side(lights: Sequence[LightPoint]) -> int:
    """Return 1 if the green pair in `lights` is to the right of the red pair, -1 if left, else 0.

    `lights` are one vessel's, and sides are as in the image. Sidelights and the red-white-red
    signal also form pairs, but never two at the same height.
    """
    sides = set()
    for green_top, green_vector in _find_vertical_pairs(lights, Color.GREEN):
        for red_top, red_vector in _find_vertical_pairs(lights, Color.RED):
            # Real is across the pair and imaginary is along it, whatever the vessel's heel.
            offset = (green_top - red_top) / green_vector * 1j
            if (
                abs(red_vector / green_vector - 1) < MAX_SPACING_MISMATCH
                and abs(offset.imag) < MAX_VERTICAL_OFFSET
                and abs(offset.real) > max(MIN_SEPARATION, MIN_SEPARATION_PX / abs(green_vector))
            ):
                sides.add(1 if offset.real > 0 else -1)
    return sum(sides)


def _find_vertical_pairs(
    lights: Sequence[LightPoint], color: Color
) -> list[tuple[complex, complex]]:
    """Return each `color` pair's upper position and its vector to the lower light, as x + yj."""
    color_index = COLORS.index(color)
    points = [
        complex(light.x, light.y)
        for light in lights
        if light.color_probabilities[color_index] > 0.5
    ]
    points.sort(key=lambda point: point.imag)
    pairs = ((upper, lower - upper) for upper, lower in combinations(points, 2))
    return [(upper, vector) for upper, vector in pairs if abs(vector.real) < MAX_TILT * vector.imag]
