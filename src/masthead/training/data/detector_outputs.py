"""The light detector's output on rendered scenes, labelled with the ground truth."""

import os
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.random import Generator

from masthead.detection.lights import MIN_LIGHT_SCORE, LightDetector
from masthead.detection.pyramid import Pyramid
from masthead.evaluation.scenes import match_points
from masthead.geometry import rotate_points
from masthead.simulation.detections import CLUTTER, SimulatedDetections
from masthead.training.data.night_scenes import NightScene

_load_detector = cache(LightDetector)


def detect_scene_lights(
    night_scene: NightScene, model: str | os.PathLike[str]
) -> SimulatedDetections:
    """Return the lights that `model` detects in `night_scene`, with their vessels and roles."""
    scene = night_scene.scene
    lights, _ = _load_detector(os.fspath(model)).detect_lights(Pyramid(scene.image))
    matches = match_points(lights.xy, lights.scores, scene.lights)
    true_lights = [scene.lights[index] if index >= 0 else None for index in matches]
    # A single image cannot distinguish a buoy from a boat, so lights on buoys are dropped, as are
    # unmatched lights on unlabelled vessels.
    labelled_rows = [
        row
        for row, true_light in enumerate(true_lights)
        if (
            true_light.vessel is not None
            if true_light
            else not night_scene.is_unlabelled(lights.xy[row])
        )
    ]
    true_lights = [true_lights[row] for row in labelled_rows]
    return SimulatedDetections(
        lights[labelled_rows],
        np.array([true_light.vessel if true_light else CLUTTER for true_light in true_lights], int),
        [true_light.role if true_light else None for true_light in true_lights],
        scene.fleet,
        max(scene.image.shape),
    )


def iter_jittered_copies(
    rng: Generator, scene: SimulatedDetections, copy_count: int
) -> Iterator[SimulatedDetections]:
    """Yield `copy_count` randomly perturbed copies of `scene`, to prevent overfitting."""
    for _ in range(copy_count):
        lights, light_count = scene.lights.copy(), len(scene.lights)
        scale = rng.lognormal(0, 0.12)
        lights.xy[:] = rotate_points(lights.xy, rng.normal(0, 0.7)) * scale
        lights.xy[:] += rng.normal(0, 0.08, (light_count, 2))
        lights.radii_px[:] *= scale * rng.lognormal(0, 0.06, light_count)
        exponents = rng.lognormal(0, 0.15, light_count)
        lights.scores[:] = (lights.scores**exponents).clip(MIN_LIGHT_SCORE)
        lights.drawn_probabilities[:] **= exponents
        lights.color_probabilities[:] **= exponents[:, None]
        lights.color_probabilities[:] /= lights.color_probabilities.sum(1, keepdims=True)
        span_px = int(scene.span_px * rng.uniform(1, 3))  # as if cropped from a wider image
        yield SimulatedDetections(lights, scene.vessel_indices, scene.roles, scene.fleet, span_px)
