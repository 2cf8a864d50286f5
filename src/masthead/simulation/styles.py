"""Renders reproducible scenes from a seed and an index."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from masthead.arrays import ImageArray
from masthead.simulation.drawing import render_drawing
from masthead.simulation.fleet import SceneSpec
from masthead.simulation.night import render_night
from masthead.simulation.scene import Scene

# Training seeds have two elements and these have three, so the random streams never coincide.
_STREAM_ID = 1


class Style(StrEnum):
    NIGHT = "night"
    DRAWING = "drawing"


def render_scene(
    style: Style,
    size_px: tuple[int, int],
    seed: int,
    index: int,
    spec: SceneSpec = SceneSpec(),  # noqa: B008
    shore_images: Sequence[ImageArray] = (),
) -> Scene:
    """Return scene `index` of the sequence that `seed` determines, constrained by `spec`.

    `size_px` is width and height. `shore_images` are used only by `Style.NIGHT`.
    """
    rng = np.random.default_rng([seed, index, _STREAM_ID])
    if style is Style.DRAWING:
        return render_drawing(rng, *size_px, spec)
    return render_night(rng, *size_px, spec, shore_images)
