"""Alternative ways to draw a lamp: as a flat disc, or as a lamp cut from a photograph.

Each is a `Lens`, so it draws a scene's navigation lights and its street lamps alike, and the style
carries no information about the label.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.simulation.fleet import choose_option, sample_log_uniform
from masthead.simulation.optics import GAMMA, Lens, crop_window, to_linear

CUTOUT_PX = 48
_CUTOUT_RADII = 4  # a cutout's half side, in radii of its lamp's core
_CORE_LEVEL, _MAX_SURROUND_LEVEL = 215, 120  # of 255
_CORE_RADII_PX = (1.5, 12)
_MAX_CUTOUTS_PER_IMAGE = 8
_MIN_WHITE_BALANCE = 0.3  # the smallest channel of a white lamp, relative to the largest


def extract_lamp_cutouts(image: ImageArray) -> list[Array]:
    """Return the round, isolated lamps of `image` as linear RGB squares of CUTOUT_PX.

    The background is subtracted, and each square fades to 0 at its inscribed circle.
    """
    levels = image.max(-1)
    _, _, stats, centres = cv2.connectedComponentsWithStats((levels > _CORE_LEVEL).view(np.uint8))
    distances = np.hypot(*(np.indices((CUTOUT_PX,) * 2) + 0.5 - CUTOUT_PX / 2)) / (CUTOUT_PX / 2)
    is_surround = (distances > 0.65) & (distances < 1)
    taper = (3 - 3 * distances).clip(0, 1).astype(np.float32)[..., None]
    cutouts: list[Array] = []
    for (_, _, width, height, area), centre in zip(stats[1:], centres[1:], strict=True):
        radius_px = math.sqrt(area / math.pi)
        is_round = area > 0.5 * max(width, height) ** 2
        if not (is_round and _CORE_RADII_PX[0] < radius_px < _CORE_RADII_PX[1]):
            continue
        side_px = round(2 * _CUTOUT_RADII * radius_px)
        square = cv2.resize(cv2.getRectSubPix(image, (side_px, side_px), centre), (CUTOUT_PX,) * 2)
        if square[is_surround].max() < _MAX_SURROUND_LEVEL:
            lamp = to_linear(square)
            lamp = (lamp - np.median(lamp[is_surround], axis=0)).clip(0) * taper
            cutouts.append(lamp / lamp.max())
    return cutouts[:_MAX_CUTOUTS_PER_IMAGE]


@dataclass(frozen=True)
class _SpriteLens(Lens):
    """Draws each lamp at the size and peak that a `Lens` would give it, in another shape."""

    def draw_lamp(
        self, canvas: Array, x: float, y: float, rgb: Array, size_px: float = 0
    ) -> tuple[float, float]:
        peak = float(rgb.max())
        radius_px = math.hypot(self.blur_px, size_px) * math.sqrt(2 * math.log(2 + 2 * peak))
        patch, dx, dy = crop_window(canvas, x, y, *(_CUTOUT_RADII * radius_px,) * 2)
        if not (0 <= x < canvas.shape[1] and 0 <= y < canvas.shape[0]):
            return radius_px, 0.0
        sprite = min(peak, 1.3) * self._render_sprite(dx, dy, radius_px, rgb / peak)
        background = min(float(np.median(patch.max(-1))), 1)
        patch += sprite
        peak_level = min(background + float(sprite.max()), 1) ** (1 / GAMMA)
        return radius_px, 255 * (peak_level - background ** (1 / GAMMA))

    def _render_sprite(self, dx: Array, dy: Array, radius_px: float, tint: Array) -> Array:
        """Return linear RGB with a peak near 1, at the offsets `dx` and `dy` from the centre."""
        raise NotImplementedError


@dataclass(frozen=True)
class DiscLens(_SpriteLens):
    """Draws flat discs, as defocus or a camera's noise reduction leaves them."""

    edge_fraction: float = 0  # the width of the disc's edge, relative to its radius

    def _render_sprite(self, dx: Array, dy: Array, radius_px: float, tint: Array) -> Array:
        distances_px = np.hypot(dx, dy)
        edge_px = max(self.edge_fraction * radius_px, 0.3)
        disc = (0.5 + (radius_px - distances_px) / edge_px).clip(0, 1) ** GAMMA
        glow = (1 - distances_px / (_CUTOUT_RADII * radius_px)).clip(0) ** (2 * self.halo_falloff)
        return np.asarray((disc + self.halo * glow)[..., None] * tint, np.float32)


@dataclass(frozen=True)
class CutoutLens(_SpriteLens):
    """Draws the results of `extract_lamp_cutouts`, rescaled and recoloured."""

    cutouts: Sequence[Array] = ()

    def _render_sprite(self, dx: Array, dy: Array, radius_px: float, tint: Array) -> Array:
        cutout = choose_option(self.rng, self.cutouts)
        scale = CUTOUT_PX / (2 * _CUTOUT_RADII * radius_px)
        if scale > 2:
            cutout = cv2.GaussianBlur(cutout, (0, 0), scale / 3)  # prevents aliasing
        mirror = self.rng.choice([-1, 1])
        map_x, map_y = (
            np.ascontiguousarray(offsets * scale + (CUTOUT_PX - 1) / 2, np.float32)
            for offsets in np.broadcast_arrays(mirror * dx, dy)
        )
        sprite = cv2.remap(cutout, map_x, map_y, cv2.INTER_LINEAR)
        if _is_white(tint) and _is_white(cutout.sum((0, 1))):
            return sprite
        # The core clips to white, and the halo has the lamp's colour.
        levels = sprite.max(-1, keepdims=True)
        whiteness = min(4 * self.crosstalk, 1) * levels**3
        return np.asarray(levels * (tint + (1 - tint) * whiteness), np.float32)


def _is_white(rgb: Array) -> bool:
    return bool(rgb.min() > _MIN_WHITE_BALANCE * rgb.max())


def sample_lens(
    rng: Generator, width_px: int, cutouts: Sequence[Array], sprite_probability: float
) -> Lens:
    """Return a random lens, which draws discs or `cutouts` with `sprite_probability`."""
    lens = Lens.create_random(rng, width_px)
    if rng.random() >= sprite_probability:
        return lens
    if cutouts and rng.random() < 0.6:
        return CutoutLens(**vars(lens), cutouts=cutouts)
    lens = replace(lens, halo=lens.halo * (rng.random() < 0.6))
    return DiscLens(**vars(lens), edge_fraction=sample_log_uniform(rng, 0.05, 1.5))
