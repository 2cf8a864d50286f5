"""Tests whether any vessel in the catalogue can show a group of detected lights.

The identifier network trains on lawful vessels only, so it assigns any pattern to the nearest
status. This module searches for an assignment of the lights to one vessel's lamps instead. Each
detection error that the assignment needs has a cost, and the total must be within a budget.
A tug with adjoining tows counts as one vessel too, since their lights may be grouped together.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

from masthead.colregs import Color, Lamp, Role, Status
from masthead.colregs.lamps import ABAFT_BEAM_DEG
from masthead.colregs.lookalikes import (
    SIDELIGHTS,
    get_line_key,
    list_formation_lamp_sets,
    list_lamp_sets,
)
from masthead.detection.light_detections import COLORS, LightPoint

# The budget for a drawing, for a camera image, and for one in which lamps may have merged.
DRAWING_BUDGET, CAMERA_BUDGET, UNRESOLVED_BUDGET = 1.0, 1.7, 2.5
MIN_RESOLVED_GAP_PX = 6
# A masthead light is the brightest. A sidelight is dim, and a lamp on a yard is often hidden.
_MISSED_MASTHEAD_COST, _MISSED_COST, _MISSED_OUTBOARD_COST = 1.5, 1.0, 0.5
# For a false light with a score of 1. A deck light is white, and not in line with another light.
_DECK_LIGHT_COST, _STRAY_COST = 1.0, 2.5
_WARM_WHITE_COST = 1.25  # for white detected as yellow, or the reverse
_ALIGNED_SIDELIGHT_COST = 0.75  # for a sidelight exactly below a lamp on the centerline
_MIN_COLOR_PROBABILITY = 0.1
# Horizontal over vertical distance: of a vertical line on a heeled vessel, and of an exact one.
_STEEP_SLOPE, _ALIGNED_SLOPE = 0.7, 0.08
_ASPECTS_DEG = (0, 60, -60, 180, ABAFT_BEAM_DEG, -ABAFT_BEAM_DEG)
_LOW_ROLES = (*SIDELIGHTS, Role.STERNLIGHT, Role.TOWING_LIGHT)
_WHITE_AND_YELLOW = frozenset({Color.WHITE, Color.YELLOW})


class _LampSpec(NamedTuple):
    """A lamp without its dimensions, most of which the Rules leave free."""

    role: Role
    color: Color
    line_index: int  # equal for the lamps of one vertical line
    height_rank: int
    is_outboard: bool
    missed_cost: float
    is_in_formation: bool  # of a tug and its tows, whose sidelights may interleave


class _Relation(NamedTuple):
    """The position of one light relative to a lower one."""

    is_steep: bool
    is_aligned: bool
    is_left: bool  # and not steep


class _Observation(NamedTuple):
    """One light, quantized so that results can be cached."""

    colors: frozenset[Color]
    stray_cost: float
    relations: tuple[_Relation, ...]  # of each higher light, top first


def fits_catalogue(lights: Sequence[LightPoint]) -> bool:
    """Return whether some lawful vessel shows `lights`, allowing for a few detection errors."""
    if len(lights) < 2:
        return True
    lights = sorted(lights, key=lambda light: light.y)
    gap_px = min(math.hypot(a.x - b.x, a.y - b.y) for a, b in combinations(lights, 2))
    budget = CAMERA_BUDGET if gap_px >= MIN_RESOLVED_GAP_PX else UNRESOLVED_BUDGET
    if min(light.drawn_probability for light in lights) > 0.9:
        budget = DRAWING_BUDGET
    observations = tuple(_create_observation(lights, index) for index in range(len(lights)))
    return _fits_any_vessel(observations, budget)


def _create_observation(lights: Sequence[LightPoint], index: int) -> _Observation:
    light = lights[index]
    colors = frozenset(
        color
        for color, probability in zip(COLORS, light.color_probabilities, strict=True)
        if probability >= _MIN_COLOR_PROBABILITY
    )
    if Color.UNKNOWN in colors:
        colors = frozenset(COLORS)
    relations = [_compute_relation(other, light) for other in lights if other is not light]
    is_in_line = any(relation.is_aligned for relation in relations)
    is_deck_light = Color.WHITE in colors and not is_in_line
    stray_cost = (_DECK_LIGHT_COST if is_deck_light else _STRAY_COST) * round(light.score, 1) ** 4
    return _Observation(colors, stray_cost, tuple(relations[:index]))


def _compute_relation(first: LightPoint, second: LightPoint) -> _Relation:
    dx, dy = first.x - second.x, abs(first.y - second.y)
    is_steep = abs(dx) < _STEEP_SLOPE * dy
    return _Relation(is_steep, abs(dx) < _ALIGNED_SLOPE * dy, dx < 0 and not is_steep)


@lru_cache(4096)
def _fits_any_vessel(observations: tuple[_Observation, ...], budget: float) -> bool:
    colors = frozenset().union(*(light.colors for light in observations))
    return any(
        _can_assign(observations, lamps, (), budget) for lamps in _select_lamp_sets(colors, budget)
    )


@cache
def _select_lamp_sets(colors: frozenset[Color], budget: float) -> list[tuple[_LampSpec, ...]]:
    """Return the lamp sets in which all lamps outside `colors` can be missed within `budget`."""
    if colors & _WHITE_AND_YELLOW:
        colors |= _WHITE_AND_YELLOW
    return [
        lamps
        for lamps in _list_visible_lamp_sets()
        if sum(lamp.missed_cost for lamp in lamps if lamp.color not in colors) <= budget
    ]


def _can_assign(
    observations: Sequence[_Observation],
    free_lamps: tuple[_LampSpec, ...],
    assigned: tuple[_LampSpec | None, ...],
    budget: float,
) -> bool:
    """Return whether the `observations` after those `assigned` fit `free_lamps` within `budget`.

    `assigned` has a lamp for each of the first observations, or None for a stray light.
    `free_lamps` is sorted by ascending `missed_cost`.
    """
    remaining = observations[len(assigned) :]
    surplus_count = len(free_lamps) - len(remaining)
    if surplus_count >= 0:
        min_cost = sum(lamp.missed_cost for lamp in free_lamps[:surplus_count])
    else:
        min_cost = sum(sorted(light.stray_cost for light in remaining)[:-surplus_count])
    if min_cost > budget or not remaining:
        return min_cost <= budget
    light = remaining[0]
    for index, lamp in enumerate(free_lamps):
        cost = _compute_assignment_cost(light, lamp, assigned)
        other_lamps = free_lamps[:index] + free_lamps[index + 1 :]
        if cost <= budget and _can_assign(
            observations, other_lamps, (*assigned, lamp), budget - cost
        ):
            return True
    return _can_assign(observations, free_lamps, (*assigned, None), budget - light.stray_cost)


def _compute_assignment_cost(
    light: _Observation, lamp: _LampSpec, higher_lamps: Sequence[_LampSpec | None]
) -> float:
    """Return the cost of `light` being `lamp`, below `higher_lamps`, or infinity."""
    cost = 0.0
    if lamp.color not in light.colors:
        if lamp.color not in _WHITE_AND_YELLOW or light.colors.isdisjoint(_WHITE_AND_YELLOW):
            return math.inf
        cost = _WARM_WHITE_COST
    is_aligned = False
    for higher, relation in zip(higher_lamps, light.relations, strict=True):
        if higher:
            if not _is_possible_pair(higher, lamp, relation):
                return math.inf
            is_aligned |= relation.is_aligned and not higher.is_outboard
    return cost + _ALIGNED_SIDELIGHT_COST * (is_aligned and lamp.role in SIDELIGHTS)


def _is_possible_pair(higher: _LampSpec, lower: _LampSpec, relation: _Relation) -> bool:
    """Return whether `higher` can appear above `lower` in the image, in that `relation`."""
    is_ordered = higher.height_rank > lower.height_rank
    if higher.line_index == lower.line_index:
        return relation.is_steep and is_ordered
    if higher.role in SIDELIGHTS and lower.role in SIDELIGHTS and not higher.is_in_formation:
        return not relation.is_steep and relation.is_left == (higher.color is Color.GREEN)
    if higher.is_outboard and lower.is_outboard and higher.height_rank == lower.height_rank:
        return not relation.is_steep
    return is_ordered or not relation.is_steep or higher.role not in _LOW_ROLES


@cache
def _list_visible_lamp_sets() -> list[tuple[_LampSpec, ...]]:
    """Return each distinct set of lamps that some vessel shows from some aspect."""
    return list(
        dict.fromkeys(
            _to_specs(
                [lamp for lamp in lamps if lamp.compute_intensity_fraction(aspect_deg) > 0],
                is_formation=is_formation,
            )
            for is_formation, list_sets in (
                (False, list_lamp_sets),
                (True, list_formation_lamp_sets),
            )
            for status in Status
            for lamps in list_sets(status)
            for aspect_deg in _ASPECTS_DEG
        )
    )


def _to_specs(lamps: Sequence[Lamp], *, is_formation: bool) -> tuple[_LampSpec, ...]:
    lines, heights_m = list(map(get_line_key, lamps)), sorted({lamp.up_m for lamp in lamps})
    specs = (
        _LampSpec(
            lamp.role,
            lamp.color,
            lines.index(line),
            heights_m.index(lamp.up_m),
            bool(lamp.starboard_m),
            _get_missed_cost(lamp, is_formation=is_formation),
            is_formation,
        )
        for lamp, line in zip(lamps, lines, strict=True)
    )
    return tuple(sorted(specs, key=lambda spec: spec.missed_cost))


def _get_missed_cost(lamp: Lamp, *, is_formation: bool) -> float:
    if lamp.role is Role.MASTHEAD:
        return _MISSED_MASTHEAD_COST
    # A formation has up to six sidelights, so at the lower cost it would fit too many patterns.
    return _MISSED_OUTBOARD_COST if lamp.starboard_m and not is_formation else _MISSED_COST
