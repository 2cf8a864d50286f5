"""A night video made from real photographs, which have far more lights than a rendered night."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from masthead.arrays import ImageArray
from masthead.detection.pyramid import Pyramid
from masthead.sources.images import read_image

IMAGE_DIRECTORIES = ("ships/exdark/images/val", "night/shore")
PHOTOGRAPHS_PER_DIRECTORY = 5
PAN_STEP_PX = 3
NOISE_STD = 3.0  # grey levels


def pan_night_photographs(
    data_directory: Path, frame_count: int, size_px: tuple[int, int]
) -> Iterator[ImageArray]:
    """Yield `frame_count` frames of `size_px` that pan across photographs, with sensor noise."""
    rng, (width, height) = np.random.default_rng(0), size_px
    photographs = _select_photographs(data_directory, rng)
    shots = np.array_split(np.arange(frame_count), len(photographs))
    for photograph, indices in zip(photographs, shots, strict=True):
        pan_width = width + PAN_STEP_PX * len(indices)
        scale = max(pan_width / photograph.shape[1], height / photograph.shape[0])
        image = cv2.resize(photograph, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        top = (len(image) - height) // 2
        for left in range(0, pan_width - width, PAN_STEP_PX):
            crop = image[top : top + height, left : left + width]
            noise = NOISE_STD * rng.standard_normal(crop.shape, np.float32)
            yield cv2.add(crop, noise, dtype=cv2.CV_8U)


def _select_photographs(data_directory: Path, rng: np.random.Generator) -> list[ImageArray]:
    """Return random night photographs from each of IMAGE_DIRECTORIES."""
    photographs = []
    for name in IMAGE_DIRECTORIES:
        images = map(read_image, rng.permutation(sorted((data_directory / name).iterdir())))
        night_images = (image for image in images if Pyramid(image).is_night)
        photographs += [next(night_images) for _ in range(PHOTOGRAPHS_PER_DIRECTORY)]
    return photographs
