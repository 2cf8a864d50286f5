"""Training tasks on the 23 indicators: for the shipped model, and for the tables."""

import math
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from masthead.arrays import Array
from masthead.classification.indicators import INDICATORS
from masthead.classification.two_stage import NETWORK
from masthead.colregs import View
from masthead.colregs.paper_classes import CLASSES
from masthead.datasets.provenance import get_data_source
from masthead.evaluation.papers.indicator_sets import IndicatorTable
from masthead.inference.metadata import ModelMetadata
from masthead.training.data.pool import generate_in_parallel
from masthead.training.papers.curves import plot_curves
from masthead.training.papers.vaa_vtd.examples import (
    INSIDE_LABEL,
    SCENES_PER_CHUNK,
    generate_indicator_rows,
)
from masthead.training.papers.vaa_vtd.networks import TwoStageNet
from masthead.training.recipes import Recipe
from masthead.training.tasks.base import TaskContext, TrainingTask, Validator
from masthead.training.validation_curves import add_scores, read_curve

RECIPE = Recipe(5e-3, 256, steps=1500, weight_decay=0.02)
_HELD_OUT_FRACTION = 0.1  # of the simulated rows, for the validation curve
STERN_LABELS = np.array([paper_class.stern_label for paper_class in CLASSES])

Batch = dict[str, tuple[Tensor, Tensor]]


class IndicatorTask(TrainingTask):
    """Trains submodules of `network` jointly. `tables` maps each submodule's name to its rows."""

    def __init__(
        self, network: nn.Module, tables: Mapping[str, IndicatorTable], recipe: Recipe
    ) -> None:
        # These networks are so small that thread synchronization would dominate.
        torch.set_num_threads(1)
        self.network, self.tables, self.recipe = network, tables, recipe
        self.metadata = ModelMetadata(
            job="identifier",
            network=NETWORK,
            classes=[paper_class.name for paper_class in CLASSES],
            inputs={"indicators": [1, len(INDICATORS) + 1]},
            data=[get_data_source("rendered")],
        )

    def sample_batch(self, rng: Generator) -> Batch:
        batch = {}
        for name, (values, labels) in self.tables.items():
            rows = rng.integers(len(labels), size=self.recipe.batch_size)
            batch[name] = torch.tensor(values[rows]).float(), torch.tensor(labels[rows]).long()
        return batch

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        return {
            name: functional.cross_entropy(self.network.get_submodule(name)(values), labels)
            for name, (values, labels) in batch.items()
        }


class TwoStageTask(IndicatorTask):
    """Trains the six networks of the shipped classifier on simulated detections."""

    def __init__(self, context: TaskContext) -> None:
        config = context.config
        chunk_count = math.ceil((config.scenes or 60_000) / SCENES_PER_CHUNK)
        rows = np.vstack(
            list(generate_in_parallel(generate_indicator_rows, chunk_count, config.seed))
        )
        training_rows, held_out_rows = np.split(rows, [-int(_HELD_OUT_FRACTION * len(rows))])
        self.image_count, self._held_out_tables = len(training_rows), _to_tables(held_out_rows)
        network, (views, classes) = TwoStageNet(), training_rows[:, -3:-1].T
        stern_classes = classes[views == list(View).index(View.ASTERN)]
        network.stern_shares.copy_(torch.from_numpy(_estimate_stern_probabilities(stern_classes)))
        super().__init__(network, _to_tables(training_rows), RECIPE)

    def create_validator(self, run_directory: Path) -> Validator:
        return partial(self._record_accuracies, run_directory)

    def _record_accuracies(self, run_directory: Path, network: nn.Module, epoch: float) -> None:
        """Add each network's accuracy on the held-out rows to the curve, and plot the curve."""
        network, accuracies = deepcopy(network).cpu().eval(), {}
        for name, (values, labels) in self._held_out_tables.items():
            predictions = network.get_submodule(name)(torch.tensor(values).float()).argmax(1)
            accuracies[name] = 100 * float(np.mean(predictions.numpy() == labels))
        add_scores(run_directory, epoch, accuracies)
        axis_labels = {name: f"Accuracy of {name} (%)" for name in accuracies}
        figure = plot_curves({NETWORK: [read_curve(run_directory)]}, axis_labels)
        figure.savefig(run_directory / "validation.png")


def _to_tables(rows: Array) -> dict[str, IndicatorTable]:
    """Return the inputs and labels in `rows` for each submodule of `TwoStageNet`, by its name."""
    inside = rows[rows[:, -1] == INSIDE_LABEL]
    values, views, classes = inside[:, : len(INDICATORS)], inside[:, -3], inside[:, -2]
    tables = {
        "outside": IndicatorTable(rows[:, :-3], rows[:, -1]),
        "view": IndicatorTable(values, views),
    }
    for index, view in enumerate(View):
        labels = classes[views == index]
        labels = STERN_LABELS[labels] if view is View.ASTERN else labels
        tables[f"types.{view}"] = IndicatorTable(values[views == index], labels)
    return tables


def _estimate_stern_probabilities(classes: Array) -> Array:
    """Return P(class | stern label) from the class indices `classes`, with add-one smoothing."""
    counts = np.eye(STERN_LABELS.max() + 1)[STERN_LABELS].T
    counts *= np.bincount(classes, minlength=len(CLASSES)) + 1
    return counts / counts.sum(1, keepdims=True)
