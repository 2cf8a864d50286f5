"""Resamples a recording's instrument readings, for interpolation at any time."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from masthead.arrays import Array
from masthead.config.settings import Settings
from masthead.geometry import METRES_PER_NM
from masthead.nmea.receiver import NmeaReceiver
from masthead.nmea.sentences import TimestampedLine

RATE_HZ, READ_AHEAD_S = 10, 1.0
# Interpolating between two sentences reduces the compass's noise, which would favour some delays.
SMOOTHING_S = 0.25
TYPICAL_SPEED_KN, TYPICAL_LENGTH_M = 5.0, 60.0


class InstrumentLog:
    """Own ship's attitude and track, and the bearings of AIS vessels, from `start_s` to `end_s`."""

    def __init__(
        self, lines: Iterable[TimestampedLine], settings: Settings, start_s: float, end_s: float
    ) -> None:
        settings = settings.with_changes(camera={"delay_s": 0})
        receiver, line_iterator = NmeaReceiver(), iter(lines)
        next_line, rows = next(line_iterator, None), []
        self.note: str | None = None  # the receiver's first note, such as why it has no heading
        # By MMSI: rows of time, bearing, and the expected error of the camera's bearing from it.
        vessels: dict[int, list[tuple[float, float, float]]] = defaultdict(list)
        self._times_s = np.arange(start_s, end_s, 1 / RATE_HZ)
        for step, time_s in enumerate(self._times_s.tolist()):
            while next_line and next_line.time_s <= time_s + READ_AHEAD_S:
                receiver.receive_line(*next_line, settings)
                next_line = next(line_iterator, None)
            own = receiver.get_own_ship(time_s, settings)
            rows.append((own.heading_deg, own.pitch_deg, own.roll_deg, own.speed_kn))
            if not step % RATE_HZ:
                snapshot = receiver.get_snapshot(time_s, settings)
                self.note = self.note or (snapshot.status.note if snapshot.status else None)
                for track in (track for track in snapshot.tracks if track.sensor == "ais"):
                    length_nm = (track.size_m or (TYPICAL_LENGTH_M,))[0] / METRES_PER_NM
                    center_error_deg = math.degrees(math.atan2(length_nm / 6, abs(track.offset_nm)))
                    # Half the position error is taken as a bias. The rest averages out.
                    error_deg = math.hypot(track.error_deg / 2, center_error_deg)
                    vessels[track.number].append((time_s, track.bearing_deg, error_deg))
        self._vessels = [np.array(vessel) for vessel in vessels.values()]

        headings, pitches, rolls, speeds = np.array(rows, float).T
        self._has_heading = ~np.isnan(headings)
        self.has_attitude = np.isnan(pitches + rolls)[self._has_heading].sum() < len(rows) / 20
        headings[self._has_heading] = np.unwrap(headings[self._has_heading], period=360)
        self._headings_deg = gaussian_filter1d(self._fill_gaps(headings, 0), SMOOTHING_S * RATE_HZ)
        self._tilts_deg = self._fill_gaps(pitches, 0), self._fill_gaps(rolls, 0)
        steps_m = self._fill_gaps(speeds, TYPICAL_SPEED_KN) * METRES_PER_NM / 3600 / RATE_HZ
        self._positions_m = np.cumsum(steps_m * np.exp(1j * np.radians(self._headings_deg)))

    def _fill_gaps(self, values: Array, default: float) -> Array:
        """Return `values` with NaNs interpolated, or `default` throughout if all are NaN."""
        is_known = ~np.isnan(values)
        if not is_known.any():
            return np.full(len(values), default)
        return np.interp(self._times_s, self._times_s[is_known], values[is_known])

    def has_heading(self, times_s: Array) -> Array:
        """Return a mask of the `times_s` at which the true heading is known."""
        return np.interp(times_s, self._times_s, self._has_heading, 0, 0) == 1

    def interpolate_heading_deg(self, times_s: Array) -> Array:
        """Return the heading at `times_s`, unwrapped so that it is continuous through north."""
        return np.interp(times_s, self._times_s, self._headings_deg)

    def interpolate_tilts_deg(self, times_s: Array) -> Array:
        """Return a row of pitch and roll for each of `times_s`."""
        return np.column_stack([np.interp(times_s, self._times_s, row) for row in self._tilts_deg])

    def interpolate_position_m(self, times_s: Array) -> Array:
        """Return own ship's dead-reckoned position at `times_s`, as north + east * 1j."""
        return np.interp(times_s, self._times_s, self._positions_m)

    def interpolate_ais_bearings_deg(self, times_s: Array) -> tuple[Array, Array]:
        """Return the true bearings (NaN if unknown) and their errors, by time and AIS vessel."""
        bearings_deg, errors_deg = np.zeros((2, len(times_s), len(self._vessels)))
        for index, vessel in enumerate(self._vessels):
            sample_times_s, sample_bearings_deg, sample_errors_deg = vessel.T
            unwrapped_deg = np.unwrap(sample_bearings_deg, period=360)
            bearings_deg[:, index] = np.interp(
                times_s, sample_times_s, unwrapped_deg, np.nan, np.nan
            )
            errors_deg[:, index] = np.interp(times_s, sample_times_s, sample_errors_deg)
        return bearings_deg, errors_deg
