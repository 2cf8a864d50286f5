"""The training task for the proposal network, on crops around lights and other bright detail."""

import math
from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from masthead.arrays import Array
from masthead.datasets.provenance import get_data_source, list_data_sources
from masthead.detection.light_proposals import CELL_PX, RADII_PX, SPLIT, select_levels
from masthead.detection.light_tiles import TILE_PX
from masthead.detection.pyramid import Pyramid
from masthead.training.data.night_scenes import SCENES_PER_CHUNK, NightScene, NightSceneSampler
from masthead.training.data.pool import generate_in_parallel
from masthead.training.networks.light_proposals import ProposalNet
from masthead.training.recipes import Recipe
from masthead.training.tasks.base import TaskContext, TrainingTask

CROP_PX = 64
# Each use shifts a crop, so that a light can fall in any cell of a feature map position.
_MAX_SHIFT_PX = 8
_STORED_CROP_PX = CROP_PX + _MAX_SHIFT_PX
# A cell's label rises from EMPTY to IGNORED with its proximity to a light, or is CENTRE.
EMPTY, IGNORED, CENTRE = 0, 254, 255


def _extract_crops(rng: Generator, night_scene: NightScene) -> list[tuple[Array, Array]]:
    """Return (image crop, cell labels) pairs from each pyramid level of `night_scene`."""
    pyramid = Pyramid(night_scene.scene.image)
    ground_truth = np.array(
        [(light.x, light.y, light.radius_px, light.visible) for light in night_scene.scene.lights]
    ).reshape(-1, 4)
    crops = []
    for level in select_levels(pyramid):
        image = pyramid[level]
        image = cv2.copyMakeBorder(image, *(_STORED_CROP_PX,) * 4, cv2.BORDER_REPLICATE)
        xy, radii = ground_truth[:, :2] / 2**level, ground_truth[:, 2] / 2**level
        is_positive = (
            (ground_truth[:, 3] > 0) & (radii < RADII_PX[1]) & ((radii > RADII_PX[0]) | (not level))
        )
        is_near_level = (radii < 1.5 * RADII_PX[1]) & ((radii > 0.7 * RADII_PX[0]) | (not level))
        # Sample extra crops by edge strength, because calm water gives only trivial negatives.
        edge_strength = np.abs(cv2.Laplacian(pyramid[level][..., 1], cv2.CV_32F))[::2, ::2] + 1
        weights = (edge_strength**1.5).cumsum()
        extra_count = rng.poisson(
            2.5 if not level else 0.4 if min(edge_strength.shape) > 20 else 0.1
        )
        extra_indices = np.unravel_index(
            weights.searchsorted(rng.random(extra_count) * weights[-1]), edge_strength.shape
        )
        for centre in (
            *rng.permutation(xy[is_positive])[:3],
            *(2 * np.column_stack(extra_indices[::-1])),
        ):
            corner = (centre - _STORED_CROP_PX * rng.uniform(0.2, 0.8, 2)).astype(int)
            cells = corner + (np.indices((_STORED_CROP_PX // CELL_PX,) * 2).T + 0.5) * CELL_PX
            offsets = np.abs(cells[:, :, None] - xy)
            std_px = np.maximum(1.2, 0.5 * radii)
            proximity = np.exp(-0.5 * (offsets**2).sum(-1) / std_px**2) * is_near_level
            inside = offsets.max(-1) <= CELL_PX / 2
            labels = (proximity.max(-1, initial=0) * IGNORED).astype(np.uint8)
            labels[
                (inside & is_near_level).any(-1) | night_scene.is_unlabelled(cells * 2**level)
            ] = IGNORED
            labels[(inside & is_positive).any(-1)] = CENTRE
            left, top = corner + _STORED_CROP_PX
            crops.append(
                (image[top : top + _STORED_CROP_PX, left : left + _STORED_CROP_PX].copy(), labels)
            )
    return crops


def _generate_crops(sampler: NightSceneSampler, rng: Generator) -> list[Array]:
    """Return the stacked crops and labels of `SCENES_PER_CHUNK` scenes."""
    crops = [
        crop
        for _ in range(SCENES_PER_CHUNK)
        for crop in _extract_crops(rng, sampler.sample_scene(rng))
    ]
    return [np.stack(column) for column in zip(*crops, strict=True)]


class ProposalTask(TrainingTask):
    network: ProposalNet
    recipe = Recipe(1e-2, 96, steps=12_000, weight_decay=0.01)

    def __init__(self, context: TaskContext) -> None:
        config, datasets, shore_paths = context.config, context.datasets, context.shore_paths
        self._build_network(
            context,
            classes=[],
            inputs={"pictures": [1, *TILE_PX, 3]},
            data=[get_data_source("rendered"), *list_data_sources(datasets, shore_paths)],
        )
        sampler = NightSceneSampler.from_datasets(datasets, shore_paths)
        chunk_count = math.ceil((config.scenes or 20_000) / SCENES_PER_CHUNK)
        chunks = generate_in_parallel(partial(_generate_crops, sampler), chunk_count, config.seed)
        self.images, self.labels = map(np.concatenate, zip(*chunks, strict=True))

    def sample_batch(self, rng: Generator) -> tuple[Tensor, Tensor]:
        rows = rng.integers(len(self.images), size=self.recipe.batch_size)
        left, top = rng.integers(_MAX_SHIFT_PX // CELL_PX + 1, size=2)
        # A single light is invariant to mirroring.
        mirror_step, cells = rng.choice([-1, 1]), CROP_PX // CELL_PX

        def crop_batch(crops: Array, scale: int) -> Tensor:
            row_slice, column_slice = (
                slice(scale * start, scale * (start + cells)) for start in (top, left)
            )
            return torch.from_numpy(
                crops[rows, row_slice, column_slice][:, :, ::mirror_step].copy()
            )

        return crop_batch(self.images, CELL_PX), crop_batch(self.labels, 1)

    def compute_losses(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        images, labels = batch
        logits = functional.pixel_shuffle(self.network(images).permute(0, 3, 1, 2), SPLIT)[:, 0]
        is_centre = labels == CENTRE
        # A missed light cannot be recovered, while the light network rejects a false proposal.
        weights = torch.where(is_centre, 3.0, (1 - labels / IGNORED).square())
        loss = functional.binary_cross_entropy_with_logits(
            logits, is_centre.float(), weights, reduction="sum"
        )
        return {"spot": loss / len(labels) / 10}
