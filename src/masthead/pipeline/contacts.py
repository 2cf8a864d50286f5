"""Builds a report's contacts and lights. Estimates are rounded here, and nowhere earlier."""

from collections.abc import Sequence
from typing import get_args

from masthead.colregs import Role
from masthead.fusion.fused_track import FusedTrack
from masthead.report import DEFAULT_MIN_SCORE, Contact, Light, Sensor
from masthead.tracking.detections import Detection, FrameDetections
from masthead.tracking.state import Estimate

_SENSORS: tuple[Sensor, ...] = get_args(Sensor)
MIN_TYPE_PROBABILITY = 0.01
# The score from which a light of no contact is reported. It scales with a lower min_score.
MIN_UNASSIGNED_LIGHT_SCORE = 0.95


def build_contact(track: FusedTrack) -> Contact:
    state, ais, radar = track.state, track.ais, track.radar
    kinematics, appearance, detection = state.kinematics, state.appearance, _get_detection(track)
    seen_by: set[str] = set()
    for source in track.sources:
        if source.state.detection:
            seen_by.update(source.state.detection.seen_by)
        elif source.sensor_track and not source.state.unseen_s:
            seen_by.add(source.sensor_track.sensor)
    contact = Contact(
        id=track.id,
        kind=appearance.kind,
        seen_by=[name for name in _SENSORS if name in seen_by],
        box=detection.box if detection else None,
        score=round(state.score, 4),
        type=appearance.type,
        types={
            name: round(probability, 3)
            for name, probability in appearance.type_probabilities.items()
            if probability >= MIN_TYPE_PROBABILITY
        },
        candidates=[*appearance.candidates],
        aspect_deg=appearance.aspect_deg,
        bearing_deg=_round_value(kinematics.bearing_deg, 2),
        advice=track.advice,
        paper=appearance.paper,
        flash=appearance.flash,
        pass_side=appearance.pass_side,
        tow_with=track.tow.id if track.tow else None,
        unseen_s=round(state.unseen_s, 3),
        risk=track.risk,
        bearing_error_deg=_round_value(kinematics.bearing_error_deg, 2),
        compass_bearing_deg=_round_direction(kinematics.compass_bearing_deg, 2),
        position=kinematics.position,
        radar_number=radar.number if radar else None,
        flags=[*track.flags],
        reading=appearance.reading,
        camera=track.camera,
    )
    if detection and detection.has_unread_lights and contact.kind == "vessel":
        contact.reading = contact.reading or "unreadable"
    contact.range_nm, contact.range_error_nm = _round_estimate(kinematics.range_nm, 3)
    drift, growth = kinematics.drift_deg_min, kinematics.growth_per_min
    contact.drift_deg_min, contact.drift_error_deg_min = _round_estimate(drift, 3)
    contact.growth_per_min, contact.growth_error_per_min = _round_estimate(growth, 4)
    if approach := kinematics.approach:
        contact.cpa_nm, contact.cpa_error_nm = (round(value, 3) for value in approach[:2])
        contact.tcpa_min, contact.tcpa_error_min = (_round_value(v, 2) for v in approach[2:])
    if motion := kinematics.ground_motion:
        contact.speed_kn = round(motion.speed_kn, 1)
        contact.course_deg = _round_direction(motion.course_deg, 1 if ais or radar else 0)
    if ais:
        contact.mmsi, contact.name, contact.ais_status = ais.number, ais.name, ais.status
        contact.distress = ais.distress
    return contact


def build_lights(frame_detections: FrameDetections, tracks: Sequence[FusedTrack]) -> list[Light]:
    """Return the lights of `tracks`, and those others whose score is high enough."""
    contact_ids: dict[int, int] = {}
    roles: dict[int, Role | None] = {}
    for track in tracks:
        if detection := _get_detection(track):
            indices = detection.light_indices + detection.stray_light_indices
            contact_ids |= dict.fromkeys(indices, track.id)
            if (group := detection.classification) and track.state.appearance.kind == "vessel":
                roles.update(zip(group.lights.tolist(), group.roles, strict=True))
    lights = frame_detections.lights
    min_score = MIN_UNASSIGNED_LIGHT_SCORE * min(1, frame_detections.min_score / DEFAULT_MIN_SCORE)
    return [
        Light(
            x=round(light.x, 1),
            y=round(light.y, 1),
            color=light.classify_color(),
            score=round(light.score, 3),
            contact=contact_ids.get(index),
            role=roles.get(index),
        )
        for index, light in enumerate(lights.to_points())
        if index in contact_ids or light.score >= min_score
    ]


def _get_detection(track: FusedTrack) -> Detection | None:
    """Return the detection of `track` in the current frame's image."""
    source = track.frame_source
    return source.state.detection if source else None


def _round_value(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def _round_direction(angle_deg: float | None, digits: int) -> float | None:
    return None if angle_deg is None else round(angle_deg, digits) % 360


def _round_estimate(estimate: Estimate | None, digits: int) -> tuple[float | None, float | None]:
    if estimate is None:
        return None, None
    return round(estimate.value, digits), round(estimate.error, digits)
