"""Scores how well a camera track's appearance, bearing aside, fits an AIS or radar track."""

import math

from masthead.classification.results import ASPECT_BINS
from masthead.fusion.sensor_state import compute_aspect_deg, compute_drift, get_aspect_probabilities
from masthead.geometry import METRES_PER_NM
from masthead.nmea.sensor_tracks import SensorTrack
from masthead.tracking.state import Estimate, TrackState

# The ratio of detected to missed vessels within the image, which halves at this range.
DETECTION_RATIO, HALF_DETECTION_RANGE_NM = 3.0, 3.0
OUTLIER_PROBABILITY = 0.05  # of any single cue
# A pitch that is a degree off, or a bank detected as the horizon, ruins the camera's range.
RANGE_OUTLIER_PROBABILITY = 0.5
TYPICAL_DRIFT_DEG_MIN = 4.0
ASPECT_TOLERANCE_DEG = 10.0
# The score of a pair that cannot be one vessel, whatever the other cues say.
IMPOSSIBLE_SCORE = -12.0
# Growth beyond the reported track's by this much, besides its error, is another vessel's.
GROWTH_TOLERANCE_PER_MIN = 0.04
# No vessel stands taller than the maximum, nor much taller than it is long.
MAX_HEIGHT_M, MIN_HEIGHT_LIMIT_M = 90.0, 30.0
# The median and log standard deviation of the width of an AIS vessel, and of any camera track.
WIDTH_PRIOR_M, WIDTH_PRIOR_DEG = (40, 1.1), (1.5, 1.4)


def compute_log_likelihood_ratio(
    camera: TrackState, track: SensorTrack, camera_drift: Estimate | None
) -> float:
    """Return the log ratio of `camera` and `track` being one vessel, against their being two."""
    range_nm = max(abs(track.offset_nm), 1e-3)
    if not _can_explain(camera, track, range_nm):
        return IMPOSSIBLE_SCORE
    ratios = []
    aspects, aspect_deg = camera.appearance.aspects, compute_aspect_deg(track)
    if aspects is not None and aspect_deg is not None:
        expected = get_aspect_probabilities(round(aspect_deg), ASPECT_TOLERANCE_DEG)
        ratios.append(ASPECT_BINS * float(aspects @ expected))
    if camera_drift and (drift := compute_drift(track)):
        # The camera's drift is a mean over up to a minute.
        error = math.hypot(drift.error, camera_drift.error, 0.15 * drift.value, 0.1)
        typical = math.hypot(TYPICAL_DRIFT_DEG_MIN, camera_drift.value)
        ratios.append(_compute_ratio(camera_drift.value - drift.value, error, typical))
    if camera_range := camera.kinematics.range_nm:
        error = math.hypot(camera_range.error / camera_range.value, track.error_nm / range_nm, 0.15)
        ratio = _compute_ratio(math.log(camera_range.value / range_nm), error, 1)
        ratios.append(RANGE_OUTLIER_PROBABILITY + (1 - RANGE_OUTLIER_PROBABILITY) * ratio)
    if camera.detection and camera.detection.has_hull and camera.width_deg:
        ratios.append(_compute_width_ratio(camera.width_deg, track, range_nm))
    prior = math.log(DETECTION_RATIO / (1 + (range_nm / HALF_DETECTION_RANGE_NM) ** 2))
    return prior + sum(
        math.log(OUTLIER_PROBABILITY + (1 - OUTLIER_PROBABILITY) * ratio) for ratio in ratios
    )


def _can_explain(camera: TrackState, track: SensorTrack, range_nm: float) -> bool:
    """Return whether `track` could have the kind, height and growth that `camera` shows."""
    if (camera.appearance.kind == "mark") != (track.kind == "mark") and track.sensor == "ais":
        return False
    max_height_m = MAX_HEIGHT_M
    if track.size_m:
        max_height_m = min(max(1.5 * track.size_m[0], MIN_HEIGHT_LIMIT_M), MAX_HEIGHT_M)
    # A reflection can double the height of a group of lights.
    height_m = math.radians(camera.height_deg) * (range_nm - track.error_nm) * METRES_PER_NM
    if height_m > 2 * max_height_m and not camera.appearance.is_drawing:
        return False
    growth = camera.kinematics.growth_per_min
    if not growth or track.relative_velocity_kn is None or not track.offset_nm:
        return True
    expected_per_min = -(track.relative_velocity_kn / track.offset_nm).real / 60
    # The camera's growth is a mean over minutes, so it lags a vessel that has just passed.
    is_passing = track.approach is not None and abs(track.approach[1]) < 4
    tolerance = 4 * growth.error + GROWTH_TOLERANCE_PER_MIN + abs(expected_per_min)
    return is_passing or growth.value - expected_per_min < tolerance


def _compute_width_ratio(width_deg: float, track: SensorTrack, range_nm: float) -> float:
    width_m = math.radians(width_deg) * range_nm * METRES_PER_NM
    if track.size_m is None:
        density = _compute_log_normal_density(width_m, *WIDTH_PRIOR_M)
        return density / _compute_log_normal_density(width_deg, *WIDTH_PRIOR_DEG)
    length_m, beam_m = track.size_m
    if (aspect_deg := compute_aspect_deg(track)) is None:
        return float(beam_m / 2 < width_m < 1.5 * length_m)
    aspect = math.radians(aspect_deg)
    expected_m = length_m * (0.05 + abs(math.sin(aspect))) + beam_m * abs(math.cos(aspect))
    error = math.hypot(0.35, track.error_nm / range_nm)
    return _compute_ratio(math.log(width_m / expected_m), error, 1)


def _compute_log_normal_density(value: float, median: float, log_std: float) -> float:
    return math.exp(-((math.log(value / median) / log_std) ** 2) / 2) / log_std


def _compute_ratio(residual: float, error: float, typical_residual: float) -> float:
    """Return the likelihood ratio of `residual`, where two vessels give `typical_residual`."""
    return max(typical_residual / error, 1) * math.exp(-((residual / error) ** 2) / 2)
