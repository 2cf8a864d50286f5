"""Renders the background of a night scene: sky, sea, shore, stars and reflections."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.colregs import Color
from masthead.geometry import Camera
from masthead.simulation.fleet import choose_option, sample_log_uniform
from masthead.simulation.optics import Lens, crop_window, sample_tint, to_linear
from masthead.simulation.shapes import sample_smooth_noise

_SKY_TINTS = np.array(
    [
        (0.4, 0.6, 1.5),
        (0.9, 1, 1.1),
        (1.5, 0.9, 0.5),
        (1, 0.5, 1.4),
        (0.6, 1.1, 1.1),
        (0.2, 0.5, 2),
    ],
    np.float32,
)


class Seascape:
    """A linear RGB `canvas` of random sky and sea, to which the methods add in place."""

    def __init__(self, rng: Generator, camera: Camera, lens: Lens) -> None:
        self.rng, self.camera, self.lens = rng, camera, lens
        height, width = camera.height_px, camera.width_px
        self.slope = math.tan(math.radians(camera.roll_deg))
        columns = np.arange(width, dtype=np.float32) + 0.5
        self.horizon_px = camera.horizon_px + self.slope * (columns - width / 2)
        self.below_horizon_px = np.arange(height, dtype=np.float32)[:, None] + 0.5 - self.horizon_px
        self.sea_mask = self.below_horizon_px.clip(-0.5, 0.5) + 0.5
        self.is_calm = rng.random() < 0.12
        self.reflectance = 0 if rng.random() < 0.15 else sample_log_uniform(rng, 0.003, 0.12)
        self.waves = self._sample_waves()
        self.ambient = (
            sample_log_uniform(rng, 0.02, 0.2)
            if rng.random() < 0.2
            else sample_log_uniform(rng, 2e-4, 0.02)
        )
        self.canvas = self._render_sky_and_sea()
        if rng.random() < 0.08:
            self.canvas[:] = self.canvas[0, 0] * rng.integers(2)

    def _sample_waves(self) -> Array:
        """Return per-pixel wave noise whose scale grows toward the camera."""
        rng, width = self.rng, self.camera.width_px
        field = rng.standard_normal((256, 256), np.float32)
        depth_px = np.maximum(self.below_horizon_px, 0) + rng.uniform(20, 80)
        map_x = (np.arange(width, dtype=np.float32) - width / 2) / np.sqrt(depth_px)
        map_y = np.sqrt(depth_px) * rng.uniform(6, 16)
        map_x *= rng.uniform(0.5, 2.5)
        return np.asarray(
            cv2.remap(field, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        )

    def _render_sky_and_sea(self) -> Array:
        """Return a canvas of cloudy sky and rippled sea, with a glow at the horizon."""
        rng, (height, width) = self.rng, self.below_horizon_px.shape
        zenith_rgb, horizon_rgb = _SKY_TINTS[rng.integers(len(_SKY_TINTS), size=2)] * self.ambient
        glow = np.exp(-np.abs(self.below_horizon_px) / np.float32(height * rng.uniform(0.08, 0.6)))
        clouds = sample_smooth_noise(rng, height, width, 9, 4) + 0.4 * sample_smooth_noise(
            rng, height, width, 30, 14
        )
        sky = np.exp(clouds * np.float32(rng.uniform(0, 0.45)))
        sea = rng.uniform(0.15, 0.8) * np.exp(
            self.waves * (0.1 if self.is_calm else rng.uniform(0.1, 0.7))
        )
        brightness = sky + self.sea_mask * (sea - sky)
        colors = np.column_stack(
            [zenith_rgb * rng.uniform(0.2, 1), horizon_rgb * rng.uniform(0.6, 2)]
        )
        return cv2.transform(cv2.merge([brightness * (1 - glow), brightness * glow]), colors)

    def get_horizon_y(self, x: float) -> float:
        """Return the horizon's y coordinate at column `x`."""
        return self.camera.horizon_px + self.slope * (x - self.camera.width_px / 2)

    def draw_reflection(
        self, x: float, y: float, water_y: float, rgb: Array, size_px: float
    ) -> None:
        """Draw the reflection of a lamp at (`x`, `y`) whose waterline is at row `water_y`.

        It is a glitter path, or a mirror image if the sea is calm.
        """
        if not self.reflectance:
            return
        rng, above_px = self.rng, max(water_y - y, 1)
        if self.is_calm:
            centre_px, length_px = above_px, 1.5 * size_px + above_px * rng.uniform(0.04, 0.3)
        else:
            centre_px, length_px = (
                above_px * rng.uniform(0.8, 1.5) + 3,
                above_px * rng.uniform(0.5, 1.2) + 6,
            )
        width_px = size_px * rng.uniform(1, 2) + 0.03 * length_px
        patch, dx, dy = crop_window(
            self.canvas, x, water_y + centre_px, 6 * width_px, 2.5 * length_px
        )
        waves = crop_window(self.waves, x, water_y + centre_px, 6 * width_px, 2.5 * length_px)[0]
        dx = dx + self.slope * (dy + centre_px + above_px) + waves * (0.7 * width_px)
        glitter = np.exp(-0.5 * np.minimum((dx / width_px) ** 2 + (dy / length_px) ** 2, 60))
        glitter *= np.exp(waves[::-1] * (0.4 if self.is_calm else 1.5) - 0.5) * (dy + centre_px > 1)
        strength = self.reflectance * (3 if self.is_calm else 1) * (size_px / length_px) ** 0.4
        patch += glitter[..., None] * (rgb * min(strength, 1.2 / rgb.max())).astype(np.float32)

    def add_stars(self) -> None:
        rng, width = self.rng, self.camera.width_px
        for x in rng.uniform(0, width, rng.integers(8, 90)):
            y = self.get_horizon_y(x) * rng.uniform(0, 0.92)
            self.lens.draw_lamp(
                self.canvas,
                x,
                y,
                sample_tint(rng, Color.WHITE) * min(0.006 * rng.pareto(1) + 0.004, 0.3),
            )

    def add_moon(self) -> None:
        rng, width = self.rng, self.camera.width_px
        x = rng.uniform(0, width)
        y, size_px = self.get_horizon_y(x) * rng.uniform(0, 0.45), width / self.camera.fov_deg / 7
        rgb = sample_tint(rng, Color.WHITE) * sample_log_uniform(rng, 3, 30)
        self.lens.draw_lamp(self.canvas, x, y, rgb, size_px)
        self.draw_reflection(x, y, self.get_horizon_y(x), rgb, 2 * size_px)

    def add_generated_shore(self) -> None:
        """Add a random ridge with clusters and rows of shore lights."""
        rng, (height, width) = self.rng, self.below_horizon_px.shape
        shore_height_px = height * sample_log_uniform(rng, 0.008, 0.2)
        ridge = (
            sample_smooth_noise(rng, 1, width, 0, 3)[0] * 0.5
            + sample_smooth_noise(rng, 1, width, 0, 25)[0] * 0.08
        )
        ridge_px = shore_height_px * np.maximum(ridge + rng.uniform(0.2, 1), 0)
        land = (self.below_horizon_px + ridge_px).clip(0, 1) * (1 - self.sea_mask)
        self.canvas *= (1 - land * np.float32(rng.uniform(0.4, 0.95)))[..., None]
        land_columns = np.flatnonzero(ridge_px > 1)
        if not len(land_columns):
            return
        street_rgb = (
            np.array([1, 0.45, 0.08]) if rng.random() < 0.5 else sample_tint(rng, Color.WHITE)
        )
        intensity = sample_log_uniform(rng, 0.1, 3)
        for centre in rng.choice(land_columns, rng.integers(1, 5)):
            lamp_count, spread_px = (
                int(sample_log_uniform(rng, 7, 60)),
                width * sample_log_uniform(rng, 0.03, 0.25),
            )
            is_road = rng.random() < 0.35
            offsets = np.linspace(-1, 1, lamp_count) if is_road else rng.normal(0, 0.7, lamp_count)
            for x in centre + spread_px * offsets:
                if 0 <= x < width and ridge_px[int(x)] > 1:
                    y = (
                        self.get_horizon_y(x)
                        - ridge_px[int(x)] * (0.15 if is_road else rng.random() ** 2)
                        - 1
                    )
                    color_index = rng.choice(5, p=[0.55, 0.33, 0.06, 0.03, 0.03])
                    other_rgbs = (
                        sample_tint(rng, Color.WHITE),
                        sample_tint(rng, Color.RED),
                        sample_tint(rng, Color.GREEN),
                    )
                    rgb = (street_rgb, *other_rgbs, np.array([0.1, 0.3, 1]))[
                        0 if is_road else color_index
                    ]
                    rgb = rgb * intensity * rng.lognormal(0, 0.4 if is_road else 1.2)
                    self.lens.draw_lamp(self.canvas, x, y, rgb)
                    if rgb.max() > 1:
                        self.draw_reflection(x, y, self.get_horizon_y(x), rgb, self.lens.blur_px)

    def add_real_shore(self, shore_images: Sequence[ImageArray]) -> None:
        """Add a band from one of `shore_images` on the horizon, with its reflection."""
        rng, (height, width) = self.rng, self.below_horizon_px.shape
        shore = choose_option(rng, shore_images)
        scale = rng.uniform(0.25, 1)
        shore = cv2.resize(shore, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        waterline_row = shore.shape[0] * rng.uniform(0.5, 1)
        shore_height_px = min(waterline_row, height * sample_log_uniform(rng, 0.04, 0.5))
        columns = np.arange(width, dtype=np.float32) + rng.uniform(0, 2 * shore.shape[1])
        map_x = columns + self.sea_mask * self.waves * np.float32(rng.uniform(1, 5))
        map_y = waterline_row - np.abs(self.below_horizon_px) * (
            1 - self.sea_mask * np.float32(rng.uniform(0, 0.6))
        )
        band = to_linear(
            cv2.remap(shore, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        )
        mirrored = cv2.blur(band, (3, int(rng.integers(9, 41)))) * np.exp(self.waves)[..., None]
        fade = ((map_y - waterline_row + shore_height_px) / (0.3 * shore_height_px)).clip(0, 1)
        land, water = (fade * (1 - self.sea_mask))[..., None], (fade * self.sea_mask)[..., None]
        self.canvas += land * (band * np.float32(rng.uniform(0.3, 1.3)) - self.canvas)
        self.canvas += water * mirrored * np.float32(min(4 * self.reflectance, 0.5))
