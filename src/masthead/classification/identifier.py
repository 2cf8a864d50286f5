"""The default identifier: groups lights into vessels, and classifies each group."""

import os
from collections.abc import Iterator

import numpy as np

from masthead.arrays import Array
from masthead.classification.catalogue_fit import fits_catalogue
from masthead.classification.features import compute_features
from masthead.classification.results import (
    ROLES,
    ClassProbabilities,
    LightClassification,
    select_if_confident,
)
from masthead.detection.light_detections import LightDetections
from masthead.inference.backend import InferenceBackend, Network

MAX_LIGHTS = 24  # in one inference
# Cost grows with the square of the count, but each size takes about 0.5 s to compile.
_PADDED_LIGHT_COUNTS = (8, MAX_LIGHTS)
MIN_ABOARD_PROBABILITY = 0.3  # that a light is on a vessel
# Real shores give more false positives than renderings. This maps 0.5 to the default min_score.
_SCORE_EXPONENT = 1.7
MIN_STATUS_EXPONENT = 0.8  # flattens the status probabilities of poorly resolved lights
RESOLVED_DISTANCE_PX = 30
# A solitary light has this score, and no light as strong as half of it within this fraction of the
# image's longer side.
MIN_SOLITARY_SCORE, MIN_SOLITARY_DISTANCE = 0.9, 0.06
# A lower score is enough if the others can be stars: all higher by this margin, and mostly small.
MIN_LOWEST_SOLITARY_SCORE, MIN_LOWEST_MARGIN, MAX_STAR_RADIUS_PX = 0.6, 0.02, 1.6
_MIN_ACCEPTED_SCORE = 0.5


class Identifier:
    """Runs a message-passing network on the geometry and colours of detected lights."""

    def __init__(
        self,
        model: str | os.PathLike[str] = "identifier",
        *,
        backend: InferenceBackend | None = None,
    ) -> None:
        self._network = Network(model, "identifier", *_PADDED_LIGHT_COUNTS, backend=backend)

    def __call__(self, lights: LightDetections, span_px: int) -> list[LightClassification]:
        """Return a classification for each vessel in `lights`. `span_px` is the longer side."""
        x = lights.xy[:, 0]
        classifications = [
            classification
            for rows in _split_at_widest_gaps(x, np.argsort(x))
            for classification in self._classify_rows(lights, rows, span_px)
        ]
        # The network compares sizes across the image, so it takes a light for clutter if a larger
        # one, such as the moon, is anywhere in view. A solitary light is classified alone instead.
        is_rejected = lights.scores >= MIN_LOWEST_SOLITARY_SCORE
        for group in classifications:
            if len(group.lights) > 1 or group.score >= _MIN_ACCEPTED_SCORE:
                is_rejected[group.lights] = False
        for row in np.flatnonzero(is_rejected).tolist():
            if _is_solitary(lights, row, span_px):
                classifications = [group for group in classifications if group.lights[0] != row]
                classifications += self._classify_rows(lights, np.array([row]), span_px)
        return classifications

    def _classify_rows(
        self, lights: LightDetections, rows: Array, span_px: int
    ) -> Iterator[LightClassification]:
        """Yield a classification for each vessel among at most MAX_LIGHTS `rows` of `lights`."""
        features = compute_features(lights[rows][None], np.array([span_px], np.float32))
        outputs = (output[0, : len(rows)] for output in self._network(*features))
        aboard, same_vessel, roles, *predictions = outputs
        for group in group_lights(same_vessel, np.flatnonzero(aboard >= MIN_ABOARD_PROBABILITY)):
            vessel_lights = lights[rows[group]]
            # Each light predicts for its entire vessel, so outputs are averaged, not multiplied.
            weights = aboard[group] / aboard[group].sum()
            probabilities = ClassProbabilities(
                *(np.einsum("n,n...->...", weights, head[group]) for head in predictions)
            )
            # One vessel's lights are not independent evidence, so all but the best add little.
            scores = np.minimum(aboard[group] ** _SCORE_EXPONENT, vessel_lights.scores)
            scores.sort()
            false_positive_probability = (1 - scores[-1]) * np.prod(1 - 0.3 * scores[:-1])
            yield LightClassification(
                lights=rows[group],
                roles=[select_if_confident(ROLES, row) for row in roles[group]],
                score=float(1 - false_positive_probability),
                probabilities=_smooth_statuses(probabilities, vessel_lights),
                is_irregular=not fits_catalogue(vessel_lights.to_points()),
            )


def _is_solitary(lights: LightDetections, row: int, span_px: int) -> bool:
    """Return whether the light at `row` is strong, and far from the other strong `lights`."""
    dx, dy = (lights.xy - lights.xy[row]).T / span_px
    is_lowest = np.count_nonzero(dy > -MIN_LOWEST_MARGIN) == 1
    small_count = np.count_nonzero(np.delete(lights.radii_px, row) < MAX_STAR_RADIUS_PX)
    is_below_stars = is_lowest and 2 * small_count >= len(lights) - 1
    if len(lights) == 1 or not (is_below_stars or lights.scores[row] >= MIN_SOLITARY_SCORE):
        return False
    is_near = np.hypot(dx, dy) < MIN_SOLITARY_DISTANCE
    return np.count_nonzero(is_near & (lights.scores >= MIN_SOLITARY_SCORE / 2)) == 1


def _smooth_statuses(
    probabilities: ClassProbabilities, lights: LightDetections
) -> ClassProbabilities:
    """Return `probabilities` with statuses flattened if `lights` are dim or closely spaced.

    The detector then misses more lights than the network expects.
    """
    distances_px = np.hypot(*(lights.xy[:, None] - lights.xy).T)
    min_distance_px = distances_px[distances_px > 0].min(initial=RESOLVED_DISTANCE_PX)
    quality = lights.scores.min() ** 4 * min_distance_px / RESOLVED_DISTANCE_PX
    statuses = probabilities.statuses ** (MIN_STATUS_EXPONENT + (1 - MIN_STATUS_EXPONENT) * quality)
    return probabilities._replace(statuses=statuses / statuses.sum())


def _split_at_widest_gaps(x: Array, rows: Array) -> Iterator[Array]:
    """Yield `rows`, which are sorted by `x`, in consecutive parts of at most MAX_LIGHTS."""
    if len(rows) > MAX_LIGHTS:
        margin = len(rows) // 6
        split_index = margin + 1 + int(np.diff(x[rows])[margin:-margin].argmax())
        yield from _split_at_widest_gaps(x, rows[:split_index])
        yield from _split_at_widest_gaps(x, rows[split_index:])
    elif len(rows):
        yield rows


def group_lights(same_vessel: Array, indices: Array) -> list[Array]:
    """Return `indices` clustered by average linkage, down to a mean probability of 0.5.

    `same_vessel[i, j]` is the probability that lights `i` and `j` are on one vessel.
    """
    # SciPy's linkage gives the same groups, but importing it adds 0.2 s to start-up.
    groups = [[index] for index in indices]
    sums = same_vessel[np.ix_(indices, indices)].astype(float)
    np.fill_diagonal(sums, -np.inf)
    sizes = np.ones(len(indices))
    for _ in indices[1:]:
        means = sums / np.outer(sizes, sizes)
        first, second = divmod(int(means.argmax()), len(indices))
        if means[first, second] < 0.5:
            break
        groups[first] += groups[second]
        groups[second] = []
        sizes[first] += sizes[second]
        sums[first] += sums[second]
        sums[:, first] += sums[:, second]
        sums[second] = sums[:, second] = -np.inf
    return [np.array(group) for group in groups if group]
