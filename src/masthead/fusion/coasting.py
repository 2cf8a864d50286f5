"""Dead reckoning of an AIS or radar track that its sensor no longer reports."""

from dataclasses import replace

from masthead.nmea.sensor_tracks import SensorTrack, compute_approach, to_velocity_kn
from masthead.report import OwnShip


def coast_track(track: SensorTrack, step_s: float, own: OwnShip) -> SensorTrack:
    """Return `track` as it would be `step_s` later, if the target holds its course and speed."""
    relative_kn = track.relative_velocity_kn
    own_kn = to_velocity_kn(own.course_deg, own.speed_kn)
    if track.velocity_kn is not None and own_kn is not None:
        relative_kn = track.velocity_kn - own_kn
    offset_nm = track.offset_nm + (relative_kn or 0) * step_s / 3600
    approach = compute_approach(offset_nm, relative_kn)
    if approach is None and track.approach:  # a radar's own figures, with no vector
        approach = track.approach[0], track.approach[1] - step_s / 60
    run_error_nm = track.speed_error_kn * step_s / 3600
    return replace(
        track,
        offset_nm=offset_nm,
        relative_velocity_kn=relative_kn,
        approach=approach,
        error_nm=track.error_nm + run_error_nm,
    )
