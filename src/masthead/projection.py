"""The camera model: how a lens maps rays to pixels, and back."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from masthead.arrays import Array

Projection = Literal["pinhole", "equidistant"]
MAX_FISHEYE_FOV_DEG = 200
_TABLE_SIZE = 8192


@dataclass(frozen=True)
class CameraModel:
    """A lens whose axis is at the image's centre, with a horizontal field of view of `fov_deg`.

    A ray is (forward, right, down), of any length. The image's top left corner is (0, 0).
    `distortion` is k1 and k2, of OpenCV's standard model for a pinhole projection and of
    `cv2.fisheye` for an equidistant one.
    """

    size_px: tuple[int, int]
    fov_deg: float
    distortion: tuple[float, float] = (0, 0)
    projection: Projection = "pinhole"

    @cached_property
    def focal_px(self) -> float:
        """Pixels per radian at the centre of the image."""
        edge_angle = np.radians(self.fov_deg / 2)
        edge_radius = _compute_radii(edge_angle, self.distortion, self.projection)
        return float(self.size_px[0] / 2 / edge_radius)

    @property
    def center_px(self) -> tuple[float, float]:
        return self.size_px[0] / 2, self.size_px[1] / 2

    @property
    def is_invertible(self) -> bool:
        """Whether the image radius increases with the angle, out to the image's side."""
        angles, _ = _tabulate_radii(self.distortion, self.projection)
        return bool(math.radians(self.fov_deg / 2) <= angles[-1])

    def project_rays(self, rays: Array, min_depth: float = 1e-3) -> Array:
        """Return the pixel (x, y) of each row of `rays`.

        A pinhole projection raises the forward component to `min_depth`, so that a point behind
        the camera lands far outside the image.
        """
        depths, offsets = rays[:, :1], rays[:, 1:]
        if self.projection == "pinhole":
            points = offsets / np.maximum(depths, min_depth)
        else:
            directions, lengths = _normalize_rows(offsets)
            points = directions * np.arctan2(lengths, depths)
        if any(self.distortion):
            points *= _compute_gain((points**2).sum(1, keepdims=True), self.distortion)
        return points * self.focal_px + self.center_px

    def compute_rays(self, points_px: Array) -> Array:
        """Return the unit ray through each row of `points_px`.

        A corner beyond the radius where the distortion folds gets the angle of the fold.
        """
        directions, radii = _normalize_rows((points_px - self.center_px) / self.focal_px)
        if any(self.distortion):
            table_angles, table_radii = _tabulate_radii(self.distortion, self.projection)
            angles = np.interp(radii, table_radii, table_angles)
        else:
            angles = np.arctan(radii) if self.projection == "pinhole" else radii
        return np.concatenate([np.cos(angles), directions * np.sin(angles)], 1)


def _normalize_rows(vectors: Array) -> tuple[Array, Array]:
    """Return the 2-D `vectors` at unit length (or zero), and a column of their lengths."""
    lengths = np.hypot(vectors[:, :1], vectors[:, 1:])
    return vectors / np.maximum(lengths, 1e-300), lengths


def _compute_gain(squared_radii: Array, distortion: tuple[float, float]) -> Array:
    """Return the factor by which `distortion` scales each undistorted radius."""
    return 1 + squared_radii * (distortion[0] + distortion[1] * squared_radii)


def _compute_radii(angles: Array, distortion: tuple[float, float], projection: Projection) -> Array:
    """Return the image radius, in focal lengths, for each off-axis angle in radians."""
    radii = np.tan(angles) if projection == "pinhole" else angles
    return radii * _compute_gain(radii**2, distortion)


@lru_cache(maxsize=16)
def _tabulate_radii(distortion: tuple[float, float], projection: Projection) -> tuple[Array, Array]:
    """Return off-axis angles and their image radii, up to where the radius stops increasing."""
    max_angle = math.pi / 2 if projection == "pinhole" else math.pi
    angles = np.linspace(0, max_angle, _TABLE_SIZE)
    radii = _compute_radii(angles, distortion, projection)
    count = 1 + np.logical_and.accumulate(np.diff(radii) > 0).sum()
    return angles[:count], radii[:count]
