"""Determines which statuses can show the same lights when the lamps' roles are unknown."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from masthead.colregs.catalogue import rig
from masthead.colregs.formations import list_formation_lamps
from masthead.colregs.lamps import Color, Lamp, Role
from masthead.colregs.vessels import Status, variants

Pattern = tuple[tuple[Color, ...], ...]
_LENGTHS_M = (6, 10, 15, 30, 80, 150)  # one in each length band of the Rules
SIDELIGHTS = (Role.PORT_SIDELIGHT, Role.STARBOARD_SIDELIGHT)


def get_line_key(lamp: Lamp) -> object:
    """Return a key that is equal for the lamps that the Rules put in one vertical line."""
    # Group by kind too: different kinds may be on one mast, but the Rules do not require it.
    kind = lamp.role if lamp.role in (*SIDELIGHTS, Role.ANCHOR_LIGHT) else lamp.all_round
    return kind, lamp.forward_m, lamp.starboard_m


def compute_pattern(lamps: Iterable[Lamp]) -> Pattern:
    """Return the colours of each vertical line in `lamps`, top first, with the lines sorted."""
    lines: dict[object, list[Color]] = defaultdict(list)
    for lamp in sorted(lamps, key=lambda lamp: -lamp.up_m):
        lines[get_line_key(lamp)].append(lamp.color)
    return tuple(sorted(map(tuple, lines.values())))


def can_show_lights(status: Status, visible_lamps: Iterable[Lamp], aspect_deg: float) -> bool:
    """Return whether some lawful vessel of `status` shows `visible_lamps` at `aspect_deg`.

    The lamps of a tow that is alongside or pushed ahead may be among them.
    """
    return compute_pattern(visible_lamps) in _collect_patterns(status, round(aspect_deg))


@cache
def _collect_patterns(status: Status, aspect_deg: int) -> frozenset[Pattern]:
    """Return every pattern that a vessel of `status` can show at `aspect_deg`."""
    # Near the edge of an arc, a real lamp may or may not be visible.
    return frozenset(
        compute_pattern(
            lamp for lamp in lamps if lamp.compute_intensity_fraction(aspect_deg) > min_fraction
        )
        for lamps in list_lamp_sets(status) + list_formation_lamp_sets(status)
        for min_fraction in (0, 0.5, 0.99)
    )


@cache
def list_lamp_sets(status: Status) -> list[tuple[Lamp, ...]]:
    """Return the lamps of every variant of `status`, in every length band."""
    return [rig(vessel).lamps for length_m in _LENGTHS_M for vessel in variants(status, length_m)]


@cache
def list_formation_lamp_sets(status: Status) -> list[tuple[Lamp, ...]]:
    """Return the lamps of every variant of `status` together with its tows, if they adjoin it."""
    sides = {Status.PUSHING: (0,), Status.TOWING_ALONGSIDE: (-1, 1)}.get(status, ())
    return [
        list_formation_lamps(vessel, side)
        for side in sides
        for length_m in _LENGTHS_M
        for vessel in variants(status, length_m)
    ]
