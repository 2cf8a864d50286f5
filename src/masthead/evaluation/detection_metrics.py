"""Detection metrics for a labelled dataset: by class, by size and overall."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from masthead.arrays import Array
from masthead.datasets.detection_dataset import DetectionDataset
from masthead.datasets.hull_types import get_matching_names
from masthead.evaluation.average_precision import (
    SCORE_THRESHOLDS,
    PrecisionRecallCurve,
    compute_curves_by_size,
    to_percent,
)
from masthead.evaluation.comparison import (
    MIN_SIMILARITY,
    DatasetComparison,
    Predictions,
    compare_dataset,
)
from masthead.evaluation.matching import CandidatePairs, match_greedily
from masthead.report import DEFAULT_MIN_SCORE, Report

# Keys of `DetectionMetrics.summarize`, for boxes.
ANY_VESSEL_AP50 = "any-vessel AP50"
TYPED_MAP50 = "mAP50"

ALL_SIZES = "all"
_AREA_RANGES_PX2 = {
    ALL_SIZES: (-np.inf, np.inf),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, np.inf),
}
_IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)

type MetricRow = dict[str, float]
type CurvesBySize = dict[str, PrecisionRecallCurve]


@dataclass(frozen=True)
class DetectionMetrics:
    """The curves and counts for one dataset. Counts are at DEFAULT_MIN_SCORE."""

    scores_lights: bool  # whether the predictions are lights, and not contacts
    labels: tuple[str, ...]
    agnostic_curves: CurvesBySize  # with the class ignored
    class_curves: dict[str, CurvesBySize]  # for each label that has objects
    # Rows: each label, then background. Columns: each label, other, missed.
    confusion_matrix: Array
    named_count: int  # true positives for which the report names a class
    correctly_named_count: int
    image_count: int
    empty_image_count: int
    empty_image_prediction_count: int
    unpredicted_labels: tuple[str, ...]  # labels to which no prediction gave any probability

    @property
    def agnostic_name(self) -> str:
        return "any light" if self.scores_lights else "any vessel"

    @property
    def best_threshold_index(self) -> int:
        """The index into SCORE_THRESHOLDS with the highest mean F1 over the classes."""
        f1_curves = [curves[ALL_SIZES].f1 for curves in self.class_curves.values()]
        return int(np.mean(f1_curves, 0).argmax()) if f1_curves else 0

    def compute_agnostic_rows(self) -> dict[str, MetricRow]:
        """Return the class-agnostic metrics by size, at DEFAULT_MIN_SCORE."""
        index = int(np.searchsorted(SCORE_THRESHOLDS, DEFAULT_MIN_SCORE))
        curves = self.agnostic_curves
        return {size: self._compute_row([curve], index) for size, curve in curves.items()}

    def compute_class_rows(self) -> dict[str, MetricRow]:
        """Return the metrics by label, at the best threshold."""
        index = self.best_threshold_index
        return {
            label: self._compute_row([curves[ALL_SIZES]], index)
            for label, curves in self.class_curves.items()
        }

    def compute_size_rows(self) -> dict[str, MetricRow]:
        """Return by size the means over the classes that have it, at the best threshold."""
        index = self.best_threshold_index
        return {
            size: self._compute_row(curves, index, "m")
            for size in _AREA_RANGES_PX2
            if (curves := [c[size] for c in self.class_curves.values() if size in c])
        }

    def summarize_metrics(self) -> dict[str, float]:
        """Return the main metrics by name, omitting those that the dataset cannot measure."""
        ap_key, agnostic_key = (
            ("AP", "light AP") if self.scores_lights else ("AP50", ANY_VESSEL_AP50)
        )
        zeros = {ap_key: 0.0, "precision": 0.0, "recall": 0.0}
        overall = self.compute_agnostic_rows().get(ALL_SIZES, zeros)
        summary = {agnostic_key: overall[ap_key]}
        summary |= {key: overall[key] for key in ("precision", "recall")}
        if self.class_curves:
            means, class_rows = self.compute_size_rows()[ALL_SIZES], self.compute_class_rows()
            summary |= {key: value for key, value in means.items() if key.startswith("mAP")}
            summary |= {f"mean {key}": means[key] for key in ("precision", "recall", "F1")}
            summary |= {f"{ap_key} {label}": row[ap_key] for label, row in class_rows.items()}
        return summary | self.compute_rates()

    def compute_rates(self) -> dict[str, float]:
        """Return the metrics that are in no table: naming rates and false positives per image."""
        attribute, rates = "colour" if self.scores_lights else "type", {}
        if self.class_curves:
            match_count = int(self.confusion_matrix[:-1, :-1].sum())
            rates[f"{attribute} named"] = to_percent(self.named_count, match_count)
            rates[f"named {attribute} right"] = to_percent(
                self.correctly_named_count, self.named_count
            )
        if self.empty_image_count:
            key = (
                "false lights a frame without lights"
                if self.scores_lights
                else "false contacts a frame without vessels"
            )
            rates[key] = self.empty_image_prediction_count / self.empty_image_count
        return rates

    def _compute_row(
        self, curves: Sequence[PrecisionRecallCurve], threshold_index: int, ap_prefix: str = ""
    ) -> MetricRow:
        """Return the total object count of `curves`, and their mean metrics as percentages."""
        ap_key = f"{ap_prefix}AP" if self.scores_lights else f"{ap_prefix}AP50"
        fractions = {
            "precision": [curve.precision[threshold_index] for curve in curves],
            "recall": [curve.recall[threshold_index] for curve in curves],
            "F1": [curve.f1[threshold_index] for curve in curves],
            ap_key: [curve.precision_by_recall[0] for curve in curves],
        }
        if not self.scores_lights:
            fractions[f"{ap_prefix}AP50-95"] = [curve.precision_by_recall for curve in curves]
        percentages = {key: 100 * float(np.mean(values)) for key, values in fractions.items()}
        return {"objects": sum(curve.object_count for curve in curves)} | percentages


def score_dataset(
    dataset: DetectionDataset, reports: Iterable[Report], *, as_boxes: bool = False
) -> DetectionMetrics:
    """Return the metrics of `reports`, one for each image of `dataset`.

    For a dataset of lights the reports' lights are scored, and for any other their contacts. With
    `as_boxes` it is always the contacts, for a network that detects lights as boxes.
    """
    use_lights = dataset.is_light_dataset and not as_boxes
    comparison = compare_dataset(dataset, reports, use_lights=use_lights)
    predictions, targets, labels = comparison.predictions, comparison.targets, dataset.labels
    # A light is reported as a point, which has neither IoU nor size.
    min_similarities = np.array([MIN_SIMILARITY]) if use_lights else _IOU_THRESHOLDS
    area_ranges = {ALL_SIZES: _AREA_RANGES_PX2[ALL_SIZES]} if use_lights else _AREA_RANGES_PX2
    class_curves = {
        label: _compute_class_curves(comparison, index, min_similarities, area_ranges)
        for index, label in enumerate(labels)
        if get_matching_names(label) and index in targets.label_indices[~targets.is_ignored]
    }
    prediction_counts = np.bincount(comparison.class_scores.label_indices, minlength=len(labels))
    is_empty = np.bincount(targets.image_indices, minlength=len(dataset.images)) == 0
    reported_image_indices = predictions.image_indices[list(comparison.label_masks)]
    return DetectionMetrics(
        use_lights,
        labels,
        compute_curves_by_size(
            predictions, targets, comparison.pairs, min_similarities, area_ranges
        ),
        class_curves,
        *_compute_confusion(comparison, labels),
        image_count=len(dataset.images),
        empty_image_count=int(is_empty.sum()),
        empty_image_prediction_count=int(is_empty[reported_image_indices].sum()),
        unpredicted_labels=tuple(
            label for label in class_curves if not prediction_counts[labels.index(label)]
        ),
    )


def score_hulls(dataset: DetectionDataset, reports: Iterable[Report]) -> dict[str, float]:
    """Return the main metrics of the contacts in `reports`, one for each image of `dataset`.

    A contact counts for each type with its score times that type's probability.
    """
    return score_dataset(dataset, reports, as_boxes=True).summarize_metrics()


def _compute_class_curves(
    comparison: DatasetComparison,
    label_index: int,
    min_similarities: Array,
    area_ranges_px2: Mapping[str, tuple[float, float]],
) -> CurvesBySize:
    """Return the curves of the class `label_index`, with predictions ranked by class score."""
    predictions, targets = comparison.predictions, comparison.targets
    class_scores = comparison.class_scores
    has_label = class_scores.label_indices == label_index
    selected = class_scores.prediction_indices[has_label]
    class_predictions = Predictions(
        predictions.image_indices[selected],
        class_scores.scores[has_label],
        predictions.areas_px2[selected],
    )
    new_indices = np.full(len(predictions.scores), -1)
    new_indices[selected] = np.arange(len(selected))
    is_class_target = targets.label_indices == label_index
    rows, columns, similarities = comparison.pairs
    mask = (new_indices[rows] >= 0) & is_class_target[columns]
    return compute_curves_by_size(
        class_predictions,
        targets._replace(is_ignored=targets.is_ignored | ~is_class_target),
        CandidatePairs(new_indices[rows[mask]], columns[mask], similarities[mask]),
        min_similarities,
        area_ranges_px2,
    )


def _compute_confusion(
    comparison: DatasetComparison, labels: Sequence[str]
) -> tuple[Array, int, int]:
    """Return `confusion_matrix`, `named_count` and `correctly_named_count` of DetectionMetrics."""
    predictions, targets = comparison.predictions, comparison.targets
    is_typed = [bool(get_matching_names(label)) for label in labels]
    candidates, (matches,) = match_greedily(
        predictions.scores,
        predictions.image_indices,
        comparison.pairs,
        targets.is_ignored,
        targets.is_crowd,
        _IOU_THRESHOLDS[:1],
    )
    target_by_prediction = dict(zip(candidates.tolist(), matches.tolist(), strict=True))
    matrix = np.zeros((len(labels) + 1, len(labels) + 2), int)
    named_count = correct_count = 0
    for prediction_index, (top_class, reported) in comparison.label_masks.items():
        target_index = target_by_prediction.get(prediction_index, -1)
        column = top_class.argmax() if top_class.any() else len(labels)
        if target_index < 0:
            use_untyped_column = column == len(labels) and not all(is_typed)
            matrix[-1, is_typed.index(False) if use_untyped_column else column] += 1
        elif not targets.is_ignored[target_index]:
            row = targets.label_indices[target_index]
            matrix[row, row if top_class[row] or not is_typed[row] else column] += 1
            if reported is not None and is_typed[row]:
                named_count += 1
                correct_count += int(reported[row])
    object_counts = np.bincount(targets.label_indices[~targets.is_ignored], minlength=len(labels))
    matrix[:-1, -1] = object_counts - matrix[:-1].sum(1)
    return matrix, named_count, correct_count
