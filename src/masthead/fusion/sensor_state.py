"""Converts an AIS or radar track to the state that a camera track also has."""

import cmath
import math
from functools import cache

import numpy as np

from masthead.arrays import Array
from masthead.classification.results import ASPECT_BIN_CENTERS_DEG
from masthead.fusion.ais_status import get_ais_statuses, is_at_rest
from masthead.geometry import METRES_PER_NM, offset_position, wrap_deg
from masthead.nmea.motion import STOPPED_KN
from masthead.nmea.sensor_tracks import SensorTrack, compute_approach, to_velocity_kn
from masthead.report import OwnShip
from masthead.tracking.state import (
    Appearance,
    Approach,
    Estimate,
    GroundMotion,
    Kinematics,
    TrackState,
)

SENSOR_SCORE = 0.99
ASPECT_ERROR_DEG = 2.5
MIN_MOVING_SPEED_KN = 1.0
# A vessel with one of these statuses needs the full CPA limit even when it is stopped.
_WORKING_STATUSES = (
    "not_under_command",
    "restricted_manoeuvrability",
    "constrained_by_draught",
    "fishing",
    "towing_astern",
    "pushing_or_towing_alongside",
)


def to_track_state(
    track: SensorTrack, own: OwnShip, tracked_s: float, unseen_s: float
) -> TrackState:
    """Return the state of `track`, which is `tracked_s` old and has been lost for `unseen_s`."""
    approach, half_width_nm = track.approach, None
    if _is_stationary(track) and (own_kn := to_velocity_kn(own.course_deg, own.speed_kn)):
        # The course and speed of a vessel at rest are noise, and must not shift its CPA.
        approach = compute_approach(track.offset_nm, -own_kn)
        half_width_nm = _compute_half_width_nm(track, own.course_deg or 0)
    range_nm = abs(track.offset_nm)
    bearing_deg = error_deg = compass_deg = position = motion = None
    if not track.north_up or own.heading_deg is not None:
        bearing_deg = wrap_deg(track.bearing_deg - (own.heading_deg or 0) * track.north_up)
        error_deg = track.error_deg
    if track.north_up:
        compass_deg = track.bearing_deg % 360
        position = own.position and offset_position(own.position, track.bearing_deg, range_nm)
    if (velocity_kn := track.velocity_kn) is not None:
        course_deg = math.degrees(cmath.phase(velocity_kn)) % 360 if velocity_kn else None
        motion = GroundMotion(abs(velocity_kn), course_deg)
    kinematics = Kinematics(
        bearing_deg,
        error_deg,
        compass_deg,
        drift_deg_min=compute_drift(track),
        range_nm=Estimate(range_nm, track.error_nm),
        approach=approach and _add_errors(track, *approach),
        position=position,
        ground_motion=motion,
        stationary_half_width_nm=half_width_nm,
    )
    aspect_deg = compute_aspect_deg(track)
    is_moving = abs(velocity_kn or 0) >= MIN_MOVING_SPEED_KN
    appearance = Appearance(
        kind="mark" if track.kind == "mark" else "vessel",
        statuses=get_ais_statuses(track.status, is_moving=is_moving),
        aspects=None if aspect_deg is None else get_aspect_probabilities(round(aspect_deg)),
    )
    return TrackState(kinematics, appearance, SENSOR_SCORE, tracked_s=tracked_s, unseen_s=unseen_s)


def _is_stationary(track: SensorTrack) -> bool:
    if track.velocity_kn is None or track.status in _WORKING_STATUSES:
        return False
    return abs(track.velocity_kn) < (
        MIN_MOVING_SPEED_KN if is_at_rest(track.status) else STOPPED_KN
    )


def _compute_half_width_nm(track: SensorTrack, own_course_deg: float) -> float:
    """Return half the extent of `track` across `own_course_deg`, or 0 if its size is unknown."""
    length_m, beam_m = track.size_m or (0, 0)
    if track.heading_deg is not None:
        angle = math.radians(track.heading_deg - own_course_deg)
        width_m = length_m * abs(math.sin(angle)) + beam_m * abs(math.cos(angle))
    else:  # a moored vessel usually lies along the fairway
        width_m = beam_m if track.status == "moored" else length_m
    return width_m / 2 / METRES_PER_NM


def compute_aspect_deg(track: SensorTrack) -> float | None:
    """Return own ship's bearing from the bow of `track`, or None if its heading is unknown."""
    heading_deg = track.heading_deg
    return None if heading_deg is None else wrap_deg(track.bearing_deg + 180 - heading_deg)


@cache
def get_aspect_probabilities(mean_deg: int, std_deg: float = ASPECT_ERROR_DEG) -> Array:
    """Return a normal distribution about `mean_deg`, over the aspect bins."""
    weights = np.exp(-((wrap_deg(ASPECT_BIN_CENTERS_DEG - mean_deg) / std_deg) ** 2) / 2)
    weights[weights < 1e-3] = 0  # so that the far tail is no hypothesis
    return weights / weights.sum()


def compute_drift(track: SensorTrack) -> Estimate | None:
    """Return the rate of the compass bearing of `track`, in degrees per minute."""
    if track.relative_velocity_kn is None or not track.offset_nm:
        return None
    range_nm = max(abs(track.offset_nm), 1e-3)
    drift = math.degrees((track.relative_velocity_kn / track.offset_nm).imag) / 60
    error = math.degrees(track.speed_error_kn / range_nm) / 60
    return Estimate(drift, math.hypot(error, drift * track.error_nm / range_nm))


def _add_errors(track: SensorTrack, cpa_nm: float, tcpa_min: float) -> Approach:
    if not math.isfinite(tcpa_min):
        return Approach(cpa_nm, track.error_nm, None)
    error_nm = math.hypot(track.error_nm, track.speed_error_kn * max(tcpa_min, 0) / 60)
    speed_kn = abs(track.relative_velocity_kn or 0)
    return Approach(cpa_nm, error_nm, tcpa_min, 60 * error_nm / speed_kn if speed_kn else None)
