"""Vessel statuses, and the variants of lights that Rules 23 to 30 allow for each."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from typing import Any, Literal


class Status(StrEnum):
    POWER_DRIVEN = "power_driven"
    AIR_CUSHION = "air_cushion"
    TOWING = "towing"
    PUSHING = "pushing"
    TOWING_ALONGSIDE = "towing_alongside"
    TOWED = "towed"
    SAILING = "sailing"
    TRAWLING = "trawling"
    FISHING = "fishing"
    NOT_UNDER_COMMAND = "not_under_command"
    RESTRICTED = "restricted"
    RESTRICTED_TOWING = "restricted_towing"
    DREDGING = "dredging"
    MINE_CLEARANCE = "mine_clearance"
    CONSTRAINED_BY_DRAUGHT = "constrained_by_draught"
    PILOT = "pilot"
    ANCHORED = "anchored"
    AGROUND = "aground"


class Gear(StrEnum):
    """The extra signals of Annex II, for vessels that fish close together."""

    SHOOTING = "shooting"
    HAULING = "hauling"
    SNAGGED = "snagged"
    PURSE_SEINE = "purse_seine"


TOWS_ASTERN = (Status.TOWING, Status.RESTRICTED_TOWING)
TUGS = (*TOWS_ASTERN, Status.PUSHING, Status.TOWING_ALONGSIDE)
# These show sidelights and a sternlight only while making way.
STATUSES_SHOWING_WAY = (
    Status.TRAWLING,
    Status.FISHING,
    Status.NOT_UNDER_COMMAND,
    Status.RESTRICTED,
    Status.DREDGING,
)
_ALWAYS_MASTHEAD = (
    Status.POWER_DRIVEN,
    Status.AIR_CUSHION,
    Status.MINE_CLEARANCE,
    Status.CONSTRAINED_BY_DRAUGHT,
    *TUGS,
)

Form = Literal["usual", "all_round_white", "white_only", "tricolour", "red_over_green", "submerged"]


@dataclass(frozen=True)
class Vessel:
    """The properties of a vessel that determine its lights."""

    status: Status
    length_m: float
    making_way: bool = True
    at_anchor: bool = False  # in addition to another status, as for a pilot vessel
    optional_white: bool = False  # the extra masthead or anchor light, compulsory from 50 m
    form: Form = "usual"
    long_tow: bool = False  # over 200 m
    pushed: bool = False
    side: Literal[-1, 0, 1] = 0  # of an obstruction or outlying gear; 1 is starboard
    gear: Gear | None = None
    tows_both_sides: bool = False  # towing alongside, with a tow on each side

    @property
    def shows_anchor_lights(self) -> bool:
        if self.at_anchor and self.status in (
            Status.RESTRICTED,
            Status.MINE_CLEARANCE,
            Status.PILOT,
        ):
            return True
        return self.status in (Status.ANCHORED, Status.AGROUND)

    @property
    def shows_running_lights(self) -> bool:
        """Whether the vessel shows sidelights, and a sternlight if it has one."""
        if self.at_anchor or self.shows_anchor_lights or self.form in ("white_only", "submerged"):
            return False
        return self.making_way or self.status not in STATUSES_SHOWING_WAY

    @property
    def shows_masthead(self) -> bool:
        """Whether the vessel shows the masthead lights of Rule 23. A trawler's is under Rule 26."""
        under_power = self.status in (*_ALWAYS_MASTHEAD, Status.RESTRICTED, Status.DREDGING)
        return under_power and self.shows_running_lights and self.form == "usual"

    @property
    def shows_further_white(self) -> bool:
        """Whether the vessel shows the masthead or anchor light that is optional under 50 m."""
        return self.length_m >= 50 or self.optional_white

    def create_tows(self, length_m: float) -> tuple[Vessel, ...]:
        """Return the vessels of `length_m` that this one tows or pushes, if it is a tug."""
        if self.status not in TUGS:
            return ()
        tow = Vessel(Status.TOWED, length_m, pushed=self.status is Status.PUSHING)
        return (tow, tow) if self.tows_both_sides else (tow,)


def variants(status: Status, length_m: float) -> tuple[Vessel, ...]:
    """Return every lawfully lit vessel of `status` and `length_m`, the basic variant first."""
    band_min_m = max(limit_m for limit_m in (0, 7, 12, 20, 50) if length_m >= limit_m)
    return tuple(
        replace(vessel, length_m=length_m) for vessel in _list_variants(status, band_min_m)
    )


@cache
def _list_variants(status: Status, length_m: float) -> list[Vessel]:
    vessels = [Vessel(status, length_m, making_way=status not in (Status.ANCHORED, Status.AGROUND))]

    def add_variants(*changes: dict[str, Any]) -> None:
        """Append a copy of every variant so far for each of `changes`."""
        vessels.extend([replace(vessel, **change) for change in changes for vessel in vessels])

    stopped, anchored = {"making_way": False}, {"making_way": False, "at_anchor": True}
    match status:
        case Status.POWER_DRIVEN if length_m < 12:
            add_variants({"form": "all_round_white"}, *[{"form": "white_only"}] * (length_m < 7))
        case Status.SAILING:
            add_variants(
                {"form": "red_over_green"},
                *[{"form": "tricolour"}] * (length_m < 20),
                *[{"form": "white_only"}] * (length_m < 7),
            )
        case Status.TOWING | Status.RESTRICTED_TOWING:
            add_variants({"long_tow": True})
        case Status.TOWED:
            add_variants({"pushed": True}, {"form": "submerged"})
        case Status.TRAWLING:
            add_variants(*({"gear": gear} for gear in (Gear.SHOOTING, Gear.HAULING, Gear.SNAGGED)))
        case Status.FISHING:
            add_variants({"side": -1}, {"side": 1}, {"gear": Gear.PURSE_SEINE})
        case Status.DREDGING:
            add_variants({"side": -1}, {"side": 1})
    if status is Status.RESTRICTED:
        add_variants(stopped, anchored)
    elif status in STATUSES_SHOWING_WAY:
        add_variants(stopped)
    elif status in (Status.PILOT, Status.MINE_CLEARANCE):
        add_variants(anchored)
    if length_m < 50:
        vessels += [
            replace(vessel, optional_white=True)
            for vessel in vessels
            if vessel.shows_masthead or vessel.shows_anchor_lights or status is Status.TRAWLING
        ]
    if status is Status.TOWING_ALONGSIDE:
        add_variants({"tows_both_sides": True})  # last, since diagram URLs hold variant indices
    return vessels
