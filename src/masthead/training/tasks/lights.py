"""The training task for the light network."""

import math
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from masthead.datasets.provenance import get_data_source, list_data_sources
from masthead.detection.light_detections import COLORS
from masthead.detection.patches import FEATURE_COUNT, PATCH_LEVELS, PATCH_PX, TONE_COUNT
from masthead.training.data.light_examples import (
    LightExamples,
    concatenate_examples,
    generate_light_examples,
)
from masthead.training.data.night_scenes import SCENES_PER_CHUNK, NightSceneSampler
from masthead.training.data.pool import generate_in_parallel
from masthead.training.networks.lights import LightNet
from masthead.training.recipes import Recipe
from masthead.training.tasks.base import TaskContext, TrainingTask


class LightTask(TrainingTask):
    network: LightNet
    recipe = Recipe(4e-3, 384, steps=16_000, weight_decay=0.1)

    def __init__(self, context: TaskContext) -> None:
        config, datasets, shore_paths = context.config, context.datasets, context.shore_paths
        self._build_network(
            context,
            classes=list(COLORS),
            inputs={
                "patches": [None, len(PATCH_LEVELS), PATCH_PX, PATCH_PX, 3],
                "facts": [None, FEATURE_COUNT],
            },
            data=[get_data_source("rendered"), *list_data_sources(datasets, shore_paths)],
        )
        sampler = NightSceneSampler.from_datasets(datasets, shore_paths)
        chunk_count = math.ceil((config.scenes or 30_000) / SCENES_PER_CHUNK)
        chunks = generate_in_parallel(
            partial(generate_light_examples, sampler), chunk_count, config.seed
        )
        self.examples = concatenate_examples(list(chunks))

    def sample_batch(self, rng: Generator) -> list[Tensor]:
        rows = rng.integers(len(self.examples.patches), size=self.recipe.batch_size)
        examples = LightExamples(*(column[rows] for column in self.examples))
        half = self.recipe.batch_size // 2  # a single light is invariant to mirroring
        examples.patches[:half] = examples.patches[:half, :, :, ::-1]
        examples.shapes[:half, 0] *= -1
        # Jitter the widest patch, from which the network could otherwise memorize the scene.
        for part in np.array_split(examples.patches[:, -1], 8):
            row_indices, column_indices = (
                np.arange(PATCH_PX) + rng.integers(-n, n + 1) for n in (1, 2)
            )
            part[:] = part.take(row_indices, 1, mode="clip").take(column_indices, 2, mode="clip")
        patches, features, *targets = map(torch.from_numpy, examples)
        # A random tone curve that keeps clipped values clipped.
        curvature = torch.from_numpy(rng.uniform(-0.35, 0.35, len(rows))).float()
        tones = features[:, :TONE_COUNT]
        tones += curvature[:, None] * tones * (1 - tones)
        adjusted = patches * (1 + curvature.view(-1, 1, 1, 1, 1) * (1 - patches / 255))
        return [adjusted.round_(), features, *targets]

    def compute_losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        patches, features, is_light, weights, drawn_targets, true_colors, true_shapes = batch
        light, drawing, colors, shapes = self.network(patches, features)
        binary_loss = functional.binary_cross_entropy_with_logits
        positive_weights = is_light / is_light.sum().clamp(min=1)
        shape_loss = functional.smooth_l1_loss(shapes, true_shapes, reduction="none", beta=0.2)
        return {
            "light": 3 * binary_loss(light, is_light.float(), weights),
            "drawn": 0.3 * binary_loss(drawing, drawn_targets, positive_weights, reduction="sum"),
            "color": (
                functional.cross_entropy(colors, true_colors, reduction="none") * positive_weights
            ).sum(),
            "shape": 2 * (shape_loss.mean(-1) * positive_weights).sum(),
        }
