"""Draws the catalogue's lights as SVG. A large ship's heights are stretched to separate them."""

import math
from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from masthead.arrays import Array
from masthead.colregs import Color, Lamp, Rig, Role, Status, Vessel, rig, variants
from masthead.geometry import to_observer_frame
from masthead.outputs.formatting import format_status

LIGHT_COLORS = {
    Color.WHITE: "#f4f1e6",
    Color.RED: "#ff5147",
    Color.GREEN: "#2fdc84",
    Color.YELLOW: "#ffd21f",
}
_SKY_COLOR, _SEA_COLOR, _HULL_COLOR, _MAST_COLOR, _TEXT_COLOR = (
    "#070b12",
    "#0c1420",
    "#1f2b3c",
    "#35465e",
    "#b4c2d4",
)
_WIDTH, _HEIGHT, _WATERLINE = 320, 220, 196
_LENGTH_PX, _MAX_LAMP_HEIGHT_PX, _LAMP_RADIUS_PX = 250, 172, 7
_MIN_SPACING_PX = 13


def draw_diagram(vessel: Vessel, aspect_deg: float, *, with_hull: bool = True) -> str:
    """Return an SVG document of `vessel` as seen from `aspect_deg`.

    With `with_hull` False it shows only the lights, and so does not suggest a heading.
    """
    panel = _draw_panel(rig(vessel), aspect_deg, _WIDTH, with_hull=with_hull)
    return _format_document(_WIDTH, _HEIGHT, panel)


def draw_chart(length_m: float = 30) -> str:
    """Return an SVG document of every status at `length_m`, from ahead, port and astern."""
    views = [("Ahead", 0, 110), ("Port side", -75, 290), ("Astern", 180, 110)]
    cell_px, row_px, gap_px = sum(width + 2 for *_, width in views), _HEIGHT + 44, 16
    parts = []
    for index, status in enumerate(Status):
        row, column = divmod(index, 2)
        x, y = gap_px + column * (cell_px + gap_px), row * row_px + 40
        parts.append(_draw_text(x, y - 10, format_status(status).capitalize(), 17, "start"))
        # Variant 1 of a dredger has an obstruction; variant 0 looks like any restricted vessel.
        vessel_rig = rig(variants(status, length_m)[status is Status.DREDGING])
        for name, aspect_deg, width in views:
            caption = _draw_text(width / 2, _HEIGHT - 7, name, 12)
            panel = _draw_panel(vessel_rig, aspect_deg, width)
            parts.append(f'<g transform="translate({x} {y})">{panel}{caption}</g>')
            x += width + 2
    width, height = 2 * cell_px + 3 * gap_px, math.ceil(len(Status) / 2) * row_px + gap_px
    background = f'<rect width="{width}" height="{height}" fill="#151d2a"/>'
    return _format_document(width, height, "\n".join([background, *parts]))


def _format_document(width: int, height: int, body: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        f' height="{height}" font-family="system-ui, sans-serif">\n{body}\n</svg>\n'
    )


def _draw_panel(vessel_rig: Rig, aspect_deg: float, width: int, *, with_hull: bool = True) -> str:
    """Return the SVG elements of `vessel_rig` from `aspect_deg`, on a background `width` wide."""
    x_px_per_m = _LENGTH_PX / vessel_rig.vessel.length_m
    y_px_per_m = min(
        _MAX_LAMP_HEIGHT_PX / max(lamp.up_m for lamp in vessel_rig.lamps),
        max(1.4 * x_px_per_m, _LAMP_RADIUS_PX),
    )
    scale = np.array([x_px_per_m, -y_px_per_m])

    def project_points(points_m: list[tuple[float, float, float]]) -> Array:
        flat_m = to_observer_frame(np.array(points_m), aspect_deg)[:, ::2]
        return flat_m * scale + (width / 2, _WATERLINE)

    parts = [
        f'<rect width="{width}" height="{_HEIGHT}" fill="{_SKY_COLOR}"/>',
        f'<rect y="{_WATERLINE}" width="{width}" height="{_HEIGHT - _WATERLINE}"'
        f' fill="{_SEA_COLOR}"/>',
    ]
    lamps = [
        lamp for lamp in vessel_rig.lamps if lamp.compute_intensity_fraction(aspect_deg) >= 0.5
    ]
    masts = {
        (lamp.forward_m, lamp.starboard_m): lamp.up_m
        for lamp in sorted(vessel_rig.lamps, key=lambda lamp: lamp.up_m)
        if lamp in lamps or lamp.role is Role.MASTHEAD
    }
    for foot_m, up_m in masts.items() if with_hull else ():
        line = _format_points(project_points([(*foot_m, vessel_rig.deck_m), (*foot_m, up_m)]))
        parts.append(f'<polyline points="{line}" stroke="{_MAST_COLOR}" stroke-width="2"/>')
    solids = _generate_solids(vessel_rig, _MAX_LAMP_HEIGHT_PX / y_px_per_m)
    for solid in solids if with_hull else ():
        outline = cv2.convexHull(project_points(solid).round(1).astype(np.float32))[:, 0]
        parts.append(f'<polygon points="{_format_points(outline)}" fill="{_HULL_COLOR}"/>')
    if lamps:
        points_m = [(lamp.forward_m, lamp.starboard_m, lamp.up_m) for lamp in lamps]
        positions_px = _separate_lamps(lamps, project_points(points_m))
        parts += [_draw_lamp(lamp, x, y) for lamp, (x, y) in zip(lamps, positions_px, strict=True)]
    return "".join(parts)


def _generate_solids(vessel_rig: Rig, top_m: float) -> Iterator[list[tuple[float, float, float]]]:
    """Yield the vertices of the hull, then of any deckhouse or a sail of height `top_m`."""
    half_length_m, half_beam_m, deck_m = (
        vessel_rig.vessel.length_m / 2,
        vessel_rig.beam_m / 2,
        vessel_rig.deck_m,
    )
    bow = [(half_length_m * 1.04, 0, deck_m * 1.5), (half_length_m * 0.9, 0, 0)]
    yield bow + [
        (x, y * (1 if z else 0.8), z)
        for x in (-half_length_m, half_length_m / 2)
        for y in (-half_beam_m, half_beam_m)
        for z in (0, deck_m)
    ]
    if vessel_rig.vessel.status is Status.SAILING:
        head, foot_m = (half_length_m / 5, 0, top_m), deck_m + top_m / 12
        yield [
            head,
            (half_length_m / 5, 0, foot_m),
            (-half_length_m * 0.8, half_beam_m / 2, foot_m),
        ]
    elif vessel_rig.vessel.status is not Status.TOWED:
        roof_m = deck_m + min(0.17 * half_length_m, 6)
        yield [
            (x * half_length_m, y * half_beam_m, z)
            for y in (-0.7, 0.7)
            for x, z in [(-0.5, 0), (0.2, 0), (-0.45, roof_m), (0.1, roof_m)]
        ]


def _separate_lamps(lamps: list[Lamp], positions_px: Array) -> Array:
    """Return `positions_px`, moved so that none of `lamps` hides another.

    Lamps on one mast form a stack, which moves as a whole and so stays vertical. A stack that is
    directly behind another, as from ahead, moves below it. Any other moves sideways.
    """
    stacks: dict[tuple[float, float], list[int]] = defaultdict(list)
    for index in np.argsort(positions_px[:, 1], kind="stable"):
        stacks[lamps[index].forward_m, lamps[index].starboard_m].append(index)
    separated_px = positions_px.copy()
    positioned: list[int] = []
    for indices in stacks.values():
        stack_px, others_px = separated_px[indices], separated_px[positioned]
        for row in range(1, len(indices)):
            stack_px[row, 1] = max(stack_px[row, 1], stack_px[row - 1, 1] + _MIN_SPACING_PX)
        in_line_px = others_px[np.abs(others_px[:, 0] - stack_px[0, 0]) < 0.1]
        if len(in_line_px):
            stack_px[:, 1] += max(0, in_line_px[:, 1].max() + _MIN_SPACING_PX - stack_px[0, 1])
        if len(overlapped_px := _find_overlaps(stack_px, others_px)):
            step_px = -1 if stack_px[0, 0] < overlapped_px[0, 0] else 1
            while len(_find_overlaps(stack_px, others_px)):
                stack_px[:, 0] += step_px
        separated_px[indices] = stack_px
        positioned += indices
    return separated_px


def _find_overlaps(stack_px: Array, others_px: Array) -> Array:
    """Return those of `others_px` that are too close to a lamp at `stack_px`."""
    distances_px = np.linalg.norm(others_px[:, None] - stack_px, axis=2)
    return others_px[(distances_px < _MIN_SPACING_PX - 0.1).any(axis=1)]


def _draw_lamp(lamp: Lamp, x: float, y: float) -> str:
    """Return the SVG for `lamp`, labelled with its colour's initial for colour-blind users."""
    fill, dashes = LIGHT_COLORS[lamp.color], ' stroke-dasharray="3 3"'
    flashing = f' stroke="{fill}" stroke-width="2"{dashes}' if lamp.flash_hz else ""
    return (
        f'<g transform="translate({x:.0f} {y:.0f})" class="{lamp.color} {lamp.role}">'
        f'<circle r="{_LAMP_RADIUS_PX + 5}" fill="{fill}" fill-opacity=".16"{flashing}/>'
        f'<circle r="{_LAMP_RADIUS_PX}" fill="{fill}"/>'
        f'<text y="3.3" font-size="9" font-weight="700" text-anchor="middle" fill="{_SKY_COLOR}">'
        f"{lamp.color[0].upper()}</text></g>"
    )


def _draw_text(x: float, y: float, text: str, font_size: int, anchor: str = "middle") -> str:
    return (
        f'<text x="{x:g}" y="{y:g}" font-size="{font_size}" text-anchor="{anchor}"'
        f' fill="{_TEXT_COLOR}">{text}</text>'
    )


def _format_points(points_px: Array) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points_px.tolist())
