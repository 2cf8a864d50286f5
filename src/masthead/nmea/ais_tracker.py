"""AIS stations and their tracks. Stations that share an MMSI get one track each."""

import math
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from masthead.geometry import METRES_PER_NM, compute_offset_nm, from_polar
from masthead.nmea.ais import STATUSES, AisMessage, PositionReport
from masthead.nmea.sensor_tracks import (
    MIN_STEERAGE_KN,
    POSITION_ERROR_NM,
    UNKNOWN_SPEED_KN,
    Distress,
    SensorTrack,
    compute_approach,
    to_velocity_kn,
)
from masthead.report import OwnShip

# A vessel reports at least every 3 minutes, and one report may be missed.
MAX_REPORT_INTERVAL_S, AIS_TIMEOUT_S = 180.0, 390.0
STATIC_DATA_TIMEOUT_S = 1200.0
_TRACK_TIMEOUTS_S = {"aircraft": 60.0, "mark": STATIC_DATA_TIMEOUT_S}
# Under way a vessel reports at least every 30 s, so a lone outlier is hidden after two intervals.
_OUTLIER_TIMEOUT_S, _OUTLIER_MISS_COUNT = 75.0, 3
# Far more than one receiver gets. Beyond it, the least recently received MMSI is evicted.
MAX_STATION_COUNT = 5000
_MAX_TRACKS_PER_MMSI = 8
COARSE_ERROR_NM = 0.05
# A reported velocity's error has a constant part, and a part proportional to the speed.
SPEED_ERROR_KN, SPEED_ERROR_FRACTION = 0.1, 0.03
# A vessel that has always been this near, at our velocity, is own ship via another receiver.
OWN_SHIP_RADIUS_NM, OWN_SHIP_SPEED_KN = 40 / METRES_PER_NM, 1.0
# The gate between two reports of one station allows for errors in position, speed and time.
_GATE_NM, _GATE_SPEED_KN, _GATE_SPEED_FACTOR, _GATE_DELAY_S = 0.08, 5.0, 1.5, 20.0
_GATE_UNKNOWN_SPEED_KN = 30.0
_DISTRESS_BY_PREFIX: dict[int, Distress] = {970: "sart", 972: "man_overboard", 974: "epirb"}
_ACTIVE_STATUS = STATUSES[14]
_ACTIVE_TEXT = re.compile(r"\bACTIV")
_INACTIVE_TEXT = re.compile(r"TEST|CANCEL|\bOFF\b|INACTIV|DEACTIV")


@dataclass(kw_only=True)
class _Track:
    serial: int
    report: PositionReport
    position: tuple[float, float]
    fix_time_s: float
    is_confirmed: bool = False  # by a second report
    is_other_vessel: bool = False  # known not to be own ship
    miss_count: int = 0  # reports of this MMSI that went to other tracks

    def is_live(self, time_s: float) -> bool:
        timeout_s = _TRACK_TIMEOUTS_S.get(self.report.kind, AIS_TIMEOUT_S)
        is_outlier = not self.is_confirmed and self.miss_count >= _OUTLIER_MISS_COUNT
        if is_outlier and (self.report.speed_kn or 0) > MIN_STEERAGE_KN:
            timeout_s = min(timeout_s, _OUTLIER_TIMEOUT_S)
        return time_s - self.fix_time_s <= timeout_s

    def compute_distance_nm(self, position: tuple[float, float], time_s: float) -> float:
        """Return the distance from this track's predicted position at `time_s` to `position`."""
        velocity_kn = to_velocity_kn(self.report.course_deg, self.report.speed_kn) or 0
        run_nm = velocity_kn * (time_s - self.fix_time_s) / 3600
        return abs(compute_offset_nm(self.position, position) - run_nm)

    def can_reach(self, report: PositionReport, time_s: float) -> bool:
        """Return whether this track's station could have sent `report` at `time_s`."""
        assert report.position
        reports, elapsed_s = (self.report, report), abs(time_s - self.fix_time_s)
        speed_kn = max(
            _GATE_UNKNOWN_SPEED_KN if r.speed_kn is None else r.speed_kn for r in reports
        )
        gate_nm = _GATE_NM + 3 * COARSE_ERROR_NM * sum(r.is_coarse for r in reports)
        gate_nm += (_GATE_SPEED_FACTOR * speed_kn + _GATE_SPEED_KN) * elapsed_s / 3600
        gate_nm += speed_kn * _GATE_DELAY_S / 3600
        offset_nm = compute_offset_nm(self.position, report.position)
        if abs(offset_nm) <= gate_nm:
            return True
        # A multiplexer may deliver minutes of buffered reports at once, all along one course line.
        old_kn, new_kn = (to_velocity_kn(r.course_deg, r.speed_kn) for r in reports)
        if not (old_kn and new_kn) or abs(new_kn - old_kn) > _GATE_SPEED_KN / 2:
            return False
        run_s = min(max(3600 * (offset_nm / old_kn).real, 0), MAX_REPORT_INTERVAL_S)
        return abs(offset_nm - old_kn * run_s / 3600) <= _GATE_NM


@dataclass(kw_only=True)
class _Station:
    """The state of one MMSI."""

    mmsi: int
    received_s: float
    tracks: list[_Track] = field(default_factory=list)  # the last updated is last
    name: str | None = None
    dimensions_m: tuple[int, int, int, int] | None = None
    has_conflicting_names: bool = False
    status: str | None = None
    is_active: bool = False  # as a beacon

    @property
    def beacon_type(self) -> Distress | None:
        return _DISTRESS_BY_PREFIX.get(self.mmsi // 10**6)

    def get_distress(self, time_s: float) -> Distress | None:
        is_current = self.is_active and time_s - self.received_s <= AIS_TIMEOUT_S
        return self.beacon_type if is_current else None

    def update_activity(self, message: AisMessage) -> None:
        """Status 15 also means "undefined", so it does not cancel an "ACTIVE" text by itself."""
        if message.report:
            if _ACTIVE_STATUS in (message.report.status, self.status):
                self.is_active = message.report.status == _ACTIVE_STATUS
            self.status = message.report.status
        elif _INACTIVE_TEXT.search(message.safety_text or ""):
            self.is_active = False
        elif _ACTIVE_TEXT.search(message.safety_text or ""):
            self.is_active = True

    def select_live_tracks(self, time_s: float) -> list[_Track]:
        live_tracks = [track for track in self.tracks if track.is_live(time_s)]
        if not live_tracks and self.get_distress(time_s):
            return self.tracks[-1:]  # a beacon's last position is still the best one to search
        return live_tracks


class AisTracker:
    def __init__(self) -> None:
        self._stations: OrderedDict[int, _Station] = OrderedDict()
        self._beacons: dict[int, _Station] = {}  # the subset that has a beacon's MMSI
        self._serials = count(1)

    def __len__(self) -> int:
        return len(self._stations)

    def __contains__(self, mmsi: int) -> bool:
        return mmsi in self._stations

    def receive_message(self, time_s: float, message: AisMessage, age_s: float) -> None:
        """Update from `message`, which arrived at `time_s` with a fix that was `age_s` old."""
        mmsi = message.mmsi
        station = self._stations.pop(mmsi, None) or _Station(mmsi=mmsi, received_s=time_s)
        self._stations[mmsi] = station
        if station.beacon_type:
            self._beacons[mmsi] = station
            station.is_active = bool(station.get_distress(time_s))
            station.update_activity(message)
        station.received_s = time_s
        if message.name and station.name and message.name != station.name:
            station.has_conflicting_names = True
        station.name = message.name or station.name
        station.dimensions_m = message.dimensions_m or station.dimensions_m
        if message.report:
            self._associate_report(station, message.report, time_s - age_s)
        while (
            len(self._stations) > MAX_STATION_COUNT
            or time_s - next(iter(self._stations.values())).received_s > STATIC_DATA_TIMEOUT_S
        ):
            self._beacons.pop(self._stations.popitem(last=False)[0], None)

    def _associate_report(self, station: _Station, report: PositionReport, time_s: float) -> None:
        """Update the nearest track that could have sent `report`, or else start a track."""
        if not (position := report.position):
            return
        tracks = [t for t in station.tracks if time_s - t.fix_time_s <= STATIC_DATA_TIMEOUT_S]
        track = min(
            (track for track in tracks if track.can_reach(report, time_s)),
            key=lambda track: track.compute_distance_nm(position, time_s),
            default=None,
        )
        if track is None:
            if len(tracks) >= _MAX_TRACKS_PER_MMSI:
                tracks.remove(min(tracks, key=lambda track: track.is_confirmed))
            serial = next(self._serials)
            track = _Track(serial=serial, report=report, position=position, fix_time_s=time_s)
        elapsed_s = time_s - track.fix_time_s
        has_better_fix = not track.report.is_coarse and elapsed_s < MAX_REPORT_INTERVAL_S
        if elapsed_s < 0 or (report.is_coarse and has_better_fix):
            return
        track.is_confirmed |= elapsed_s > 1  # or else it is a copy from a second receiver
        track.report, track.position, track.fix_time_s = report, position, time_s
        others = [other for other in tracks if other is not track]
        for other in others:
            other.miss_count += 1
        station.tracks = [*others, track]

    def get_tracks(
        self, time_s: float, own: OwnShip, mmsis: Iterable[int] | None, *, may_include_own: bool
    ) -> Iterator[SensorTrack]:
        """Yield the tracks at `time_s` of every beacon and of `mmsis`, or of all if that is None.

        With `may_include_own`, own MMSI is unknown, so omit a vessel that has never left own ship.
        """
        if own.position is None:
            return
        own_velocity_kn = to_velocity_kn(own.course_deg, own.speed_kn)
        for mmsi in self._stations if mmsis is None else dict.fromkeys([*mmsis, *self._beacons]):
            if not (station := self._stations.get(mmsi)):
                continue
            live_tracks = station.select_live_tracks(time_s)
            # Static data has no position, so it is ambiguous among vessels that share an MMSI.
            is_named = len(live_tracks) == 1 or not station.has_conflicting_names
            for track in live_tracks:
                result = _extrapolate_track(
                    station, track, time_s, own.position, own_velocity_kn, is_named=is_named
                )
                if may_include_own and not track.is_other_vessel:
                    track.is_other_vessel = not _matches_own_ship(result)
                if track.is_other_vessel or not may_include_own:
                    yield result

    def list_unlocated_beacons(self, time_s: float, own: OwnShip) -> tuple[tuple[int, str], ...]:
        """Return the MMSI and type of each active beacon that `get_tracks` cannot position."""
        return tuple(
            (mmsi, distress)
            for mmsi, station in self._beacons.items()
            if (distress := station.get_distress(time_s)) and not (own.position and station.tracks)
        )


def _matches_own_ship(track: SensorTrack) -> bool:
    radius_nm = OWN_SHIP_RADIUS_NM + min(track.error_nm, 2 * OWN_SHIP_RADIUS_NM)
    return (
        track.kind == "vessel"
        and abs(track.offset_nm) < radius_nm
        and abs(track.relative_velocity_kn or 0) <= OWN_SHIP_SPEED_KN
    )


def _extrapolate_track(
    station: _Station,
    track: _Track,
    time_s: float,
    own_position: tuple[float, float],
    own_velocity_kn: complex | None,
    *,
    is_named: bool,
) -> SensorTrack:
    """Return `track` at `time_s`, with the static data of `station` if `is_named`."""
    report, age_s = track.report, time_s - track.fix_time_s
    velocity_kn = to_velocity_kn(report.course_deg, report.speed_kn)
    offset_nm = compute_offset_nm(own_position, track.position) + (velocity_kn or 0) * age_s / 3600
    speed_error_kn = report.speed_kn or UNKNOWN_SPEED_KN
    if velocity_kn is not None:  # the older the report, the more the vessel may have turned
        growth = 1 + abs(age_s) / 120
        speed_error_kn = SPEED_ERROR_KN + abs(velocity_kn) * SPEED_ERROR_FRACTION * growth
    heading_deg, size_m = report.heading_deg, None
    if heading_deg is None and abs(velocity_kn or 0) > MIN_STEERAGE_KN:
        heading_deg = report.course_deg
    error_nm = COARSE_ERROR_NM if report.is_coarse else POSITION_ERROR_NM
    if is_named and station.dimensions_m:
        bow, stern, port, starboard = station.dimensions_m
        size_m = bow + stern, port + starboard
        center_nm = complex(bow - stern, starboard - port) / 2 / METRES_PER_NM
        if heading_deg is None:
            error_nm += abs(center_nm)
        else:
            offset_nm += center_nm * from_polar(1, heading_deg)
    relative_velocity_kn = None
    if velocity_kn is not None and own_velocity_kn is not None:
        relative_velocity_kn = velocity_kn - own_velocity_kn
    return SensorTrack(
        sensor="ais",
        number=station.mmsi,
        serial=track.serial,
        offset_nm=offset_nm,
        error_nm=math.hypot(error_nm, speed_error_kn * age_s / 3600),
        velocity_kn=velocity_kn,
        relative_velocity_kn=relative_velocity_kn,
        approach=compute_approach(offset_nm, relative_velocity_kn),
        speed_error_kn=speed_error_kn,
        heading_deg=heading_deg,
        name=station.name if is_named else None,
        status=report.status,
        size_m=size_m,
        kind="beacon" if station.beacon_type else report.kind,
        is_virtual=report.is_virtual,
        distress=station.get_distress(time_s),
    )
