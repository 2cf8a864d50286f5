"""Recognizes tracks that cannot be on the water: a light in the sky, or an overlay on the image.

Stillness alone is never evidence, because a vessel on a collision course is also still.
"""

import math
from typing import NamedTuple

import numpy as np

from masthead.tracking.camera_model import CameraPose
from masthead.tracking.detections import FrameDetections
from masthead.tracking.measurements import Measurement
from masthead.tracking.role_evidence import MIN_LEGIBLE_HEIGHT_PX

# At this elevation, even a masthead light 50 m up is within 500 m, and rises as it closes.
MIN_SKY_ELEVATION_DEG = 6.0
MAX_RISE_FRACTION, MAX_RISE_PX = 0.03, 2.0
SKY_ROTATION_DEG_S = 360 / 86164
ELEVATION_TIME_CONSTANT_S = 0.5
# A light that rose or sank is reported for this long. The slower it closes, the longer it takes.
RISE_HOLD_S = 120.0
# A track counts as low after this long. One frame may have grouped its light with a lower one.
MIN_LOW_S = 1.0
# Evidence expires if the horizon is lost for this long.
HORIZON_TIMEOUT_S = 3.0
# A source's first frames report high lights too, since none has had time to rise.
START_S = 3.0
# An overlay is in this fraction of the rows at the top or bottom. It stays within OVERLAY_SHIFT_PX
# while the horizon visits HORIZON_BIN_COUNT bins of rows, which a jump to a false one does not.
OVERLAY_FRACTION, OVERLAY_SHIFT_PX = 0.2, 1.0
HORIZON_BIN_PX, HORIZON_BIN_COUNT = 2.0, 5


class SceneEvidence(NamedTuple):
    """One detection's position relative to a trusted horizon."""

    center_px: complex
    horizon_y_px: float  # in the detection's column
    is_in_margin: bool  # where overlays are drawn, and not on the horizon
    sky_elevation_deg: float | None  # None unless it is a light that is high in open sky


def measure_scene_evidence(
    measurement: Measurement, frame: FrameDetections, pose: CameraPose, mounted_pose: CameraPose
) -> SceneEvidence | None:
    """Return the evidence in `measurement`, or None without a trusted horizon.

    `mounted_pose` is `pose` as the mounting and own ship's attitude give it, without the horizon.
    """
    if not (frame.horizon and frame.sky_height_px):
        return None
    detection, (width, height) = measurement.detection, frame.size_px
    x, y = detection.center_px
    horizon_y_px = frame.horizon.y_px + frame.horizon.slope * (x - width / 2)
    bottom = np.array([[x, detection.box[3]]])
    height_px = horizon_y_px - detection.box[3]
    is_off_horizon = abs(height_px) * pose.px_deg > MIN_SKY_ELEVATION_DEG / 2
    is_usable = is_off_horizon and height_px < frame.sky_height_px
    sky_elevation_deg = None
    is_legible = measurement.colored_height_px >= MIN_LEGIBLE_HEIGHT_PX
    is_unread_light = not (detection.has_hull or is_legible)
    if is_usable and height_px > 0 and is_unread_light and pose.is_calibrated:
        # It must be high by the mounting too, in case the horizon is own ship's dark deck.
        mounted_deg = mounted_pose.compute_angles_deg(bottom)[1].item()
        bottom_deg, center_deg = pose.compute_angles_deg(np.vstack([bottom, (x, y)]))[1].tolist()
        if bottom_deg > MIN_SKY_ELEVATION_DEG and mounted_deg > MIN_SKY_ELEVATION_DEG / 2:
            sky_elevation_deg = center_deg
    is_in_margin = is_usable and abs(y / height - 0.5) > 0.5 - OVERLAY_FRACTION
    return SceneEvidence(complex(x, y), horizon_y_px, is_in_margin, sky_elevation_deg)


class ClutterClassifier:
    """`is_clutter` is for the last detection, and reverts when the evidence does."""

    def __init__(self) -> None:
        self.is_clutter = False
        self._evidence_s = self._rise_s = -math.inf
        self._low_since_s = math.inf
        self._anchor_px = 0j
        self._horizon_bins: set[int] = set()
        self._elevation_deg = 0.0
        self._reference: tuple[float, float] | None = None  # a time, and the elevation then

    def add_evidence(self, time_s: float, evidence: SceneEvidence | None, px_deg: float) -> None:
        if evidence is None:
            self.is_clutter &= time_s - self._evidence_s <= HORIZON_TIMEOUT_S
            return
        gap_s, self._evidence_s = time_s - self._evidence_s, time_s
        is_overlay = self._update_overlay(evidence)
        is_celestial = self._update_elevation(time_s, gap_s, evidence.sky_elevation_deg, px_deg)
        self.is_clutter = is_overlay or (is_celestial and time_s >= START_S)

    def _update_overlay(self, evidence: SceneEvidence) -> bool:
        """Return whether the track has stayed on one pixel while the horizon moved."""
        if abs(evidence.center_px - self._anchor_px) > OVERLAY_SHIFT_PX:
            self._anchor_px, self._horizon_bins = evidence.center_px, set()
        if evidence.is_in_margin:
            self._horizon_bins.add(int(evidence.horizon_y_px // HORIZON_BIN_PX))
        return len(self._horizon_bins) >= HORIZON_BIN_COUNT

    def _update_elevation(
        self, time_s: float, gap_s: float, elevation_deg: float | None, px_deg: float
    ) -> bool:
        """Return whether the track is high, and changes elevation no faster than a star."""
        if elevation_deg is None:
            # A vessel's light that rises past the threshold must not vanish there.
            self._low_since_s = min(self._low_since_s, time_s)
            if time_s - self._low_since_s >= MIN_LOW_S:
                self._reference, self._rise_s = None, time_s
            return False
        self._low_since_s = math.inf
        gain = -math.expm1(-gap_s / ELEVATION_TIME_CONSTANT_S) if self._reference else 1
        self._elevation_deg += gain * (elevation_deg - self._elevation_deg)
        start_s, start_deg = self._reference = self._reference or (time_s, elevation_deg)
        tolerance_deg = max(MAX_RISE_FRACTION * start_deg, MAX_RISE_PX * px_deg)
        tolerance_deg += SKY_ROTATION_DEG_S * (time_s - start_s)
        if abs(self._elevation_deg - start_deg) > tolerance_deg:
            self._rise_s = time_s
        if self._rise_s == time_s or time_s - start_s > RISE_HOLD_S:
            self._reference = time_s, self._elevation_deg
        return time_s - self._rise_s > RISE_HOLD_S
