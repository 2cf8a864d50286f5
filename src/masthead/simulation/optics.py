"""Models the image of a lamp through a lens. A canvas holds linear RGB, with white at 1."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.colregs import Color
from masthead.simulation.fleet import sample_log_uniform

GAMMA = 2.2
_TO_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)
# Each colour lies somewhere between two tints: white from amber to cold, green from leaf to cyan.
_TINTS = {
    Color.WHITE: ((1, 0.66, 0.33), (0.72, 0.95, 1.25)),
    Color.RED: ((1, 0.07, 0.02), (1, 0.01, 0.05)),
    Color.GREEN: ((0.1, 1, 0.08), (0.0, 1, 0.68)),
    Color.YELLOW: ((1, 0.42, 0.01), (1, 0.8, 0.05)),
}


def sample_tint(rng: Generator, color: Color) -> Array:
    """Return a random linear RGB value for a lamp of `color`."""
    first, second = np.array(_TINTS[color], np.float32)
    return np.asarray(first + rng.random() * (second - first))


def to_linear(image: ImageArray) -> Array:
    """Return the gamma-encoded 8-bit `image` as a float32 canvas."""
    return np.asarray(cv2.LUT(image, _TO_LINEAR))


def crop_window(
    canvas: Array, x: float, y: float, half_width: float, half_height: float
) -> tuple[Array, Array, Array]:
    """Return a view of `canvas` around (`x`, `y`), and its pixel centres' x and y offsets.

    The view is clipped to the canvas, so it may be empty. The offsets broadcast to its shape.
    """
    height, width = canvas.shape[:2]
    left, right = (min(max(int(edge), 0), width) for edge in (x - half_width, x + half_width + 1))
    top, bottom = (
        min(max(int(edge), 0), height) for edge in (y - half_height, y + half_height + 1)
    )
    dx = np.arange(left, right, dtype=np.float32) + np.float32(0.5 - x)
    dy = np.arange(top, bottom, dtype=np.float32) + np.float32(0.5 - y)
    return canvas[top:bottom, left:right], dx[None], dy[:, None]


@dataclass(frozen=True)
class Lens:
    """A point spread function: a Gaussian core of standard deviation `blur_px`, with halos."""

    blur_px: float
    halo: float  # amplitude relative to the core
    halo_falloff: float  # power-law exponent
    fog: float  # amplitude of a wide scattering halo
    crosstalk: float  # between colour channels, which is why a bright lamp clips to white
    smear: tuple[float, float]  # elongation from camera shake, and its angle in radians
    spike_count: int  # diffraction lines through the centre
    irregularity: float  # deviation from a circle, caused by lanterns, screens and rigging
    rng: Generator

    @classmethod
    def create_random(cls, rng: Generator, width_px: int) -> Self:
        """Return a random lens. Its maximum defocus grows with the image's `width_px`."""
        is_defocused = rng.random() < 0.25
        return cls(
            blur_px=sample_log_uniform(rng, 1.1, max(2.2, width_px / 250))
            if is_defocused
            else rng.uniform(0.5, 1.1),
            halo=0 if rng.random() < 0.08 else sample_log_uniform(rng, 0.008, 0.2),
            halo_falloff=rng.uniform(1.2, 2.2),
            fog=sample_log_uniform(rng, 2e-4, 4e-3) if rng.random() < 0.15 else 0,
            crosstalk=sample_log_uniform(rng, 0.01, 0.3),
            smear=(1 + rng.exponential(0.35) * (rng.random() < 0.3), rng.uniform(0, math.pi)),
            spike_count=int(rng.choice([2, 3, 4, 7])) if rng.random() < 0.15 else 0,
            irregularity=rng.uniform(0.05, 0.35) if rng.random() < 0.6 else 0,
            rng=rng,
        )

    def draw_lamp(
        self, canvas: Array, x: float, y: float, rgb: Array, size_px: float = 0
    ) -> tuple[float, float]:
        """Add a lamp of peak `rgb` and source radius `size_px` at (`x`, `y`) on `canvas`.

        Return its apparent radius in pixels and its contrast with the background, from 0 to 255.
        """
        sigma = math.hypot(self.blur_px, size_px)
        peak = float(rgb.max())
        half_size_px = 4.5 * sigma * self.smear[0]
        halo_radius_px = 2 * sigma * (peak * self.halo / 4e-4) ** (0.5 / self.halo_falloff)
        fog_radius_px = 10 * sigma * (peak * self.fog / 4e-4) ** 0.4
        half_size_px = min(max(half_size_px, halo_radius_px, fog_radius_px), 40 + 25 * sigma)
        patch, dx, dy = crop_window(canvas, x, y, half_size_px, half_size_px)
        if not (0 <= x < canvas.shape[1] and 0 <= y < canvas.shape[0]):
            return sigma, 0.0
        cos, sin = math.cos(self.smear[1]), math.sin(self.smear[1])
        along, across = (dx * cos + dy * sin) / self.smear[0], dy * cos - dx * sin
        distance_squared = (along**2 + across**2) / sigma**2
        angle = np.arctan2(across, along)
        core_distance_squared = distance_squared
        if self.irregularity:
            lobes = (
                self.rng.normal() * np.cos(harmonic * angle + self.rng.uniform(0, 7))
                for harmonic in (1, 2, 3)
            )
            core_distance_squared = distance_squared * np.exp(self.irregularity * sum(lobes))
        glow = (
            self.halo * (1 + (distance_squared + core_distance_squared) / 8) ** -self.halo_falloff
        )
        if self.spike_count:
            rays = np.abs(np.cos(self.spike_count * angle)) ** 12
            glow *= 0.6 + 4 * rays * distance_squared / (distance_squared + 10)
        if self.fog:
            glow += self.fog * (1 + distance_squared / 100) ** -1.25
        point_spread = np.exp(-np.minimum(core_distance_squared / 2, 40)) + glow * np.maximum(
            1 - (dx**2 + dy**2) / half_size_px**2, 0
        )
        core_mask = point_spread > point_spread.max() / 2
        background = min(float(patch[core_mask].max(-1).mean()), 1)
        # Light that saturates one channel leaks into the others.
        leakage = self.crosstalk * np.maximum(point_spread * peak - 0.7, 0)
        patch += (
            point_spread[..., None] * (rgb + 0.02 * rgb.mean()).astype(np.float32)
            + leakage[..., None]
        )
        peak_level, background_level = (
            min(background + peak * float(point_spread.max()), 1) ** (1 / GAMMA),
            background ** (1 / GAMMA),
        )
        radius_threshold = (
            (0.6 * peak_level + 0.4 * background_level) ** GAMMA - background
        ) / peak
        radius_px = math.sqrt(max(int((point_spread > radius_threshold).sum()), 1) / math.pi)
        return min(radius_px, 8 * sigma), 255 * (peak_level - background_level)
