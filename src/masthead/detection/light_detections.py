"""The lights detected in one image, as parallel arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from masthead.arrays import Array
from masthead.colregs import Color

COLORS = tuple(Color)
MIN_COLOR_PROBABILITY = 0.7

# The columns of `LightDetections.values`, in the order of the fields of `LightPoint`.
_XY, _RADIUS, _SCORE, _DRAWN, _COLORS = slice(2), 2, 3, 4, slice(5, None)
_COLUMN_COUNT = _COLORS.start + len(COLORS)


def encode_colors(colors: Iterable[str]) -> Array:
    """Return a one-hot row of colour probabilities for each of `colors`."""
    return np.eye(len(COLORS))[[COLORS.index(color) for color in colors]]


class LightPoint(NamedTuple):
    """One light as Python numbers, which are faster than NumPy for per-light logic."""

    x: float
    y: float
    radius_px: float
    score: float
    drawn_probability: float
    color_probabilities: list[float]  # in the order of COLORS

    def classify_color(self) -> Color:
        """Return the most probable colour, or UNKNOWN below MIN_COLOR_PROBABILITY."""
        probability = max(self.color_probabilities)
        if probability >= MIN_COLOR_PROBABILITY:
            return COLORS[self.color_probabilities.index(probability)]
        return Color.UNKNOWN


@dataclass(frozen=True, eq=False)
class LightDetections:
    """Lights in one array, whose layout is private. The named arrays are views of it.

    A batch has a leading dimension of images, all with the same light count. Indexing, `len` and
    `concatenate` apply to the first dimension, so `lights[None]` is a batch of one image.
    """

    values: Array

    @classmethod
    def from_arrays(
        cls,
        xy: ArrayLike,
        color_probabilities: ArrayLike,
        *,
        radii_px: ArrayLike,
        scores: ArrayLike = 1,
        drawn_probabilities: ArrayLike = 0,
    ) -> Self:
        """Return a light for each point of `xy`. The other arrays are broadcast to their count."""
        xy = np.reshape(xy, (-1, 2))
        values = np.empty((len(xy), _COLUMN_COUNT), np.float32)
        values[:, _XY], values[:, _RADIUS], values[:, _SCORE] = xy, radii_px, scores
        values[:, _DRAWN], values[:, _COLORS] = drawn_probabilities, color_probabilities
        return cls(values)

    @classmethod
    def create_empty(cls) -> Self:
        return cls(np.zeros((0, _COLUMN_COUNT), np.float32))

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        return cls(np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, indices: Array | list[int] | slice | None) -> Self:
        return type(self)(self.values[indices])

    def copy(self) -> Self:
        return type(self)(self.values.copy())

    @property
    def xy(self) -> Array:
        return self.values[..., _XY]

    @property
    def radii_px(self) -> Array:
        return self.values[..., _RADIUS]

    @property
    def scores(self) -> Array:
        return self.values[..., _SCORE]

    @property
    def drawn_probabilities(self) -> Array:
        """The probability that each light is a disc in a drawing, not a lamp."""
        return self.values[..., _DRAWN]

    @property
    def color_probabilities(self) -> Array:
        """A row for each light, in the order of COLORS."""
        return self.values[..., _COLORS]

    def to_points(self) -> list[LightPoint]:
        return [
            LightPoint(x, y, radius_px, score, drawn, colors)
            for x, y, radius_px, score, drawn, *colors in self.values.tolist()
        ]
