"""Converts one frame's pixels to bearings from own bow, elevations and ranges."""

import math

import numpy as np

from masthead.arrays import Array
from masthead.config.settings import Settings
from masthead.detection.horizon import Horizon
from masthead.geometry import METRES_PER_NM, compute_rotation
from masthead.projection import CameraModel
from masthead.report import OwnShip

# With no field of view set, this one gives angles for tracking. They are never reported.
NOMINAL_FOV_DEG = 60.0
EARTH_RADIUS_M = 7.4e6  # the effective radius, which includes refraction
TYPICAL_ROLL_DEG = 5.0
HORIZON_ERROR_PX = 2.0
FAR_SHORE_M = 9000  # the detected horizon may be a waterline at this distance
SURVEYED_PITCH_ERROR_DEG = 0.05
MAX_RANGE_ERROR = 0.2  # as a fraction of the range


class CameraPose:
    """The camera's model and orientation in one frame of `size_px`.

    Pitch and roll come from the first available of: a shore camera's settings, a clear `horizon`,
    the attitude in `own`, and the mounting alone.
    """

    def __init__(
        self, settings: Settings, size_px: tuple[int, int], horizon: Horizon | None, own: OwnShip
    ) -> None:
        camera = settings.camera
        self.size_px = size_px
        self.is_calibrated = camera.fov_deg is not None  # whether angles are true, and not nominal
        self._model = camera.create_model(size_px) or CameraModel(size_px, NOMINAL_FOV_DEG)
        self._height_m = camera.height_m or 0.0
        self.focal_px = self._model.focal_px
        self.px_deg = math.degrees(1 / self.focal_px)  # the angle of a pixel at the centre
        self._roll_error_deg = 0.5
        self._pitch_error_deg: float | None = None  # None unless accurate enough for ranging

        pitch_deg, roll_deg = camera.pitch_deg or 0.0, camera.roll_deg
        ship_rotation = np.eye(3)
        if settings.shore and camera.pitch_deg is not None:
            self._pitch_error_deg = SURVEYED_PITCH_ERROR_DEG
        elif horizon and horizon.is_clear:
            pitch_deg, roll_deg = self._estimate_attitude_deg(horizon)
            if settings.own.waters != "narrow_channel":  # there, the horizon is the bank
                self._pitch_error_deg = self._estimate_pitch_error_deg(pitch_deg)
        elif own.roll_deg is not None:
            ship_rotation = compute_rotation(0, own.pitch_deg or 0, own.roll_deg)
        elif not settings.shore:
            self._roll_error_deg = TYPICAL_ROLL_DEG
        yaw_deg = settings.camera_yaw_deg
        self._to_level = (ship_rotation @ compute_rotation(yaw_deg, pitch_deg, roll_deg)).T

    def _estimate_attitude_deg(self, horizon: Horizon) -> tuple[float, float]:
        """Return the camera's pitch and roll, from the plane through two points of `horizon`."""
        center_x, half_span_px = self.size_px[0] / 2, self.size_px[0] / 4
        points_px = [
            (center_x + dx, horizon.y_px + dx * horizon.slope)
            for dx in (-half_span_px, half_span_px)
        ]
        forward, right, down = np.cross(*self._model.compute_rays(np.array(points_px))).tolist()
        dip = math.sqrt(2 * self._height_m / EARTH_RADIUS_M)
        pitch = math.atan2(-forward, math.hypot(right, down)) - dip
        return math.degrees(pitch), math.degrees(math.atan2(right, down))

    def _estimate_pitch_error_deg(self, pitch_deg: float) -> float:
        """Return the error of a `pitch_deg` that was estimated from the horizon."""
        shore_error_deg = math.degrees(self._height_m / FAR_SHORE_M)
        # An equidistant lens curves an off-centre horizon, but a straight line was fitted to it.
        curvature_deg = pitch_deg / 2 if self._model.projection == "equidistant" else 0
        return math.hypot(HORIZON_ERROR_PX * self.px_deg, shore_error_deg, curvature_deg)

    def compute_angles_deg(self, points_px: Array) -> tuple[Array, Array]:
        """Return the bearings and the elevations of the rows of (x, y) in `points_px`."""
        forward, right, down = (self._model.compute_rays(points_px) @ self._to_level).T
        return (
            np.degrees(np.arctan2(right, forward)),
            np.degrees(np.arctan2(-down, np.hypot(forward, right))),
        )

    def estimate_bearing_error_deg(self, y_px: float, width_deg: float) -> float:
        """Return the standard error of the bearing of a contact `width_deg` wide at row `y_px`.

        It combines the pixel size, the uncorrected roll, and the contact's unknown centre.
        """
        off_axis_deg = abs(y_px - self.size_px[1] / 2) * self.px_deg
        roll_term_deg = off_axis_deg * math.radians(self._roll_error_deg)
        return math.hypot(self.px_deg, roll_term_deg, width_deg / 6)

    def estimate_range_nm(
        self, waterline_deg: float, height_deg: float
    ) -> tuple[float, float] | None:
        """Return a hull's range and its error, from its elevation `waterline_deg`.

        Return None if the geometry is unknown, or the error would exceed `MAX_RANGE_ERROR`.
        """
        if not (self.is_calibrated and self._height_m and self._pitch_error_deg):
            return None
        error_deg = math.hypot(self._pitch_error_deg, self.px_deg, 0.05 * height_deg)
        ranges_m = []
        for dip_deg in (-waterline_deg, -waterline_deg - error_deg):
            slope = math.tan(math.radians(dip_deg))
            discriminant = slope**2 - 2 * self._height_m / EARTH_RADIUS_M
            if slope <= 0 or discriminant <= 0:
                return None
            ranges_m.append(EARTH_RADIUS_M * (slope - math.sqrt(discriminant)))
        range_m, error_m = ranges_m[0], ranges_m[1] - ranges_m[0]
        if error_m > MAX_RANGE_ERROR * range_m:
            return None
        return range_m / METRES_PER_NM, error_m / METRES_PER_NM
