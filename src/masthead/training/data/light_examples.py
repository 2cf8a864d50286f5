"""Labelled patches for the light network, extracted at the proposal network's proposals."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.colregs import Color
from masthead.detection.light_detections import COLORS
from masthead.detection.light_proposals import RADII_PX, ProposalDetector
from masthead.detection.patches import extract_patches
from masthead.detection.pyramid import Pyramid
from masthead.training.data.night_scenes import SCENES_PER_CHUNK, NightScene, NightSceneSampler

_HARD_NEGATIVE_COUNT = 8  # always kept for each scene; the rest are subsampled
_load_proposal_detector = cache(ProposalDetector)


class LightExamples(NamedTuple):
    patches: Array
    features: Array
    is_light: Array
    weights: Array  # the inverse of the sampling probability, capped
    drawn_targets: Array  # 1 in a drawing, 0 in a camera image, 0.5 for a camera's flat discs
    colors: Array
    shapes: Array  # x and y offsets and log radius, in pixels of the proposal's level


def concatenate_examples(parts: Sequence[LightExamples]) -> LightExamples:
    return LightExamples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def generate_light_examples(sampler: NightSceneSampler, rng: Generator) -> LightExamples:
    """Return the labelled proposals of `SCENES_PER_CHUNK` scenes from `sampler`."""
    parts = (_label_proposals(rng, sampler.sample_scene(rng)) for _ in range(SCENES_PER_CHUNK))
    return concatenate_examples([examples for examples in parts if examples])


def _label_proposals(rng: Generator, night_scene: NightScene) -> LightExamples | None:
    """Return the positives and a subsample of the negatives, or None without proposals."""
    scene, pyramid = night_scene.scene, Pyramid(night_scene.scene.image)
    proposals = _load_proposal_detector()(pyramid)
    proposal_count, step_px = len(proposals.xy), 2.0**proposals.levels
    if not proposal_count:
        return None
    is_light, is_ignored = np.zeros(proposal_count, bool), night_scene.is_unlabelled(proposals.xy)
    colors, shapes = np.zeros(proposal_count, np.int64), np.zeros((proposal_count, 3), np.float32)
    if scene.lights:
        ground_truth = np.array(
            [
                (light.x, light.y, light.radius_px, light.visible, COLORS.index(light.color))
                for light in scene.lights
            ]
        )
        distances_px = np.linalg.norm(proposals.xy[:, None] - ground_truth[:, :2], axis=-1)
        # If two lights coincide, prefer the visible one.
        nearest = ground_truth[(distances_px + 1.0 * (1 - ground_truth[:, 3])).argmin(1)]
        offsets, radii = (nearest[:, :2] - proposals.xy) / step_px[:, None], nearest[:, 2] / step_px
        is_centred = np.linalg.norm(offsets, axis=1) < np.maximum(2.6, 0.8 * radii)
        fits_level = (radii < 1.4 * RADII_PX[1]) & ((radii > 0.8 * RADII_PX[0]) | (step_px == 1))
        is_light = is_centred & fits_level & (nearest[:, 3] > 0)
        is_ignored = (is_ignored | (is_centred & fits_level)) & ~is_light
        colors = nearest[:, 4].astype(np.int64)
        shapes = np.column_stack([offsets, np.log(radii)]).astype(np.float32)
    if scene.monochrome:
        colors[:] = COLORS.index(Color.UNKNOWN)
    # Proposals are sorted by descending score, so the first negatives are the hardest.
    negatives = np.flatnonzero(~is_light & ~is_ignored)
    keep_probabilities = np.ones(proposal_count, np.float32)
    keep_probabilities[negatives] = np.minimum(
        1, _HARD_NEGATIVE_COUNT / (1 + np.arange(len(negatives)))
    )
    rows = np.flatnonzero(~is_ignored & (rng.random(proposal_count) < keep_probabilities))
    columns = (
        is_light,
        np.minimum(1 / keep_probabilities, 4),
        np.full(proposal_count, 0.5 if night_scene.has_discs else scene.is_drawing, np.float32),
        colors,
        shapes,
    )
    return LightExamples(
        *(column[rows] for column in (*extract_patches(pyramid, proposals), *columns))
    )
