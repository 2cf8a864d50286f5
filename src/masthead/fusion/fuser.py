"""Maintains one fused track for each object, from camera, AIS and radar tracks."""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence

from masthead.fusion.ais_radar import MERGE_GATE, SensorGrouper, SensorVessel, compute_distance
from masthead.fusion.ais_status import is_contradicted
from masthead.fusion.association import AssociationResult, Associator
from masthead.fusion.camera_groups import CameraGroup
from masthead.fusion.coasting import coast_track
from masthead.fusion.fused_track import FusedTrack, TrackSource
from masthead.fusion.sensor_state import to_track_state
from masthead.fusion.state_merging import merge_appearances, merge_states
from masthead.nmea.receiver import SensorSnapshot
from masthead.nmea.sensor_tracks import SensorTrack
from masthead.report import ContactFlag, OwnShip
from masthead.tracking.state import Appearance, TrackState

ASSOCIATION_INTERVAL_S = 0.5
FLAG_DELAY_S, MIN_NO_AIS_PROBABILITY = 10.0, 0.9
# An association, and all that the lights showed, survive a dropout of this length.
DROPOUT_S = 3.0
# Their status is retained for longer, while AIS or radar still holds the vessel.
LIGHTS_TIMEOUT_S = 1200.0
# The state of a track that no sensor reports is discarded after this time.
STATE_TIMEOUT_S = 120.0


class Fuser:
    """A camera group that is associated with AIS or radar joins that vessel's fused track.

    `ids` supplies the ids of AIS and radar vessels, and must be the camera trackers' too.
    """

    def __init__(self, ids: Iterator[int]) -> None:
        self._grouper, self._associator = SensorGrouper(ids), Associator()
        self._tracks: dict[int, FusedTrack] = {}
        self._camera_sources: dict[int, TrackSource] = {}  # by camera track id
        self._sensor_sources: dict[Hashable, TrackSource] = {}  # by SensorTrack.key
        self._associations: dict[int, AssociationResult] = {}  # by camera group id
        self._group_sources: dict[int, list[TrackSource]] = {}  # when each group was last reported
        self._last_association_s = self._last_expiry_s = -math.inf

    def get_alarmed_camera_ids(self) -> set[int]:
        """Return the ids of the camera tracks that show a collision risk, and must be coasted."""
        return {key for key, source in self._camera_sources.items() if source.is_alarmed}

    def fuse_tracks(
        self, time_s: float, groups: Sequence[CameraGroup], snapshot: SensorSnapshot
    ) -> list[FusedTrack]:
        """Return this frame's fused tracks: those of the camera `groups` first, in their order."""
        self._expire_state(time_s)
        coasted = self._coast_lost_tracks(time_s, snapshot)
        vessels = self._grouper.group_tracks(time_s, [*snapshot.tracks, *coasted.values()])
        if snapshot.status or vessels:
            self._update_associations(time_s, {g.id: g.state for g in groups}, vessels)
        unassigned_ids = {vessel.id for vessel in vessels}
        tracks: dict[int, FusedTrack] = {}
        for group in groups:
            result, track_id = self._associations.get(group.id), group.id
            if result and result.vessel_id in unassigned_ids:
                unassigned_ids.remove(track_id := result.vessel_id)
            track = tracks[track_id] = self._start_frame(time_s, track_id)
            self._attach_group(track, group)
            if result and snapshot.receives_ais and _lacks_ais(group.state, result):
                track.flags = ("no_ais",)
        for vessel in vessels:
            if vessel.id not in tracks:
                tracks[vessel.id] = self._start_frame(time_s, vessel.id)
            self._attach_vessel(time_s, tracks[vessel.id], vessel, snapshot.own, coasted)
        return list(tracks.values())

    def _coast_lost_tracks(
        self, time_s: float, snapshot: SensorSnapshot
    ) -> dict[Hashable, SensorTrack]:
        """Return the dead-reckoned alarmed tracks that `snapshot` lacks, by key.

        One that reappears under a new key, as a radar's reacquired echo does, continues there.
        """
        reported = {track.key: track for track in snapshot.tracks}
        coasted = {}
        for key, source in list(self._sensor_sources.items()):
            if not (source.is_alarmed and source.sensor_track) or key in reported:
                continue
            track = coast_track(source.sensor_track, time_s - source.updated_s, snapshot.own)
            successors = (
                new_key
                for new_key, new_track in reported.items()
                if new_track.sensor == track.sensor and new_key not in self._sensor_sources
                if compute_distance(track, new_track) < MERGE_GATE
            )
            if (new_key := next(successors, None)) is None:
                coasted[key] = track
            else:
                self._sensor_sources[new_key] = self._sensor_sources.pop(key)
                self._grouper.transfer_id(key, new_key)
        return coasted

    def _start_frame(self, time_s: float, track_id: int) -> FusedTrack:
        """Return the fused track `track_id`, without the previous frame's sources."""
        if not (track := self._tracks.get(track_id)):
            track = self._tracks[track_id] = FusedTrack(track_id)
        track.camera_sources, track.sensor_sources, track.absent_sources = [], [], ()
        track.flags, track.updated_s = (), time_s
        track.camera_state = track.ais = track.radar = None
        return track

    def _attach_group(self, track: FusedTrack, group: CameraGroup) -> None:
        sources = self._group_sources[group.id] = track.camera_sources
        for member in group.members:
            source = _attach_source(self._camera_sources, member.id, track, member.state)
            source.camera, source.is_held = member.camera, member.is_held
            source.successor = sources[0] if member.id in group.superseded_ids else None
            sources.append(source)
        track.absent_sources = [*filter(None, map(self._camera_sources.get, group.absent_ids))]
        track.state = track.camera_state = group.state

    def _attach_vessel(
        self,
        time_s: float,
        track: FusedTrack,
        vessel: SensorVessel,
        own: OwnShip,
        coasted_keys: Collection[Hashable],
    ) -> None:
        camera = track.camera_state
        track.ais, track.radar = vessel.ais, vessel.radar
        states = {}
        for sensor_track in sorted(vessel.tracks, key=lambda item: item.key in coasted_keys):
            tracked_s = unseen_s = 0.0
            if source := self._sensor_sources.get(sensor_track.key):
                step_s = time_s - source.updated_s
                tracked_s = source.state.tracked_s + step_s
                unseen_s = (source.state.unseen_s + step_s) * (sensor_track.key in coasted_keys)
            state = to_track_state(sensor_track, own, tracked_s, unseen_s)
            source = _attach_source(self._sensor_sources, sensor_track.key, track, state)
            source.sensor_track, states[sensor_track.sensor] = sensor_track, state
            track.sensor_sources.append(source)
        # The most informative sensor gives the motion, and AIS what the vessel is.
        state = next(iter(states.values()))
        if len(states) > 1:
            state = state._replace(appearance=states["ais"].appearance)
        ais_status = vessel.ais.status if vessel.ais else None
        if camera and camera.detection:
            state = merge_states(camera, state, ais_status)
            if camera.appearance.candidates:
                track.lights, track.lights_seen_s = camera.appearance, time_s
        elif time_s - track.lights_seen_s <= LIGHTS_TIMEOUT_S:
            remembered = Appearance(
                candidates=track.lights.candidates,
                reading=track.lights.reading,
                statuses=track.lights.statuses,
            )
            if time_s - track.lights_seen_s <= DROPOUT_S:
                remembered = track.lights
            state = state._replace(
                appearance=merge_appearances(remembered, state.appearance, ais_status)
            )
        track.state = state
        if state.detection:
            track.flags = _update_flags(time_s, track)

    def _update_associations(
        self,
        time_s: float,
        camera_states: Mapping[int, TrackState],
        vessels: Sequence[SensorVessel],
    ) -> None:
        step_s = time_s - self._last_association_s
        if step_s < ASSOCIATION_INTERVAL_S:
            return
        self._last_association_s = time_s
        results = self._associator.associate_tracks(
            time_s,
            min(step_s, 5),
            {key: state for key, state in camera_states.items() if _is_comparable(state)},
            [vessel for vessel in vessels if _is_visible(vessel)],
        )
        # An undetected track keeps its association, unless another track has taken the vessel.
        assigned_ids = {result.vessel_id for result in results.values()}
        self._associations = {
            key: result
            for key, result in self._associations.items()
            if result.vessel_id is not None and result.vessel_id not in assigned_ids
            if key not in camera_states or not camera_states[key].detection
            if any(
                source.is_alarmed or time_s - source.updated_s + source.state.unseen_s < DROPOUT_S
                for source in self._group_sources.get(key, ())
            )
        } | results

    def _expire_state(self, time_s: float) -> None:
        if time_s - self._last_expiry_s > 1:
            # The previous frame's state is always retained, however long ago that was.
            cutoff_s, self._last_expiry_s = self._last_expiry_s - STATE_TIMEOUT_S, time_s
            self._tracks = _select_recent(self._tracks, cutoff_s)
            self._camera_sources = _select_recent(self._camera_sources, cutoff_s)
            self._sensor_sources = _select_recent(self._sensor_sources, cutoff_s)
            self._group_sources = {
                key: sources
                for key, sources in self._group_sources.items()
                if sources[0].updated_s > cutoff_s
            }


def _select_recent[K, V: (FusedTrack, TrackSource)](
    items: dict[K, V], cutoff_s: float
) -> dict[K, V]:
    return {key: item for key, item in items.items() if item.updated_s > cutoff_s}


def _attach_source[K](
    sources: dict[K, TrackSource], key: K, track: FusedTrack, state: TrackState
) -> TrackSource:
    """Return `sources[key]`, moved to `track` with its new `state` and its encounter."""
    if not (source := sources.get(key)):
        source = sources[key] = TrackSource(state, track, track.updated_s)
    if source.track is not track:
        track.encounter.merge_encounter(source.track.encounter)
        if state.detection:  # if the association was wrong, those lights were another vessel's
            source.track.lights_seen_s = -math.inf
    source.state, source.track, source.updated_s = state, track, track.updated_s
    return source


def _is_comparable(state: TrackState) -> bool:
    has_bearing = state.kinematics.compass_bearing_deg is not None
    return has_bearing and state.detection is not None


def _is_visible(vessel: SensorVessel) -> bool:
    """Return whether a camera track can be compared with `vessel`."""
    track = vessel.tracks[0]
    return track.north_up and track.kind in ("vessel", "mark") and not track.is_virtual


def _lacks_ais(state: TrackState, result: AssociationResult) -> bool:
    is_established = state.is_confirmed and state.tracked_s >= FLAG_DELAY_S
    is_likely = result.no_ais_probability > MIN_NO_AIS_PROBABILITY
    return (
        is_established and is_likely and _is_comparable(state) and state.appearance.kind == "vessel"
    )


def _update_flags(time_s: float, track: FusedTrack) -> tuple[ContactFlag, ...]:
    """Return the flags of a `track` that both the camera and another sensor observe."""
    if not track.ais:
        return track.flags
    statuses = {candidate.status for candidate in track.state.appearance.candidates}
    if not is_contradicted(track.ais.status, statuses):
        track.status_agreed_s = time_s
    track.status_agreed_s = min(track.status_agreed_s, time_s)
    return ("lights_contradict_ais",) if time_s - track.status_agreed_s >= FLAG_DELAY_S else ()
