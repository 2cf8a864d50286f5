"""Classifies the lights on the light board, allowing for imprecise placement."""

from collections import defaultdict
from typing import Literal

import numpy as np
from pydantic import Field

from masthead.arrays import Array
from masthead.classification.identifier import MAX_LIGHTS
from masthead.classification.readings import classify_reading
from masthead.colregs import Color, Status
from masthead.config.settings import Section, Settings, UnitInterval
from masthead.console.settings_service import RequestBody
from masthead.detection.light_detections import LightDetections, encode_colors
from masthead.lookout import Lookout
from masthead.report import Candidate, Report

BOARD_SIZE_PX = 480, 330
_LIGHT_RADIUS_PX = 7
# One column of the page's grid, with a margin for rounding.
_PLACEMENT_TOLERANCE_PX = 31
_MIN_PROBABILITY = 0.01


class BoardLight(Section):
    """A light whose `x` and `y` are fractions of a board with an aspect ratio of 16:11."""

    x: UnitInterval
    y: UnitInterval
    color: Literal["white", "red", "green", "yellow"]


class LightBoard(RequestBody):
    lights: tuple[BoardLight, ...] = Field(max_length=MAX_LIGHTS)


def classify_board(lookout: Lookout, board: LightBoard) -> Report:
    """Return the report on `board`, without running a detector.

    Lights that are nearly in a vertical line may or may not be meant as one. They are classified
    both as placed and aligned, and the two results get equal weight.
    """
    lookout = lookout.with_settings(Settings())
    colors = [Color(light.color) for light in board.lights]
    points_px = np.reshape([(light.x, light.y) for light in board.lights], (-1, 2)) * BOARD_SIZE_PX
    report = _classify_lights(lookout, points_px, colors)
    aligned_px = _align_columns(points_px)
    if np.array_equal(aligned_px, points_px):
        return report
    aligned_report = _classify_lights(lookout, aligned_px, colors)
    if len(aligned_report.contacts) < len(report.contacts) and aligned_report.contacts:
        return aligned_report
    aligned_contacts = {
        _get_light_indices(aligned_report, contact.id): contact
        for contact in aligned_report.contacts
    }
    for contact in report.contacts:
        if aligned := aligned_contacts.get(_get_light_indices(report, contact.id)):
            contact.candidates = _average_candidates(contact.candidates, aligned.candidates)
            if contact.reading != aligned.reading:
                contact.reading = classify_reading(contact.candidates, (), is_irregular=False)
            if contact.aspect_deg != aligned.aspect_deg:
                contact.aspect_deg = None
    return report


def _classify_lights(lookout: Lookout, points_px: Array, colors: list[Color]) -> Report:
    lights = LightDetections.from_arrays(
        points_px, encode_colors(colors), radii_px=_LIGHT_RADIUS_PX, drawn_probabilities=1
    )
    return lookout.read_lights(lights, BOARD_SIZE_PX)


def _align_columns(points_px: Array) -> Array:
    """Return `points_px` with each nearly vertical run of nearest neighbors at one x.

    A light with another beside it, as a sidelight has from ahead, is off the line on purpose.
    """
    if len(points_px) < 2:
        return points_px
    dx, dy = np.abs(points_px[:, None] - points_px).transpose(2, 0, 1)
    distances = np.hypot(dx, dy) + np.diag(np.full(len(points_px), np.inf))
    is_beside = (dy < _PLACEMENT_TOLERANCE_PX / 2) & (distances < 2 * _PLACEMENT_TOLERANCE_PX)
    is_paired = is_beside.any(axis=1)
    labels = np.arange(len(points_px))
    for index, nearest in enumerate(distances.argmin(axis=1)):
        if dx[index, nearest] <= _PLACEMENT_TOLERANCE_PX and not is_paired[[index, nearest]].any():
            labels[labels == labels[index]] = labels[nearest]
    aligned_px = points_px.copy()
    for label in set(labels):
        aligned_px[labels == label, 0] = np.median(points_px[labels == label, 0])
    return aligned_px


def _get_light_indices(report: Report, contact_id: int) -> tuple[int, ...]:
    return tuple(index for index, light in enumerate(report.lights) if light.contact == contact_id)


def _average_candidates(first: list[Candidate], second: list[Candidate]) -> list[Candidate]:
    """Return the equal mixture of two candidate lists, the most probable first."""
    by_status: dict[Status, list[Candidate]] = defaultdict(list)
    for candidate in first + second:
        by_status[candidate.status].append(candidate)
    mixture = [
        Candidate(
            status=status,
            probability=round(sum(candidate.probability for candidate in group) / 2, 3),
            view=_get_common_value([candidate.view for candidate in group]),
            length=_get_common_value([candidate.length for candidate in group]),
            making_way=_get_common_value([candidate.making_way for candidate in group]),
        )
        for status, group in by_status.items()
    ]
    mixture.sort(key=lambda candidate: -candidate.probability)
    return [candidate for candidate in mixture if candidate.probability >= _MIN_PROBABILITY]


def _get_common_value[T](values: list[T | None]) -> T | None:
    return values[0] if len(set(values)) == 1 else None
