"""The training task for any box detector, on any number of labelled datasets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.datasets.hull_types import collect_types
from masthead.datasets.provenance import list_data_sources
from masthead.inference.metadata import ModelMetadata
from masthead.training.data.image_cache import MAX_SIDE_PX, Example, ImageCache, list_negatives
from masthead.training.data.mosaic import build_full_frame, build_mosaic
from masthead.training.losses import BoxTargets, compute_box_losses
from masthead.training.recipes import PAPER_RECIPES, YOLO_RECIPE
from masthead.training.run_config import RunConfigError
from masthead.training.tasks.base import TaskContext, TrainingTask
from masthead.training.weights import load_detector_weights

Batch = tuple[Tensor, BoxTargets]


def _collate_examples(examples: list[Example]) -> Batch:
    targets = (
        np.arange(len(examples)).repeat([len(example.boxes) for example in examples]),
        np.concatenate([example.boxes for example in examples], dtype=np.float32),
        np.concatenate([example.types for example in examples]),
    )
    images = np.stack([example.image for example in examples])
    return torch.from_numpy(images), BoxTargets(*map(torch.from_numpy, targets))


def _group_by_label(datasets: Sequence[DetectionDataset]) -> list[list[LabelledImage]]:
    """Return the images that contain each label, and those with none, as overlapping groups.

    Yellow lights are so rare that, unless each colour is sampled equally, they are read as green.
    """
    groups: dict[str | None, list[LabelledImage]] = {}
    for dataset in datasets:
        for image in dataset.images:
            for label in dict.fromkeys(image.labels or [None]):
                groups.setdefault(label, []).append(image)
    return list(groups.values())


class BoxTask(TrainingTask):
    """Trains on mosaics. For the job `lights` or --keep-colors, none is mirrored or recoloured."""

    recipe = YOLO_RECIPE

    def __init__(self, context: TaskContext) -> None:
        config, datasets = context.config, context.datasets
        if config.job == "lights" and not all(dataset.is_light_dataset for dataset in datasets):
            raise RunConfigError(
                f"'{context.network_name}' learns lights from the classes"
                " white, red, green and yellow"
            )
        self.preserve_lights = config.keep_colors or config.job == "lights"
        recipe = PAPER_RECIPES[config.recipe] if config.recipe else self.recipe
        self.recipe = replace(recipe, frame_px=config.parse_frame_px() or recipe.frame_px)
        # Lights are trained at their native scale, so --frame only crops the model's input.
        input_px = recipe.frame_px if self.preserve_lights else self.recipe.frame_px
        types = collect_types(label for dataset in datasets for label in dataset.labels)
        self._build_network(
            context,
            classes=types if types and config.job != "distant" else ["vessel"],
            inputs={"pictures": [1, *input_px, 3]},
            data=list_data_sources(datasets, context.shore_paths),
        )
        self.image_count = sum(len(dataset.images) for dataset in datasets)
        # Each --shore is sampled as a dataset, so that a large one does not dilute a small one.
        negatives = map(list_negatives, context.shore_groups)
        # Lights and distant craft are detected at full resolution, so they are not downscaled.
        min_side_px = max(self.recipe.frame_px) * 5 // 4 if config.job == "hull" else MAX_SIDE_PX
        is_lights = config.job == "lights"
        groups = _group_by_label(datasets) if is_lights else [item.images for item in datasets]
        self.image_cache = ImageCache(
            [*groups, *negatives], self.metadata.classes, min_side_px, is_balanced=is_lights
        )

    def load_start_weights(self, path: Path, start_metadata: ModelMetadata) -> None:
        load_detector_weights(
            self.network, path, stored_classes=start_metadata.classes, classes=self.metadata.classes
        )

    def sample_example(self, rng: Generator) -> Example:
        """Return one augmented training image of `recipe.frame_px`, with its labels."""
        return build_mosaic(
            self.image_cache.sample_example,
            *self.recipe.frame_px,
            rng,
            preserve_lights=self.preserve_lights,
            augmentation_probability=self.recipe.augmentation_probability,
        )

    def sample_batch(self, rng: Generator) -> Batch:
        return _collate_examples([self.sample_example(rng) for _ in range(self.recipe.batch_size)])

    def sample_full_frame_batch(self, rng: Generator) -> Batch:
        build_frame = partial(
            build_full_frame,
            preserve_lights=self.preserve_lights,
            augmentation_probability=self.recipe.augmentation_probability,
        )
        sources = [self.image_cache.sample_example(rng) for _ in range(self.recipe.batch_size)]
        return _collate_examples([build_frame(s, *self.recipe.frame_px, rng) for s in sources])

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        images, targets = batch
        kind = self.metadata.options.get("box_loss", "giou")
        return compute_box_losses(self.network(images), targets, kind)
