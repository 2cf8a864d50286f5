import numpy as np
import pytest

from masthead.classification.results import (
    ASPECT_BINS,
    compute_aspect_interval,
    list_candidates,
    to_aspect_bin,
)


def create_uniform_aspects(angles_deg):
    probabilities = np.zeros(ASPECT_BINS)
    probabilities[[to_aspect_bin(angle) for angle in angles_deg]] = 1
    return probabilities / probabilities.sum()


def test_aspect_interval_is_clockwise_and_wraps_at_the_stern():
    assert compute_aspect_interval(create_uniform_aspects(range(-60, -5))) == (-60, -5)
    assert compute_aspect_interval(create_uniform_aspects(range(150, 220))) == (150, -140)


def test_uniform_aspect_has_no_interval():
    assert compute_aspect_interval(create_uniform_aspects(range(360))) is None


@pytest.mark.parametrize(("probabilities", "count"), [([0.98, 0.02], 1), ([0.9, 0.06, 0.04], 3)])
def test_candidates_are_the_fewest_with_97_percent_coverage(probabilities, count):
    statuses = np.zeros(18)
    statuses[: len(probabilities)] = probabilities
    views = np.tile([0, 0.95, 0, 0.05, 0], (18, 1))
    candidates = list_candidates(
        statuses, views, np.tile([0.7, 0.3], (18, 1)), np.tile([0, 0, 1], (18, 1))
    )
    assert [candidate.probability for candidate in candidates] == probabilities[:count]
    assert (candidates[0].view, candidates[0].length, candidates[0].making_way) == (
        "port",
        None,
        None,
    )
