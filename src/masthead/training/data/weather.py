"""Photometric augmentation of training images."""

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray

_MIN_DAYLIGHT_MEAN = 90


def augment_appearance(image: ImageArray, rng: Generator) -> ImageArray:
    """Return `image` with random lighting, haze, colour, blur, noise and JPEG artefacts.

    This keeps a network from recognizing the dataset by its appearance.
    """
    if rng.random() < 0.12:
        # One dataset has high local contrast, which would otherwise leak its vessel types.
        ycrcb = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
        ycrcb[..., 0] = cv2.createCLAHE(rng.uniform(2, 5), (4, 4)).apply(ycrcb[..., 0])
        image = cv2.cvtColor(ycrcb, cv2.COLOR_YCrCb2RGB)
    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.5, 1.4)
    color_matrix = saturation * np.eye(3) + (1 - saturation) / 3
    if rng.random() < 0.25:
        # rotates the hue
        color_matrix = color_matrix @ cv2.Rodrigues(np.full(3, rng.normal(0, 0.4)))[0]
    gain = np.exp(rng.normal(0, 0.06, 3) + rng.normal(-0.05, 0.2))
    if rng.random() < 0.06:
        gain *= rng.uniform(0.25, 0.6)
    haze = rng.uniform(0, 0.6) if rng.random() < 0.3 else 0
    airlight = (rng.uniform(110, 220) + rng.normal(0, 16, 3)) * haze
    image = cv2.transform(
        image, np.column_stack([color_matrix * gain[:, None] * (1 - haze), airlight])
    )
    if rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.3))
    if rng.random() < 0.08:
        noise = rng.integers(0, 256, image.shape, np.uint8)
        strength = rng.uniform(0.02, 0.1)
        image = cv2.addWeighted(image, 1, noise, strength, -128 * strength)
    if rng.random() < 0.12:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))])[1]
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return image


def maybe_simulate_night(image: ImageArray, rng: Generator) -> ImageArray:
    """Return `simulate_night` of a few daylight images, and otherwise `image`."""
    is_chosen = rng.random() < 0.07 and image[::8, ::8].mean() > _MIN_DAYLIGHT_MEAN
    return simulate_night(image, rng) if is_chosen else image


def simulate_night(image: ImageArray, rng: Generator) -> ImageArray:
    """Return the daylight `image` darkened and tinted, with clusters of lamps at random positions.

    The lamps are independent of the labels, so a network cannot take lit buildings for hulls by
    their lamps alone.
    """
    height, width = image.shape[:2]
    levels = np.linspace(0, 1, 256)[:, None] ** rng.uniform(1, 2.2)
    tone_curve = 255 * rng.uniform(0.2, 0.6) * levels * _compute_tint(rng.uniform(-0.5, 1.2))
    image = cv2.LUT(image, tone_curve.astype(np.uint8)[None])
    lamps = np.zeros_like(image)
    for _ in range(rng.integers(1, 5)):
        centre, std_px = rng.random(2) * (width, height), rng.uniform((20, 2), (200, 30))
        for x, y in rng.normal(centre, std_px, (rng.integers(1, 25), 2)):
            color = _compute_tint(rng.uniform(-0.4, 1.5)) * rng.uniform(120, 255)
            radius_px = int(rng.exponential(1.2))
            cv2.circle(lamps, (int(x), int(y)), radius_px, color.tolist(), cv2.FILLED)
    cores, halos = cv2.GaussianBlur(lamps, (3, 3), 0), cv2.blur(cv2.blur(lamps, (7, 7)), (7, 7))
    return cv2.add(image, cv2.addWeighted(cores, 1.3, halos, rng.uniform(0.5, 3), 0))


def _compute_tint(warmth: float) -> Array:
    """Return RGB gains of at most 1: blue for `warmth` below 0, white at 0 and amber at 1."""
    gains = np.array([1, 0.75, 0.45]) ** warmth
    return gains / gains.max()
