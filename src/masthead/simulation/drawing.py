"""Renders lights as the flat discs of books, flash cards and exams, clean or photographed."""

import string
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.colregs import Color
from masthead.simulation.fleet import PlacedVessel, SceneSpec, sample_log_uniform
from masthead.simulation.ground_truth import TrueLight
from masthead.simulation.optics import crop_window
from masthead.simulation.scene import Scene
from masthead.simulation.sensor import Sensor
from masthead.simulation.shapes import (
    FIXED_POINT_BITS,
    project_masts,
    project_outlines,
    sample_deckhouse_m,
    sample_smooth_noise,
)
from masthead.simulation.sketch import sample_drawing_layout

# A drawing's colour for each light is a random blend of these.
_PALETTES = {
    Color.WHITE: ((255, 255, 255), (255, 250, 205), (215, 228, 245), (225, 225, 225)),
    Color.RED: ((255, 0, 0), (200, 20, 30), (255, 85, 80), (240, 60, 20)),
    Color.GREEN: ((0, 255, 0), (0, 135, 40), (40, 225, 165), (130, 225, 80)),
    Color.YELLOW: ((255, 255, 0), (255, 185, 0), (250, 230, 80), (225, 200, 20)),
}
_BACKGROUND_TINTS = np.array(
    [(1, 1, 1), (0.25, 0.45, 1.5), (0, 0, 1.7), (0.6, 0.9, 1.3), (0.2, 1, 1.2)]
)
_CHARACTERS = list(string.ascii_letters + string.digits + "oOo0..,:?()<>-      ")


@dataclass(frozen=True)
class _DiscStyle:
    """The appearance of every disc in one drawing."""

    softness: float  # of the edge, as a fraction of the radius
    glow: float  # peak opacity
    glow_radius: float  # in radii
    pale_core: float  # how far the centre is blended toward white, 0 to 1
    rim: Array | None  # the outline's RGB
    ray_count: int  # lines through the centre

    def draw_disc(self, canvas: Array, x: float, y: float, radius_px: float, rgb: Array) -> None:
        """Draw a disc of colour `rgb` centred at (`x`, `y`) on `canvas`, in place."""
        half_size_px = radius_px * (3 + 3 * self.glow_radius) + 2
        patch, dx, dy = crop_window(canvas, x, y, half_size_px, half_size_px)
        distance_radii = np.sqrt(dx**2 + dy**2)[..., None] / radius_px
        alpha = (0.5 + (1 - distance_radii) / max(self.softness, 1 / radius_px)).clip(0, 1)
        fill = rgb + (255 - rgb) * self.pale_core * np.exp(-((distance_radii / 0.55) ** 2))
        if self.rim is not None:
            fill = fill + (self.rim - fill) * ((distance_radii - 0.82) * radius_px).clip(0, 1)
        glow = self.glow * np.exp(
            -((np.maximum(distance_radii - 0.8, 0) / self.glow_radius) ** 1.4)
        )
        if self.ray_count:
            angle = np.arctan2(dy, dx)
            spokes = np.abs(np.cos(self.ray_count * angle))[..., None] ** (20 * distance_radii + 1)
            glow = np.maximum(glow, spokes * (1.4 - distance_radii / 2).clip(0, 1))
        patch += np.maximum(rgb - patch, 0) * glow
        patch += (fill - patch) * alpha


def render_drawing(rng: Generator, width_px: int, height_px: int, spec: SceneSpec) -> Scene:
    """Return a random drawing of `width_px` by `height_px` whose vessels satisfy `spec`."""
    fleet, radius_px = sample_drawing_layout(rng, width_px, height_px, spec)
    background = _render_background(rng, width_px, height_px, fleet, radius_px)
    canvas: Array = background.astype(np.float32)
    disc_style = _DiscStyle(
        softness=rng.uniform(0.2, 1.4) if rng.random() < 0.35 else 0,
        glow=rng.uniform(0.1, 0.7) if rng.random() < 0.5 else 0,
        glow_radius=sample_log_uniform(rng, 0.3, 2),
        pale_core=rng.uniform(0.2, 1) if rng.random() < 0.25 else 0,
        rim=np.full(3, rng.choice([0, 90, 230])) if radius_px > 4 and rng.random() < 0.15 else None,
        ray_count=int(rng.choice([2, 3, 4, 6])) if rng.random() < 0.08 else 0,
    )
    palette = {
        color: rng.dirichlet([0.3] * 4) @ np.array(shades) for color, shades in _PALETTES.items()
    }
    has_reflections, size_log_std = rng.random() < 0.1, 0.15 * (rng.random() < 0.3)
    lights = []
    for vessel_index, placed in enumerate(fleet):
        water_y = placed.project_points(np.zeros((1, 3)))[0, 1]
        for lamp, (x, y) in zip(placed.lamps, placed.lamps_px, strict=True):
            size_px = radius_px * rng.lognormal(0, size_log_std)
            if has_reflections:
                patch, dx, dy = crop_window(
                    canvas, x, water_y + 8 * size_px, 2 * size_px, 6 * size_px
                )
                streak = np.exp(-((dx / size_px) ** 2) - (dy / size_px / 4) ** 2) * (
                    np.sin(dy * 1.5) + 1.5
                )
                patch += streak[..., None] * palette[lamp.color] * 0.12
            disc_style.draw_disc(canvas, x, y, size_px, palette[lamp.color])
            lights.append(TrueLight.from_lamp(lamp, vessel_index, x, y, size_px, visible=True))
    sensor = replace(Sensor.create_random(rng), monochrome=rng.random() < 0.03)
    if rng.random() < 0.2:  # photographed
        canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.4, 0.5 + radius_px / 4))
        glare = sample_smooth_noise(rng, height_px, width_px, 1, 1)[..., None]
        canvas = canvas * rng.uniform(0.7, 0.9) * rng.lognormal(0, 0.05, 3).astype(np.float32)
        canvas += (18 + 8 * glare) * rng.uniform(0.3, 1.5)
    else:
        sensor = replace(
            sensor, noise=0, jpeg_quality=sensor.jpeg_quality if rng.random() < 0.4 else None
        )
    image = sensor.degrade_image(canvas.clip(0, 255).astype(np.uint8), rng)
    return Scene(image, fleet, lights, is_drawing=True, monochrome=sensor.monochrome)


def _render_background(
    rng: Generator, width: int, height: int, fleet: list[PlacedVessel], radius_px: float
) -> Array:
    """Return the image behind the lights of `fleet`, whose discs have `radius_px`.

    Background colour, sea, silhouettes, stars, lettering and a border are each drawn at random.
    """
    background_rgb = (
        _BACKGROUND_TINTS[rng.integers(len(_BACKGROUND_TINTS))]
        * rng.uniform(0, 70)
        * (rng.random() < 0.65)
    )
    ramp = np.linspace(-1, 1, height)[:, None, None]
    shading = 1 + ramp * rng.uniform(-0.8, 0.8) * rng.integers(2)
    canvas = np.tile((background_rgb * shading).astype(np.uint8), (1, width, 1))

    def sample_shade(max_level: float) -> list[float]:
        return list(
            (_BACKGROUND_TINTS[rng.choice([0, 0, 3, 1])] * rng.uniform(0, max_level)).tolist()
        )

    if fleet and rng.random() < 0.4:
        water_y = int(
            fleet[0].project_points(np.zeros((1, 3)))[0, 1] - rng.exponential(height / 15)
        )
        cv2.rectangle(canvas, (0, water_y), (width, height), sample_shade(70), cv2.FILLED)
        if rng.random() < 0.4:
            cv2.line(canvas, (0, water_y), (width, water_y), sample_shade(170))
    if radius_px > 2.5 and rng.random() < 0.12:
        for x, y in rng.random((rng.integers(8, 60), 2)) * (width, height * 0.7):
            star_rgb = [rng.uniform(60, 220)] * 3
            cv2.circle(
                canvas, (int(x), int(y)), int(radius_px * rng.uniform(0, 0.3)), star_rgb, cv2.FILLED
            )
    if rng.random() < 0.55:
        fill, edge = sample_shade(130), sample_shade(230) if rng.random() < 0.4 else None
        for placed in fleet:
            polygons = project_outlines(placed, sample_deckhouse_m(rng, placed))
            for polygon in polygons:
                cv2.fillConvexPoly(canvas, polygon, fill, cv2.LINE_AA, FIXED_POINT_BITS)
            if edge:
                cv2.polylines(canvas, polygons, True, edge, 1, cv2.LINE_AA, FIXED_POINT_BITS)
            thickness = int(rng.integers(1, 2 + int(radius_px / 3)))
            cv2.polylines(
                canvas,
                project_masts(placed),
                False,
                edge or fill,
                thickness,
                cv2.LINE_AA,
                FIXED_POINT_BITS,
            )
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.4)):
        text = "".join(rng.choice(_CHARACTERS, int(sample_log_uniform(rng, 1, 35))))
        origin = (
            int(width * rng.uniform(0, 0.8)),
            int(height * rng.choice([0.09, 0.97, rng.random()])),
        )
        font_scale = sample_log_uniform(rng, 0.3, 0.4 + height / 500)
        rgb = (
            [rng.uniform(120, 255)] * 3 if rng.random() < 0.8 else rng.uniform(60, 255, 3).tolist()
        )
        cv2.putText(
            canvas,
            text,
            origin,
            int(rng.integers(5)),
            font_scale,
            rgb,
            int(rng.integers(1, 3)),
            cv2.LINE_AA,
        )
    if rng.random() < 0.2:
        border_rgb = [rng.uniform(100, 255)] * 3
        cv2.rectangle(
            canvas,
            (0, 0),
            (width - 1, height - 1),
            border_rgb,
            int(rng.integers(1, 2 + height // 16)),
        )
    return canvas
