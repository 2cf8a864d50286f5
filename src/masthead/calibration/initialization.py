"""Selects the features to fit, and estimates the initial field of view and delay from them."""

import numpy as np

from masthead.arrays import Array
from masthead.calibration.bundle_adjustment import Measurements, Parameter
from masthead.calibration.instrument_log import InstrumentLog
from masthead.calibration.observations import Observations
from masthead.config.settings import CameraSettings
from masthead.projection import MAX_FISHEYE_FOV_DEG, CameraModel
from masthead.tracking.camera_model import NOMINAL_FOV_DEG

MIN_TRACK_DURATION_S, MAX_TRACK_COUNT, MAX_FRAME_COUNT = 4.0, 250, 400
MAX_DELAY_S = 10.0
# A smaller change of heading does not constrain the lens.
MIN_TURN_DEG = 1.0
_FRAME_STRIDE = 8  # between the two positions of a feature that are compared
_MAX_FOV_DEG = {"pinhole": 140, "equidistant": MAX_FISHEYE_FOV_DEG}


def select_features(observations: Observations, log: InstrumentLog, delay_s: float) -> Measurements:
    """Return the longest tracks of features outside own ship, in frames that have a heading."""
    rows = observations.features[log.has_heading(observations.features[:, 0] - delay_s)]
    rows = rows[rows[:, 3].argsort(stable=True)]
    tracks = np.split(rows, np.flatnonzero(np.diff(rows[:, 3])) + 1) if len(rows) else []
    width_px = observations.size_px[0]
    tracks = [track for track in tracks if _is_landmark(track, width_px, log, delay_s)]
    rows = np.vstack([rows[:0], *sorted(tracks, key=len)[-MAX_TRACK_COUNT:]])
    times_s = np.unique(rows[:, 0])
    sampled_times_s = times_s[:: len(times_s) // MAX_FRAME_COUNT + 1]
    rows = rows[np.isin(rows[:, 0], np.union1d(sampled_times_s, observations.contacts[:, 0]))]
    nans = np.full(len(rows), np.nan)
    return Measurements(observations.size_px, rows[:, 0], rows[:, 1:3], rows[:, 3], nans, nans)


def _is_landmark(track: Array, width_px: int, log: InstrumentLog, delay_s: float) -> bool:
    """Return whether `track` is long enough, and crosses the image as own ship turns."""
    duration_s, x_span_px, y_span_px, _ = np.ptp(track, 0)
    turn_deg = np.ptp(log.interpolate_heading_deg(track[:, 0] - delay_s)) - 2 * MIN_TURN_DEG
    has_moved = max(x_span_px, y_span_px) > 3 and x_span_px / width_px > turn_deg / 360
    return bool(has_moved and duration_s >= MIN_TRACK_DURATION_S)


def estimate_initial_parameters(
    features: Measurements, log: InstrumentLog, camera: CameraSettings
) -> Array:
    """Return the settings in `camera`, indexed by `Parameter`, refined by a grid search.

    The search finds the field of view and delay at which `features` move as the compass turns.
    """
    parameters = np.zeros(len(Parameter))
    parameters[Parameter.FOV] = camera.fov_deg or NOMINAL_FOV_DEG
    parameters[[Parameter.K1, Parameter.K2]] = camera.distortion
    parameters[[Parameter.BOW_OFFSET, Parameter.DELAY]] = camera.bow_offset_deg, camera.delay_s
    parameters[[Parameter.PITCH, Parameter.ROLL]] = camera.pitch_deg or 0, camera.roll_deg
    ids, projection = features.landmark_ids, camera.effective_projection
    starts = np.flatnonzero(ids[:-_FRAME_STRIDE] == ids[_FRAME_STRIDE:])
    if not len(starts):
        return parameters
    starts = starts[:: len(starts) // 1500 + 1]
    ends = starts + _FRAME_STRIDE

    def compute_axis_angles_deg(fov_deg: float, points_px: Array) -> Array:
        """Return the angles to the right of and below the lens axis, as two rows."""
        model = CameraModel(features.size_px, fov_deg, projection=projection)
        forward, right, down = model.compute_rays(points_px).T
        return np.degrees(np.arctan2([right, down], forward))

    fovs_deg = np.geomspace(8, _MAX_FOV_DEG[projection], 60)
    angles_deg = np.array([compute_axis_angles_deg(fov, features.points_px)[0] for fov in fovs_deg])
    shifts_deg, best_error_deg = angles_deg[:, starts] - angles_deg[:, ends], np.inf
    for extra_delay_s in sorted(np.arange(-MAX_DELAY_S, MAX_DELAY_S, 0.25), key=abs):
        delay_s = camera.delay_s + extra_delay_s
        headings_deg = log.interpolate_heading_deg(features.times_s - delay_s)
        turns_deg = headings_deg[ends] - headings_deg[starts]
        errors_deg, mean_turn_deg = np.abs(shifts_deg - turns_deg).mean(1), np.abs(turns_deg).mean()
        if errors_deg.min() < 0.98 * best_error_deg and mean_turn_deg > 2 * errors_deg.min():
            best_error_deg, parameters[Parameter.DELAY] = errors_deg.min(), delay_s
            if mean_turn_deg > MIN_TURN_DEG:
                parameters[Parameter.FOV] = fovs_deg[errors_deg.argmin()]
    # Features lie near the horizon, so their median row gives the pitch.
    median_px = np.array([[features.size_px[0] / 2, np.median(features.points_px[:, 1])]])
    parameters[Parameter.PITCH] = compute_axis_angles_deg(parameters[Parameter.FOV], median_px)[
        1, 0
    ]
    return parameters
