"""Lowers the score of lights that have lit structure around them, where most lights are ashore."""

from functools import cached_property

import cv2
import numpy as np

from masthead.arrays import Array
from masthead.detection.pyramid import Pyramid
from masthead.report import DEFAULT_MIN_SCORE

# A thumbnail pixel shows structure if its 3 x 3 neighbourhood spans more grey levels than this.
_MIN_STRUCTURE_RANGE = 16
_VICINITY_FRACTION = 0.15  # of the image's longer side, in each direction
# Between these fractions of structure, the odds of a vessel fall by up to MAX_ODDS_DIVISOR.
# A vessel's own lights and their reflections stay below the first.
OPEN_WATER_FRACTION, CLUTTERED_FRACTION, MAX_ODDS_DIVISOR = 0.1, 0.4, 30.0


class StructureMap:
    """The pixels of `pyramid`'s thumbnail that show structure, computed on first use."""

    def __init__(self, pyramid: Pyramid) -> None:
        self._pyramid = pyramid

    @cached_property
    def _is_structure(self) -> Array:
        grey = cv2.cvtColor(self._pyramid.thumbnail, cv2.COLOR_RGB2GRAY)
        ranges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return ranges > _MIN_STRUCTURE_RANGE

    def measure_fraction(self, xy: Array) -> float:
        """Return the fraction of structure around the mean of the full-resolution points `xy`."""
        is_structure = self._is_structure
        reach = _VICINITY_FRACTION * max(is_structure.shape)
        x, y = (xy.mean(0) * is_structure.shape[1] / self._pyramid.width).tolist()
        rows, columns = (
            slice(max(int(value - reach), 0), int(value + reach) + 1) for value in (y, x)
        )
        vicinity = is_structure[rows, columns]
        return np.count_nonzero(vicinity) / max(vicinity.size, 1)


def discount_score(score: float, structure_fraction: float) -> float:
    """Return the `score` of a group of lights, lowered for the `structure_fraction` around it.

    Only the excess over DEFAULT_MIN_SCORE is lowered, so that no contact is lost: a vessel in front
    of a town has the same surroundings as a street lamp.
    """
    clutter = (structure_fraction - OPEN_WATER_FRACTION) / (
        CLUTTERED_FRACTION - OPEN_WATER_FRACTION
    )
    if clutter <= 0 or score <= DEFAULT_MIN_SCORE:
        return score
    excess = (score - DEFAULT_MIN_SCORE) / (1 - DEFAULT_MIN_SCORE)
    excess /= excess + MAX_ODDS_DIVISOR ** min(clutter, 1) * (1 - excess)
    return DEFAULT_MIN_SCORE + (1 - DEFAULT_MIN_SCORE) * excess
