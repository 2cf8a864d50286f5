"""Simulates the light detector's output for a scene, errors included, without rendering it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.colregs import Color, Role
from masthead.detection.light_detections import COLORS, LightDetections
from masthead.detection.lights import MIN_LIGHT_SCORE
from masthead.simulation.fleet import (
    PlacedVessel,
    SceneSpec,
    sample_camera,
    sample_fleet,
    sample_log_uniform,
)
from masthead.simulation.sketch import sample_drawing_layout

CLUTTER = -1
_UNKNOWN_INDEX = COLORS.index(Color.UNKNOWN)
# Cumulative probabilities of the wrong colour (columns) given the true one (rows), in COLORS order.
_COLOR_CONFUSION = np.array(
    [(0, 0.2, 0.25, 0.55), (0.55, 0, 0.02, 0.43), (0.9, 0.02, 0, 0.08), (0.7, 0.25, 0.05, 0)]
).cumsum(1)


@dataclass(frozen=True)
class SimulatedDetections:
    """One scene's detected lights, with the true vessel and role of each."""

    lights: LightDetections
    vessel_indices: Array  # each light's index into `fleet`, or CLUTTER
    roles: list[Role | None]
    fleet: list[PlacedVessel]
    span_px: int  # the image's longer side


def sample_detections(rng: Generator, spec: SceneSpec = SceneSpec()) -> SimulatedDetections:  # noqa: B008
    """Return noisy detections of a random night scene or drawing that satisfies `spec`."""
    is_drawing = rng.random() < 0.42
    width = int(
        sample_log_uniform(rng, 200, 1920) if is_drawing else sample_log_uniform(rng, 480, 3000)
    )
    height = int(width * (rng.uniform(0.35, 1.1) if is_drawing else rng.uniform(0.5, 0.8)))
    if is_drawing:
        fleet, radius_px = sample_drawing_layout(rng, width, height, spec)
    else:
        if spec.vessel_count is None and rng.random() < 0.05:
            spec = SceneSpec(vessel_count=0)
        fleet = sample_fleet(rng, sample_camera(rng, width, height), spec)
        radius_px = sample_log_uniform(rng, 0.9, 4)

    # Rows of x, y, radius, colour index, vessel index and role index.
    rows = [
        row
        for vessel_index, placed in enumerate(fleet)
        for row in _sample_vessel_detections(rng, placed, vessel_index, radius_px, is_drawing)
    ]
    if not fleet or rng.random() < (0.06 if is_drawing else 0.38):
        rows += _sample_clutter(rng, rows, width, height, radius_px)
    rows = _merge_overlapping(
        [row for row in rows if 0 < row[0] < width and 0 < row[1] < height], rng
    )
    table = np.array(rows, np.float32).reshape(-1, 6)
    vessel_indices, light_count = table[:, 4].astype(int), len(table)

    xy = table[:, :2] + rng.normal(0, 0.12 + radius_px * rng.uniform(0.01, 0.15), (light_count, 2))
    radii_px = table[:, 2] * rng.lognormal(0, 0.1, light_count)
    is_hard = rng.random() < (0.1 if is_drawing else 0.35)
    true_score = rng.beta(1.3, 0.45, light_count) if is_hard else rng.beta(10, 0.25, light_count)
    score = np.where(vessel_indices == CLUTTER, rng.beta(0.65, 1.25, light_count), true_score)
    drawn_probability = rng.beta(1.2, 0.12) if is_drawing else rng.beta(0.08, 2)
    lights = LightDetections.from_arrays(
        xy,
        _sample_color_probabilities(rng, table[:, 3].astype(int), is_hard),
        radii_px=radii_px,
        scores=MIN_LIGHT_SCORE + (1 - MIN_LIGHT_SCORE) * score,
        drawn_probabilities=drawn_probability,
    )
    roles = [None if index == CLUTTER else tuple(Role)[int(index)] for index in table[:, 5]]
    return SimulatedDetections(lights, vessel_indices, roles, fleet, max(width, height))


def _sample_vessel_detections(
    rng: Generator, placed: PlacedVessel, vessel_index: int, radius_px: float, is_drawing: bool
) -> list[list[float]]:
    """Return a row for each lamp of `placed` that the simulated detector does not miss."""
    # At long range the weaker lights fade first, until only the masthead lights remain.
    is_distant = not is_drawing and placed.px_per_m < 3 and rng.random() < 0.15
    min_range_nm = rng.uniform(1, 5) if is_distant else 0
    miss_probability = 0.004 if is_drawing else 0.025
    size_px = (
        radius_px
        if is_drawing
        else np.hypot(radius_px, 0.1 * placed.px_per_m) * rng.lognormal(0, 0.2)
    )
    return [
        [
            x,
            y,
            size_px * (1 if is_drawing else lamp.range_nm**0.3 * rng.lognormal(-0.3, 0.15)),
            COLORS.index(lamp.color),
            vessel_index,
            tuple(Role).index(lamp.role),
        ]
        for lamp, (x, y) in zip(placed.lamps, placed.lamps_px.tolist(), strict=True)
        if rng.random() > (0.3 if lamp.flash_hz and not is_drawing else miss_probability)
        and lamp.range_nm > min_range_nm * rng.uniform(0.7, 1.3)
    ]


def _sample_clutter(
    rng: Generator, rows: list[list[float]], width: int, height: int, radius_px: float
) -> list[list[float]]:
    """Return rows for false positives: deck lights, reflections and shore lights.

    Most are positioned relative to the true detections in `rows`.
    """
    clutter_rows: list[list[float]] = []
    shore_y = rows[0][1] if rows else height * rng.random()
    for _ in range(rng.geometric(0.5 if rng.random() < 0.85 else 0.13)):
        color, kind_draw = int(np.searchsorted([0.72, 0.84, 0.92], rng.random())), rng.random()
        if clutter_rows and rng.random() < 0.3:
            # Shore lights and glints occur in clusters.
            x, y = clutter_rows[-1][:2] + rng.normal(0, 10 * radius_px, 2)
        elif rows and kind_draw < 0.55:
            x, y, _, source_color, vessel_index, _ = rows[rng.integers(len(rows))]
            vessel_points_px = np.array([row[:2] for row in rows if row[4] == vessel_index])
            size_px = np.ptp(vessel_points_px, axis=0) + 8 * radius_px
            if kind_draw < 0.15:
                x, y, color = (
                    x + rng.normal(),
                    vessel_points_px[:, 1].max() + size_px[1] * rng.uniform(0.3, 2),
                    int(source_color),
                )
            else:
                x, y = (
                    x + size_px[0] * rng.normal(0, 0.5),
                    vessel_points_px[:, 1].max() + size_px[1] * rng.normal(0, 0.25),
                )
        else:
            x, y = (
                width * rng.random(),
                shore_y + height * rng.normal(0, 0.04 if kind_draw < 0.85 else 0.3),
            )
        clutter_rows.append([x, y, radius_px * rng.lognormal(-0.1, 0.35), color, CLUTTER, CLUTTER])
    return clutter_rows


def _merge_overlapping(rows: list[list[float]], rng: Generator) -> list[list[float]]:
    """Return `rows` with overlapping lights merged into one, usually the largest."""
    resolved_rows: list[list[float]] = []
    merge_radii = rng.uniform(0.9, 1.7)
    for row in sorted(rows, key=lambda row: -row[2] * rng.uniform(0.8, 1.2)):
        if all(
            abs(complex(row[0] - other[0], row[1] - other[1])) > max(2.4, merge_radii * other[2])
            for other in resolved_rows
        ):
            resolved_rows.append(row)
    return resolved_rows


def _sample_color_probabilities(rng: Generator, true_colors: Array, is_hard: bool) -> Array:
    """Return a row of probabilities over COLORS for each index in `true_colors`.

    They are calibrated: the likelier colour is wrong as often as its probability implies.
    """
    light_count = len(true_colors)
    probabilities = np.zeros((light_count, len(COLORS)))
    error_probability = rng.beta(0.25 if is_hard else 0.05, 4, light_count).clip(0, 0.5)
    wrong_colors = (rng.random((light_count, 1)) > _COLOR_CONFUSION[true_colors]).sum(1).clip(0, 3)
    error_probability = np.where(
        rng.random(light_count) < error_probability + 0.002,
        1 - error_probability,
        error_probability,
    )
    probabilities[np.arange(light_count), true_colors] = 1 - error_probability
    probabilities[np.arange(light_count), wrong_colors] += error_probability
    monochrome_draw = rng.random()
    # A monochrome camera, or white lights on black, which are indistinguishable from one.
    if monochrome_draw < 0.03 or (monochrome_draw < 0.15 and not true_colors.any()):
        unknown_probability = rng.beta(6, 0.3) if monochrome_draw < 0.03 else rng.random()
        probabilities = np.zeros_like(probabilities)
        probabilities[:, COLORS.index(Color.WHITE)] = 1 - unknown_probability
        probabilities[:, _UNKNOWN_INDEX] = unknown_probability
    return probabilities
