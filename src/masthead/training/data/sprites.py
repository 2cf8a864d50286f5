"""Sprites of small vessels, extracted from photographs or drawn, as premultiplied float RGBA."""

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.simulation.fleet import sample_log_uniform

SPRITE_PX = 80
_MARGIN_PX = 4


def extract_sprite(image: ImageArray, box: Array) -> Array | None:
    """Return a sprite of the pixels in `box` that differ from the background on either side.

    Return None if the background is not uniform, or the box is too small or at the edge of `image`.
    """
    scale = SPRITE_PX / max(*(box[2:] - box[:2]), 1)
    margin_px = _MARGIN_PX / scale
    left, top, right, bottom = (box + np.array([-margin_px, 0, margin_px, 0])).astype(int)
    if scale > 1.5 or left < 0 or right > image.shape[1] or (bottom - top) * scale < 8:
        return None
    crop = image[max(top, 0) : bottom, left:right]
    crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype("f4")
    sides = crop[:, : _MARGIN_PX - 1].mean(1), crop[:, 1 - _MARGIN_PX :].mean(1)
    side_difference = np.abs(sides[0] - sides[1]).mean()
    background = (
        sides[0][:, None]
        + np.linspace(0, 1, crop.shape[1])[:, None] * (sides[1] - sides[0])[:, None]
    )
    alpha = (
        ((np.abs(crop - background).max(-1) - 12 - side_difference) / 18).clip(0, 1).astype("f4")
    )
    alpha = cv2.morphologyEx(alpha, cv2.MORPH_CLOSE, np.ones((3, 3)))
    if side_difference > 12 or not 0.2 < alpha.mean() < 0.75:
        return None
    return np.dstack([crop * alpha[..., None], alpha])[:, _MARGIN_PX:-_MARGIN_PX]


def draw_sprite(rng: Generator) -> Array:
    """Return a random yacht or motor boat, with only the detail that shows at a few pixels."""
    canvas = np.zeros((SPRITE_PX, SPRITE_PX, 4), np.float32)

    def fill_polygon(points: list[tuple[float, float]], white_probability: float) -> None:
        """Fill `points`, given from amidships and the waterline as fractions of `SPRITE_PX`."""
        selector = rng.random()
        rgb = rng.normal(
            rng.uniform(170, 255) if selector < white_probability else rng.uniform(15, 110), 7, 3
        )
        if selector > 0.92:
            rgb = rng.uniform(0, 255, 3)
        corners = (np.array(points) * (1, -1) + (0.5, 1)) * (SPRITE_PX - 1)
        cv2.fillConvexPoly(canvas, corners.astype(np.int32), (*rgb.tolist(), 1))

    if rng.random() < 0.55:
        half_length, deck = sample_log_uniform(rng, 0.12, 0.42), rng.uniform(0.06, 0.14)
        masthead = rng.normal(0, 0.05), 1.0
        if rng.random() < 0.85:
            fill_polygon(
                [(0, deck * 1.5), (-half_length * rng.uniform(0.7, 1), deck * 1.6), masthead], 0.72
            )
            if rng.random() < 0.8:
                fill_polygon(
                    [(0.02, deck * 1.3), (half_length, deck), (masthead[0], rng.uniform(0.7, 1))],
                    0.72,
                )
        else:
            fill_polygon(
                [(-0.015, 0), (0.015, 0), (masthead[0] + 0.015, 1), (masthead[0] - 0.015, 1)], 0.6
            )
    else:
        half_length, deck = 0.5, sample_log_uniform(rng, 0.07, 0.35)
        aft, roof = rng.uniform(-0.45, 0), deck * rng.uniform(1.3, 2.7)
        fore = aft + rng.uniform(0.15, 0.45)
        fill_polygon([(aft, deck), (fore + 0.08, deck), (fore, roof), (aft + 0.03, roof)], 0.55)
        if rng.random() < 0.5:
            low, high = deck + (roof - deck) * np.array([0.4, 0.75])
            fill_polygon([(aft + 0.04, low), (fore, low), (fore, high), (aft + 0.04, high)], 0)
    fill_polygon(
        [
            (-half_length, 0),
            (half_length * 0.8, 0),
            (half_length, deck * 1.15),
            (-half_length, deck),
        ],
        0.55,
    )
    x, y, width, height = cv2.boundingRect(canvas[..., 3].astype(np.uint8))
    return canvas[y : y + height, x : x + width]


def paste_sprite(
    image: ImageArray, sprite: Array, x: float, water_y: float, size_px: float, rng: Generator
) -> Array | None:
    """Blend `sprite` into `image` with its waterline centre at (`x`, `water_y`); return its box.

    Return None, with `image` unchanged, if the sprite does not fit or has too little contrast.
    """
    size = np.array(sprite.shape[1::-1]) * size_px / max(sprite.shape) * rng.lognormal(0, 0.12, 2)
    # Position it on a grid of thirds of a pixel, so that its edges have subpixel offsets.
    subpixel_size = np.maximum((3 * size).astype(int), 5)
    corner = (3 * np.array([x, water_y]) - subpixel_size * (0.5, 1)).astype(int)
    (left, top), pad_before = np.divmod(corner, 3)
    pad_after = -(pad_before + subpixel_size) % 3
    width, height = (pad_before + subpixel_size + pad_after) // 3
    if min(left, top) < 0 or left + width > image.shape[1] or top + height > image.shape[0]:
        return None
    layer = cv2.resize(
        sprite[:, :: rng.choice([-1, 1])], tuple(subpixel_size), interpolation=cv2.INTER_AREA
    )
    layer = cv2.copyMakeBorder(
        layer, pad_before[1], pad_after[1], pad_before[0], pad_after[0], cv2.BORDER_CONSTANT
    )
    layer = cv2.resize(layer, (width, height), interpolation=cv2.INTER_AREA)
    region = image[top : top + height, left : left + width]
    brightness = rng.uniform(0.55, 1.1) if rng.random() < 0.75 else rng.uniform(0.1, 0.5)
    difference = (layer[..., :3] * brightness - layer[..., 3:] * region) * rng.uniform(0.35, 1)
    if np.abs(difference).max() < 14 + 1.5 * region.std((0, 1)).mean():
        return None
    region[:] = (region + difference).clip(0, 255)
    # Annotated boxes lie slightly outside the visible object.
    return np.concatenate([corner, corner + subpixel_size]) / 3 + 0.45 * np.array([-1, -1, 1, 1])
