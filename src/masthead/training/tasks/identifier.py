"""The training task for the identifier, whose inputs are only geometry and colours."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from masthead.classification.features import LIGHT_FEATURES, PAIR_FEATURES, compute_features
from masthead.classification.results import STATUSES
from masthead.datasets.provenance import get_data_source, list_data_sources
from masthead.simulation.detections import CLUTTER
from masthead.training.data.identifier_examples import (
    SCENES_PER_CHUNK,
    generate_light_sets,
    merge_by_light_count,
)
from masthead.training.data.night_scenes import NightSceneSampler
from masthead.training.data.pool import generate_in_parallel
from masthead.training.networks.identifier import IdentifierNet
from masthead.training.recipes import Recipe
from masthead.training.tasks.base import TaskContext, TrainingTask

# A group of scenes with the same light count needs no padding. Each step samples one group from
# each band of light counts.
BAND_COUNT = 3


Group = tuple[Tensor, Tensor, Tensor]


class IdentifierTask(TrainingTask):
    network: IdentifierNet
    # `batch_size` counts the lights of a group.
    recipe = Recipe(3e-3, 480, steps=20_000, weight_decay=0.02)

    def __init__(self, context: TaskContext) -> None:
        config, datasets, shore_paths = context.config, context.datasets, context.shore_paths
        self._build_network(
            context,
            classes=list(STATUSES),
            inputs={"lights": [1, None, LIGHT_FEATURES], "pairs": [1, None, None, PAIR_FEATURES]},
            data=[get_data_source("rendered"), *list_data_sources(datasets, shore_paths)],
        )
        sampler = NightSceneSampler.from_datasets(datasets, shore_paths)
        generate_chunk = partial(generate_light_sets, sampler, config.light_model or "lights")
        chunk_count = math.ceil((config.scenes or 1_000_000) / SCENES_PER_CHUNK)
        chunks = generate_in_parallel(generate_chunk, chunk_count, config.seed)
        parts = (part for chunk in chunks for part in chunk.items())
        self.light_sets = list(merge_by_light_count(parts).values())
        weights = np.cumsum(
            [
                len(light_sets.lights) * light_sets.lights.scores.shape[1] ** 0.5
                for light_sets in self.light_sets
            ]
        )
        self._cumulative_probabilities = weights / weights[-1]

    def sample_batch(self, rng: Generator) -> list[Group]:
        groups = []
        for quantile in (np.arange(BAND_COUNT) + rng.random(BAND_COUNT)) / BAND_COUNT:
            light_sets = self.light_sets[self._cumulative_probabilities.searchsorted(quantile)]
            light_count = light_sets.lights.scores.shape[1]
            rows = rng.integers(
                len(light_sets.lights),
                size=self.recipe.batch_size // max(light_count, 2, light_count**2 // 8),
            )
            light_features, pair_features = map(
                torch.from_numpy,
                compute_features(light_sets.lights[rows], light_sets.span_px[rows]),
            )
            groups.append(
                (light_features, pair_features, torch.from_numpy(light_sets.labels[rows]).long())
            )
        return groups

    def compute_losses(self, batch: list[Group]) -> dict[str, Tensor]:
        totals: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))
        for group in batch:
            for name, loss in self._compute_group_losses(*group).items():
                totals[name] = totals[name] + loss / len(batch)
        return dict(totals)

    def _compute_group_losses(
        self, light_features: Tensor, pair_features: Tensor, labels: Tensor
    ) -> dict[str, Tensor]:
        logits = self.network(light_features, pair_features)
        vessel_indices = labels[..., 0]
        is_aboard = vessel_indices != CLUTTER
        are_both_aboard = is_aboard[:, None] & is_aboard[..., None]
        is_same_vessel = (vessel_indices[:, None] == vessel_indices[..., None]).float()
        _, role, status, aspect, *details = labels[is_aboard].unbind(-1)
        rows = torch.arange(len(status), device=status.device)
        binary_loss, cross_entropy = (
            functional.binary_cross_entropy_with_logits,
            functional.cross_entropy,
        )
        conditional_logits = (logits.views, logits.lengths, logits.ways)
        return {
            "aboard": binary_loss(logits.aboard, is_aboard.float()),
            "together": 2
            * binary_loss(logits.together[are_both_aboard], is_same_vessel[are_both_aboard]),
            "role": 0.5 * cross_entropy(logits.roles[is_aboard], role),
            "status": cross_entropy(logits.statuses[is_aboard], status),
            "aspect": 0.3 * cross_entropy(logits.aspects[is_aboard], aspect),
            "detail": 0.3
            * torch.stack(
                [
                    cross_entropy(detail_logits[is_aboard][rows, status], target)
                    for detail_logits, target in zip(conditional_logits, details, strict=True)
                ]
            ).sum(),
        }
