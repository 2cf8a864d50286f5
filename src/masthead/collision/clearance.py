"""The passing distance that each track needs."""

from functools import lru_cache

from masthead.collision.tows import sum_probabilities
from masthead.colregs import Status
from masthead.colregs.steering import MINE_CLEARANCE_NM
from masthead.config.settings import Limits
from masthead.fusion.fused_track import FusedTrack, TrackSource
from masthead.report import OwnShip

MIN_MINE_CLEARANCE_PROBABILITY = 0.2
# limits.moored_cpa_nm applies up to this speed. Above it, it grows as the stopping distance does.
HARBOR_SPEED_KN = 3.5


def is_clearing_mines(track: FusedTrack) -> bool:
    return sum_probabilities(track, [Status.MINE_CLEARANCE]) >= MIN_MINE_CLEARANCE_PROBABILITY


def get_track_limits(track: FusedTrack, limits: Limits) -> Limits:
    """Return `limits`, with the larger CPA of Rule 27(f) if `track` may be clearing mines."""
    return _widen_limits(limits) if is_clearing_mines(track) else limits


@lru_cache(4)
def _widen_limits(limits: Limits) -> Limits:
    return limits.model_copy(update={"cpa_nm": max(limits.cpa_nm, MINE_CLEARANCE_NM)})


def get_stationary_limit_nm(source: TrackSource, limits: Limits, own: OwnShip) -> float | None:
    """Return the reduced CPA limit if `source` reports an object at rest, or else None."""
    half_width_nm = source.state.kinematics.stationary_half_width_nm
    if half_width_nm is None or own.speed_kn is None or is_clearing_mines(source.track):
        return None
    limit_nm = limits.moored_cpa_nm * max(own.speed_kn / HARBOR_SPEED_KN, 1) ** 2 + half_width_nm
    return limit_nm if limit_nm < limits.cpa_nm else None
