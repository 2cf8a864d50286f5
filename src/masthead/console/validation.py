"""Checks on regions sent to the API, and plain messages for the requests that it rejects."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from masthead.config.settings import Line, Polygon, Zone

# As a fraction of the image: one or two pixels.
MIN_REGION_WIDTH = 0.001


def check_masks(masks: Sequence[Polygon], current_masks: Sequence[Polygon]) -> None:
    """Raise ValueError if one of `masks` has no area, unless it is in `current_masks`."""
    if not all(mask in current_masks or _has_area(mask) for mask in masks):
        raise ValueError("The mask has no area: its corners are in one line.")


def check_zones(zones: Sequence[Zone], current_zones: Sequence[Zone]) -> None:
    """Raise ValueError if one of `zones` has a blank or duplicate name, or no area.

    Those in `current_zones` are exempt: a settings file may hold such zones, and the others must
    remain editable.
    """
    for zone in Counter(zones) - Counter(current_zones):
        _check_name(zone.name, zones, "zone")
        if not _has_area(zone.polygon):
            raise ValueError("The zone has no area: its corners are in one line.")


def check_lines(lines: Sequence[Line], current_lines: Sequence[Line]) -> None:
    """Raise ValueError if one of `lines` has a blank or duplicate name, unless it is current."""
    for line in Counter(lines) - Counter(current_lines):
        _check_name(line.name, lines, "line")


def _check_name(name: str, regions: Sequence[Zone | Line], noun: str) -> None:
    if not name.strip():
        raise ValueError(f"Give the {noun} a name.")
    if sum(other.name.strip().casefold() == name.strip().casefold() for other in regions) > 1:
        raise ValueError(f"Another {noun} is already called “{name}”.")


def _has_area(polygon: Polygon) -> bool:
    _, size, _ = cv2.minAreaRect(np.array(polygon, np.float32))
    return min(size) >= MIN_REGION_WIDTH


def describe_problem(problem: Mapping[str, Any]) -> str | None:
    """Return a plain sentence for a pydantic error that the page's user can cause, else None."""
    location = problem["loc"][1:]
    if location[:1] == ("cameras",):  # the same keys follow a camera's name
        location = location[2:]
    match problem["type"], *location:
        case "too_long", *_, "lights" | "masks" | "zones" | "lines" as key:
            return f"There can be at most {problem['ctx']['max_length']} {key}."
        case ("too_short", "zones", _, "polygon") | ("too_short", *_, "masks", _):
            return "It needs at least three corners."
        case "string_too_short" | "missing", "zones" | "lines" as key, _, "name":
            return f"Give the {key.removesuffix('s')} a name."
        case "value_error", "lines", _:
            return "The line's two ends are the same point."
        case _, "fov":
            return "The field of view must be more than 0° and less than 180°."
    return None
