"""Converts one frame's detections from pixels to angles and ranges."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from masthead.colregs import Color
from masthead.detection.light_detections import COLORS, LightPoint
from masthead.geometry import offset_position, wrap_deg
from masthead.report import OwnShip
from masthead.tracking.camera_model import MAX_RANGE_ERROR, CameraPose
from masthead.tracking.cpa_probability import RangePrior
from masthead.tracking.detections import Detection
from masthead.tracking.state import Estimate, Kinematics

# Detection ranges. Rule 22 requires 1 to 3 nm for colored lights.
COLORED_LIGHT_RANGE_NM, WHITE_LIGHT_OR_HULL_RANGE_NM = 2.5, 4.5
_POINTS_PER_BOX = 5
_get_chromatic = itemgetter(*map(COLORS.index, (Color.RED, Color.GREEN, Color.YELLOW)))


class Measurement(NamedTuple):
    detection: Detection
    kinematics: Kinematics  # the fields that one frame determines
    azimuth_deg: float  # as the bearing, but on a nominal scale if the field of view is unknown
    width_deg: float
    height_deg: float
    foot: tuple[float, float]
    range_prior: RangePrior
    colored_height_px: float  # of the classified lights, or 0 if none of them shows color


def measure_detections(
    detections: Sequence[Detection], lights: Sequence[LightPoint], pose: CameraPose, own: OwnShip
) -> list[Measurement]:
    """Return one measurement for each of `detections`, whose light indices refer to `lights`."""
    if not detections:
        return []
    points = [coordinate for light in lights for coordinate in light[:2]]
    for detection in detections:
        (left, top, right, bottom), (x, y) = detection.box, detection.center_px
        points += x, y, left, y, right, y, x, top, x, bottom
    angles_deg = pose.compute_angles_deg(np.array(points).reshape(-1, 2))
    azimuths_deg, elevations_deg = (angles.tolist() for angles in angles_deg)
    measurements = []
    for index, detection in enumerate(detections):
        start = len(lights) + _POINTS_PER_BOX * index
        azimuth_deg, left_deg, right_deg = azimuths_deg[start : start + 3]
        top_deg, bottom_deg = elevations_deg[start + 3 : start + 5]
        width_deg = abs(wrap_deg(right_deg - left_deg))
        foot = detection.center_px[0] / pose.size_px[0], detection.box[3] / pose.size_px[1]
        height_deg, prior, colored_height_px = _measure_lights(
            detection, lights, elevations_deg, pose
        )
        range_nm = None
        if detection.has_hull:
            height_deg = top_deg - bottom_deg
            prior = RangePrior.from_height(
                WHITE_LIGHT_OR_HULL_RANGE_NM, max(height_deg, pose.px_deg)
            )
            # A hull that the image border crops shows no waterline.
            if foot[1] < 0.99 and (estimate := pose.estimate_range_nm(bottom_deg, height_deg)):
                range_nm = Estimate(*estimate)
                prior = RangePrior(math.inf, range_nm.value, MAX_RANGE_ERROR)
        kinematics = Kinematics()
        if pose.is_calibrated:
            error_deg = pose.estimate_bearing_error_deg(detection.center_px[1], width_deg)
            kinematics = _locate_detection(azimuth_deg, error_deg, range_nm, own)
        measurements.append(
            Measurement(
                detection,
                kinematics,
                azimuth_deg,
                width_deg,
                height_deg,
                foot,
                prior,
                colored_height_px,
            )
        )
    return measurements


def _measure_lights(
    detection: Detection,
    lights: Sequence[LightPoint],
    elevations_deg: Sequence[float],
    pose: CameraPose,
) -> tuple[float, RangePrior, float]:
    """Return the classified lights' height in degrees, their range prior and colored height."""
    if not detection.classification:
        return 0.0, RangePrior(WHITE_LIGHT_OR_HULL_RANGE_NM), 0.0
    indices = detection.classification.lights.tolist()
    light_elevations_deg = [elevations_deg[index] for index in indices]
    height_deg = max(light_elevations_deg) - min(light_elevations_deg)
    height_px = height_deg / pose.px_deg
    if lights[indices[0]].drawn_probability > 0.5:  # a drawing is not to scale
        left, top, right, bottom = detection.box
        height_px = max(right - left, bottom - top) if len(indices) > 1 else 0
    has_color = any(sum(_get_chromatic(lights[i].color_probabilities)) > 0.7 for i in indices)
    prior = RangePrior(COLORED_LIGHT_RANGE_NM if has_color else WHITE_LIGHT_OR_HULL_RANGE_NM)
    if height_deg > 1.5 * pose.px_deg:
        prior = RangePrior.from_height(prior.max_range_nm, height_deg)
    return height_deg, prior, height_px * has_color


def _locate_detection(
    bearing_deg: float, error_deg: float, range_nm: Estimate | None, own: OwnShip
) -> Kinematics:
    compass_deg = position = None
    if own.heading_deg is not None:
        compass_deg = (bearing_deg + own.heading_deg) % 360
        if own.position and range_nm:
            position = offset_position(own.position, compass_deg, range_nm.value)
    return Kinematics(bearing_deg, error_deg, compass_deg, range_nm=range_nm, position=position)
