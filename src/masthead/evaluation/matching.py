"""Greedy matching of predictions to ground truth, by COCO's rules."""

from typing import NamedTuple

import numpy as np

from masthead.arrays import Array

LIGHT_TOLERANCE_PX = 3.0  # a predicted light within this distance of a true one may match it


class CandidatePairs(NamedTuple):
    """The pairs that may match, as parallel arrays. Both members of a pair are in one image."""

    prediction_indices: Array
    truth_indices: Array
    similarities: Array  # IoU, for boxes


def find_candidate_pairs(similarities: Array, min_similarity: float) -> CandidatePairs:
    """Return the entries of `similarities` (predictions by truths) from `min_similarity` up."""
    rows, columns = np.nonzero(similarities >= min_similarity)
    return CandidatePairs(rows, columns, similarities[rows, columns])


def match_greedily(
    scores: Array,
    image_indices: Array,
    pairs: CandidatePairs,
    is_ignored: Array,
    is_crowd: Array,
    min_similarities: Array,
) -> tuple[Array, Array]:
    """Match predictions to truths at each of `min_similarities`, for many images at once.

    `scores` and `image_indices` have an entry for each prediction; `is_ignored` and `is_crowd`
    have one for each truth. In order of descending score, each prediction matches the most similar
    unmatched truth, and an ignored one only if there is no other. A crowd can match repeatedly.

    Return the indices of the predictions that occur in `pairs`, by descending score, and an array
    of their matched truth indices (-1 for none) with a row for each of `min_similarities`.
    """
    candidates = np.unique(pairs.prediction_indices)
    candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
    positions = np.arange(len(candidates))
    # Images have no truths in common, so iteration n matches the nth prediction of every image.
    image_order = np.argsort(image_indices[candidates], kind="stable")
    sorted_images = image_indices[candidates[image_order]]
    ranks, columns = np.zeros((2, len(scores)), int)
    ranks[candidates[image_order]] = positions - np.searchsorted(sorted_images, sorted_images)
    columns[candidates] = positions

    pair_ranks = ranks[pairs.prediction_indices]
    order = np.lexsort(
        (-pairs.similarities, is_ignored[pairs.truth_indices], pairs.prediction_indices, pair_ranks)
    )
    matches = np.full((len(min_similarities), len(candidates)), -1)
    is_available = np.ones((len(min_similarities), len(is_ignored)), bool)
    for batch in np.split(order, np.flatnonzero(np.diff(pair_ranks[order])) + 1):
        prediction, truth, similarity = (values[batch] for values in pairs)
        level, pair = np.nonzero(is_available[:, truth] & (similarity >= min_similarities[:, None]))
        is_best = (np.diff(level, prepend=-1) != 0) | (np.diff(prediction[pair], prepend=-1) != 0)
        level, pair = level[is_best], pair[is_best]
        matches[level, columns[prediction[pair]]] = truth[pair]
        is_available[level, truth[pair]] = is_crowd[truth[pair]]
    return candidates, matches


def match_single_image(scores: Array, similarities: Array, min_similarity: float) -> Array:
    """Return the truth index that each prediction matches, or -1, as `match_greedily` assigns it.

    `similarities` has a row for each of `scores`, and a column for each truth.
    """
    all_false = np.zeros(similarities.shape[1], bool)
    candidates, (matches,) = match_greedily(
        scores,
        np.zeros(len(scores), int),
        find_candidate_pairs(similarities, min_similarity),
        all_false,
        all_false,
        np.array([min_similarity]),
    )
    truth_indices = np.full(len(scores), -1)
    truth_indices[candidates] = matches
    return truth_indices
