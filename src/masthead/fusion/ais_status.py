"""Relates the navigational status that AIS sends to the statuses that lights show."""

from functools import cache

import numpy as np

from masthead.arrays import Array
from masthead.classification.results import STATUSES
from masthead.colregs import Status

_TUGS = (Status.TOWING, Status.PUSHING, Status.TOWING_ALONGSIDE, Status.RESTRICTED_TOWING)
_RESTRICTED = (Status.RESTRICTED, Status.RESTRICTED_TOWING, Status.DREDGING, Status.MINE_CLEARANCE)
_FISHING = (Status.FISHING, Status.TRAWLING)
_IMMOBILE = (Status.ANCHORED, Status.AGROUND)
_AT_REST = ("at_anchor", "moored", "aground")
# The statuses that the lights may show. The first is the one that the AIS status means.
# A fishing vessel shows its fishing lights at anchor too (Rule 26(a)).
_CONSISTENT_STATUSES = {
    "under_way_using_engine": (Status.POWER_DRIVEN, Status.AIR_CUSHION, Status.PILOT, *_TUGS),
    "at_anchor": (*_IMMOBILE, *_RESTRICTED, *_FISHING, Status.PILOT),
    "moored": (Status.ANCHORED, *Status),
    "not_under_command": (Status.NOT_UNDER_COMMAND,),
    "restricted_manoeuvrability": _RESTRICTED,
    "constrained_by_draught": (Status.CONSTRAINED_BY_DRAUGHT,),
    "aground": (Status.AGROUND,),
    "fishing": _FISHING,
    "sailing": (Status.SAILING,),
    "towing_astern": _TUGS,
    "pushing_or_towing_alongside": (Status.PUSHING, *_TUGS),
}
# Crews often leave a wrong status set, so lights that contradict it keep this likelihood.
INCONSISTENT_LIKELIHOOD = 0.1


def is_contradicted(ais_status: str | None, light_statuses: set[Status]) -> bool:
    """Return whether none of `light_statuses` fits `ais_status`."""
    consistent = _CONSISTENT_STATUSES.get(ais_status or "")
    return bool(consistent and light_statuses and light_statuses.isdisjoint(consistent))


def is_at_rest(ais_status: str | None) -> bool:
    return ais_status in _AT_REST


@cache
def get_ais_statuses(ais_status: str | None, *, is_moving: bool) -> Array | None:
    """Return the status probabilities from AIS alone, or None if any status is possible."""
    consistent = _CONSISTENT_STATUSES.get(ais_status or "")
    if consistent and not (is_moving and is_at_rest(ais_status)):
        return np.eye(len(STATUSES))[STATUSES.index(consistent[0])]
    if not is_moving:
        return None
    weights = np.array([status not in _IMMOBILE for status in STATUSES], float)
    return weights / weights.sum()


def combine_statuses(lights: Array, ais_status: str | None, ais_statuses: Array | None) -> Array:
    """Return the `lights` probabilities, updated with `ais_status` and its own probabilities.

    If the two disagree, both keep enough probability to be shown and to bar `stand_on`.
    """
    consistent = _CONSISTENT_STATUSES.get(ais_status or "")
    if not consistent or ais_statuses is None or ais_statuses.max() < 1:
        return lights
    is_consistent = np.array([status in consistent for status in STATUSES])
    posterior = lights * np.where(is_consistent, 1, INCONSISTENT_LIKELIHOOD)
    posterior /= posterior.sum()
    if lights[is_consistent].sum() >= 0.5:
        return posterior
    return (1 - INCONSISTENT_LIKELIHOOD) * posterior + INCONSISTENT_LIKELIHOOD * ais_statuses
