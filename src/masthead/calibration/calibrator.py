"""Runs a calibration, and converts its result to changes of the settings."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.calibration.ais_matching import MAX_OFFSET_DEG, match_ais_vessels
from masthead.calibration.bundle_adjustment import (
    Fit,
    Measurements,
    Parameter,
    create_camera_model,
    run_bundle_adjustment,
)
from masthead.calibration.colors import ColorAssessor, Legibility
from masthead.calibration.initialization import (
    MAX_DELAY_S,
    estimate_initial_parameters,
    select_features,
)
from masthead.calibration.instrument_log import InstrumentLog
from masthead.calibration.observations import Observations, collect_observations
from masthead.config.settings import Settings
from masthead.geometry import wrap_deg
from masthead.lookout import Lookout
from masthead.nmea.sentences import TimestampedLine
from masthead.projection import MAX_FISHEYE_FOV_DEG, CameraModel
from masthead.sources.frame import Frame

# An estimate is reported only if its error, at two standard deviations, is within these limits.
MAX_ERROR_DEG, MAX_ERROR_S = 1.0, 0.3
UNMODELLED_ERROR_FRACTION = 0.2  # of those limits: an allowance for systematic errors
MIN_MEASUREMENT_COUNT, MIN_DURATION_S = 100, 30.0


class Estimate(NamedTuple):
    value: float
    error: float  # two standard deviations


@dataclass
class CalibrationResult:
    """An estimate that is not accurate enough is None, and `hints` says what to record for it."""

    color_legibility: Legibility
    fov_deg: Estimate | None = None
    distortion: tuple[float, float] | None = None
    bow_offset_deg: Estimate | None = None  # ashore, relative to `shore.heading_deg`
    delay_s: Estimate | None = None
    vessel_count: int = 0  # AIS vessels behind the bow offset. If 0, roll and pitch gave it
    hints: list[str] = field(default_factory=list)

    def to_settings_changes(self, settings: Settings) -> dict[str, Any]:
        """Return the arguments for `settings.with_changes` that apply this result."""
        estimates = {name: getattr(self, name) for name in ("fov_deg", "bow_offset_deg", "delay_s")}
        camera = {name: estimate.value for name, estimate in estimates.items() if estimate}
        if self.fov_deg:
            camera["distortion"] = self.distortion
            # The old field of view may have implied the projection, and the new one may not.
            if settings.camera.effective_projection == "equidistant":
                camera["projection"] = "equidistant"
        changes = {"camera": camera}
        if settings.shore and not settings.cameras and self.bow_offset_deg:
            heading_deg = (settings.shore.heading_deg or 0) + camera.pop("bow_offset_deg")
            changes["shore"] = {"heading_deg": round(heading_deg % 360, 2)}
        return {name: section for name, section in changes.items() if section}


def calibrate_camera(
    frames: Iterable[Frame], lines: Iterable[TimestampedLine], lookout: Lookout
) -> CalibrationResult:
    """Return the calibration from `frames` and NMEA `lines`, starting at `lookout.settings`.

    `lines` share the frames' clock, and are not iterated until `frames` is exhausted.
    """
    color_assessor = ColorAssessor()
    observations = collect_observations(frames, lookout, color_assessor)
    return fit_camera(observations, lines, lookout.settings, color_assessor.legibility)


def fit_camera(
    observations: Observations,
    lines: Iterable[TimestampedLine],
    settings: Settings,
    color_legibility: Legibility,
) -> CalibrationResult:
    """Return the calibration that `observations` and the NMEA `lines` support."""
    result = CalibrationResult(color_legibility)
    if settings.shore and not settings.cameras:
        settings = settings.with_changes(camera={"bow_offset_deg": 0})
    camera, is_ashore = settings.camera, bool(settings.shore)
    projection = camera.effective_projection
    times_s = np.append(observations.features[:, 0], observations.contacts[:, 0]) - camera.delay_s
    if not len(times_s) or np.ptp(times_s) < MIN_DURATION_S:
        result.hints.append(
            f"Nothing was in view for {MIN_DURATION_S:.0f} s: record a shore, or vessels."
        )
        return result
    log = InstrumentLog(lines, settings, times_s.min() - MAX_DELAY_S, times_s.max() + MAX_DELAY_S)
    if log.has_heading(times_s).mean() < 0.3:
        cause = "set shore.heading_deg roughly" if is_ashore else log.note or "record the compass"
        result.hints.append(f"There is no true heading: {cause}.")
        return result

    def fit_measurements(data: Measurements, initial: Array, *, use_attitude: bool = False) -> Fit:
        return run_bundle_adjustment(
            data,
            log,
            initial,
            projection=projection,
            is_ashore=is_ashore,
            use_attitude=use_attitude,
        )

    features = select_features(observations, log, camera.delay_s)
    fit = Fit(estimate_initial_parameters(features, log, camera), np.full(len(Parameter), np.inf))
    if has_turn := len(features.times_s) >= MIN_MEASUREMENT_COUNT and not is_ashore:
        fit = fit_measurements(features, fit.values)
    offset = Parameter.BOW_OFFSET
    fit.values[offset], fit.errors[offset] = camera.bow_offset_deg, np.inf
    if matches := match_ais_vessels(observations, log, fit, projection):
        vessels = matches.measurements
        measurements = _join_measurements(features, vessels) if has_turn else vessels
        fit = fit_measurements(measurements, matches.parameters)
        result.vessel_count = len(set(vessels.landmark_ids))
    elif has_turn and log.has_attitude:
        attitude_fit = fit_measurements(features, fit.values, use_attitude=True)
        # A larger difference is more likely caused by a wrong sign of roll or pitch.
        if abs(attitude_fit.values[offset] - camera.bow_offset_deg) < MAX_OFFSET_DEG:
            fit.values[offset] = attitude_fit.values[offset]
            fit.errors[offset] = attitude_fit.errors[offset]
    model = create_camera_model(fit.values, observations.size_px, projection)
    _fill_estimates(result, fit, model)
    result.hints += _list_hints(result, model, is_ashore=is_ashore)
    return result


def _join_measurements(first: Measurements, second: Measurements) -> Measurements:
    columns = zip(list(vars(first).values())[1:], list(vars(second).values())[1:], strict=True)
    return Measurements(first.size_px, *map(np.concatenate, columns))


def _fill_estimates(result: CalibrationResult, fit: Fit, model: CameraModel) -> None:
    def create_estimate(parameter: Parameter, value: float, max_error: float) -> Estimate | None:
        bias = value - fit.values[parameter] if parameter is Parameter.FOV else 0
        error = math.hypot(2 * fit.errors[parameter], UNMODELLED_ERROR_FRACTION * max_error, bias)
        return Estimate(round(float(value), 2), round(error, 2)) if error <= max_error else None

    k1, k2 = (round(coefficient, 4) for coefficient in model.distortion)
    if replace(model, distortion=(k1, k2)).is_invertible:
        # A lens at the limit of the setting may be estimated just beyond it.
        fov_deg = min(model.fov_deg, MAX_FISHEYE_FOV_DEG)
        result.fov_deg = create_estimate(Parameter.FOV, fov_deg, MAX_ERROR_DEG)
    result.distortion = (k1, k2) if result.fov_deg else None
    offset_deg = wrap_deg(float(fit.values[Parameter.BOW_OFFSET]))
    result.bow_offset_deg = create_estimate(Parameter.BOW_OFFSET, offset_deg, MAX_ERROR_DEG)
    result.delay_s = create_estimate(Parameter.DELAY, fit.values[Parameter.DELAY], MAX_ERROR_S)


def _list_hints(result: CalibrationResult, model: CameraModel, *, is_ashore: bool) -> list[str]:
    """Return what the user should do to obtain each estimate that `result` lacks."""
    hints = []
    if not result.fov_deg:
        action = (
            "record AIS vessels as they cross the whole picture"
            if is_ashore
            else "swing slowly both ways, so that a distant shore crosses the whole picture"
            " each time"
        )
        if model.projection == "pinhole":
            action += '. For a fisheye lens, first set camera.projection = "equidistant"'
        hints.append(f"For the field of view, {action}.")
    if not result.bow_offset_deg:
        hints.append(
            f"For the direction it faces, set that to within {MAX_OFFSET_DEG} degrees, and record"
            " several AIS vessels a mile or more off."
        )
    if not result.delay_s and not is_ashore:
        hints.append("For the delay, turn one way and then the other several times.")
    return hints
