"""Links a tug with its tow, which together are one hazard."""

from collections.abc import Sequence

from masthead.colregs import Status
from masthead.colregs.steering import TOWS
from masthead.colregs.vessels import TOWS_ASTERN, TUGS
from masthead.fusion.fused_track import FusedTrack

_AIS_TOWING = ("towing_astern", "pushing_or_towing_alongside")
MAX_TOW_LENGTH = 80  # in heights of the tug's box
MIN_TOW_PROBABILITY = 0.2
LINK_TIMEOUT_S = 30.0  # for a link that the lights no longer support


def is_possible_tow(track: FusedTrack) -> bool:
    """Return whether `track` is plausibly a tug or a towed vessel."""
    is_declared = track.ais is not None and track.ais.status in _AIS_TOWING
    return (
        is_declared
        or track.tow is not None
        or sum_probabilities(track, TOWS) >= MIN_TOW_PROBABILITY
    )


def link_tows(time_s: float, tracks: Sequence[FusedTrack]) -> None:
    """Set `tow` on the detected `tracks`, by position: a tow's lights are a sailing vessel's."""
    detected = [
        (track, source.state.detection)
        for track in tracks
        if (source := track.frame_source) and source.state.detection
    ]
    for track in tracks:
        if tow := track.tow:
            if tow.updated_s < time_s or tow.tow is not track:
                track.tow = None  # it is gone, or has joined another fused track
            elif _list_cameras(track).isdisjoint(_list_cameras(tow)):
                track.tow_linked_s = time_s  # no camera can refute the link
            elif time_s - track.tow_linked_s > LINK_TIMEOUT_S:
                track.tow = tow.tow = None
    linked: set[FusedTrack] = set()
    for tug, tug_detection in detected:
        if tug in linked or sum_probabilities(tug, TUGS) < 0.5:
            continue
        side = _get_stern_side(tug) if sum_probabilities(tug, TOWS_ASTERN) > 0.8 else 0
        gaps_px = {
            track: abs(gap_px)
            for track, detection in detected
            if track is not tug and track not in linked and sum_probabilities(track, [Status.TOWED])
            if (gap_px := detection.center_px[0] - tug_detection.center_px[0]) * side >= 0
        }
        _, top, _, bottom = tug_detection.box
        if gaps_px and min(gaps_px.values()) < MAX_TOW_LENGTH * (bottom - top):
            tow = min(gaps_px, key=gaps_px.__getitem__)
            linked |= {tug, tow}
            tug.tow, tow.tow = tow, tug
            tug.tow_linked_s = tow.tow_linked_s = time_s


def _list_cameras(track: FusedTrack) -> set[str | None]:
    """Return the names of the cameras that detect `track`."""
    return {source.camera for source in track.camera_sources if source.state.detection}


def _get_stern_side(tug: FusedTrack) -> int:
    """Return 1 if the stern points right in the image, -1 if left, and 0 if unknown."""
    return {"port": 1, "starboard": -1}.get(tug.state.appearance.candidates[0].view or "", 0)


def sum_probabilities(track: FusedTrack, statuses: Sequence[Status]) -> float:
    """Return the total probability of `statuses` for `track`: the most that any camera gives."""
    readings = [track.state.appearance.candidates]
    readings += [s.state.appearance.candidates for s in track.camera_sources if s.state.detection]
    if not any(readings):  # the usual case, among many AIS tracks
        return 0.0
    return max(sum(c.probability for c in reading if c.status in statuses) for reading in readings)
