"""The skipper's text for alarms about a track. It is rebuilt in each frame."""

from masthead.alarms.manager import AlarmMessage
from masthead.fusion.fused_track import FusedTrack
from masthead.report import Risk

MIN_REPORTED_UNSEEN_S = 5.0


def format_bearing(bearing_deg: float) -> str:
    degrees = round(abs(bearing_deg))
    if degrees in (0, 180):
        return "dead astern" if degrees else "dead ahead"
    return f"{degrees} degrees to {'starboard' if bearing_deg > 0 else 'port'}"


def format_contact(track: FusedTrack) -> str:
    """Return the id of `track`, with its AIS name or MMSI if it has one."""
    name = track.ais and (track.ais.name or f"MMSI {track.ais.number:09}")
    return f"{track.id} ({name})" if name else str(track.id)


def describe_collision(track: FusedTrack, level: Risk) -> AlarmMessage:
    title = "Danger of collision" if level is Risk.DANGER else "Risk of collision"
    sentences = [_describe_approach(track)]
    if track.is_camera_only_risk:
        sentences.append("AIS or radar shows no risk, but the camera may be seeing another vessel.")
    if track.advice:
        sentences.append(track.advice.text)
    return AlarmMessage(title, " ".join(sentences))


def describe_lost_target(track: FusedTrack) -> AlarmMessage:
    explanation = "She is no longer reported, and this is an estimate. Look for her by eye."
    return AlarmMessage("Lost target", f"{_describe_approach(track)} {explanation}")


def _describe_approach(track: FusedTrack) -> str:
    state, parts = track.hazard_state, [f"contact {format_contact(track)}"]
    if state.kinematics.bearing_deg is not None:
        parts.append(format_bearing(state.kinematics.bearing_deg))
    if state.kinematics.has_passed:
        parts.append("now opening")
    elif (approach := state.kinematics.approach) and approach.tcpa_min is not None:
        parts.append(f"passing {approach.cpa_nm:.1f} nm off in {approach.tcpa_min:.0f} min")
    if state.unseen_s >= MIN_REPORTED_UNSEEN_S:
        parts.append(f"last seen {state.unseen_s:.0f} s ago")
    return ", ".join(parts) + "."
