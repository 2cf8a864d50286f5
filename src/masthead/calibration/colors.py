"""Assesses whether the camera's night exposure and infrared mode preserve lights' colours."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from masthead.arrays import Array
from masthead.colregs import Color
from masthead.detection.pyramid import Pyramid
from masthead.report import Light

Legibility = Literal["readable", "monochrome", "overexposed", "faint", "unproven", "no_night"]
LEGIBILITY_MESSAGES: dict[Legibility, str] = {
    "readable": "readable: red or green lights were told from white",
    "monochrome": "NOT readable: all is of one hue, as in infrared (night) mode. Turn that off",
    "overexposed": "NOT readable: lights burn out to white. Lower the gain or the exposure",
    "faint": "NOT readable: lights are too faint. Raise the exposure, or the bit rate",
    "unproven": "not judged: no red or green light was seen. Record a vessel or a buoy",
    "no_night": "not judged: there is no dark picture",
}
MIN_LIGHT_COUNT, MAX_UNKNOWN_FRACTION = 5, 0.3
# In levels of 255: the chroma that compression alone adds, and the level of a clipped pixel.
CHROMA_NOISE_LEVEL, CLIPPED_LEVEL = 4, 245
MAX_NIGHT_MEDIAN_LEVEL, _PATCH_RADIUS_PX = 80, 6


class ColorAssessor:
    """Accumulates colour statistics over the night frames of a recording."""

    def __init__(self) -> None:
        self._counts = Counter[str]()

    def add_frame(self, pyramid: Pyramid, lights: Sequence[Light]) -> None:
        """Count the `lights` that were detected in `pyramid`, unless it shows daylight."""
        if pyramid.tones[2] > MAX_NIGHT_MEDIAN_LEVEL:
            return
        patches = [_extract_patch(pyramid[0], light) for light in lights]
        pixels = np.vstack([pyramid.thumbnail.reshape(-1, 3), *patches])
        self._counts.update(night_frames=1, color_frames=int(_has_several_hues(pixels)))
        for light, patch in zip(lights, patches, strict=True):
            is_unknown = light.color is Color.UNKNOWN
            self._counts.update(
                lights=1,
                red_or_green=int(light.color in (Color.RED, Color.GREEN)),
                unknown=int(is_unknown),
                clipped=int(is_unknown and patch.min(1).max() >= CLIPPED_LEVEL),
            )

    @property
    def legibility(self) -> Legibility:
        counts = self._counts
        if not counts["night_frames"]:
            return "no_night"
        if counts["lights"] >= MIN_LIGHT_COUNT:
            if not counts["color_frames"]:
                return "monochrome"
            if counts["unknown"] > MAX_UNKNOWN_FRACTION * counts["lights"]:
                return "overexposed" if 2 * counts["clipped"] > counts["unknown"] else "faint"
        return "readable" if counts["red_or_green"] >= MIN_LIGHT_COUNT else "unproven"


def _extract_patch(image: Array, light: Light) -> Array:
    """Return the pixels around `light` as rows of RGB."""
    left, top = (max(round(center) - _PATCH_RADIUS_PX, 0) for center in (light.x, light.y))
    size_px = 2 * _PATCH_RADIUS_PX
    return image[top : top + size_px, left : left + size_px].reshape(-1, 3)


def _has_several_hues(pixels: Array) -> bool:
    """Return whether `pixels` differ in hue. An infrared image is uniformly grey or pink."""
    unclipped = pixels[pixels.max(1) < CLIPPED_LEVEL].astype(float)
    _, axes = np.linalg.eigh(unclipped.T @ unclipped)
    return bool((np.hypot(*(unclipped @ axes[:, :2]).T) > CHROMA_NOISE_LEVEL).sum() > 3)
