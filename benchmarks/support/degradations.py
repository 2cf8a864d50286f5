"""Simulated camera faults, applied to real images to test the `blind` health state."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray


def _create_falloff(image: ImageArray, center: Array, radius: float) -> Array:
    """Return a Gaussian of peak 1. `center` and `radius` are fractions of the image's size."""
    y, x = (np.linspace(0, 1, side, dtype=np.float32) for side in image.shape[:2])
    return np.exp(-((x - center[0]) ** 2 + (y[:, None] - center[1]) ** 2) / radius**2)[..., None]


def apply_uniform_cover(image: ImageArray, rng: Generator) -> Array:
    """Return a tinted, vignetted field of grey level 10 to 220."""
    color = rng.uniform(10, 220) * rng.uniform(0.85, 1.15, 3)
    return color * _create_falloff(image, np.full(2, 0.5), rng.uniform(1, 4))


def apply_mottled_cover(image: ImageArray, rng: Generator) -> Array:
    """Return a field of grey level 40 to 200 with 4 to 24 blotches across, of 4 to 20% contrast."""
    height, width = image.shape[:2]
    column_count = rng.integers(4, 25)
    cells = rng.standard_normal((max(2, column_count * height // width), column_count))
    blotches = cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]
    color = rng.uniform(40, 200) * rng.uniform(0.85, 1.15, 3)
    return color * (1 + rng.uniform(0.04, 0.2) * blotches)


def apply_defocus(image: ImageArray, rng: Generator) -> Array:
    """Return `image` blurred by a disc whose radius is 3 to 6% of its longer side."""
    radius_px = round(rng.uniform(0.03, 0.06) * max(image.shape))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return cv2.filter2D(image.astype(np.float32), -1, disc / disc.sum())


def apply_fog(image: ImageArray, rng: Generator) -> Array:
    """Return `image` with at most 4% of its contrast, in fog of grey level 110 to 230."""
    transmission = rng.uniform(0, 0.04)
    gradient = np.linspace(1, rng.uniform(0.75, 1), len(image))[:, None, None]
    return transmission * image + (1 - transmission) * rng.uniform(110, 230) * gradient


def apply_glare(image: ImageArray, rng: Generator) -> Array:
    """Return `image` with at most 5% of its contrast, under a flare with a clipped core."""
    flare = _create_falloff(image, rng.uniform(0.2, 0.8, 2), rng.uniform(0.25, 0.7))
    stray_light = rng.uniform(150, 230) + rng.uniform(80, 300) * flare
    return rng.uniform(0, 0.05) * image + stray_light * (1, 0.98, 0.92)


DEGRADATIONS: dict[str, Callable[[ImageArray, Generator], Array]] = {
    "plain cover": apply_uniform_cover,
    "mottled cover": apply_mottled_cover,
    "defocus": apply_defocus,
    "fog": apply_fog,
    "glare": apply_glare,
}


def degrade_image(image: ImageArray, kind: str, rng: Generator, *, caption: bool) -> ImageArray:
    """Return `image` with the fault `kind`, sensor noise, any `caption`, and JPEG compression."""
    noise = rng.uniform(0.5, 4) * rng.standard_normal((*image.shape[:2], 1), np.float32)
    degraded = (DEGRADATIONS[kind](image, rng) + noise).clip(0, 255).astype(np.uint8)
    if caption:
        degraded = draw_caption(degraded, rng)
    jpeg = cv2.imencode(".jpg", degraded, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 95))))[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


def draw_caption(image: ImageArray, rng: Generator) -> ImageArray:
    """Return `image` with a clock in its top eighth and a camera name in its bottom eighth."""
    height, width = image.shape[:2]
    image, text_px = image.copy(), max(8, round(rng.uniform(0.025, 0.045) * height))
    scale = cv2.getFontScaleFromHeight(cv2.FONT_HERSHEY_SIMPLEX, text_px)
    top, bottom = rng.uniform(0.06, 0.11), rng.uniform(0.93, 0.98)
    for text, x, y in (("2026-03-14 22:07:51", 0.03, top), ("Camera 01", 0.7, bottom)):
        origin = round(x * width), round(y * height)
        cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 2)
    return image


def render_calm_sea(rng: Generator) -> ImageArray:
    """Return a sea with no waves under a cloudless sky, 15 to 80 grey levels apart. It is `ok`."""
    width = int(rng.choice([640, 1280, 1920]))
    height = width * 9 // 16
    x, y = np.linspace(-0.5, 0.5, width), np.linspace(0, 1, height)[:, None]
    depth = y - rng.uniform(0.25, 0.75) - rng.uniform(-0.15, 0.15) * x
    sky_level, contrast = rng.uniform(130, 230), np.exp(rng.uniform(np.log(15), np.log(80)))
    grey = sky_level - contrast * (depth > 0) - rng.uniform(0, 50) * np.abs(depth)
    grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.5, 1.5))
    grey += rng.uniform(0.5, 3) * rng.standard_normal(grey.shape)
    return (grey[..., None] * (0.9, 1, 1.1)).clip(0, 255).astype(np.uint8)
