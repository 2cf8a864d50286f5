"""A second set of camera faults, painted with Pillow. It shares no code with `degradations`."""

import io
import random
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from masthead.arrays import ImageArray


def _create_clouds(size_px: tuple[int, int], cell_count: int, rng: random.Random) -> Image.Image:
    """Return smooth grey noise from 0 to 255, with `cell_count` cells across."""
    grid = cell_count, max(2, cell_count * size_px[1] // size_px[0])
    cells = Image.frombytes("L", grid, rng.randbytes(grid[0] * grid[1]))
    return cells.resize(size_px, Image.Resampling.BICUBIC)


def _create_tint(size_px: tuple[int, int], level: float, rng: random.Random) -> Image.Image:
    return Image.new("RGB", size_px, tuple(round(level * rng.uniform(0.8, 1.1)) for _ in range(3)))


def paint_cloth(image: Image.Image, rng: random.Random) -> Image.Image:
    """Return a cover of grey level 25 to 160, whose blotches have two sizes."""
    level, depth = rng.uniform(25, 160), rng.uniform(0.2, 0.6)
    coarse, fine = (_create_clouds(image.size, rng.randint(*n), rng) for n in ((3, 10), (12, 40)))
    dark, light = (_create_tint(image.size, level * (1 + sign * depth), rng) for sign in (-1, 1))
    return Image.composite(dark, light, Image.blend(coarse, fine, rng.uniform(0.1, 0.6)))


def paint_blur(image: Image.Image, rng: random.Random) -> Image.Image:
    """Return `image` under a Gaussian blur whose deviation is 0.8 to 3% of its longer side."""
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(0.008, 0.03) * max(image.size)))


def paint_fog(image: Image.Image, rng: random.Random) -> Image.Image:
    """Return `image` with 2 to 10% of its contrast, in uneven fog of grey level 70 to 220."""
    level = rng.uniform(70, 220)
    dark, light = (Image.new("RGB", image.size, (round(level + step),) * 3) for step in (-8, 8))
    fog = Image.composite(dark, light, _create_clouds(image.size, rng.randint(2, 8), rng))
    softened = image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.004) * max(image.size)))
    return Image.blend(fog, softened, rng.uniform(0.02, 0.1))


def paint_sun(image: Image.Image, rng: random.Random) -> Image.Image:
    """Return `image` screened by stray light of level 220 to 250, and by a large white disc."""
    flare = Image.new("L", image.size, rng.randint(220, 250))
    center = rng.uniform(0.2, 0.8) * image.width, rng.uniform(0.1, 0.6) * image.height
    radius_px = rng.uniform(0.15, 0.4) * image.width
    ImageDraw.Draw(flare).circle(center, radius_px, 255)
    flare = flare.filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.6) * radius_px))
    return ImageChops.screen(image, flare.convert("RGB"))


PAINTED_DEGRADATIONS: dict[str, Callable[[Image.Image, random.Random], Image.Image]] = {
    "cloth": paint_cloth,
    "Gaussian blur": paint_blur,
    "thinner fog": paint_fog,
    "low sun": paint_sun,
}


def paint_degradation(image: ImageArray, kind: str, seed: int, *, caption: bool) -> ImageArray:
    """Return `image` with the fault `kind`, color noise, any `caption`, and JPEG compression."""
    rng = random.Random(seed)
    pixels = np.asarray(PAINTED_DEGRADATIONS[kind](Image.fromarray(image), rng))
    noise = np.random.default_rng(seed).standard_normal(pixels.shape, np.float32)
    painted = Image.fromarray((pixels + rng.uniform(0, 6) * noise).clip(0, 255).astype(np.uint8))
    if caption:
        font = ImageFont.load_default(max(8, round(rng.uniform(0.03, 0.06) * painted.height)))
        y, anchor = rng.choice(((0.03, "la"), (0.97, "ld")))
        origin = rng.uniform(0.01, 0.4) * painted.width, y * painted.height
        text = "05/11/2026 Thu 14:31:08 Bow"
        ImageDraw.Draw(painted).text(
            origin, text, "white", font, anchor, stroke_width=1, stroke_fill="black"
        )
    jpeg = io.BytesIO()
    painted.save(jpeg, "JPEG", quality=rng.randint(50, 95))
    return np.asarray(Image.open(jpeg))
