"""Sets the risk and the advice of each fused track."""

from collections.abc import Sequence
from functools import reduce

from masthead.collision.advisor import update_advice
from masthead.collision.clearance import get_stationary_limit_nm, get_track_limits
from masthead.collision.risk import assess_risk, assess_stationary_risk, select_worse
from masthead.collision.tows import is_possible_tow, link_tows
from masthead.config.settings import Limits, Settings
from masthead.fusion.fused_track import FusedTrack, TrackSource
from masthead.report import ALARMING, OwnShip, Risk


class CollisionAssessor:
    """Each sensor is assessed alone, and a track's risk is the worst that any of them shows."""

    def assess_tracks(
        self, time_s: float, tracks: Sequence[FusedTrack], settings: Settings, own: OwnShip
    ) -> None:
        """Update `tracks` for the frame at `time_s`, which must not decrease."""
        link_tows(time_s, tracks)
        is_afloat = settings.own.status is not None and not settings.shore
        for track in tracks:
            track.risk = track.advice = None
            if is_afloat and track.is_obstacle:
                _assess_track(track, get_track_limits(track, settings.limits), own)
            else:
                for source in track.sources:
                    source.risk, source.is_clear = None, False
        update_advice(time_s, [track for track in tracks if track.risk], settings, own)


def _assess_track(track: FusedTrack, limits: Limits, own: OwnShip) -> None:
    sources = track.sources
    reporting = [source for source in sources if source.sensor_track and not source.state.unseen_s]
    for source in reporting:
        source.is_corroborated = False
        _assess_source(source, limits, own)
    for source in sources:
        if source not in reporting:
            _update_corroboration(source, reporting)
            _assess_source(source, limits, own)
            if source.is_corroborated and source.risk not in ALARMING:
                source.is_clear = bool(reporting) and all(other.is_clear for other in reporting)
    # A source that merely cannot clear the track does not overrule one that measures its CPA.
    deciding = reporting[:1] or track.camera_sources or sources[:1]
    risk = reduce(select_worse, (source.risk or Risk.POSSIBLE for source in deciding))
    for source in sources:
        if source.risk in ALARMING:
            risk = select_worse(risk, source.risk)
        elif source.is_alarmed:
            risk = select_worse(risk, Risk.POSSIBLE)  # until its alarm has ended
    track.risk = risk


def _update_corroboration(source: TrackSource, reporting: Sequence[TrackSource]) -> None:
    if not source.is_alarmed:
        source.is_corroborated = False
    elif any(other.is_alarmed for other in reporting):
        source.is_corroborated = True
    elif not reporting and (source.sensor_track or not source.state.unseen_s):
        source.is_corroborated = False  # it is on its own again


def _assess_source(source: TrackSource, limits: Limits, own: OwnShip) -> None:
    state = source.state
    if state.unseen_s and source.is_corroborated:
        source.risk = Risk.POSSIBLE
        return
    if state.unseen_s and not source.sensor_track and source.risk:
        return  # a coasted camera track keeps its last risk
    is_alarmed = source.is_alarmed and not source.is_corroborated
    if (limit_nm := get_stationary_limit_nm(source, limits, own)) and state.kinematics.approach:
        risk = assess_stationary_risk(state.kinematics, limit_nm, limits, is_alarmed=is_alarmed)
    else:
        is_tow = is_possible_tow(source.track)
        risk = assess_risk(state, limits, is_alarmed=is_alarmed, is_tow=is_tow)
        if state.continued:
            continued = assess_risk(state.continued, limits, is_alarmed=is_alarmed, is_tow=is_tow)
            risk = select_worse(risk, continued)
    if state.unseen_s and risk is Risk.CLEAR and not state.kinematics.has_passed:
        risk = Risk.POSSIBLE  # dead reckoning cannot show that a lost target keeps its course
    source.risk, source.is_clear = risk, risk is Risk.CLEAR
