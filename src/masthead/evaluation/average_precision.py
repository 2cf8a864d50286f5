"""Precision-recall curves and average precision as COCO defines them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from masthead.arrays import Array
from masthead.evaluation.comparison import Predictions, Targets
from masthead.evaluation.matching import CandidatePairs, match_greedily

RECALLS = np.linspace(0, 1, 101)
SCORE_THRESHOLDS = np.arange(1001) / 1000


@dataclass
class PrecisionAccumulator:
    """Collects predictions that are already matched, for one average precision over all."""

    scores: list[float] = field(default_factory=list)
    hits: list[bool] = field(default_factory=list)  # whether each is a true positive
    truth_count: int = 0  # the count of ground-truth objects

    def add_predictions(self, scores: Array, hits: Array, truth_count: int) -> None:
        """Add the predictions of an image that has `truth_count` ground-truth objects."""
        self.scores += scores.tolist()
        self.hits += hits.tolist()
        self.truth_count += truth_count

    def compute_average_precision(self) -> float:
        """Return the 101-point average precision, from 0 to 100."""
        hits = np.array(self.hits, bool)[np.argsort(-np.array(self.scores), kind="stable")]
        return float(100 * interpolate_precision(np.flatnonzero(hits) + 1, self.truth_count).mean())


@dataclass(frozen=True)
class PrecisionRecallCurve:
    """Precision and recall, from 0 to 1, for the objects of one class and size."""

    object_count: int
    precision_by_recall: Array  # at each of RECALLS, in a row for each minimum similarity
    precision: Array  # at each of SCORE_THRESHOLDS, for the first minimum similarity
    recall: Array  # likewise

    @property
    def f1(self) -> Array:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-12)


def interpolate_precision(hit_ranks: Array, truth_count: int) -> Array:
    """Return the maximum precision at or beyond each of RECALLS.

    `hit_ranks` are the ascending ranks of the true positives, where the top score has rank 1.
    """
    hit_counts = np.arange(1, len(hit_ranks) + 1)
    envelope = np.maximum.accumulate(np.append(hit_counts / hit_ranks, 0)[::-1])[::-1]
    return envelope[np.searchsorted(hit_counts / max(truth_count, 1), RECALLS)]


def compute_curves_by_size(
    predictions: Predictions,
    targets: Targets,
    pairs: CandidatePairs,
    min_similarities: Array,
    area_ranges_px2: Mapping[str, tuple[float, float]],
) -> dict[str, PrecisionRecallCurve]:
    """Return a curve for each of `area_ranges_px2` that contains a target.

    Targets outside a range are ignored, and so are unmatched predictions outside it.
    """
    scores, areas_px2 = predictions.scores, predictions.areas_px2
    order = np.argsort(-scores, kind="stable")
    positions = np.empty_like(order)
    positions[order] = np.arange(len(order))
    counts_by_threshold = np.searchsorted(-scores[order], -SCORE_THRESHOLDS, "right")
    curves = {}
    for size, (low, high) in area_ranges_px2.items():
        is_ignored = targets.is_ignored | (targets.areas_px2 < low) | (targets.areas_px2 > high)
        object_count = int((~is_ignored).sum())
        if not object_count:
            continue
        candidates, matches = match_greedily(
            scores, predictions.image_indices, pairs, is_ignored, targets.is_crowd, min_similarities
        )
        hits = (matches >= 0) & ~is_ignored[matches]
        # Nearly all predictions match nothing. So they are counted once, as if none matched, and
        # the counts are corrected for the candidates at each minimum similarity.
        is_in_range = (low <= areas_px2) & (areas_px2 <= high)
        base_counts = _compute_prefix_sums(is_in_range[order])
        corrections = _compute_prefix_sums(
            np.where(matches >= 0, hits.astype(int) - is_in_range[candidates], 0)
        )
        ranks = base_counts[positions[candidates] + 1] + corrections[:, 1:]
        precision_by_recall = [
            interpolate_precision(row[is_hit], object_count)
            for row, is_hit in zip(ranks, hits, strict=True)
        ]
        candidate_counts = np.searchsorted(positions[candidates], counts_by_threshold)
        hit_counts = _compute_prefix_sums(hits[0])[candidate_counts]
        prediction_counts = base_counts[counts_by_threshold] + corrections[0, candidate_counts]
        curves[size] = PrecisionRecallCurve(
            object_count,
            np.array(precision_by_recall),
            hit_counts / np.maximum(prediction_counts, 1),
            hit_counts / object_count,
        )
    return curves


def to_percent(count: float, total: float) -> float:
    """Return `count` as a percentage of `total`, or 0 if `total` is 0."""
    return 100 * count / total if total else 0.0


def _compute_prefix_sums(counts: Array) -> Array:
    """Return the sums of the first 0, 1, 2... entries along the last axis of `counts`."""
    return np.insert(counts.cumsum(-1), 0, 0, axis=-1)
