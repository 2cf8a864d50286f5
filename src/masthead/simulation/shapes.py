"""Hull and mast outlines and smooth noise, shared by night scenes and drawings."""

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.colregs import Role, Status
from masthead.simulation.fleet import PlacedVessel

# The `shift` argument of OpenCV's drawing functions: fractional bits in a coordinate.
FIXED_POINT_BITS = 4


def to_fixed_point(points_px: Array) -> Array:
    """Return `points_px` as OpenCV fixed-point coordinates.

    Pixel centres are at half-integers in `points_px`, and at integers in OpenCV.
    """
    return np.rint((np.clip(points_px, -1e5, 1e5) - 0.5) * 2**FIXED_POINT_BITS).astype(np.int32)


def sample_smooth_noise(
    rng: Generator, height: int, width: int, rows: float, columns: float
) -> Array:
    """Return `height` by `width` noise of about unit variance.

    It is interpolated from about `rows` by `columns` independent samples.
    """
    cells = rng.standard_normal((int(rows) + 2, int(columns) + 2), np.float32)
    return cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC)


def sample_deckhouse_m(rng: Generator, placed: PlacedVessel) -> tuple[float, float, float]:
    """Return a random deckhouse's aft end and forward end from midships, and its top height."""
    length_m, deck_m = placed.rig.vessel.length_m, placed.rig.deck_m
    aft_m = length_m * (rng.uniform(-0.45, -0.3) if length_m > 60 else rng.uniform(-0.3, 0.05))
    mast_height_m = max(lamp.up_m for lamp in placed.rig.lamps) - deck_m
    height_fraction = 0.08 if placed.rig.vessel.status is Status.SAILING else rng.uniform(0.2, 0.5)
    return (
        aft_m,
        aft_m + length_m * rng.uniform(0.12, 0.35),
        deck_m + height_fraction * mast_height_m,
    )


def project_outlines(
    placed: PlacedVessel, deckhouse_extent_m: tuple[float, float, float]
) -> list[Array]:
    """Return convex fixed-point polygons for the hull, deckhouse and any sail of `placed`."""
    vessel_rig = placed.rig
    half_length_m, half_beam_m = vessel_rig.vessel.length_m / 2, vessel_rig.beam_m / 2
    solids = [
        [(half_length_m, 0, vessel_rig.deck_m * 1.3), (half_length_m * 0.88, 0, 0)]
        + [
            (x, y, z)
            for x in (-half_length_m, half_length_m / 2)
            for y in (-half_beam_m, half_beam_m)
            for z in (0, vessel_rig.deck_m)
        ],
        [
            (x, y * half_beam_m, z)
            for x in deckhouse_extent_m[:2]
            for y in (-0.75, 0.75)
            for z in (vessel_rig.deck_m, deckhouse_extent_m[2])
        ],
    ]
    if vessel_rig.vessel.status is Status.SAILING:
        top_m = max(lamp.up_m for lamp in vessel_rig.lamps)
        foot_m = vessel_rig.deck_m + 0.05 * top_m
        solids.append(
            [
                (half_length_m / 5, 0, top_m),
                (half_length_m / 5, 0, foot_m),
                (-half_length_m * 0.8, half_beam_m, foot_m),
            ]
        )
    return [
        cv2.convexHull(to_fixed_point(placed.project_points(np.array(solid))))[:, 0]
        for solid in solids
    ]


def project_masts(placed: PlacedVessel) -> list[Array]:
    """Return a fixed-point line from the deck to each masthead or all-round light of `placed`."""
    return [
        to_fixed_point(
            placed.project_points(
                np.array([(lamp.forward_m, 0, z) for z in (placed.rig.deck_m, lamp.up_m)])
            )
        )
        for lamp in placed.rig.lamps
        if lamp.all_round or lamp.role is Role.MASTHEAD
    ]
