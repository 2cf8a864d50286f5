"""Measures how often a lone white light on the horizon is a contact, beside distractors.

    python benchmarks/lone_light.py

The images are painted here with Pillow. They share no code with the simulator or the training data.
"""

import argparse
import io
import math
import random
from collections import Counter
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from masthead import Lookout

SIZES_PX = ((640, 360), (1280, 720), (1280, 720), (1920, 1080))
RADII_PX = (2, 3, 4, 5, 6, 7, 8)
WHITES = ((255, 255, 255), (255, 244, 224), (232, 240, 255), (225, 225, 225))


def paint_background(rng: random.Random) -> tuple[Image.Image, int]:
    """Return a night sky above a darker sea, or a black image, and the horizon's row."""
    width, height = rng.choice(SIZES_PX)
    horizon_y = round(height * rng.uniform(0.4, 0.65))
    level = rng.choice((0, 6, 12, 20, 32))
    sky = (round(0.7 * level), round(0.85 * level), round(1.3 * level))
    image = Image.new("RGB", (width, height), sky)
    image.paste(tuple(value // 2 for value in sky), (0, horizon_y, width, height))
    return image, horizon_y


def paint_disc(
    image: Image.Image,
    centre: tuple[int, int],
    radius_px: int,
    color: tuple[int, ...],
    blur_px: float,
) -> None:
    """Brighten `image` with a disc that is blurred by `blur_px`."""
    half_px = radius_px + math.ceil(3 * blur_px) + 1
    box = (centre[0] - half_px, centre[1] - half_px, centre[0] + half_px, centre[1] + half_px)
    layer = Image.new("RGB", (2 * half_px, 2 * half_px))
    ImageDraw.Draw(layer).circle((half_px, half_px), radius_px, color)
    blurred = layer.filter(ImageFilter.GaussianBlur(blur_px))
    image.paste(ImageChops.screen(image.crop(box), blurred), box)


def paint_caption(rng: random.Random, image: Image.Image, horizon_y: int) -> None:
    font = ImageFont.load_default(round(image.height * rng.uniform(0.028, 0.05)))
    clock = f"2026-11-{rng.randint(10, 30)} 23:{rng.randint(10, 59)}:{rng.randint(10, 59)}"
    draw = ImageDraw.Draw(image)
    x, anchor = rng.choice(((16, "la"), (image.width - 16, "ra")))
    draw.text((x, 10), clock, "white", font, anchor)
    if rng.random() < 0.5:
        draw.text((16, image.height - 12), "CAM 2 Foredeck", "white", font, "ld")


def paint_stars(rng: random.Random, image: Image.Image, horizon_y: int) -> None:
    for _ in range(rng.randint(20, 150)):
        centre = rng.randrange(image.width), rng.randrange(round(0.85 * horizon_y))
        paint_disc(image, centre, 1, (rng.randint(50, 200),) * 3, rng.uniform(0.3, 0.8))


def paint_moon(rng: random.Random, image: Image.Image, horizon_y: int) -> None:
    radius_px = round(image.width * rng.uniform(0.006, 0.022))
    centre = rng.randrange(image.width), round(horizon_y * rng.uniform(0.15, 0.55))
    paint_disc(image, centre, 2 * radius_px, (36, 36, 40), radius_px)
    paint_disc(image, centre, radius_px, (245, 242, 225), 0.8)


DISTRACTORS: dict[str, tuple[Callable[[random.Random, Image.Image, int], None], ...]] = {
    "nothing": (),
    "a caption": (paint_caption,),
    "stars": (paint_stars,),
    "the moon": (paint_moon,),
    "all three": (paint_stars, paint_moon, paint_caption),
}


def paint_scene(
    rng: random.Random, distractor: str, radius_px: int
) -> tuple[np.ndarray, tuple[int, int]]:
    """Return an RGB image with a white light of `radius_px`, and the light's centre."""
    image, horizon_y = paint_background(rng)
    for paint_distractor in DISTRACTORS[distractor]:
        paint_distractor(rng, image, horizon_y)
    centre = round(image.width * rng.uniform(0.05, 0.95)), horizon_y + rng.randint(-10, 4)
    color = rng.choice(WHITES)
    if rng.random() < 0.5:
        paint_disc(image, centre, 2 * radius_px, tuple(v // 4 for v in color), 1.2 * radius_px)
    paint_disc(image, centre, radius_px, color, rng.choice((0, 0.6, 0.3 * radius_px)))
    noise = np.random.default_rng(rng.getrandbits(32)).standard_normal(
        (image.height, image.width, 1), np.float32
    )
    pixels = (np.asarray(image) + rng.choice((0, 1.5, 3)) * noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.6:
        jpeg = io.BytesIO()
        Image.fromarray(pixels).save(jpeg, "JPEG", quality=rng.randint(60, 95))
        pixels = np.asarray(Image.open(jpeg))
    return pixels, centre


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20, help="images per distractor and radius")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--light-model", default="lights")
    arguments = parser.parse_args()
    lookout, rng = Lookout(light_model=arguments.light_model), random.Random(arguments.seed)
    image_count = arguments.count * len(RADII_PX)
    print("| Also in the image | Images | The light is a contact | Other contacts an image |")
    print("|---|---|---|---|")
    for distractor in DISTRACTORS:
        counts: Counter[str] = Counter()
        for radius_px in RADII_PX * arguments.count:
            image, centre = paint_scene(rng, distractor, radius_px)
            report = lookout.look(image)
            ids = {
                light.contact
                for light in report.lights
                if light.contact is not None and math.dist((light.x, light.y), centre) <= radius_px
            }
            counts["found"] += bool(ids)
            counts["other"] += len(report.contacts) - bool(ids)
        recall, other = counts["found"] / image_count, counts["other"] / image_count
        print(f"| {distractor} | {image_count} | {recall:.1%} | {other:.2f} |", flush=True)


if __name__ == "__main__":
    main()
