"""Labelled sets of lights for the identifier, grouped by light count."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.classification.identifier import MAX_LIGHTS
from masthead.classification.results import ROLES, STATUSES, VIEWS, WAYS, to_aspect_bin
from masthead.colregs import Status
from masthead.colregs.vessels import STATUSES_SHOWING_WAY
from masthead.detection.light_detections import LightDetections
from masthead.simulation.detections import CLUTTER, SimulatedDetections, sample_detections
from masthead.simulation.fleet import PlacedVessel
from masthead.training.data.detector_outputs import detect_scene_lights, iter_jittered_copies
from masthead.training.data.night_scenes import NightSceneSampler

SCENES_PER_CHUNK = 1000
_RENDERED_PER_CHUNK, _COPIES_PER_RENDERED = 70, 6
_DROP_RATE = 0.5


class LightSets(NamedTuple):
    """A batch of scenes that all have the same light count."""

    lights: LightDetections
    span_px: Array
    labels: Array  # scene, light: vessel, role, status, aspect, view, length, way


def merge_by_light_count(parts: Iterable[tuple[int, LightSets]]) -> dict[int, LightSets]:
    """Concatenate the (light count, sets) pairs in `parts`, in order of light count."""
    by_count = defaultdict(list)
    for light_count, light_sets in parts:
        by_count[light_count].append(light_sets)
    return {
        light_count: LightSets(
            LightDetections.concatenate(part.lights for part in group),
            np.concatenate([part.span_px for part in group]),
            np.concatenate([part.labels for part in group]),
        )
        for light_count, group in sorted(by_count.items())
    }


def generate_light_sets(
    sampler: NightSceneSampler, light_model: str, rng: Generator
) -> dict[int, LightSets]:
    """Return one chunk of labelled scenes, keyed by light count.

    Most are simulated from geometry alone, which is cheap and covers the Rules. The rest are
    rendered and run through `light_model`, to include the detector's real errors.
    """
    simulated = (
        sample_detections(rng)
        for _ in range(SCENES_PER_CHUNK - _RENDERED_PER_CHUNK * _COPIES_PER_RENDERED)
    )
    scenes = [_drop_lights(rng, scene) for scene in simulated]
    for _ in range(_RENDERED_PER_CHUNK):
        scenes += iter_jittered_copies(
            rng, detect_scene_lights(sampler.sample_scene(rng), light_model), _COPIES_PER_RENDERED
        )
    parts = []
    for scene in scenes:
        if 0 < len(scene.lights) <= MAX_LIGHTS:
            vessel_labels = [_encode_vessel_labels(placed_vessel) for placed_vessel in scene.fleet]
            labels = [
                (CLUTTER, 0, 0, 0, 0, 0, 0)
                if role is None
                else (vessel_index, ROLES.index(role), *vessel_labels[vessel_index])
                for vessel_index, role in zip(scene.vessel_indices, scene.roles, strict=True)
            ]
            span_px = np.array([scene.span_px], np.float32)
            parts.append(
                (len(labels), LightSets(scene.lights[None], span_px, np.array([labels], np.int16)))
            )
    return merge_by_light_count(parts)


def _drop_lights(rng: Generator, scene: SimulatedDetections) -> SimulatedDetections:
    """Return `scene` with random lights removed, more of them if its mean score is low.

    In conditions that give low scores, the detector also misses lights entirely.
    """
    scores = scene.lights.scores[scene.vessel_indices != CLUTTER]
    keep_mask = rng.random(len(scene.lights)) > _DROP_RATE * (1 - scores).sum() / max(
        len(scores), 1
    )
    roles = list(compress(scene.roles, keep_mask))
    return replace(
        scene,
        lights=scene.lights[keep_mask],
        vessel_indices=scene.vessel_indices[keep_mask],
        roles=roles,
    )


def _encode_vessel_labels(placed_vessel: PlacedVessel) -> tuple[int, ...]:
    """Return the class indices of status, aspect, view, length and way."""
    vessel = placed_vessel.rig.vessel
    is_way_visible = (
        vessel.status in (*STATUSES_SHOWING_WAY, Status.ANCHORED, Status.AGROUND)
        or vessel.at_anchor
    )
    return (
        STATUSES.index(vessel.status),
        to_aspect_bin(placed_vessel.aspect_deg),
        VIEWS.index(placed_vessel.view),
        vessel.length_m >= 50,
        WAYS.index(vessel.making_way if is_way_visible else None),
    )
