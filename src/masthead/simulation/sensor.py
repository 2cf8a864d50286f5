"""Models a camera's sensor and encoder, from linear light to a compressed image."""

from dataclasses import dataclass
from typing import Self

import av
import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.simulation.fleet import sample_log_uniform
from masthead.simulation.optics import GAMMA


@dataclass(frozen=True)
class Sensor:
    noise: float  # amplitude in the shadows, of 255
    monochrome: bool
    jpeg_quality: int | None  # None for no JPEG compression
    crf: int | None = None  # H.264 constant rate factor; None for no H.264 compression

    @classmethod
    def create_random(cls, rng: Generator) -> Self:
        is_video = rng.random() < 0.45
        return cls(
            noise=0 if rng.random() < 0.1 else sample_log_uniform(rng, 0.4, 7),
            monochrome=rng.random() < 0.07,
            jpeg_quality=int(rng.integers(30, 96)) if not is_video and rng.random() < 0.7 else None,
            crf=int(rng.integers(18, 33)) if is_video else None,
        )

    @property
    def min_contrast(self) -> float:
        """The contrast with its background, of 255, that a light needs to exceed the noise."""
        return 22 + 5 * self.noise

    def convert_to_image(self, canvas: Array, rng: Generator) -> ImageArray:
        """Return linear `canvas` as an 8-bit image, with random white balance, gamma and noise."""
        if self.monochrome:
            # Without its infrared filter, a sensor sees a red lamp as brightly as a white one.
            canvas = cv2.transform(canvas, np.tile(rng.dirichlet([4, 4, 2]), (3, 1)))
        else:
            canvas = cv2.transform(canvas, np.diag(np.exp(rng.normal(0, [0.08, 0.02, 0.1]))))
        if rng.random() < 0.4:
            canvas = canvas / (1 + 0.7 * canvas) * 1.15  # highlight roll-off
        encoded = cv2.pow(np.clip(canvas, 1e-7, 1), 1 / rng.uniform(GAMMA - 0.15, GAMMA + 0.2))
        return self.degrade_image(cv2.convertScaleAbs(encoded, alpha=255), rng)

    def degrade_image(self, image: ImageArray, rng: Generator) -> ImageArray:
        """Return `image` with noise, blur, sharpening and compression applied."""
        height, width = image.shape[:2]
        if self.noise:
            grain_px = rng.uniform(1, 2)
            shape = int(height / grain_px) + 1, int(width / grain_px) + 1, 3
            noise = cv2.resize(rng.integers(0, 256, shape, np.uint8), (width, height))
            chroma_fraction = rng.uniform(0, 0.7)
            noise = cv2.transform(noise, chroma_fraction * np.eye(3) + (1 - chroma_fraction) / 3)
            gain = self.noise / 32
            image = cv2.addWeighted(image, 1, noise, gain, -127.5 * gain)
        if rng.random() < 0.25:
            image = cv2.GaussianBlur(image, (3, 3), rng.uniform(0.4, 0.7))  # simulates resampling
        if rng.random() < 0.35:
            amount = rng.uniform(0.2, 1)
            blurred = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 1.6))
            image = cv2.addWeighted(image, 1 + amount, blurred, -amount, 0)
        if self.monochrome:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        if self.jpeg_quality:
            bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
            jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
        return apply_h264_compression(image, self.crf) if self.crf else image


def apply_h264_compression(image: ImageArray, crf: int) -> ImageArray:
    """Return `image` after encoding at `crf` as the first frame of a video, and decoding."""
    height, width = image.shape[:2]
    padded: ImageArray = cv2.copyMakeBorder(
        image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE
    )
    encoder, decoder = (
        av.VideoCodecContext.create("libx264", "w"),
        av.VideoCodecContext.create("h264", "r"),
    )
    encoder.height, encoder.width = padded.shape[:2]
    encoder.pix_fmt, encoder.thread_count, decoder.thread_count = "yuv420p", 1, 1
    encoder.options = {"crf": str(crf), "preset": "veryfast", "tune": "zerolatency"}
    packets = [
        *encoder.encode(av.VideoFrame.from_ndarray(padded, "rgb24")),
        *encoder.encode(),
        None,
    ]
    (frame,) = (frame for packet in packets for frame in decoder.decode(packet))
    return np.ascontiguousarray(frame.to_ndarray(format="rgb24", threads=1)[:height, :width])
