"""Flattens a dataset's ground truth and its reports into arrays, with their candidate pairs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.colregs import Color
from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.datasets.hull_types import get_matching_names, normalize_label
from masthead.evaluation.matching import LIGHT_TOLERANCE_PX, CandidatePairs, find_candidate_pairs
from masthead.geometry import compute_iou
from masthead.report import DEFAULT_MIN_SCORE, Report

MIN_SIMILARITY = 0.5


class Predictions(NamedTuple):
    """The reported contacts or lights of a dataset, as parallel arrays."""

    image_indices: Array
    scores: Array
    areas_px2: Array


class Targets(NamedTuple):
    """The ground-truth objects of a dataset, as parallel arrays."""

    image_indices: Array
    label_indices: Array  # into the dataset's labels
    areas_px2: Array
    is_ignored: Array
    is_crowd: Array


class ClassScores(NamedTuple):
    """A sparse matrix of each prediction's score times its probability for each label."""

    prediction_indices: Array
    label_indices: Array
    scores: Array


class LabelMasks(NamedTuple):
    """For each of the dataset's labels, whether one prediction's class matches it."""

    top_class: Array
    reported: Array | None  # None if the report names no type or colour


@dataclass(frozen=True)
class DatasetComparison:
    """All that the detection metrics need from a dataset and its reports."""

    predictions: Predictions
    targets: Targets
    pairs: CandidatePairs
    class_scores: ClassScores
    label_masks: dict[int, LabelMasks]  # by index, for predictions from the default score up


class _ImagePredictions(NamedTuple):
    scores: Array
    areas_px2: Array
    class_probabilities: list[dict[str, float]]
    class_names: list[str | None]
    similarities: Array  # predictions by targets


def compare_dataset(
    dataset: DetectionDataset, reports: Iterable[Report], *, use_lights: bool
) -> DatasetComparison:
    """Compare each image of `dataset` with its report's lights if `use_lights`, else its contacts.

    No report is retained, since those of a large dataset would exhaust memory.
    """
    label_indices = {label: index for index, label in enumerate(dataset.labels)}
    get_label_mask = _create_label_matcher(dataset.labels)
    predictions, targets, pairs, class_scores, label_masks = [], [], [], [], {}
    prediction_offset = target_offset = 0
    for image_index, (image, report) in enumerate(zip(dataset.images, reports, strict=True)):
        boxes_px, image_targets = _extract_targets(image_index, image, report, label_indices)
        scores, areas_px2, class_probabilities, class_names, similarities = (
            _compare_lights(report, boxes_px)
            if use_lights
            else _compare_contacts(report, boxes_px, image_targets.is_crowd)
        )
        predictions.append((np.full(len(scores), image_index, np.int32), scores, areas_px2))
        targets.append(image_targets)
        rows, columns, values = find_candidate_pairs(similarities, MIN_SIMILARITY)
        pairs.append((prediction_offset + rows, target_offset + columns, values))

        probabilities = _compute_label_probabilities(
            class_probabilities, get_label_mask, len(label_indices)
        )
        rows, columns = np.nonzero(probabilities)
        values = scores[rows] * probabilities[rows, columns]
        class_scores.append(
            ((prediction_offset + rows).astype(np.int32), columns.astype(np.int16), values)
        )

        for index in np.flatnonzero(scores >= DEFAULT_MIN_SCORE).tolist():
            by_name, name = class_probabilities[index], class_names[index]
            label_masks[prediction_offset + index] = LabelMasks(
                get_label_mask(max(by_name, key=by_name.__getitem__, default="")),
                get_label_mask(name) if name else None,
            )
        prediction_offset += len(scores)
        target_offset += len(boxes_px)

    return DatasetComparison(
        Predictions(*_concatenate_columns(predictions)),
        Targets(*_concatenate_columns(targets)),
        CandidatePairs(*_concatenate_columns(pairs)),
        ClassScores(*_concatenate_columns(class_scores)),
        label_masks,
    )


def _concatenate_columns(rows: Iterable[tuple[Array, ...]]) -> list[Array]:
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


def _create_label_matcher(labels: Iterable[str]) -> Callable[[str], Array]:
    """Return a cached function from a model's class name to a mask of the `labels` it matches."""
    matching_names = [get_matching_names(label) for label in labels]

    @cache
    def get_label_mask(class_name: str) -> Array:
        return np.array([normalize_label(class_name) in names for names in matching_names], bool)

    return get_label_mask


def _compute_label_probabilities(
    class_probabilities: list[dict[str, float]],
    get_label_mask: Callable[[str], Array],
    label_count: int,
) -> Array:
    """Return predictions by labels: the total probability of the classes that match each label."""
    rows = np.repeat(np.arange(len(class_probabilities)), [*map(len, class_probabilities)])
    column_by_name: dict[str, int] = defaultdict(count().__next__)
    names = chain.from_iterable(class_probabilities)
    columns = np.fromiter(map(column_by_name.__getitem__, names), int)
    matrix = np.zeros((len(class_probabilities), len(column_by_name)))
    matrix[rows, columns] = np.fromiter(
        chain.from_iterable(map(dict.values, class_probabilities)), float
    )
    masks = [get_label_mask(name) for name in column_by_name]
    return matrix @ np.reshape(masks, (len(masks), label_count))


def _extract_targets(
    image_index: int, image: LabelledImage, report: Report, label_indices: dict[str, int]
) -> tuple[Array, Targets]:
    """Return the boxes of `image` in the pixels of `report`, and its targets. Crowds come last."""
    labels = [*image.labels, *(label for label, _ in image.crowds)]
    boxes = np.vstack([image.boxes, *(box for _, box in image.crowds)])
    boxes_px = boxes * np.array([report.width, report.height] * 2)
    is_crowd = np.arange(len(labels)) >= len(image.labels)
    is_ignored = is_crowd.copy()
    is_ignored[list(image.difficult)] = True
    return boxes_px, Targets(
        np.full(len(labels), image_index),
        np.array([label_indices[label] for label in labels], int),
        _compute_areas(boxes_px),
        is_ignored,
        is_crowd,
    )


def _compute_areas(boxes_px: Array) -> Array:
    """Return the areas, with sides rounded so that 32 px survives conversion to a fraction."""
    sides_px = (boxes_px[:, 2:] - boxes_px[:, :2]).round(3)
    return sides_px[:, 0] * sides_px[:, 1]


def _compare_contacts(report: Report, target_boxes: Array, is_crowd: Array) -> _ImagePredictions:
    """Return the contacts that have a box, with their IoU with each of `target_boxes`."""
    contacts = [contact for contact in report.contacts if contact.box is not None]
    boxes = np.fromiter(chain.from_iterable([c.box or () for c in contacts]), float).reshape(-1, 4)
    areas, ious = _compute_areas(boxes), compute_iou(boxes[:, None], target_boxes)
    if is_crowd.any():  # for a crowd, the similarity is the fraction of the contact inside it
        intersections = ious * (areas[:, None] + _compute_areas(target_boxes)) / (1 + ious)
        ious = np.where(is_crowd, intersections / np.maximum(areas[:, None], 1e-9), ious)
    return _ImagePredictions(
        np.array([contact.score for contact in contacts], float),
        areas,
        [contact.types for contact in contacts],
        [contact.type for contact in contacts],
        ious,
    )


def _compare_lights(report: Report, target_boxes: Array) -> _ImagePredictions:
    """Return the lights of `report`, with their similarity to each of `target_boxes`.

    It exceeds MIN_SIMILARITY, and decreases with distance, for a light that is inside the box or
    within LIGHT_TOLERANCE_PX of its centre. Otherwise it is 0.
    """
    lights = report.lights
    points = np.array([(light.x, light.y) for light in lights]).reshape(-1, 1, 2)
    top_left, bottom_right = target_boxes[:, :2], target_boxes[:, 2:]
    distances_px = np.linalg.norm(points - (top_left + bottom_right) / 2, axis=-1)
    is_inside = ((top_left <= points) & (points <= bottom_right)).all(-1)
    can_match = is_inside | (distances_px <= LIGHT_TOLERANCE_PX)
    colors = [None if light.color == Color.UNKNOWN else str(light.color) for light in lights]
    return _ImagePredictions(
        np.array([light.score for light in lights], float),
        np.zeros(len(lights)),
        [{color: 1.0} if color else {} for color in colors],
        colors,
        can_match * (MIN_SIMILARITY + 0.5 / (1 + distances_px)),
    )
