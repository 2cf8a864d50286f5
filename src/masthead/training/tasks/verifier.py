"""The training task for the verifier, on the candidates of the shipped detectors."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from masthead.datasets.provenance import list_data_sources
from masthead.detection.distant import DistantDetector
from masthead.detection.hull_search import HullSearch
from masthead.detection.hulls import HullDetector
from masthead.detection.verifier import CROP_PX
from masthead.inference.backend import count_workers
from masthead.training.data.hull_candidates import Candidate, augment_candidate, sample_candidates
from masthead.training.data.image_cache import MAX_SIDE_PX, ImageCache, list_negatives
from masthead.training.losses import compute_iou, compute_iou_loss
from masthead.training.networks.verifier import VerifierNet
from masthead.training.recipes import Recipe
from masthead.training.run_config import RunConfigError
from masthead.training.tasks.base import TaskContext
from masthead.training.tasks.mobilenet import MobileNetTask

# The target probability rises from 0 to 1 between these overlaps with a labelled box.
_MIN_IOU, _FULL_IOU = 0.2, 0.55


class VerifierTask(MobileNetTask):
    network: VerifierNet
    recipe = Recipe(2e-3, 64, steps=6000, int8_fraction=0.15)

    def __init__(self, context: TaskContext) -> None:
        self._build_network(
            context,
            classes=["vessel"],
            inputs={"crops": [None, CROP_PX, CROP_PX, 3], "fractions": [None, 2]},
            data=list_data_sources(context.datasets, context.shore_paths),
        )
        self.image_count = sum(len(dataset.images) for dataset in context.datasets)
        groups = [dataset.images for dataset in context.datasets]
        cache = ImageCache(
            [*groups, *map(list_negatives, context.shore_groups)], ["vessel"], MAX_SIDE_PX
        )
        search = HullSearch(HullDetector(), DistantDetector())

        def sample_scene(rng: Generator) -> list[Candidate]:
            return sample_candidates(search, cache.sample_example(rng), rng)

        rngs = np.random.default_rng(context.config.seed).spawn(context.config.scenes or 12_000)
        with ThreadPoolExecutor(count_workers()) as pool:
            self.candidates = [item for scene in pool.map(sample_scene, rngs) for item in scene]
        if not self.candidates:
            raise RunConfigError("the hull networks find no candidate in --data")

    def sample_batch(self, rng: Generator) -> list[Tensor]:
        rows = rng.integers(len(self.candidates), size=self.recipe.batch_size)
        examples = [augment_candidate(self.candidates[row], rng) for row in rows]
        return [
            torch.from_numpy(np.stack(column)).float() for column in zip(*examples, strict=True)
        ]

    def compute_losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        crops, boxes, true_boxes = batch
        logits, offsets = self.network(crops, boxes[:, 2:] - boxes[:, :2])
        targets = ((compute_iou(boxes, true_boxes) - _MIN_IOU) / (_FULL_IOU - _MIN_IOU)).clamp(0, 1)
        box_losses = compute_iou_loss(boxes + offsets, true_boxes, "giou")
        return {
            "presence": functional.binary_cross_entropy_with_logits(logits, targets),
            "box": 2 * (box_losses * targets).sum() / targets.sum().clamp(min=1),
        }
