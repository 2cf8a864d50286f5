"""Estimates one camera track's bearing drift, angular growth and closest approach."""

import cmath
import math

from masthead.geometry import compute_closest_approach, from_polar, wrap_deg
from masthead.report import OwnShip
from masthead.tracking.compass_error import CompassState
from masthead.tracking.cpa_probability import MIN_BEARING_BINS, CpaModel, RangePrior
from masthead.tracking.measurements import Measurement
from masthead.tracking.regression import LinearFit, SlopeEstimator
from masthead.tracking.state import Approach, Estimate, GroundMotion, Kinematics

GROWTH_TIMEOUT_S = 30.0
MAX_SPEED_ERROR_KN = 1.5
_SERIES_PER_CAMERA = 100  # more than the lights of one vessel


class _DriftEstimator:
    """The drift of one series of bearings."""

    def __init__(self) -> None:
        self.bearings = SlopeEstimator(0.1)
        # These two use only the bearings since own ship's last turn.
        self._leg_fit: LinearFit | None = None
        self._cpa_model: CpaModel | None = None
        self._last_turn_s = -math.inf

    def update_fits(
        self, time_s: float, last_turn_s: float, size_fit: LinearFit | None, prior: RangePrior
    ) -> None:
        self._last_turn_s, self._leg_fit = last_turn_s, self.bearings.fit_since(last_turn_s)
        # A closing vessel's drift only increases, so a decrease implies that it has turned.
        bins = self.bearings.select_bins_since_slowdown(last_turn_s)
        has_enough_bins = len(bins) >= MIN_BEARING_BINS
        self._cpa_model = CpaModel(time_s, bins, size_fit, prior) if has_enough_bins else None

    def discard_previous_leg(self, last_turn_s: float) -> None:
        if last_turn_s != self._last_turn_s:
            self._leg_fit = self._cpa_model = None

    def apply_estimate(self, kinematics: Kinematics, width_deg: float) -> Kinematics:
        """Return `kinematics` with the drift of a track that is `width_deg` wide."""
        if not (fit := self.bearings.fit):
            return kinematics
        # The box's center jumps when a light appears or disappears.
        error = math.hypot(fit.error, width_deg / 4 / fit.span_s)
        leg = self._leg_fit
        return kinematics._replace(
            drift_deg_min=Estimate(60 * fit.slope, 60 * error),
            min_drift_deg_min=60 * max(abs(leg.slope) - 3 * leg.error, 0) if leg else 0.0,
            cpa_model=self._cpa_model,
        )


class MotionEstimator:
    def __init__(self) -> None:
        self._drift, self._corrected_drift = _DriftEstimator(), _DriftEstimator()
        self._log_height = SlopeEstimator(0.01)
        self._north, self._east = SlopeEstimator(0.001), SlopeEstimator(0.001)
        self._unwrapped_deg = self._bearing_offset_deg = 0.0
        self._first_series = 0  # of the current camera

    def change_camera(self, bearing_offset_deg: float) -> None:
        """Continue in another camera, whose bearings are less by `bearing_offset_deg`.

        Its heights and ranges have another bias, so they start new series.
        """
        self._bearing_offset_deg += bearing_offset_deg
        self._first_series += _SERIES_PER_CAMERA

    def add_height(self, time_s: float, height_deg: float, series: int) -> None:
        """Add a size sample. Only heights of the same `series` are compared with each other.

        Height is used because width changes with aspect.
        """
        self._log_height.add_sample(time_s, math.log(height_deg), self._first_series + series)

    def update_motion(
        self, time_s: float, measurement: Measurement, own: OwnShip, compass: CompassState
    ) -> Kinematics:
        """Return the kinematics of `measurement`, completed with the estimated rates."""
        kinematics, size_fit = measurement.kinematics, self._log_height.fit
        if size_fit and time_s - size_fit.time_s > size_fit.span_s / 2 + GROWTH_TIMEOUT_S:
            size_fit = None
        if size_fit:
            growth = Estimate(60 * size_fit.slope, 60 * size_fit.error)
            kinematics = kinematics._replace(growth_per_min=growth)
        if kinematics.compass_bearing_deg is None:
            return kinematics
        bearing_deg = kinematics.compass_bearing_deg + self._bearing_offset_deg
        self._unwrapped_deg += wrap_deg(bearing_deg - self._unwrapped_deg)
        if self._drift.bearings.add_sample(time_s, self._unwrapped_deg):
            self._drift.update_fits(time_s, compass.last_turn_s, size_fit, measurement.range_prior)
            self._corrected_drift = _DriftEstimator()
            if error := compass.error:
                self._corrected_drift.bearings = self._drift.bearings.subtract_curve(
                    error.curve_deg, error.start_s
                )
                self._corrected_drift.update_fits(
                    time_s, error.start_s, size_fit, measurement.range_prior
                )
        corrected = None
        if self._corrected_drift.bearings.fit:
            corrected = self._corrected_drift.apply_estimate(kinematics, measurement.width_deg)
        if kinematics.range_nm:
            approach, motion = self._estimate_approach(time_s, kinematics.range_nm, own)
            kinematics = kinematics._replace(approach=approach, ground_motion=motion)
        self._drift.discard_previous_leg(compass.last_turn_s)
        kinematics = self._drift.apply_estimate(kinematics, measurement.width_deg)
        if corrected and corrected.drift_deg_min and (drift := kinematics.drift_deg_min):
            error_deg_min = math.hypot(drift.error, drift.value - corrected.drift_deg_min.value)
            drift = Estimate(drift.value, error_deg_min)
            kinematics = kinematics._replace(drift_deg_min=drift, corrected=corrected)
        return kinematics

    def _estimate_approach(
        self, time_s: float, range_nm: Estimate, own: OwnShip
    ) -> tuple[Approach | None, GroundMotion | None]:
        offset_nm = from_polar(range_nm.value, self._unwrapped_deg)
        self._north.add_sample(time_s, offset_nm.real, self._first_series)
        self._east.add_sample(time_s, offset_nm.imag, self._first_series)
        north, east = self._north.fit, self._east.fit
        if not (north and east):
            return None, None
        velocity = complex(north.slope, east.slope)  # in nm per second
        speed, speed_error = abs(velocity), math.hypot(north.error, east.error)
        motion = None
        if 3600 * speed_error < MAX_SPEED_ERROR_KN:
            motion = _compute_ground_motion(3600 * velocity, own)
        if speed < 3 * speed_error:  # no significant relative motion
            return None, motion
        position_nm = complex(north.predict_value(time_s), east.predict_value(time_s))
        cpa_nm, tcpa_s = compute_closest_approach(position_nm, velocity)
        # A range error scales the whole plot, which changes the CPA but not its time.
        scale_error_nm = cpa_nm * range_nm.error / max(range_nm.value, 1e-6)
        horizon_s = abs(tcpa_s) + time_s - min(north.time_s, east.time_s)
        cpa_error_nm = math.hypot(speed_error * horizon_s, scale_error_nm)
        tcpa_error_min = range_nm.value * speed_error / speed**2 / 60
        return Approach(cpa_nm, cpa_error_nm, tcpa_s / 60, tcpa_error_min), motion


def _compute_ground_motion(relative_velocity_kn: complex, own: OwnShip) -> GroundMotion | None:
    if own.speed_kn is None or (own.speed_kn and own.course_deg is None):
        return None
    own_velocity_kn = from_polar(own.speed_kn, own.course_deg or 0)
    speed_kn, course = cmath.polar(relative_velocity_kn + own_velocity_kn)
    return GroundMotion(speed_kn, math.degrees(course) % 360 if speed_kn > 1 else None)
