"""Renders single lights on open water, among stars, the moon and their own glints."""

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.colregs import Color
from masthead.simulation.fleet import choose_option, sample_camera, sample_log_uniform
from masthead.simulation.ground_truth import TrueLight
from masthead.simulation.optics import Lens, crop_window, sample_tint
from masthead.simulation.scene import Scene
from masthead.simulation.seascape import Seascape
from masthead.simulation.sensor import Sensor
from masthead.simulation.shapes import sample_smooth_noise

_COLORS = (*[Color.WHITE] * 7, Color.RED, Color.GREEN, Color.YELLOW)


def render_open_water(rng: Generator, width_px: int, height_px: int, lens: Lens) -> Scene:
    """Return a scene with up to four lights near the horizon, each with no hull or other lamp.

    `lens` draws the stars and glints too, so only their position and brightness distinguish them.
    """
    seascape = Seascape(rng, sample_camera(rng, width_px, height_px), lens)
    sensor = Sensor.create_random(rng)
    if rng.random() < 0.3:  # a short exposure, or noise reduction, leaves no texture
        shade = 1 - seascape.sea_mask[..., None] * np.float32(rng.uniform(0, 0.9))
        seascape.canvas[:] = seascape.canvas[0, 0] * shade
    if rng.random() < 0.4:
        _draw_stars(rng, seascape)
    if rng.random() < 0.35:
        _draw_moon(rng, seascape)
    lights = [_draw_light(rng, seascape, sensor) for _ in range(rng.integers(1, 5))]
    image = sensor.convert_to_image(seascape.canvas, rng)
    return Scene(image, [], lights, monochrome=sensor.monochrome)


def _draw_light(rng: Generator, seascape: Seascape, sensor: Sensor) -> TrueLight:
    """Draw one light with its reflection on `seascape`, and return its ground truth."""
    color, x = choose_option(rng, _COLORS), rng.uniform(0, seascape.camera.width_px)
    is_near = rng.random() < 0.6
    size_px = sample_log_uniform(rng, 0.7, 6) if is_near else 0
    rgb = sample_tint(rng, color) * sample_log_uniform(rng, *(0.5, 10) if is_near else (0.04, 3))
    water_y = seascape.get_horizon_y(x) + rng.exponential(3 + 3 * size_px)
    y = water_y - rng.exponential(7 + 5 * size_px)
    radius_px, contrast = seascape.lens.draw_lamp(seascape.canvas, x, y, rgb, size_px)
    if rng.random() < 0.5:
        seascape.draw_reflection(x, y, water_y, rgb, seascape.lens.blur_px + size_px)
    if is_near and rng.random() < 0.2:
        _draw_glints(rng, seascape, x, water_y + 5 * radius_px, rgb, size_px)
    visible = contrast > sensor.min_contrast
    return TrueLight(x=x, y=y, radius_px=radius_px, color=color, visible=visible)


def _draw_glints(
    rng: Generator, seascape: Seascape, x: float, top_y: float, rgb: Array, size_px: float
) -> None:
    """Draw a widening column of sharp glints from (`x`, `top_y`) down, for a lamp of `rgb`."""
    length_px = rng.uniform(50, 200)
    for depth_px in rng.uniform(0, length_px, rng.integers(12, 40)):
        glint_x = x + rng.normal(0, 1 + size_px + 0.06 * depth_px)
        glint_rgb = rgb / rgb.max() * sample_log_uniform(rng, 0.05, 0.8)
        seascape.lens.draw_lamp(
            seascape.canvas, glint_x, top_y + depth_px, glint_rgb, size_px * rng.uniform(0, 0.3)
        )


def _draw_stars(rng: Generator, seascape: Seascape) -> None:
    """Draw a field of stars, which is denser and brighter than that of `Seascape.add_stars`."""
    brightness = sample_log_uniform(rng, 0.01, 0.15)
    for x in rng.uniform(0, seascape.camera.width_px, rng.integers(15, 80)):
        y = seascape.get_horizon_y(x) * rng.uniform(0, 0.8)
        rgb = sample_tint(rng, Color.WHITE) * min(brightness * rng.lognormal(0, 0.8), 0.5)
        seascape.lens.draw_lamp(seascape.canvas, x, y, rgb)


def _draw_moon(rng: Generator, seascape: Seascape) -> None:
    """Draw the moon in the upper half of the sky, with a random phase, exposure and glow."""
    x, radius_px = rng.uniform(0, seascape.camera.width_px), sample_log_uniform(rng, 7, 36)
    y = seascape.get_horizon_y(x) * rng.uniform(0.05, 0.5)
    patch, dx, dy = crop_window(seascape.canvas, x, y, 5 * radius_px, 5 * radius_px)
    distances_px = np.hypot(dx, dy)
    disc = (radius_px - distances_px).clip(0, 1)
    if rng.random() < 0.4:
        shadow_x, shadow_y = rng.normal(0, 0.7 * radius_px, 2)
        disc *= (np.hypot(dx - shadow_x, dy - shadow_y) - radius_px).clip(0, 1)
    disc *= np.exp(rng.uniform(0, 0.4) * sample_smooth_noise(rng, dy.size, dx.size, 16, 16))
    glow = sample_log_uniform(rng, 0.002, 0.1) * (1 - distances_px / (5 * radius_px)).clip(0) ** 4
    rgb = sample_tint(rng, Color.WHITE) * sample_log_uniform(rng, 0.4, 4)
    patch += (disc + glow)[..., None] * rgb
    if rng.random() < 0.5:
        seascape.draw_reflection(x, y, seascape.get_horizon_y(x), rgb, radius_px)
