"""Combines a camera's state of a vessel with that of AIS or radar."""

from masthead.arrays import Array
from masthead.fusion.ais_status import combine_statuses
from masthead.tracking.state import Appearance, TrackState

# The lights agree with a reported heading if they give its aspects this much relative likelihood.
MIN_ASPECT_AGREEMENT = 0.1


def merge_states(camera: TrackState, sensor: TrackState, ais_status: str | None) -> TrackState:
    """Return the `camera` state, with whatever the AIS or radar state `sensor` measures better."""
    observed, reported = camera.kinematics, sensor.kinematics
    kinematics = observed._replace(
        compass_bearing_deg=reported.compass_bearing_deg,
        drift_deg_min=reported.drift_deg_min or observed.drift_deg_min,
        range_nm=reported.range_nm,
        approach=reported.approach or observed.approach,
        position=reported.position,
        ground_motion=reported.ground_motion or observed.ground_motion,
    )
    return camera._replace(
        kinematics=kinematics,
        appearance=merge_appearances(camera.appearance, sensor.appearance, ais_status),
        score=max(camera.score, sensor.score),
        is_confirmed=True,
    )


def merge_appearances(camera: Appearance, sensor: Appearance, ais_status: str | None) -> Appearance:
    """Return the `camera` appearance, with the status and aspect evidence of `sensor`."""
    statuses = sensor.statuses
    if camera.statuses is not None:
        statuses = combine_statuses(camera.statuses, ais_status, sensor.statuses)
    return camera._replace(
        statuses=statuses, aspects=_merge_aspects(camera.aspects, sensor.aspects)
    )


def _merge_aspects(camera: Array | None, sensor: Array | None) -> Array | None:
    if camera is None or sensor is None:
        return sensor if camera is None else camera
    # A heading is far more precise than lights, but a minute old at times.
    is_agreed = camera @ sensor >= MIN_ASPECT_AGREEMENT * camera.max()
    return sensor if is_agreed else (camera + sensor) / 2
