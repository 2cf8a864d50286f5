"""The cameras' tracks of one object, and the state that they give together."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from masthead.geometry import wrap_deg
from masthead.tracking.state import Appearance, TrackState

# Within this angle of a sector's edge, or within its own width, part of a vessel may be cropped.
EDGE_MARGIN_DEG = 1.0


class Sector(NamedTuple):
    """The bearings from the bow that a camera covers."""

    center_deg: float
    width_deg: float

    def contains_track(self, state: TrackState) -> bool:
        """Return whether all of the object with `state` lies inside."""
        offset_deg = abs(wrap_deg((state.kinematics.bearing_deg or 0) - self.center_deg))
        return offset_deg + state.width_deg + EDGE_MARGIN_DEG < self.width_deg / 2


class CameraTrack(NamedTuple):
    id: int
    state: TrackState
    camera: str | None = None
    sector: Sector | None = None  # None if the field of view is unknown
    is_held: bool = False  # `state` is from its camera's last frame, and this is another's

    @property
    def best_state(self) -> TrackState:
        """The state that has the longest history."""
        return self.state.continued or self.state

    @property
    def is_uncropped(self) -> bool:
        return self.sector is None or self.sector.contains_track(self.state)


class CameraGroup(NamedTuple):
    """One object. `members` are the tracks that are reported now, the best view first."""

    id: int
    state: TrackState
    members: Sequence[CameraTrack]
    absent_ids: Collection[int] = ()  # of its recent tracks that are not reported now
    superseded_ids: Collection[int] = ()  # of coasted members that the first member continues


def create_group(
    group_id: int,
    tracks: Sequence[CameraTrack],
    absent_ids: Collection[int] = (),
    superseded_ids: Collection[int] = (),
) -> CameraGroup:
    """Return the group of `tracks`, with the motion from the best view and all their evidence."""
    if len(tracks) == 1 and not tracks[0].state.continued:
        return CameraGroup(group_id, tracks[0].state, tracks, absent_ids)
    tracks = sorted(tracks, key=_rank_view, reverse=True)
    detected = [track for track in tracks if track.state.detection] or tracks[:1]
    state = tracks[0].best_state._replace(
        appearance=_merge_appearances(detected),
        score=max(track.state.score for track in detected),
        tracked_s=max(track.best_state.tracked_s for track in tracks),
        is_confirmed=any(track.state.is_confirmed for track in tracks),
    )
    return CameraGroup(group_id, state, tracks, absent_ids, set(superseded_ids) - {tracks[0].id})


def _rank_view(track: CameraTrack) -> tuple[float, ...]:
    state = track.state
    unseen_s = 0 if state.detection else max(state.unseen_s, math.ulp(0))
    has_range = state.kinematics.range_nm is not None
    return -unseen_s, state.is_confirmed, track.is_uncropped, has_range, -track.id


def _rank_lights(track: CameraTrack) -> tuple[bool, ...]:
    appearance = track.best_state.appearance
    is_decisive = appearance.is_legible or appearance.reading == "irregular"
    return bool(appearance.candidates), is_decisive, track.is_uncropped


def _merge_appearances(tracks: Sequence[CameraTrack]) -> Appearance:
    """Return the hull's type from the best view of it, and the status from that of the lights."""
    best_rank = max(map(_rank_lights, tracks))
    readings = [track.best_state.appearance for track in tracks if _rank_lights(track) == best_rank]
    # Equally good views can disagree, and then the advice must allow for each reading.
    appearance = next((item for item in readings if item.statuses is None), readings[0])
    if len(readings) > 1 and appearance.statuses is not None:
        appearance = appearance._replace(
            statuses=np.mean([r.statuses for r in readings if r.statuses is not None], 0),
            aspects=np.mean([r.aspects for r in readings if r.aspects is not None], 0),
        )
    appearances = [track.best_state.appearance for track in tracks]
    hull = next((item for item in appearances if item.type_probabilities), appearance)
    kinds = {item.kind for item in appearances} | {t.state.appearance.kind for t in tracks}
    return appearance._replace(
        kind="vessel" if "vessel" in kinds else "mark",
        type=hull.type,
        type_probabilities=hull.type_probabilities,
    )
