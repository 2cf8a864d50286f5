"""A camera that rolls, pitches and yaws with own ship, above a curved sea."""

from dataclasses import dataclass

import numpy as np

from masthead.arrays import Array
from masthead.geometry import Camera
from masthead.simulation.optics import GAMMA
from masthead.tracking.camera_model import EARTH_RADIUS_M


@dataclass(frozen=True)
class MovingCamera(Camera):
    """A camera of any orientation. Points are (east, north, up) from the sea surface below it."""

    axes: tuple[tuple[float, ...], ...] = ()  # the matrix from those to (forward, right, down)

    def compute_rays(self, points_m: Array) -> Array:
        """Return (forward, right, down) to each row of `points_m`, allowing for curvature."""
        drop_m = (points_m[:, :2] ** 2).sum(1) / (2 * EARTH_RADIUS_M) + self.height_m
        return np.asarray((points_m - np.outer(drop_m, (0, 0, 1))) @ self.axes)

    def project_points(self, points_m: Array) -> Array:
        """Return the pixel (x, y) of each row of `points_m`."""
        return self.model.project_rays(self.compute_rays(points_m))


def encode_gamma(canvas: Array) -> Array:
    """Return the linear light in `canvas`, clipped at 1 and gamma-encoded as uint8."""
    return np.asarray(255 * np.minimum(canvas, 1) ** (1 / GAMMA) + 0.5, np.uint8)
