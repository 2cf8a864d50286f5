"""The 36 classes of vessel in the lights paper, numbered in the order of its section 3.2."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from masthead.colregs.formations import list_formation_lamps
from masthead.colregs.lamps import Role, View
from masthead.colregs.vessels import Status, Vessel

TYPICAL_ASPECT_DEG = {View.AHEAD: 0, View.PORT: -60, View.STARBOARD: 60, View.ASTERN: 180}

_ANY, _LARGE, _SMALL = (0, math.inf), (50, math.inf), (0, 50)


@dataclass(frozen=True)
class PaperVessel:
    """One of the paper's classes. `number` is its N number, from 1."""

    number: int
    name: str
    status: Status
    stern_label: int  # from the paper's Table 8, which merges classes that look alike from astern
    lengths_m: tuple[float, float] = _ANY  # inclusive minimum, exclusive maximum
    making_way: bool = True
    long_tow: bool = False

    def create_vessel(self) -> Vessel:
        """Return a typical vessel of this class, with only its compulsory lights.

        A dredger's obstruction is on its port side. A tug towing alongside has a tow on each side,
        which gives the three pairs of sidelights of the paper's section 3.2.
        """
        low_m, high_m = self.lengths_m
        return Vessel(
            self.status,
            80 if low_m >= 50 else min(30, 0.75 * high_m),
            making_way=self.making_way,
            long_tow=self.long_tow,
            side=-1 if self.status is Status.DREDGING else 0,
            tows_both_sides=self.status is Status.TOWING_ALONGSIDE,
        )


_S, _N = Status, PaperVessel
CLASSES = (
    _N(1, "Power-driven, 50 m or more", _S.POWER_DRIVEN, 0, _LARGE),
    _N(2, "Power-driven, under 50 m", _S.POWER_DRIVEN, 0, (20, 50)),
    _N(3, "Power-driven, under 20 m", _S.POWER_DRIVEN, 0, (0, 20)),
    _N(4, "Air-cushion", _S.AIR_CUSHION, 1),
    _N(5, "Towing, 50 m or more, long tow", _S.TOWING, 2, _LARGE, long_tow=True),
    _N(6, "Towing, 50 m or more, short tow", _S.TOWING, 2, _LARGE),
    _N(7, "Towing, under 50 m, long tow", _S.TOWING, 2, _SMALL, long_tow=True),
    _N(8, "Towing, under 50 m, short tow", _S.TOWING, 2, _SMALL),
    _N(9, "Pushing, 50 m or more", _S.PUSHING, 0, _LARGE),
    _N(10, "Pushing, under 50 m", _S.PUSHING, 0, _SMALL),
    _N(11, "Towing alongside, 50 m or more", _S.TOWING_ALONGSIDE, 3, _LARGE),
    _N(12, "Towing alongside, under 50 m", _S.TOWING_ALONGSIDE, 3, _SMALL),
    _N(13, "Sailing", _S.SAILING, 4),
    _N(14, "Trawling, 50 m or more, making way", _S.TRAWLING, 5, _LARGE),
    _N(15, "Trawling, 50 m or more, stopped", _S.TRAWLING, 6, _LARGE, making_way=False),
    _N(16, "Trawling, under 50 m, making way", _S.TRAWLING, 5, _SMALL),
    _N(17, "Trawling, under 50 m, stopped", _S.TRAWLING, 6, _SMALL, making_way=False),
    _N(18, "Fishing, making way", _S.FISHING, 7),
    _N(19, "Fishing, stopped", _S.FISHING, 8, making_way=False),
    _N(20, "Not under command, making way", _S.NOT_UNDER_COMMAND, 9),
    _N(21, "Not under command, stopped", _S.NOT_UNDER_COMMAND, 10, making_way=False),
    _N(22, "Restricted, 50 m or more, making way", _S.RESTRICTED, 12, _LARGE),
    _N(23, "Restricted, under 50 m, making way", _S.RESTRICTED, 12, _SMALL),
    _N(24, "Restricted, stopped", _S.RESTRICTED, 11, making_way=False),
    _N(25, "Dredging, stopped", _S.DREDGING, 13, making_way=False),
    _N(26, "Restricted tug, 50 m or more, long tow", _S.RESTRICTED_TOWING, 14, _LARGE, True, True),
    _N(27, "Restricted tug, 50 m or more, short tow", _S.RESTRICTED_TOWING, 14, _LARGE),
    _N(28, "Restricted tug, under 50 m, long tow", _S.RESTRICTED_TOWING, 14, _SMALL, long_tow=True),
    _N(29, "Restricted tug, under 50 m, short tow", _S.RESTRICTED_TOWING, 14, _SMALL),
    _N(30, "Dredging, 50 m or more, making way", _S.DREDGING, 15, _LARGE),
    _N(31, "Dredging, under 50 m, making way", _S.DREDGING, 15, _SMALL),
    _N(32, "Mine clearance, 50 m or more", _S.MINE_CLEARANCE, 16, _LARGE),
    _N(33, "Mine clearance, under 50 m", _S.MINE_CLEARANCE, 16, _SMALL),
    _N(34, "Constrained by draught, 50 m or more", _S.CONSTRAINED_BY_DRAUGHT, 17, _LARGE),
    _N(35, "Constrained by draught, under 50 m", _S.CONSTRAINED_BY_DRAUGHT, 17, _SMALL),
    _N(36, "Pilot", _S.PILOT, 18),
)

Groups = tuple[tuple[PaperVessel, ...], ...]
STERN_GROUPS: Groups = tuple(
    tuple(paper_class for paper_class in CLASSES if paper_class.stern_label == label)
    for label in sorted({paper_class.stern_label for paper_class in CLASSES})
)


def get_paper_class(vessel: Vessel) -> PaperVessel | None:
    """Return the class of `vessel`, or None if the paper has none.

    The paper omits anchor lights, tricolours and outlying gear, among other variants.
    """
    if vessel.at_anchor or vessel.gear or vessel.form not in ("usual", "red_over_green"):
        return None
    if bool(vessel.side) != (vessel.status is Status.DREDGING):
        return None
    for paper_class in CLASSES:
        if (
            paper_class.status is vessel.status
            and paper_class.lengths_m[0] <= vessel.length_m < paper_class.lengths_m[1]
            and (paper_class.making_way, paper_class.long_tow)
            == (vessel.making_way, vessel.long_tow)
        ):
            return paper_class
    return None


def group_lookalikes(
    view: View, create_vessel: Callable[[PaperVessel], Vessel] = PaperVessel.create_vessel
) -> Groups:
    """Return the classes, grouped by the lights visible from `view` when roles are known.

    `create_vessel` returns the vessel that represents a class.
    """
    groups: dict[Hashable, list[PaperVessel]] = defaultdict(list)
    for paper_class in CLASSES:
        groups[get_appearance(create_vessel(paper_class), view)].append(paper_class)
    return tuple(tuple(group) for group in groups.values())


def get_appearance(vessel: Vessel, view: View) -> Hashable:
    """Return the role and colours of each vertical line of lights seen from `view`.

    The lights are those of `vessel` and of any tows.
    """
    stacks: dict[tuple[Role, float, float], list[str]] = defaultdict(list)
    for lamp in sorted(list_formation_lamps(vessel), key=lambda lamp: -lamp.up_m):
        if lamp.compute_intensity_fraction(TYPICAL_ASPECT_DEG[view]) > 0:
            stacks[lamp.role, lamp.forward_m, lamp.starboard_m].append(lamp.color)
    return tuple(sorted((role, *colors) for (role, _, _), colors in stacks.items()))
