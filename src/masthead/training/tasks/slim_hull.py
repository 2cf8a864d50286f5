"""The training task for the slim hull network: pruning, then distillation from the full one."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from masthead.inference.metadata import ModelMetadata
from masthead.training.losses import compute_box_losses
from masthead.training.networks.hull import HullNet
from masthead.training.pruning import compute_relative_mse, distill_stem, prune_blocks
from masthead.training.recipes import Recipe
from masthead.training.tasks.boxes import Batch
from masthead.training.tasks.hull import HullTask
from masthead.training.weights import load_detector_weights

DISTILLATION_WEIGHT = 5.0


class SlimHullTask(HullTask):
    """Starting from `hull` weights makes them the teacher. Slim weights are only fine-tuned."""

    recipe = Recipe(3.6e-3, 8, steps=9000, int8_fraction=0.25)
    other_start_networks = ("hull",)
    _teacher: HullNet | None = None

    def load_start_weights(self, path: Path, start_metadata: ModelMetadata) -> None:
        if start_metadata.network not in self.other_start_networks:
            super().load_start_weights(path, start_metadata)
            return
        classes = self.metadata.classes
        teacher = HullNet(len(classes))
        load_detector_weights(teacher, path, stored_classes=start_metadata.classes, classes=classes)
        self._teacher = teacher.eval().requires_grad_(False)
        self._prune_teacher(teacher)

    def get_learning_rate(self, parameter_name: str) -> float:
        if self._teacher:
            return self.recipe.learning_rate
        return super().get_learning_rate(parameter_name)

    def _prune_teacher(self, teacher: HullNet) -> None:
        """Initialize `network` from `teacher`: copy its neck and heads, and prune its backbone."""
        student, rng = self.network, np.random.default_rng(0)
        state = {key: value for key, value in teacher.state_dict().items() if "backbone" not in key}
        student.load_state_dict(state, strict=False)
        step_count = min(math.ceil(self.recipe.count_steps(self.image_count) / 2), 4000)
        images = torch.from_numpy(
            np.stack([self.sample_example(rng).image for _ in range(4 + step_count // 8)])
        )
        distill_stem(student.backbone, teacher.backbone, images, step_count)
        prune_blocks(student.eval().backbone, teacher.backbone, images[:64])

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        images, targets = batch
        maps = self.network.compute_feature_maps(images)
        losses = compute_box_losses(self.network.predict_cells(maps), targets, "giou")
        if self._teacher:
            # With the box losses alone, the student would lose the teacher's ImageNet features.
            teacher_maps = self._teacher.to(images.device).compute_feature_maps(images)
            errors = torch.stack([*map(compute_relative_mse, maps, teacher_maps, strict=True)])
            losses["distillation"] = DISTILLATION_WEIGHT * errors.sum()
        return losses
