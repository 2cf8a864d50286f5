"""Renders still images of vessels at night, with lens and sensor effects."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.colregs import Color, Status
from masthead.simulation.fleet import (
    PlacedVessel,
    SceneSpec,
    sample_camera,
    sample_fleet,
    sample_log_uniform,
)
from masthead.simulation.ground_truth import TrueLight
from masthead.simulation.optics import Lens, crop_window, sample_tint
from masthead.simulation.scene import Scene
from masthead.simulation.seascape import Seascape
from masthead.simulation.sensor import Sensor
from masthead.simulation.shapes import (
    FIXED_POINT_BITS,
    project_masts,
    project_outlines,
    sample_deckhouse_m,
)

# The signature of `Seascape.draw_reflection`.
ReflectionDrawer = Callable[[float, float, float, Array, float], None]
TRIAL_CRF = 28
_LENS_RADIUS_M = 0.05


def render_night(
    rng: Generator,
    width_px: int,
    height_px: int,
    spec: SceneSpec,
    shore_images: Sequence[ImageArray] = (),
    lens: Lens | None = None,
) -> Scene:
    """Return a random night scene of `width_px` by `height_px` that satisfies `spec`.

    `shore_images` are night photographs to use as shores in about half of the scenes. `lens`
    draws every lamp, and is random by default.
    """
    camera = sample_camera(rng, width_px, height_px, spec)
    lens = lens or Lens.create_random(rng, 0 if spec.trial else width_px)
    sensor = Sensor.create_random(rng)
    if spec.trial:
        sensor = replace(sensor, monochrome=False, jpeg_quality=None, crf=TRIAL_CRF)
    fleet = sample_fleet(rng, camera, spec)
    seascape = Seascape(rng, camera, lens)
    if rng.random() < 0.25:
        seascape.add_stars()
    if rng.random() < 0.05:
        seascape.add_moon()
    if shore_images and rng.random() < 0.5:
        seascape.add_real_shore(shore_images)
    elif rng.random() < (0.4 if shore_images else 0.5):
        seascape.add_generated_shore()
    for placed in sorted(fleet, key=lambda placed: -placed.range_m):
        if rng.random() < 0.85:
            _draw_hull(rng, seascape, placed)
    lights = draw_fleet_lights(rng, seascape.canvas, fleet, lens, sensor, seascape.draw_reflection)
    if spec.vessel_count is None and rng.random() < 0.15:
        lights.append(_draw_buoy(rng, seascape, sensor))
    return Scene(
        sensor.convert_to_image(seascape.canvas, rng), fleet, lights, monochrome=sensor.monochrome
    )


def draw_fleet_lights(
    rng: Generator,
    canvas: Array,
    fleet: Sequence[PlacedVessel],
    lens: Lens,
    sensor: Sensor,
    draw_reflection: ReflectionDrawer | None = None,
) -> list[TrueLight]:
    """Draw the navigation lights of `fleet` on `canvas`, and return their ground truth.

    `sensor` sets the contrast at which a light counts as visible.
    """
    lights = []
    exposure = sample_log_uniform(rng, 0.5, 25)
    for vessel_index, placed in enumerate(fleet):
        waterline = placed.project_points(placed.lamps_m * (1, 1, 0))
        # A near vessel is brighter, but exposure and lamp variation weaken the inverse-square law.
        intensity = exposure * (placed.px_per_m / 4) ** 0.7 * rng.lognormal(0, 0.4)
        tints = {lamp.color: sample_tint(rng, lamp.color) for lamp in placed.lamps}
        size_px = min(_LENS_RADIUS_M * placed.px_per_m, 8)
        for lamp, (x, y), (_, water_y) in zip(
            placed.lamps, placed.lamps_px, waterline, strict=True
        ):
            if rng.random() < 0.015:
                continue  # failed or occluded
            peak = intensity * (lamp.candela / 8) ** 0.4 * rng.lognormal(0, 0.35)
            rgb = tints[lamp.color] * min(peak, 150) * rng.lognormal(0, 0.04, 3)
            radius_px, contrast = lens.draw_lamp(canvas, x, y, rgb, size_px)
            if draw_reflection:
                draw_reflection(x, y, water_y, rgb, lens.blur_px + size_px)
            visible = contrast > sensor.min_contrast
            lights.append(TrueLight.from_lamp(lamp, vessel_index, x, y, radius_px, visible=visible))
    return lights


def _draw_hull(rng: Generator, seascape: Seascape, placed: PlacedVessel) -> None:
    """Draw the silhouette of `placed` on `seascape`, sometimes with lit windows and deck lights."""
    canvas, vessel_rig, px_per_m = seascape.canvas, placed.rig, placed.px_per_m
    aft_m, fore_m, roof_m = deckhouse_extent_m = sample_deckhouse_m(rng, placed)
    for outline in project_outlines(placed, deckhouse_extent_m):
        hull_rgb = seascape.ambient * sample_log_uniform(rng, 0.03, 1) * rng.lognormal(0, 0.15, 3)
        cv2.fillConvexPoly(canvas, outline, hull_rgb.tolist(), cv2.LINE_8, FIXED_POINT_BITS)
    if px_per_m > 3:
        mast_rgb = [seascape.ambient * sample_log_uniform(rng, 0.05, 1.5)] * 3
        cv2.polylines(
            canvas,
            project_masts(placed),
            False,
            mast_rgb,
            int(px_per_m / 6) + 1,
            cv2.LINE_8,
            FIXED_POINT_BITS,
        )
    if vessel_rig.vessel.status in (Status.SAILING, Status.TOWED):
        return
    near_side_m = vessel_rig.beam_m * 0.38 * np.sign(placed.aspect_deg)
    if rng.random() < 0.3:
        rgb = (
            sample_tint(rng, Color.WHITE)
            * np.array([1, 0.9, 0.7])
            * sample_log_uniform(rng, 0.02, 0.6)
        )
        half_px = px_per_m * rng.uniform(0.15, 0.45, 2)
        for up_m in np.arange(vessel_rig.deck_m + 1, roof_m, 2.6)[:4]:
            for forward_m in np.arange(aft_m + 0.6, fore_m, rng.uniform(1.2, 3))[:14]:
                if rng.random() < 0.7:
                    x, y = placed.project_points(np.array([[forward_m, near_side_m, up_m]]))[0]
                    patch, dx, dy = crop_window(canvas, x, y, *(half_px + 2))
                    coverage = (half_px[0] + 0.5 - abs(dx)).clip(0, 1) * (
                        half_px[1] + 0.5 - abs(dy)
                    ).clip(0, 1)
                    patch += coverage[..., None] * rgb * rng.uniform(0.5, 1)
    vessel = vessel_rig.vessel
    is_working = not vessel.making_way or vessel.status in (Status.TRAWLING, Status.FISHING)
    if rng.random() < (0.3 if is_working else 0.1):
        rgb = sample_tint(rng, Color.WHITE) * sample_log_uniform(rng, 0.2, 4)
        for _ in range(rng.integers(2, 8)):
            position_m = vessel.length_m * rng.uniform(-0.45, 0.35), near_side_m
            (x, y), (_, water_y) = placed.project_points(
                np.array(
                    [(*position_m, vessel_rig.deck_m + rng.uniform(0.8, 2.2)), (*position_m, 0)]
                )
            )
            # A deck light illuminates the deck, which a navigation light never does.
            patch, dx, dy = crop_window(canvas, x, y + px_per_m, 5 * px_per_m, 1.2 * px_per_m)
            illumination = np.exp(-((dx / (2 * px_per_m)) ** 2)) * (dy > -0.7 * px_per_m)
            patch += illumination[..., None] * rgb / rgb.max() * sample_log_uniform(rng, 0.02, 0.25)
            seascape.lens.draw_lamp(
                canvas, x, y, rgb * rng.lognormal(0, 0.4), min(0.1 * px_per_m, 6)
            )
            seascape.draw_reflection(x, y, water_y, rgb, seascape.lens.blur_px)


def _draw_buoy(rng: Generator, seascape: Seascape, sensor: Sensor) -> TrueLight:
    """Draw a buoy's light at a random position on `seascape`, and return its ground truth."""
    color = (Color.RED, Color.GREEN, Color.YELLOW, Color.WHITE)[rng.integers(4)]
    x = rng.uniform(0, seascape.camera.width_px)
    below_horizon_px = seascape.camera.height_px * sample_log_uniform(rng, 0.004, 0.1)
    water_y = seascape.get_horizon_y(x) + below_horizon_px
    y, rgb = water_y - rng.uniform(2, 14), sample_tint(rng, color) * sample_log_uniform(rng, 0.4, 8)
    radius_px, contrast = seascape.lens.draw_lamp(seascape.canvas, x, y, rgb)
    seascape.draw_reflection(x, y, water_y, rgb, seascape.lens.blur_px)
    return TrueLight(
        x=x, y=y, radius_px=radius_px, color=color, visible=contrast > sensor.min_contrast
    )
