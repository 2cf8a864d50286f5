"""Trains and scores every network of the lights paper's Tables 1 to 7, 9 and 13."""

import contextlib
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from timeit import repeat
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from sklearn.metrics import precision_recall_fscore_support
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from torch import Tensor, nn
from torch.nn import functional

from masthead.arrays import Array
from masthead.colregs import View
from masthead.colregs.paper_classes import CLASSES, STERN_GROUPS
from masthead.evaluation.papers.indicator_sets import IndicatorDatasets, IndicatorTable
from masthead.training import trainer
from masthead.training.papers.vaa_vtd.networks import build_cnn, build_dnn, build_fnn
from masthead.training.papers.vaa_vtd.task import RECIPE, STERN_LABELS, IndicatorTask

ROWS_PER_STEP = 64
VIEW_TABLE, STERN_TABLE, ALL_VIEWS_TABLE, MERGED_TABLE = "1-6", "9", "13", "13 merged"
FIXED_TABLES = dict(zip(View, ("7a", "7b", "7c", "7d"), strict=True))

_NetworkFactory = Callable[[int], nn.Module]
_VIEW_NETWORKS: dict[str, _NetworkFactory] = {
    "ECA-1D-CNN": partial(build_cnn, eca=True),
    "One feature layer": partial(build_cnn, eca=True, depth=1),
    "No batch norm": partial(build_cnn, eca=True, batch_norm=False),
    "Max pooling": partial(build_cnn, eca=True, pooling="max"),
    "One dense layer": partial(build_cnn, eca=True, dense_layers=1),
    "Dropout 0.5": partial(build_cnn, eca=True, dropout=0.5),
    "No ECA": build_cnn,
}
_TYPE_NETWORKS: dict[str, _NetworkFactory] = {
    "1D-CNN": build_cnn,
    "FNN": build_fnn,
    "DNN": build_dnn,
}

RowKey = tuple[str, str]  # table name, row name


class ClassificationMetrics(NamedTuple):
    macro_precision: float
    macro_recall: float
    micro: float  # micro precision equals micro recall for single-label data
    loss: float = float("nan")
    time_us: float = float("nan")  # per row, in a batch


def compute_metrics(true_labels: Array, predictions: Array) -> ClassificationMetrics:
    """Return the metrics in percent. Macro metrics average over the labels in `true_labels`."""
    precision, recall, *_ = precision_recall_fscore_support(
        true_labels, predictions, labels=np.unique(true_labels), average="macro", zero_division=0
    )
    return ClassificationMetrics(
        100 * precision, 100 * recall, 100 * float((true_labels == predictions).mean())
    )


def split_datasets(
    rng: Generator, datasets: IndicatorDatasets
) -> tuple[IndicatorDatasets, IndicatorDatasets]:
    """Return a random 80% of each dataset for training, and the other 20% for testing."""
    train: IndicatorDatasets = {}
    test: IndicatorDatasets = {}
    for view, (values, labels) in datasets.items():
        is_test = rng.permutation(len(labels)) % 5 == 0
        train[view], test[view] = (
            IndicatorTable(values[~is_test], labels[~is_test]),
            IndicatorTable(values[is_test], labels[is_test]),
        )
    return train, test


def group_rows_by_table(datasets: IndicatorDatasets) -> dict[str, IndicatorTable]:
    """Return the rows and labels that each of the paper's tables uses."""
    astern = datasets[View.ASTERN]
    return {
        VIEW_TABLE: datasets[None],
        **{table: datasets[view] for view, table in FIXED_TABLES.items()},
        STERN_TABLE: IndicatorTable(astern.values, STERN_LABELS[astern.labels]),
        # The baselines get the union of the four type networks' rows.
        ALL_VIEWS_TABLE: IndicatorTable(
            *map(np.concatenate, zip(*(datasets[view] for view in View), strict=True))
        ),
    }


def run_study(
    train: IndicatorDatasets, test: IndicatorDatasets, step_count: int, seed: int
) -> dict[RowKey, ClassificationMetrics]:
    """Train every network on `train`, and return its metrics on `test` by (table, row)."""
    train_tables, test_tables = group_rows_by_table(train), group_rows_by_table(test)
    networks = _train_networks(train_tables, step_count, seed)

    def compute_logits(key: RowKey, values: Array) -> Tensor:
        with torch.no_grad():
            logits: Tensor = networks[key](torch.tensor(values).float())
        return logits

    predictions: dict[RowKey, Array] = {}
    costs: dict[RowKey, tuple[float, float]] = {}
    for key in networks:
        values, labels = test_tables[key[0]]
        logits = compute_logits(key, values)
        time_us = (
            1e6
            * min(repeat(partial(compute_logits, key, values), number=1, repeat=5))
            / len(values)
        )
        predictions[key] = logits.argmax(1).numpy()
        costs[key] = float(functional.cross_entropy(logits, torch.tensor(labels))), time_us

    values, labels = test_tables[ALL_VIEWS_TABLE]
    predictions[ALL_VIEWS_TABLE, "OvR-SVM"] = (
        OneVsRestClassifier(SVC()).fit(*train_tables[ALL_VIEWS_TABLE]).predict(values)
    )
    views = compute_logits((VIEW_TABLE, "ECA-1D-CNN"), values).argmax(1).numpy()
    type_network_keys = [("7a", "1D-CNN"), ("7b", "DNN"), ("7c", "DNN"), (STERN_TABLE, "1D-CNN")]
    *forward, astern = (compute_logits(key, values).argmax(1).numpy() for key in type_network_keys)
    first_class_by_stern_label = np.array([group[0].number - 1 for group in STERN_GROUPS])
    predictions[ALL_VIEWS_TABLE, "VAA-VTD"] = np.choose(
        views, [*forward, first_class_by_stern_label[astern]]
    )

    metrics = {
        key: ClassificationMetrics(
            *compute_metrics(test_tables[key[0]].labels, predicted_labels)[:3], *costs.get(key, ())
        )
        for key, predicted_labels in predictions.items()
    }
    from_astern = np.arange(len(labels)) >= len(labels) - len(test[View.ASTERN].labels)
    for (table, name), predicted_labels in predictions.items():
        if table == ALL_VIEWS_TABLE:
            same_stern_label = from_astern & (
                STERN_LABELS[predicted_labels] == STERN_LABELS[labels]
            )
            metrics[MERGED_TABLE, name] = compute_metrics(
                labels, np.where(same_stern_label, labels, predicted_labels)
            )
    return metrics


def _train_networks(
    train_tables: dict[str, IndicatorTable], step_count: int, seed: int
) -> dict[RowKey, nn.Module]:
    """Return every network by (table, row), trained jointly for `step_count` steps."""
    trainer.seed_weights(seed)
    label_counts = {VIEW_TABLE: len(View), STERN_TABLE: len(STERN_GROUPS)}
    networks = {
        (table, name): build_network(label_counts.get(table, len(CLASSES)))
        for table in train_tables
        for name, build_network in (
            _VIEW_NETWORKS if table == VIEW_TABLE else _TYPE_NETWORKS
        ).items()
    }
    tables = {str(index): train_tables[table] for index, (table, _) in enumerate(networks)}
    combined = nn.ModuleList(networks.values())
    # Standard output is reserved for the tables.
    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stdout(sys.stderr):
        task = IndicatorTask(combined, tables, replace(RECIPE, batch_size=ROWS_PER_STEP))
        trainer.train_task(task, Path(directory), step_count=step_count, seed=seed)
    combined.cpu().eval()
    return networks
