"""Fits the lens, the mounting and the delay to all measurements, by bundle adjustment.

Own ship's attitude in each frame is also estimated, as are each landmark's direction and bearing
rate. So the angles between landmarks constrain the lens even if the compass drifts.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from masthead.arrays import Array
from masthead.calibration.instrument_log import InstrumentLog
from masthead.projection import MAX_FISHEYE_FOV_DEG, CameraModel, Projection


class Parameter(IntEnum):
    """Indices into an array of camera parameters. Angles are in degrees, and times in seconds."""

    FOV = 0
    K1 = 1
    K2 = 2
    BOW_OFFSET = 3
    PITCH = 4
    ROLL = 5
    DELAY = 6
    TILT_LAG = 7  # of the attitude sensor behind the compass


_CAMERA_PRIOR_STDS = np.array([30, 0.15, 0.04, 20, 10, 3, 5, 0.5])
# A landmark's parameters: its bearing, the bearing's linear and quadratic terms in time, its
# inverse range in 1/km, its elevation and the elevation's rate. The bearing of an AIS vessel is
# relative to the one that it reports.
_FEATURE_PRIOR_STDS = np.array([1e3, 0.05, 3e-4, 0.7, 2, 0.005])
_VESSEL_PRIOR_STDS = np.array([np.nan, 0.002, 1e-6, 1e-3, 2, 0.005])
SWELL_STD_DEG, INITIAL_STD_DEG, MIN_STD_DEG, MIN_STD_PX = 4.0, 3.0, 0.05, 0.15
# Residuals within this time of each other are treated as correlated.
CORRELATION_TIME_S = 10.0
MIN_TURN_CORRELATION, TYPICAL_DELAY_S = 0.6, 1.0
_MAX_FOV_DEG = {"pinhole": 175, "equidistant": MAX_FISHEYE_FOV_DEG + 20}
_FINITE_DIFFERENCE_STEP, _MAX_ITERATIONS = 1e-5, 40


@dataclass
class Measurements:
    """Each row is one landmark, which is a tracked feature or an AIS vessel, in one frame."""

    size_px: tuple[int, int]
    times_s: Array
    points_px: Array
    landmark_ids: Array
    ais_bearings_deg: Array  # NaN for a feature
    ais_errors_deg: Array


@dataclass
class Fit:
    """Camera parameters and their standard deviations, indexed by `Parameter`."""

    values: Array
    errors: Array


def create_camera_model(
    parameters: Array, size_px: tuple[int, int], projection: Projection
) -> CameraModel:
    """Return the camera model for `parameters`, which are indexed by `Parameter`."""
    fov_deg, k1, k2 = parameters[[Parameter.FOV, Parameter.K1, Parameter.K2]].tolist()
    return CameraModel(size_px, fov_deg, (k1, k2), projection)


def run_bundle_adjustment(
    measurements: Measurements,
    log: InstrumentLog,
    initial_parameters: Array,
    *,
    projection: Projection,
    is_ashore: bool,
    use_attitude: bool,
) -> Fit:
    """Return the camera parameters that best explain `measurements`, by Gauss-Newton iteration.

    With `use_attitude`, the roll and pitch in `log` are trusted, and constrain the bow offset.
    """
    problem = _Problem(
        measurements,
        log,
        initial_parameters,
        projection=projection,
        is_ashore=is_ashore,
        use_attitude=use_attitude,
    )
    state = problem.prior_means
    for iteration in range(_MAX_ITERATIONS):
        residuals = problem.compute_residuals(state)
        # Attitudes start at the instruments' values, so their first residuals understate the noise.
        min_std_deg = max(INITIAL_STD_DEG / 2**iteration, MIN_STD_DEG)
        weights = problem.compute_weights(residuals, min_std_deg)
        jacobian = sparse.diags(weights) @ problem.compute_jacobian(state, residuals)
        normal = (jacobian.T @ jacobian + sparse.diags(problem.prior_stds**-2.0)).tocsc()
        solver = splu(normal, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        prior_gradient = (state - problem.prior_means) / problem.prior_stds**2
        step = -solver.solve(jacobian.T @ (weights * residuals) + prior_gradient)
        errors = np.sqrt(np.abs(solver.solve(np.eye(len(step), len(Parameter))).diagonal()))
        cost = problem.compute_cost(state, weights)
        while problem.compute_cost(state + step, weights) > cost and np.abs(step).max() > 1e-9:
            step /= 2
        state = state + step
        if min_std_deg == MIN_STD_DEG and cost - problem.compute_cost(state, weights) < 0.1:
            break
    correlation, turn_rate_deg_s = problem.compare_turn_rates(state)
    errors[Parameter.DELAY] /= correlation
    if correlation < MIN_TURN_CORRELATION:
        # The delay was fitted to compass noise. In a steady turn, a delay is a bow offset.
        errors[Parameter.DELAY] = np.inf
        errors[Parameter.BOW_OFFSET] = np.hypot(
            errors[Parameter.BOW_OFFSET], turn_rate_deg_s * TYPICAL_DELAY_S
        )
    return Fit(state[: len(Parameter)], errors)


class _Problem:
    """The state is the camera's parameters, then three per frame, then six per landmark."""

    def __init__(
        self,
        measurements: Measurements,
        log: InstrumentLog,
        initial: Array,
        *,
        projection: Projection,
        is_ashore: bool,
        use_attitude: bool,
    ) -> None:
        self._measurements, self._log, self._use_attitude = measurements, log, use_attitude
        self._projection = projection
        self._swell_std_deg = MIN_STD_DEG if is_ashore else SWELL_STD_DEG
        times_s = measurements.times_s
        self._frame_times_s, self._frame_indices = np.unique(times_s, return_inverse=True)
        self._landmark_indices = np.unique(measurements.landmark_ids, return_inverse=True)[1]
        self._is_vessel = ~np.isnan(measurements.ais_bearings_deg)
        self._centered_times_s = self._center_by_landmark(times_s)
        self._landmarks_start = len(Parameter) + 3 * len(self._frame_times_s)

        attitudes_deg = self._get_reported_attitudes_deg(initial)
        model = create_camera_model(initial, measurements.size_px, projection)
        forward, right, _ = model.compute_rays(measurements.points_px).T
        bearings_deg = attitudes_deg[self._frame_indices, 0] + initial[Parameter.BOW_OFFSET]
        bearings_deg += np.degrees(np.arctan2(right, forward))
        mean_bearings_deg = self._average_by_landmark(bearings_deg)
        positions_m = log.interpolate_position_m(times_s - initial[Parameter.DELAY])
        directions = np.exp(1j * np.radians(mean_bearings_deg[self._landmark_indices]))
        baselines_m = self._center_by_landmark((positions_m * directions.conj()).imag)
        self._parallax_deg = -np.degrees(baselines_m) / 1000  # of a landmark at 1 km

        is_vessel = self._average_by_landmark(self._is_vessel) > 0
        landmarks = np.zeros((len(is_vessel), 6))
        landmarks[:, 0] = np.where(is_vessel, 0, mean_bearings_deg)
        stds = np.where(is_vessel[:, None], _VESSEL_PRIOR_STDS, _FEATURE_PRIOR_STDS)
        stds[is_vessel, 0] = self._average_by_landmark(measurements.ais_errors_deg)[is_vessel]
        self.prior_means = np.concatenate([initial, attitudes_deg.ravel(), landmarks.ravel()])
        self.prior_stds = np.concatenate(
            [_CAMERA_PRIOR_STDS, np.full(attitudes_deg.size, 1e3), stds.ravel()]
        )
        if not (use_attitude or is_vessel.any()):  # it is unobservable, so hold it fixed
            self.prior_stds[Parameter.BOW_OFFSET] = 1e-3

    def _average_by_landmark(self, values: Array) -> Array:
        return np.bincount(self._landmark_indices, values) / np.bincount(self._landmark_indices)

    def _center_by_landmark(self, values: Array) -> Array:
        return values - self._average_by_landmark(values)[self._landmark_indices]

    def _get_reported_attitudes_deg(self, camera: Array) -> Array:
        """Return the logged heading, pitch and roll for each frame, at the delays in `camera`."""
        capture_times_s = self._frame_times_s - camera[Parameter.DELAY]
        tilts_deg = self._log.interpolate_tilts_deg(capture_times_s + camera[Parameter.TILT_LAG])
        headings_deg = self._log.interpolate_heading_deg(capture_times_s)
        return np.column_stack([headings_deg, tilts_deg * self._use_attitude])

    def compute_residuals(self, state: Array) -> Array:
        """Return the residuals: x and y for each measurement, then three angles for each frame."""
        camera, attitudes_deg, landmarks = np.split(state, [len(Parameter), self._landmarks_start])
        attitudes_deg, times_s = attitudes_deg.reshape(-1, 3), self._centered_times_s
        landmarks = landmarks.reshape(-1, 6)[self._landmark_indices]
        bearing, linear, quadratic, inverse_range, elevation, elevation_rate = landmarks.T
        bearing = bearing + (linear + quadratic * times_s) * times_s
        bearing += inverse_range * self._parallax_deg
        bearing = np.radians(bearing + np.nan_to_num(self._measurements.ais_bearings_deg))
        elevation = np.radians(elevation + elevation_rate * times_s)
        rays = np.stack([np.cos(bearing), np.sin(bearing), -np.tan(elevation)])
        mounting = Rotation.from_euler("ZYX", camera[Parameter.BOW_OFFSET : Parameter.DELAY], True)
        axes = Rotation.from_euler("ZYX", attitudes_deg, True).as_matrix() @ mounting.as_matrix()
        rays = np.einsum("in,nij->nj", rays, axes[self._frame_indices])
        model = create_camera_model(camera, self._measurements.size_px, self._projection)
        return np.append(
            model.project_rays(rays, min_depth=0.05) - self._measurements.points_px,
            attitudes_deg - self._get_reported_attitudes_deg(camera),
        )

    def compute_jacobian(self, state: Array, residuals: Array) -> sparse.csr_matrix:
        """Return the Jacobian of `residuals` at `state`, by finite differences.

        No residual depends on two frames or two landmarks, so those are perturbed together.
        """
        rows = np.arange(len(residuals))
        frame_indices = np.append(
            self._frame_indices.repeat(2), np.arange(len(self._frame_times_s)).repeat(3)
        )
        landmark_columns = self._landmarks_start + 6 * self._landmark_indices.repeat(2)
        groups = [np.full(len(rows), parameter) for parameter in Parameter]
        groups += [len(Parameter) + 3 * frame_indices + offset for offset in range(3)]
        groups += [landmark_columns + offset for offset in range(6)]
        values = []
        for columns in groups:
            perturbed = state.copy()
            perturbed[columns] = state[columns] + _FINITE_DIFFERENCE_STEP
            differences = self.compute_residuals(perturbed) - residuals
            values.append(differences[: len(columns)] / _FINITE_DIFFERENCE_STEP)
        indices = np.concatenate([rows[: len(group)] for group in groups]), np.concatenate(groups)
        return sparse.csr_matrix((np.concatenate(values), indices), (len(residuals), len(state)))

    def compute_weights(self, residuals: Array, min_std_deg: float) -> Array:
        """Return each residual's inverse standard deviation, reduced for outliers."""
        residuals_px, residuals_deg = np.split(residuals, [2 * len(self._frame_indices)])
        residuals_px, residuals_deg = residuals_px.reshape(-1, 2), residuals_deg.reshape(-1, 3)
        time_bins = (self._frame_times_s // CORRELATION_TIME_S).astype(int)
        time_bins -= time_bins.min()
        bins = self._landmark_indices * (time_bins.max() + 1) + time_bins[self._frame_indices]
        weights = np.zeros_like(residuals_px)
        for mask, min_std_px in (
            (~self._is_vessel, MIN_STD_PX),
            (self._is_vessel, 10 * MIN_STD_PX),
        ):
            if mask.any():
                distances_px = np.hypot(*residuals_px[mask].T)
                scale_px = max(2.5 * np.median(distances_px), min_std_px)
                robust_weights = 1 / np.hypot(1, distances_px / scale_px)
                for axis in (0, 1):
                    std_px = _estimate_std(robust_weights**2 * residuals_px[mask, axis], bins[mask])
                    weights[mask, axis] = robust_weights / max(std_px, min_std_px)
        stds_deg = [max(_estimate_std(row, time_bins), min_std_deg) for row in residuals_deg.T]
        if not self._use_attitude:
            stds_deg[1:] = self._swell_std_deg, self._swell_std_deg
        return np.append(weights, np.ones_like(residuals_deg) / stds_deg)

    def compare_turn_rates(self, state: Array) -> tuple[float, float]:
        """Return the correlation of image and compass turn rates, and the mean compass rate."""
        times_s = self._measurements.times_s
        order = np.lexsort((times_s, self._landmark_indices))
        is_same_landmark = np.diff(self._landmark_indices[order]) == 0
        previous, current = order[:-1][is_same_landmark], order[1:][is_same_landmark]
        headings_deg = self._get_reported_attitudes_deg(state)[self._frame_indices, 0]
        second_bins = np.unique(times_s[current].round(), return_inverse=True)[1]
        durations_s = np.bincount(second_bins, times_s[current] - times_s[previous])
        rates = [
            np.bincount(second_bins, series[current] - series[previous]) / durations_s
            for series in (self._measurements.points_px[:, 0], headings_deg)
        ]
        (image_variance, covariance), (_, compass_variance) = np.cov(rates) + 1e-9 * np.eye(2)
        correlation = float(-covariance / np.sqrt(image_variance * compass_variance))
        return max(correlation, 1e-3), float(rates[1].mean())

    def compute_cost(self, state: Array, weights: Array) -> float:
        if not 1 < state[Parameter.FOV] < _MAX_FOV_DEG[self._projection]:
            return np.inf
        deviations = (state - self.prior_means) / self.prior_stds
        return float(
            ((weights * self.compute_residuals(state)) ** 2).sum() + deviations @ deviations
        )


def _estimate_std(residuals: Array, bins: Array) -> float:
    """Return the standard deviation of `residuals`, inflated for correlation within `bins`."""
    binned_sum = (np.bincount(bins, residuals) ** 2).sum()
    return float(np.sqrt(np.maximum(binned_sum, residuals @ residuals) / len(residuals)))
