"""Renders daylight strips of sky, distant shore and sea.

Houses and whitecaps, which resemble small boats, serve as hard negatives.
"""

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.simulation.fleet import sample_log_uniform
from masthead.simulation.shapes import sample_smooth_noise

_SKY_COLORS = np.array([(150, 190, 235), (205, 210, 215), (225, 200, 175), (120, 125, 135)])
_SEA_COLORS = np.array([(40, 75, 115), (70, 95, 90), (70, 155, 185), (165, 170, 175)])
_LAND_COLORS = np.array([(30, 50, 30), (60, 75, 45), (120, 110, 85), (35, 55, 85)])


def _apply_random_color(rng: Generator, palette: Array, brightness: Array) -> ImageArray:
    """Return an image of one random blend of `palette`, scaled per pixel by `brightness`."""
    rgb = rng.dirichlet([0.4] * len(palette)) @ palette
    return cv2.convertScaleAbs(cv2.transform(brightness, rgb[:, None]))


def render_strip(
    rng: Generator, height: int, width: int, land: ImageArray | None, sea: ImageArray | None
) -> tuple[ImageArray, Array]:
    """Return a `height` by `width` image, and the waterline's y coordinate in each column.

    `land` and `sea` are real textures of that size, or None to generate them.
    """

    def sample_noise(cell_height_px: float, cell_width_px: float) -> Array:
        return sample_smooth_noise(
            rng, height, width, height / cell_height_px, width / cell_width_px
        )

    def blend_layer(layer: ImageArray, alpha: Array) -> ImageArray:
        alpha = alpha.clip(0, 1).astype(np.float32)
        return np.asarray(cv2.blendLinear(layer, image, alpha, 1 - alpha))

    waterline_px = height * rng.uniform(0.1, 0.8) + rng.normal(0, 0.02) * (
        np.arange(width) - width / 2
    )
    below_waterline_px = (np.arange(height)[:, None] + 0.5 - waterline_px).astype(np.float32)
    clouds = sample_noise(20, 70) + 0.35 * sample_noise(5, 14)
    image = _apply_random_color(
        rng, _SKY_COLORS, 1 + clouds * np.float32(sample_log_uniform(rng, 0.003, 0.07))
    )
    haze_rgb = image[:1].mean((0, 1))

    if rng.random() < 0.7:
        profile = sample_noise(1e3, 200)[0] * 0.35 + sample_noise(1e3, 12)[0] * rng.uniform(0, 0.08)
        ridge_px = sample_log_uniform(rng, 4, 140) * (profile + rng.uniform(0.2, 1.2)).clip(0)
        if land is None:
            grain_px = sample_log_uniform(rng, 1.5, 6)
            foliage = sample_noise(grain_px, grain_px) + sample_noise(5 * grain_px, 9 * grain_px)
            land = _apply_random_color(
                rng, _LAND_COLORS, 1 + foliage * np.float32(rng.uniform(0.02, 0.25))
            )
            for x in rng.integers(
                width, size=int(sample_log_uniform(rng, 1, 70)) * rng.integers(2)
            ):
                y = int(waterline_px[x] - 4 - rng.exponential(0.3) * ridge_px[x])
                wall_rgb = rng.normal(rng.uniform(90, 240), 14, 3).tolist()
                corner = x + int(rng.integers(7)), y - int(rng.integers(4))
                cv2.rectangle(land, (x, y), corner, wall_rgb, -1)
        haze = rng.uniform(0, 0.7)
        land = cv2.transform(land, np.column_stack([np.eye(3) * (1 - haze), haze_rgb * haze]))
        image = blend_layer(land, below_waterline_px + ridge_px)

    if sea is None:
        proximity = (below_waterline_px / height).clip(0) + 0.15
        waves = sample_noise(rng.uniform(1, 2.5), rng.uniform(4, 16))
        brightness = 1 + (
            waves * proximity * rng.uniform(0, 0.25) + sample_noise(6, 200) * rng.uniform(0, 0.04)
        )
        if rng.random() < 0.3:
            brightness += (waves - rng.uniform(2, 2.8)).clip(0) * rng.uniform(0.5, 3)
        sea = _apply_random_color(rng, _SEA_COLORS, brightness.astype(np.float32))
    return blend_layer(sea, below_waterline_px / rng.uniform(1, 3) + 0.5), waterline_px
