"""Draws what a camera adds to its image: captions, a recording dot and a logo."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.simulation.fleet import choose_option, sample_log_uniform

_ALPHABETS = (string.digits + ":-/ ", string.ascii_letters + string.digits + "  ")
_TEXT_COLORS = (*[(255, 255, 255)] * 5, (190, 190, 190), (255, 230, 0), (60, 255, 60))
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX)


def draw_caption(image: ImageArray, rng: Generator) -> None:
    """Draw a random timestamp or camera name on `image`, usually near its top or bottom edge."""
    height, width = image.shape[:2]
    text = "".join(rng.choice(list(_ALPHABETS[rng.integers(2)]), rng.integers(3, 24)))
    font, scale, thickness = int(rng.integers(5)), rng.uniform(0.3, 0.9), int(rng.integers(1, 3))
    (text_width, text_height), _ = cv2.getTextSize(text, font, scale, thickness)
    margin_px = int(rng.exponential(0.06 * height)) % (height // 2)
    x = int(rng.integers(max(width - text_width, 1)))
    y = text_height + margin_px if rng.random() < 0.5 else height - 2 - margin_px
    grey = int(rng.choice([0, 235, 255]))
    if rng.random() < 0.3:
        corners = (x - 2, y - text_height - 2), (x + text_width + 2, y + 3)
        cv2.rectangle(image, *corners, (255 - grey,) * 3, cv2.FILLED)
    color = rng.uniform(0, 255, 3).tolist() if rng.random() < 0.15 else (grey,) * 3
    cv2.putText(image, text, (x, y), font, scale, color, thickness, cv2.LINE_AA)


def add_overlays(rng: Generator, image: ImageArray) -> tuple[ImageArray, Array]:
    """Return a copy of `image` with overlays near its top and bottom, and each overlay's box.

    They have the sizes of a full-resolution frame, whereas `draw_caption` suits a reduced one.
    """
    image = image.copy()
    height, width = image.shape[:2]
    boxes = []
    for _ in range(rng.integers(1, 4)):
        overlay = _render_caption(rng) if rng.random() < 0.8 else _render_logo(rng)
        scale = min(sample_log_uniform(rng, 14, 56), height / 6) / len(overlay)
        interpolation = cv2.INTER_AREA if rng.random() < 0.75 else cv2.INTER_NEAREST
        overlay = cv2.resize(overlay, None, None, scale, scale, interpolation)[:, :width]
        rows, columns = overlay.shape[:2]
        margin = min(int(rng.exponential(0.02 * height)), height - rows)
        top = margin if rng.random() < 0.6 else height - rows - margin
        left = int((width - columns) * rng.beta(0.4, 0.4))
        region = image[top : top + rows, left : left + columns]
        region[:] = overlay if rng.random() < 0.15 else np.maximum(region, overlay)
        boxes.append((left, top, left + columns, top + rows))
    return image, np.array(boxes, float)


def _render_caption(rng: Generator) -> ImageArray:
    """Return a line of random text on black, sometimes after a recording dot."""
    text = "".join(rng.choice(list(choose_option(rng, _ALPHABETS)), rng.integers(3, 26)))
    font, thickness = choose_option(rng, _FONTS), int(rng.integers(1, 5))
    (text_width, text_height), descent = cv2.getTextSize(text, font, 1.5, thickness)
    dot_px = 2 * text_height if rng.random() < 0.25 else 0
    caption = np.zeros((text_height + descent + 12, dot_px + text_width + 12, 3), np.uint8)
    origin, color = (dot_px + 6, text_height + 6), choose_option(rng, _TEXT_COLORS)
    cv2.putText(caption, text, origin, font, 1.5, color, thickness, cv2.LINE_AA)
    if dot_px:
        centre, radius = (text_height, 6 + text_height // 2), text_height * rng.uniform(0.25, 0.45)
        cv2.circle(caption, centre, int(radius), (255, 20, 20), cv2.FILLED, cv2.LINE_AA)
    return caption


def _render_logo(rng: Generator) -> ImageArray:
    """Return a few random coloured rings and polygons on black."""
    logo = np.zeros((64, 96, 3), np.uint8)
    for _ in range(rng.integers(2, 5)):
        color, points = rng.integers(40, 256, 3).tolist(), rng.integers(4, (92, 60), (4, 2))
        if rng.random() < 0.4:
            cv2.circle(logo, (int(rng.integers(30, 66)), 32), int(rng.integers(16, 28)), color, 5)
        else:
            cv2.fillPoly(logo, [points.astype(np.int32)], color, cv2.LINE_AA)
    return logo
