"""Groups AIS and radar tracks into vessels with persistent ids."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from masthead.geometry import METRES_PER_NM, wrap_deg
from masthead.nmea.sensor_tracks import SensorTrack

# A radar's true bearings include the compass error.
COMPASS_ERROR_DEG = 2.0
RANGE_ERROR_NM, VELOCITY_ERROR_KN = 0.03, 2.0
# Gates in standard deviations, to merge two tracks and to keep them merged. They are narrow,
# because one vessel shown twice does less harm than a tow that is merged with its tug.
MERGE_GATE, SPLIT_GATE = 2.3, 3.5
ID_TIMEOUT_S = 60.0


class SensorVessel(NamedTuple):
    id: int
    ais: SensorTrack | None
    radar: SensorTrack | None

    @property
    def tracks(self) -> list[SensorTrack]:
        """Its tracks, the most informative first."""
        tracks = [track for track in (self.ais, self.radar) if track]
        if len(tracks) == 1:
            return tracks
        return sorted(tracks, key=lambda track: (track.approach is None, track.error_nm))


class SensorGrouper:
    """`ids` supplies the ids of new vessels."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._assignments: dict[Hashable, tuple[int, float]] = {}  # by key: id, last update
        self._merged_keys: set[tuple[Hashable, Hashable]] = set()
        self._last_expiry_s = -math.inf

    def group_tracks(self, time_s: float, tracks: Sequence[SensorTrack]) -> list[SensorVessel]:
        """Return the vessels of `tracks`. Two tracks that merge keep the lower id."""
        if time_s - self._last_expiry_s > 1:
            self._last_expiry_s = time_s
            self._assignments = {
                key: assignment
                for key, assignment in self._assignments.items()
                if time_s - assignment[1] < ID_TIMEOUT_S
            }
        vessels: dict[int, SensorVessel] = {}
        for pair in self._pair_tracks(tracks):
            keys = [track.key for track in pair if track]
            previous_ids = {self._assignments[key][0] for key in keys if key in self._assignments}
            vessel_id = min((i for i in previous_ids if i not in vessels), default=0)
            vessel_id = vessel_id or next(self._ids)
            self._assignments |= dict.fromkeys(keys, (vessel_id, time_s))
            vessels[vessel_id] = SensorVessel(vessel_id, *pair)
        return list(vessels.values())

    def transfer_id(self, old_key: Hashable, new_key: Hashable) -> None:
        """Give the track `new_key` the id of `old_key`, which was the same target."""
        if assignment := self._assignments.pop(old_key, None):
            self._assignments[new_key] = assignment

    def _pair_tracks(
        self, tracks: Sequence[SensorTrack]
    ) -> list[tuple[SensorTrack | None, SensorTrack | None]]:
        ais_tracks = {track.key: track for track in tracks if track.sensor == "ais"}
        radar_tracks = {track.key: track for track in tracks if track.sensor == "radar"}
        candidates = []
        for ais_key, ais in ais_tracks.items():
            for radar_key, radar in radar_tracks.items():
                gate = SPLIT_GATE if (ais_key, radar_key) in self._merged_keys else MERGE_GATE
                if (distance := compute_distance(ais, radar) / gate) < 1:
                    candidates.append((distance, ais_key, radar_key))
        pairs: list[tuple[SensorTrack | None, SensorTrack | None]] = []
        self._merged_keys = set()
        for _, ais_key, radar_key in sorted(candidates, key=lambda candidate: candidate[0]):
            if ais_key in ais_tracks and radar_key in radar_tracks:
                pairs.append((ais_tracks.pop(ais_key), radar_tracks.pop(radar_key)))
                self._merged_keys.add((ais_key, radar_key))
        pairs += [(ais, None) for ais in ais_tracks.values()]
        return pairs + [(None, radar) for radar in radar_tracks.values()]


def compute_distance(ais: SensorTrack, radar: SensorTrack) -> float:
    """Return the Mahalanobis distance between two tracks' ranges, bearings and velocities."""
    if ais.kind in ("aircraft", "beacon") or ais.is_virtual:
        return math.inf
    half_length_nm = ais.size_m[0] / 2 / METRES_PER_NM if ais.size_m else 0
    range_error_nm = math.hypot(RANGE_ERROR_NM, min(ais.error_nm, 0.1), half_length_nm)
    range_residual = abs(abs(ais.offset_nm) - abs(radar.offset_nm)) / range_error_nm
    if range_residual > SPLIT_GATE or not radar.north_up:
        return math.inf
    bearing_error_deg = math.hypot(COMPASS_ERROR_DEG, min(ais.error_deg, 10))
    bearing_residual = wrap_deg(ais.bearing_deg - radar.bearing_deg) / bearing_error_deg
    velocity_residual = 0.0
    if ais.velocity_kn is not None and radar.velocity_kn is not None:
        velocity_residual = abs(ais.velocity_kn - radar.velocity_kn) / VELOCITY_ERROR_KN
    return math.hypot(range_residual, bearing_residual, velocity_residual)
