"""Matches camera contacts to AIS vessels while the lens and the mounting are still unknown."""

from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.calibration.bundle_adjustment import Fit, Measurements, Parameter
from masthead.calibration.instrument_log import InstrumentLog
from masthead.calibration.observations import Observations
from masthead.geometry import compute_rotation, wrap_deg
from masthead.projection import MAX_FISHEYE_FOV_DEG, CameraModel, Projection

MAX_OFFSET_DEG, TOLERANCE_DEG = 20, 1.0
# The second-best hypothesis must score less than this fraction of the best.
MAX_RUNNER_UP_RATIO = 0.75
# Some offset matches any one vessel to any contact, and some lens matches any two. So a third
# must agree, or one must keep agreeing while its bearing changes by this much.
BEARING_CHANGE_DEG = 8.0
MIN_MATCHES_PER_VESSEL = 8
_MAX_VOTING_CONTACTS = 400
_FOV_GRIDS_DEG = {
    "pinhole": np.geomspace(12, 130, 120),
    "equidistant": np.arange(60, MAX_FISHEYE_FOV_DEG + 1.0),
}


class AisMatches(NamedTuple):
    """The matched contacts, and the camera parameters under which they match."""

    measurements: Measurements
    parameters: Array


def match_ais_vessels(
    observations: Observations, log: InstrumentLog, initial: Fit, projection: Projection
) -> AisMatches | None:
    """Search fields of view and bow offsets around `initial`. Return None if ambiguous."""
    delay_s = initial.values[Parameter.DELAY]
    contacts = observations.contacts[log.has_heading(observations.contacts[:, 0] - delay_s)]
    capture_times_s = contacts[:, 0] - delay_s
    ais_bearings_deg, ais_errors_deg = log.interpolate_ais_bearings_deg(capture_times_s)
    if not ais_bearings_deg.size:
        return None
    expected_deg = ais_bearings_deg - log.interpolate_heading_deg(capture_times_s)[:, None]
    is_fov_known = initial.errors[Parameter.FOV] < TOLERANCE_DEG
    fovs_deg = initial.values[[Parameter.FOV]] if is_fov_known else _FOV_GRIDS_DEG[projection]
    offsets_deg = np.arange(-MAX_OFFSET_DEG, MAX_OFFSET_DEG + 0.1, 0.5)
    yaw_deg, pitch_deg = initial.values[[Parameter.BOW_OFFSET, Parameter.PITCH]]
    mounting = compute_rotation(yaw_deg, pitch_deg, 0)

    def compute_residuals_deg(fov_deg: float, rows: slice) -> Array:
        """Return AIS minus camera bearing, for each contact in `rows` and each vessel."""
        model = CameraModel(observations.size_px, fov_deg, projection=projection)
        forward, right, _ = mounting @ model.compute_rays(contacts[rows, 1:]).T
        observed_deg = np.degrees(np.arctan2(right, forward))
        return np.nan_to_num(wrap_deg(expected_deg[rows] - observed_deg[:, None]), nan=180)

    sample = slice(None, None, len(contacts) // _MAX_VOTING_CONTACTS + 1)
    votes = np.array(
        [_count_votes(compute_residuals_deg(fov_deg, sample), offsets_deg) for fov_deg in fovs_deg]
    )
    fov_index, offset_index = np.unravel_index(votes.argmax(), votes.shape)
    best_fov_deg, best_offset_deg = fovs_deg[fov_index], offsets_deg[offset_index]
    distances_deg = np.abs(fovs_deg[:, None] - best_fov_deg) / 4
    distances_deg = distances_deg + np.abs(offsets_deg - best_offset_deg)
    if votes[distances_deg > 3 * TOLERANCE_DEG].max() >= MAX_RUNNER_UP_RATIO * votes.max():
        return None

    residuals_deg = np.abs(compute_residuals_deg(best_fov_deg, slice(None)) - best_offset_deg)
    is_unambiguous = (residuals_deg < 3 * TOLERANCE_DEG).sum(1, keepdims=True) == 1
    is_match = (residuals_deg < 2 * TOLERANCE_DEG) & is_unambiguous
    rows, vessels = np.nonzero(is_match & (is_match.sum(0) >= MIN_MATCHES_PER_VESSEL))
    bearings_deg = ais_bearings_deg[rows, vessels]
    constraint_count = sum(
        1 + np.ptp(bearings_deg[vessels == vessel]) // BEARING_CHANGE_DEG for vessel in set(vessels)
    )
    if constraint_count < 3 - is_fov_known:
        return None
    parameters = initial.values.copy()
    parameters[Parameter.FOV] = best_fov_deg
    parameters[Parameter.BOW_OFFSET] += best_offset_deg
    measurements = Measurements(
        observations.size_px,
        times_s=contacts[rows, 0],
        points_px=contacts[rows, 1:],
        landmark_ids=-1 - vessels,  # negative, to differ from those of features
        ais_bearings_deg=bearings_deg,
        ais_errors_deg=ais_errors_deg[rows, vessels],
    )
    return AisMatches(measurements, parameters)


def _count_votes(residuals_deg: Array, offsets_deg: Array) -> Array:
    """Return, for each of `offsets_deg`, a soft count of the contacts that it aligns with AIS."""
    is_candidate = (np.abs(residuals_deg) < MAX_OFFSET_DEG + 3).any(0)
    distances_deg = np.abs(residuals_deg[:, is_candidate, None] - offsets_deg).min(1, initial=180)
    return np.exp(-((distances_deg / TOLERANCE_DEG) ** 2) / 2).sum(0)
