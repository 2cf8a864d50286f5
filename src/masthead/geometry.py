"""Angles, positions, rotations, boxes, and a level camera above the sea."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from masthead.arrays import Array
from masthead.projection import CameraModel

METRES_PER_NM = 1852.0


def wrap_deg[Angle: (float, Array)](angle_deg: Angle) -> Angle:
    """Return `angle_deg`, a scalar or an array, wrapped to the interval [-180, 180)."""
    return (angle_deg + 180) % 360 % 360 - 180  # a tiny negative angle leaves 360 the first time


def from_polar(length: float, bearing_deg: float) -> complex:
    """Return the horizontal vector of `length` on `bearing_deg`, as north + east * 1j."""
    return cmath.rect(length, math.radians(bearing_deg))


def _compute_degree_lengths_nm(latitude_deg: float) -> tuple[float, float]:
    """Return the lengths of a degree of latitude and of longitude at `latitude_deg`, on WGS 84."""
    latitude = math.radians(latitude_deg)
    factor = 1 - 0.00669438 * math.sin(latitude) ** 2
    prime_vertical_nm = 60.1077 / math.sqrt(factor)
    meridian_nm = prime_vertical_nm * 0.99330562 / factor
    return meridian_nm, prime_vertical_nm * max(math.cos(latitude), 1e-6)


def compute_offset_nm(start: tuple[float, float], end: tuple[float, float]) -> complex:
    """Return the vector from `start` to `end`, each (latitude, longitude), as north + east * 1j.

    It uses a flat approximation, which is accurate within visual range.
    """
    north_nm, east_nm = _compute_degree_lengths_nm((start[0] + end[0]) / 2)
    return complex((end[0] - start[0]) * north_nm, wrap_deg(end[1] - start[1]) * east_nm)


def offset_position(
    start: tuple[float, float], bearing_deg: float, distance_nm: float
) -> tuple[float, float]:
    """Return the latitude and longitude `distance_nm` from `start` on `bearing_deg`."""
    offset_nm = from_polar(distance_nm, bearing_deg)
    north_nm, east_nm = _compute_degree_lengths_nm(start[0] + offset_nm.real / 120)
    latitude = min(max(start[0] + offset_nm.real / north_nm, -90), 90)
    return round(latitude, 6), round(wrap_deg(start[1] + offset_nm.imag / east_nm), 6)


def rotate_points(points: Array, angle_deg: float) -> Array:
    """Return rows of (x, y) rotated by `angle_deg`, from the x axis toward the y axis."""
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    return points @ np.array([[cos, sin], [-sin, cos]])


def to_observer_frame(points_m: Array, aspect_deg: float) -> Array:
    """Return a vessel's (forward, starboard, up) as (right, away, up), viewed from `aspect_deg`."""
    cos, sin = math.cos(math.radians(aspect_deg)), math.sin(math.radians(aspect_deg))
    return points_m @ np.array([[sin, -cos, 0], [-cos, -sin, 0], [0, 0, 1]])


def compute_closest_approach(position: complex, velocity: complex) -> tuple[float, float]:
    """Return the CPA and TCPA for a relative `position` and `velocity`. A past TCPA is negative."""
    time = -(position / velocity).real if velocity else 0.0
    return abs(position + time * velocity), time


def compute_rotation(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Array:
    """Return the matrix that takes a body's (forward, starboard, down) to level axes.

    `pitch_deg` is positive with the bow up, and `roll_deg` with the starboard side down.
    """
    (cos_y, sin_y), (cos_p, sin_p), (cos_r, sin_r) = (
        (math.cos(angle), math.sin(angle))
        for angle in map(math.radians, (yaw_deg, pitch_deg, roll_deg))
    )
    yaw = np.array([[cos_y, -sin_y, 0], [sin_y, cos_y, 0], [0, 0, 1]])
    return yaw @ np.array(
        [
            [cos_p, sin_p * sin_r, sin_p * cos_r],
            [0, cos_r, -sin_r],
            [-sin_p, cos_p * sin_r, cos_p * cos_r],
        ]
    )


def compute_iou(first: Array, second: Array) -> Array:
    """Return the intersection over union of (x1, y1, x2, y2) boxes, with broadcasting."""

    def compute_area(low: Array, high: Array) -> Array:
        return (high - low).clip(0).prod(-1)

    low, high = np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]
    intersection = compute_area(low, high)
    first_area = compute_area(first[..., :2], first[..., 2:])
    second_area = compute_area(second[..., :2], second[..., 2:])
    return intersection / np.maximum(first_area + second_area - intersection, 1e-9)


@dataclass(frozen=True)
class Camera:
    """A level pinhole camera `height_m` above a flat sea, for rendering still scenes.

    The image is shifted vertically, not tilted, to put the horizon at `horizon_px`.
    """

    width_px: int
    height_px: int
    fov_deg: float
    height_m: float
    horizon_px: float  # the row of the horizon at the image's centre column
    roll_deg: float = 0.0

    @cached_property
    def model(self) -> CameraModel:
        return CameraModel((self.width_px, self.height_px), self.fov_deg)

    @property
    def focal_px(self) -> float:
        return self.model.focal_px

    def project_points(self, points_m: Array) -> Array:
        """Return the pixel (x, y) of each row of (right, ahead, height above the sea)."""
        offsets_m = rotate_points((points_m[:, ::2] - (0, self.height_m)) * (1, -1), self.roll_deg)
        rays = np.concatenate([points_m[:, 1:2], offsets_m], 1)
        shift_px = np.array([0, self.horizon_px - self.height_px / 2])
        return self.model.project_rays(rays, min_depth=1.0) + shift_px
