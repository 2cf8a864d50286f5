"""Merges one frame's hulls and classified lights into one detection for each object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.classification.results import LightClassification
from masthead.detection.hull_pixels import compute_descriptor, is_blank, sample_pixels
from masthead.detection.hulls import Hull
from masthead.detection.light_detections import LightDetections
from masthead.pipeline.light_clutter import CLUTTERED_FRACTION, StructureMap, discount_score
from masthead.report import DEFAULT_MIN_SCORE, Box
from masthead.tracking.detections import Detection
from masthead.tracking.hull_type import select_type

# Only a hull with this score absorbs a second group of lights, or unclassified lights.
CONFIDENT_HULL_SCORE = 0.6
MAX_GLARE_FRACTION = 0.15
MIN_UNREAD_LIGHT_SCORE = 0.5  # by day, bright spots on a hull score less


def merge_detections(
    hulls: Sequence[Hull],
    lights: LightDetections,
    classifications: Sequence[LightClassification],
    min_score: float,
    size_px: tuple[float, float],
    structure: StructureMap | None = None,
) -> tuple[Detection, ...]:
    """Return the detections that reach `min_score`, by descending score.

    Lights score less where `structure` shows a lit scene around them.
    """
    hulls = [hull for hull in hulls if not _is_glare(hull, lights)]
    by_hull, by_lights = [_create_hull_detection(hull) for hull in hulls], []
    # Of two groups of lights on one hull, the larger group classifies it.
    for group in sorted(classifications, key=lambda group: -group.score * len(group.lights)):
        group_lights = lights[group.lights]
        index = _find_carrier(hulls, group_lights.xy)
        structure_fraction = structure.measure_fraction(group_lights.xy) if structure else 0.0
        if index is None or (
            by_hull[index].classification and hulls[index].score < CONFIDENT_HULL_SCORE
        ):
            detection = Detection(compute_light_box(group_lights, size_px), 0.0, has_hull=False)
            by_lights.append(_attach_lights(detection, group, structure_fraction))
        else:
            by_hull[index] = _attach_lights(by_hull[index], group, structure_fraction)
    if any(hull.score >= CONFIDENT_HULL_SCORE for hull in hulls):
        classified = {row for group in classifications for row in group.lights.tolist()}
        for row in sorted({*range(len(lights))} - classified):
            if (index := _find_carrier(hulls, lights.xy[[row]], CONFIDENT_HULL_SCORE)) is not None:
                strays = (*by_hull[index].stray_light_indices, row)
                by_hull[index] = by_hull[index]._replace(stray_light_indices=strays)
    by_hull = [_flag_cabin_lights(detection, lights) for detection in by_hull]
    detections = (detection for detection in by_lights + by_hull if detection.score >= min_score)
    return tuple(sorted(detections, key=lambda detection: -detection.score))


def select_weak_hulls(
    hulls: Sequence[Hull], lights: LightDetections, min_score: float
) -> tuple[Detection, ...]:
    """Return a detection for each of `hulls` that is below `min_score`."""
    return tuple(
        _create_hull_detection(hull)
        for hull in hulls
        if hull.score < min_score and not _is_glare(hull, lights)
    )


def describe_hulls(detections: Sequence[Detection], image: ImageArray) -> tuple[Detection, ...]:
    """Return `detections` with descriptors from `image`, and without hulls whose box is blank."""
    described = []
    for detection in detections:
        if not detection.has_hull:
            described.append(detection)
        elif not is_blank(pixels := sample_pixels(image, detection.box)) or detection.light_indices:
            described.append(detection._replace(descriptor=compute_descriptor(pixels)))
    return tuple(described)


def _attach_lights(
    detection: Detection, group: LightClassification, structure_fraction: float
) -> Detection:
    """Return `detection` with the lights of `group`, discounted for `structure_fraction`."""
    is_vessel = not detection.classification and len(group.lights) > 1  # a buoy has one light
    # A hull and its lights are independent evidence, but two groups of lights are not.
    combine_scores = max if detection.classification else _combine_independent_scores
    score = combine_scores(detection.score, discount_score(group.score, structure_fraction))
    if structure_fraction >= CLUTTERED_FRACTION:
        group = replace(group, is_cluttered=True)
    return detection._replace(
        score=score,
        clutter_discount=combine_scores(detection.undiscounted_score, group.score) - score,
        kind="vessel" if is_vessel else detection.kind,
        classification=detection.classification or group,
        light_indices=(*detection.light_indices, *group.lights.tolist()),
    )


def _flag_cabin_lights(detection: Detection, lights: LightDetections) -> Detection:
    """Return `detection`, flagged if its hull has `lights` that its classification leaves out."""
    group, rows = detection.classification, detection.light_indices + detection.stray_light_indices
    if group and len(rows) > len(group.lights):
        return detection._replace(classification=replace(group, is_cluttered=True))
    if not group and any(lights.scores[row] >= MIN_UNREAD_LIGHT_SCORE for row in rows):
        return detection._replace(has_unread_lights=True)
    return detection


def _combine_independent_scores(first: float, second: float) -> float:
    return first + second * (1 - first)


def _is_glare(hull: Hull, lights: LightDetections) -> bool:
    """Return whether `hull` is mostly light discs, which the hull network mistakes for a buoy."""
    is_inside = ((lights.xy > hull.box[:2]) & (lights.xy < hull.box[2:])).all(1)
    lit_area = np.pi * (lights.radii_px[is_inside] ** 2 * lights.scores[is_inside]).sum()
    return bool(lit_area > MAX_GLARE_FRACTION * (hull.box[2:] - hull.box[:2]).prod())


def _find_carrier(
    hulls: Sequence[Hull], xy: Array, min_score: float = DEFAULT_MIN_SCORE
) -> int | None:
    """Return the index of the first hull that has most of the points `xy` on or above it."""
    x, y = xy.T
    for index, hull in enumerate(hulls):
        if hull.score < min_score:
            continue
        left, top, right, bottom = hull.box
        margin_px, mast_px = 0.1 * (right - left), max(bottom - top, 0.3 * (right - left))
        is_aboard = (x > left - margin_px) & (x < right + margin_px)
        is_aboard &= (y > top - mast_px) & (y < bottom)
        if is_aboard.mean() > 0.6:
            return index
    return None


def _create_hull_detection(hull: Hull) -> Detection:
    kind, hull_type = select_type(hull.types)
    return Detection(round_box(hull.box), hull.score, True, kind, hull_type, hull.types)


def compute_light_box(lights: LightDetections, size_px: tuple[float, float]) -> Box:
    """Return the box around `lights`, inside an image of `size_px`."""
    margins_px = lights.radii_px[:, None] + 2
    corners = np.concatenate([(lights.xy - margins_px).min(0), (lights.xy + margins_px).max(0)])
    return round_box(corners.clip(0, size_px * 2))


def round_box(corners: Array) -> Box:
    """Return `corners` at a resolution of 0.1 px, which is finer than any detector's error."""
    left, top, right, bottom = (round(edge, 1) for edge in corners.tolist())
    return left, top, right, bottom
