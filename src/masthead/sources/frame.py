"""One image of a source, with its index and timestamp."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple, Self

import cv2
import numpy as np

from masthead.arrays import Array, ImageArray

DEFAULT_RATE_HZ = 25
_FULL_HD_PX = 1920 * 1080


class Luma(NamedTuple):
    """An image's brightness, as one upright uint8 plane of the same size."""

    pixels: Array
    colors: Array  # the same view at any resolution: its RGB image, or its red chroma plane
    black: int = 0
    white: int = 255

    @classmethod
    def from_image(cls, image: ImageArray) -> Luma:
        return cls(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), image)

    def sample_redness(self, xy: Array) -> Array:
        """Return the red chroma at each of `xy`, from -128 for green to 127 for red."""
        size = np.array(self.colors.shape[1::-1])
        columns, rows = (xy * size / self.pixels.shape[::-1]).clip(0, size - 1).astype(int).T
        samples = self.colors[rows, columns].astype(float)
        return samples - 128 if samples.ndim == 1 else (samples[:, 0] - samples[:, 1]) / 2


@dataclass(frozen=True)
class Frame:
    """A lazily converted image. `time_s` counts from the first frame, and is None if unknown."""

    source: str | None
    load: Callable[[], ImageArray]  # deferred, so that a worker thread does the conversion
    index: int = 0
    time_s: float | None = 0.0
    rate_hz: Fraction | None = None  # None for a still image
    live: bool = False  # from a camera, directly or through a recording
    lost: bool = False  # the camera sent no image, and `load` returns a blank one
    utc_s: float | None = None  # Unix time, from this computer's clock or a file's creation time
    dropped: int | None = None  # live frames skipped since the previous one
    follows_leap: bool = False  # `time_s` jumped forward, as it does when a clock is set
    load_luma: Callable[[], Luma] | None = None  # of a decoded video frame: far cheaper than `load`
    camera: str | None = None  # its name among `Settings.cameras`
    pixel_count: int = 0  # of a video file's decoded frame, which stays in memory with this object

    @property
    def frame_interval_s(self) -> float:
        """The nominal time between frames, for use where timestamps are missing or invalid."""
        return 1 / float(self.rate_hz or DEFAULT_RATE_HZ)

    def limit_buffered_count(self, frame_count: int) -> int:
        """Return `frame_count`, reduced for frames above 1080p to bound the buffer's memory."""
        return min(frame_count, math.ceil(frame_count * _FULL_HD_PX / max(self.pixel_count, 1)))

    def with_cache(self) -> Self:
        """Return a copy that keeps each image that it has loaded."""
        load_luma = self.load_luma and cache(self.load_luma)
        return replace(self, load=cache(self.load), load_luma=load_luma)

    def load_size_px(self) -> tuple[int, int]:
        """Return the image's width and height, without converting it to RGB if possible."""
        height, width = (self.load_luma().pixels if self.load_luma else self.load()).shape[:2]
        return width, height
