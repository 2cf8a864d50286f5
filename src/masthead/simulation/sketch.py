"""Lays out vessels as books and flash cards do: correct lights, in distorted proportions."""

from dataclasses import replace
from itertools import starmap

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.colregs import Lamp, Rig, Role
from masthead.geometry import Camera, rotate_points, to_observer_frame
from masthead.simulation.fleet import (
    PlacedVessel,
    SceneSpec,
    sample_log_uniform,
    sample_rig,
    sample_tow_offsets_m,
    sample_vessel,
    sample_visible_lamps,
)

# At this camera distance the projection is effectively orthographic.
_CAMERA_DISTANCE_M = 1e5


def sample_drawing_layout(
    rng: Generator, width_px: int, height_px: int, spec: SceneSpec
) -> tuple[list[PlacedVessel], float]:
    """Return the vessels of a drawing that satisfies `spec`, and its disc radius in pixels."""
    vessel_count = (
        (1 if rng.random() < 0.94 else 2) if spec.vessel_count is None else spec.vessel_count
    )
    camera = Camera(
        width_px, height_px, 1, 0, height_px / 2, rng.normal(0, 2) * (rng.random() < 0.2)
    )
    fleet: list[PlacedVessel] = []
    radius_px = min(width_px, height_px) * sample_log_uniform(rng, 0.007, 0.08)
    for index in range(vessel_count):
        panel_px = np.array([width_px / vessel_count, height_px])
        group = _fit_to_panel(
            rng,
            _sample_group(rng, camera, spec),
            panel_px,
            (index + 0.5) * panel_px[0] - width_px / 2,
        )
        for placed in group:
            steps_px = np.abs(np.diff(np.sort(placed.lamps_px[:, 1])))
            stacked = np.abs(np.diff(placed.lamps_px[np.argsort(placed.lamps_px[:, 1]), 0])) < 1
            for step_px in steps_px[stacked & (steps_px > 2)]:
                radius_px = min(radius_px, step_px * rng.uniform(0.25, 0.5))
        fleet += group
    return fleet, max(radius_px, 1.5)


def _sample_group(rng: Generator, camera: Camera, spec: SceneSpec) -> list[PlacedVessel]:
    """Return one vessel, and sometimes its tows, at the origin with distorted length and beam."""
    vessel = spec.vessel or sample_vessel(rng, spec.status)
    aspect_deg = spec.aspect_deg
    if aspect_deg is None:
        side = 1 if rng.random() < 0.5 else -1
        choices = (0, 90, rng.uniform(4, 107), 180, rng.uniform(118, 180))
        aspect_deg = side * float(choices[np.searchsorted([0.3, 0.5, 0.75, 0.94], rng.random())])
    drawn_deg = aspect_deg
    if spec.aspect_deg is None and rng.random() < 0.35:
        # Illustrators rotate a vessel to separate overlapping lights, but show the same lights.
        is_side_view = 4 < abs(aspect_deg) < 112
        drawn_deg = (
            np.sign(aspect_deg) * rng.uniform(10, 120)
            if is_side_view
            else aspect_deg + rng.normal(0, 5)
        )
    vessel_rig = sample_rig(rng, vessel, tolerance=0.3)
    if rng.random() < 0.6:
        vessel_rig = _perturb_rig(rng, vessel_rig)
    top_height_m = max(lamp.up_m for lamp in vessel_rig.lamps) + 2
    length_scale = min(1, top_height_m * sample_log_uniform(rng, 0.8, 5) / vessel.length_m)
    beam_scale = top_height_m * sample_log_uniform(rng, 0.25, 1.3) / vessel_rig.beam_m
    pose = np.diag([length_scale, beam_scale, 1]) @ to_observer_frame(np.eye(3), drawn_deg)
    if rng.random() < 0.2:
        pose[:, 1:] = rotate_points(pose[:, 1:], rng.uniform(0, 14))  # seen from above

    def create_placed(member_rig: Rig, offset_m: Array) -> PlacedVessel:
        lamps = sample_visible_lamps(rng, member_rig, aspect_deg)
        if 45 < abs(aspect_deg) < 112 and rng.random() < 0.1:
            lamps += [lamp for lamp in member_rig.showing(180) if lamp not in lamps]
        return PlacedVessel(member_rig, aspect_deg, camera, offset_m @ pose, pose, lamps)

    group = [create_placed(vessel_rig, np.zeros(3))]
    tows = vessel.create_tows(vessel.length_m * rng.uniform(0.6, 1.5))
    # Without its tows, the variant with a tow on each side is identical to the basic variant.
    if tows and (vessel.tows_both_sides or rng.random() < 0.4):
        tow_rigs = [sample_rig(rng, tow, tolerance=0.3) for tow in tows]
        towline_m = vessel.length_m * rng.uniform(0.1, 1)
        group += starmap(create_placed, sample_tow_offsets_m(rng, vessel_rig, tow_rigs, towline_m))
    return group


def _perturb_rig(rng: Generator, vessel_rig: Rig) -> Rig:
    """Return `vessel_rig` with each light, or vertical line of lights, randomly displaced."""
    length_m, deck_m = vessel_rig.vessel.length_m, vessel_rig.deck_m
    top_height_m = max(lamp.up_m for lamp in vessel_rig.lamps) - deck_m
    side_up_m = min(lamp.up_m for lamp in vessel_rig.lamps)
    outboard_signal = sum(lamp.all_round and lamp.starboard_m != 0 for lamp in vessel_rig.lamps) > 3
    evenness = rng.random()
    heights = sorted({lamp.up_m for lamp in vessel_rig.lamps})
    offsets_m: dict[object, tuple[float, float, float]] = {}

    def move_lamp(lamp: Lamp) -> Lamp:
        is_sidelight = lamp.role in (Role.PORT_SIDELIGHT, Role.STARBOARD_SIDELIGHT)
        line_key = "sides" if is_sidelight else (lamp.all_round, lamp.forward_m)
        if line_key not in offsets_m:
            is_all_round = lamp.role is Role.ALL_ROUND
            offsets_m[line_key] = (
                length_m * rng.normal(0, 0.25 if is_sidelight else 0.12 if is_all_round else 0.04),
                vessel_rig.beam_m
                * rng.normal(0, 0.25)
                * (is_all_round and not outboard_signal and rng.random() < 0.25),
                top_height_m * (rng.uniform(-0.05, 0.3) if is_all_round else rng.normal(0, 0.03)),
            )
        forward_m, starboard_m, up_m = offsets_m[line_key]
        even_m = side_up_m + heights.index(lamp.up_m) * top_height_m / len(heights)
        return lamp._replace(
            forward_m=min(max(lamp.forward_m + forward_m, -0.55 * length_m), 0.55 * length_m),
            starboard_m=lamp.starboard_m + starboard_m,
            up_m=lamp.up_m + evenness * (even_m - lamp.up_m) + up_m,
        )

    return replace(vessel_rig, lamps=tuple(move_lamp(lamp) for lamp in vessel_rig.lamps))


def _fit_to_panel(
    rng: Generator, group: list[PlacedVessel], panel_px: Array, centre_px: float
) -> list[PlacedVessel]:
    """Return `group` scaled and translated to fit in a panel of size `panel_px`.

    `centre_px` is the panel's horizontal offset from the centre of the image.
    """
    points = []
    for placed in group:
        half_length_m, beam_m = placed.rig.vessel.length_m / 2, placed.rig.beam_m
        hull_m = [
            (half_length_m, 0, 0),
            (-half_length_m, beam_m / 2, 0),
            (-half_length_m, -beam_m / 2, 0),
        ]
        points.append(np.vstack([placed.lamps_m, hull_m]) @ placed.pose + placed.position_m)
    flat_m = np.vstack(points)[:, ::2]
    low_m, high_m = flat_m.min(0), flat_m.max(0)
    extent_m = np.maximum(high_m - low_m, 1)
    fill_fraction = rng.uniform(0.4, 0.85) if rng.random() < 0.8 else rng.uniform(0.12, 0.4)
    px_per_m = min(panel_px / extent_m) * fill_fraction
    shift_px = (panel_px * 0.86 - extent_m * px_per_m) * rng.triangular(-0.5, 0, 0.5, 2)
    right_m, up_m = (shift_px + np.array([centre_px, 0])) / px_per_m - (low_m + high_m) / 2
    scale = px_per_m * _CAMERA_DISTANCE_M / group[0].camera.focal_px
    shift_m = np.array([right_m, _CAMERA_DISTANCE_M / scale, up_m])
    flatten = np.array([scale, 0, scale])
    return [
        replace(
            placed,
            pose=placed.pose * flatten,
            position_m=placed.position_m * flatten + shift_m * scale,
        )
        for placed in group
    ]
