"""The lights paper's 23 indicators (its section 3.3), from the lights of one vessel.

The paper gives no procedure. Here each light is assigned to at most one pattern: triples before
pairs, and the most compact first. Unassigned lights count as single lights.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from masthead.detection.light_detections import LightDetections

INDICATORS = {
    1: "single white",
    2: "two whites, neither stacked nor level",
    3: "one green",
    4: "one red",
    5: "white over red, green or a combined lantern",
    6: "yellow",
    7: "level pairs of red and green",
    8: "three stacked whites",
    9: "two stacked whites",
    10: "yellow over white",
    11: "two greens",
    12: "two reds",
    13: "three greens",
    14: "three reds",
    15: "red over green",
    16: "green over white",
    17: "red over white",
    18: "red over red",
    19: "red, white, red",
    20: "green over green",
    21: "triangle of greens",
    22: "three stacked reds",
    23: "lights of a tow",
}
MAX_COUNTS = 3  # an indicator's count saturates at this value

MAX_TILT_DEG = 12  # tolerance from vertical or horizontal, for roll, heel and hand-drawn diagrams
MAX_WHITE_PAIR_TILT_DEG = 3  # tighter, since two masthead lights rise at only 5 degrees from abeam
CENTRE_TOLERANCE_RADII = 0.3  # tolerance for the error in a light's centre
MAX_GAP_RATIO = 1.5  # between the two gaps in a vertical triple

_COLOR_LETTERS = "WRGY?"  # in the order of the detector's colours
_TRIPLE_INDICATORS = {"WWW": 8, "RWR": 19, "RRR": 22}
_PAIR_INDICATORS = {
    "WR": 5,
    "WG": 5,
    "WW": 9,
    "YW": 10,
    "RG": 15,
    "GW": 16,
    "RW": 17,
    "RR": 18,
    "GG": 20,
}
_SINGLE_INDICATORS = {"G": (3, 11, 13), "R": (4, 12, 14)}


class _Light(NamedTuple):
    y: float  # first, so that lights sort from the top
    x: float
    tolerance_px: float
    color: str


_Group = tuple[int, tuple[_Light, ...]]  # an indicator's number, and the lights that match it


def compute_indicators(lights: LightDetections) -> list[int]:
    """Return the counts M1 to M23 for `lights`, which are one vessel's.

    Each light takes its most probable colour. A light of unknown colour sets no indicator.
    """
    color_indices = lights.color_probabilities.argmax(1)
    unassigned = sorted(
        _Light(light.y, light.x, CENTRE_TOLERANCE_RADII * light.radius_px, _COLOR_LETTERS[index])
        for light, index in zip(lights.to_points(), color_indices, strict=True)
    )
    counts = Counter({6: int(any(light.color == "Y" for light in unassigned))})

    def assign_groups(groups: Iterable[_Group]) -> list[tuple[_Light, ...]]:
        """Count and return the `groups` whose lights are unassigned, most compact first."""
        assigned = []
        for number, members in sorted(groups, key=lambda group: _measure_extent_px(group[1])):
            if all(light in unassigned for light in members):
                counts[number] += 1
                assigned.append(members)
                for light in members:
                    unassigned.remove(light)
        return assigned

    assign_groups(group for group in _find_triples(unassigned) if group[0] != 22)
    if not counts[19]:  # with M19, three reds are a dredger's two above a sidelight
        assign_groups(_find_triples(unassigned))
    # Yellow over white comes first, before a tow's sternlight can pair with that white.
    assign_groups(group for group in _find_vertical_pairs(unassigned) if group[0] == 10)
    sidelights = {light for _, pair in _find_sidelight_pairs(unassigned) for light in pair}
    assign_groups(
        group
        for group in _find_vertical_pairs(unassigned)
        if not (group[0] == 5 and group[1][1] in sidelights)
    )
    pairs = assign_groups(_find_sidelight_pairs(unassigned))
    assign_groups(
        (5, (white,))
        for white in unassigned
        if white.color == "W"
        and any(all(_is_vertical(white, light) for light in pair) for pair in pairs)
    )

    color_counts = Counter(light.color for light in unassigned)
    whites = [light for light in unassigned if light.color == "W"]
    if len(whites) == 2 and not _is_horizontal(whites[0], whites[1], MAX_WHITE_PAIR_TILT_DEG):
        counts[2] = 1
    else:
        counts[1] = len(whites)
    for color, numbers in _SINGLE_INDICATORS.items():
        if color_counts[color]:
            counts[numbers[min(color_counts[color], MAX_COUNTS) - 1]] = 1
    # A tug's signal, with more sidelights or sternlights than the tug itself carries.
    sidelight_count = counts[7] + max(color_counts["R"], color_counts["G"])
    from_forward = (counts[8] or counts[9]) and sidelight_count > 1
    from_astern = counts[10] and whites and not sidelight_count
    counts[23] = 1 if from_forward or from_astern else 0
    return [min(counts[number], MAX_COUNTS) for number in INDICATORS]


def format_indicators(values: Iterable[int]) -> str:
    """Return the nonzero indicators among `values` as text, such as "M1 M7x2"."""
    return " ".join(
        f"M{number}" + (f"x{value}" if value > 1 else "")
        for number, value in zip(INDICATORS, values, strict=True)
        if value
    )


def _measure_extent_px(lights: tuple[_Light, ...]) -> float:
    return math.dist(lights[0][:2], lights[-1][:2])


def _is_aligned(
    along_px: float, across_px: float, tolerance_px: float, max_tilt_deg: float
) -> bool:
    """Return whether an offset is within `max_tilt_deg` of an axis, plus `tolerance_px`."""
    return across_px < min(along_px, along_px * math.tan(math.radians(max_tilt_deg)) + tolerance_px)


def _is_vertical(upper: _Light, lower: _Light) -> bool:
    return _is_aligned(lower.y - upper.y, abs(lower.x - upper.x), upper.tolerance_px, MAX_TILT_DEG)


def _is_horizontal(first: _Light, second: _Light, max_tilt_deg: float = MAX_TILT_DEG) -> bool:
    return _is_aligned(
        abs(first.x - second.x), abs(first.y - second.y), first.tolerance_px, max_tilt_deg
    )


def _find_triples(lights: list[_Light]) -> Iterator[_Group]:
    """Yield the vertical triples and green triangles in `lights`, which are sorted from the top."""
    for top, middle, bottom in combinations(lights, 3):
        colors = top.color + middle.color + bottom.color
        if (
            colors in _TRIPLE_INDICATORS
            and _is_vertical(top, middle)
            and _is_vertical(middle, bottom)
        ):
            min_gap_px, max_gap_px = sorted((middle.y - top.y, bottom.y - middle.y))
            if max_gap_px <= MAX_GAP_RATIO * min_gap_px:
                yield _TRIPLE_INDICATORS[colors], (top, middle, bottom)
        elif colors == "GGG" and _is_horizontal(middle, bottom):
            between = min(middle.x, bottom.x) < top.x < max(middle.x, bottom.x)
            # The green sidelights of a tug and two tows can also form a triangle.
            paired = {light for _, pair in _find_sidelight_pairs(lights) for light in pair}
            are_sidelights = (
                paired >= {top, middle, bottom} and sum(light.color == "R" for light in paired) > 1
            )
            if between and not _is_horizontal(top, middle) and not are_sidelights:
                yield 21, (top, middle, bottom)


def _find_vertical_pairs(lights: list[_Light]) -> Iterator[_Group]:
    """Yield each vertical pair that matches an indicator, in `lights` sorted from the top."""
    for upper, lower in combinations(lights, 2):
        if upper.color + lower.color in _PAIR_INDICATORS and _is_vertical(upper, lower):
            yield _PAIR_INDICATORS[upper.color + lower.color], (upper, lower)


def _find_sidelight_pairs(lights: list[_Light]) -> Iterator[_Group]:
    """Yield each horizontal pair of a red and a green in `lights`."""
    for pair in combinations(lights, 2):
        if {pair[0].color, pair[1].color} == {"R", "G"} and _is_horizontal(*pair):
            yield 7, pair
