"""Grouping, and properties that the shipped identifier must have for any set of lights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masthead.classification.identifier import (
    MAX_LIGHTS,
    Identifier,
    _split_at_widest_gaps,
    group_lights,
)
from masthead.classification.results import COVERAGE
from masthead.detection.light_detections import COLORS, LightDetections, encode_colors

SPAN_PX = 1920
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)


@st.composite
def generate_lights(draw):
    """Return lights on a coarse grid, so that many are aligned and a translation is exact."""
    position = st.tuples(st.integers(0, 30), st.integers(0, 8))
    positions = draw(
        st.lists(position, max_size=draw(st.sampled_from([6, 2 * MAX_LIGHTS])), unique=True)
    )
    step_px, count = draw(st.sampled_from([2, 8, 32])), len(positions)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return LightDetections.from_arrays(
        np.reshape(positions, (-1, 2)) * step_px,
        radii_px=rng.uniform(0.5, step_px / 2, count),
        scores=rng.uniform(0.15, 1, count) ** 0.3,
        drawn_probabilities=rng.random(),
        color_probabilities=rng.dirichlet(np.full(len(COLORS), 0.1), count),
    )


@pytest.fixture(scope="module")
def identifier():
    return Identifier()


def assert_equivalent(results, others, rows):
    others_by_rows = {frozenset(rows[other.lights]): other for other in others}
    assert set(others_by_rows) == {frozenset(result.lights) for result in results}
    for result in results:
        other = others_by_rows[frozenset(result.lights)]
        assert other.score == pytest.approx(result.score, abs=0.01)
        for expected, actual in zip(result.probabilities, other.probabilities, strict=True):
            np.testing.assert_allclose(actual, expected, atol=0.01)


@seeded
@given(generate_lights(), st.randoms())
def test_classification_is_permutation_invariant(identifier, lights, random):
    rows = np.array(random.sample(range(len(lights)), len(lights)), int)
    assert_equivalent(identifier(lights, SPAN_PX), identifier(lights[rows], SPAN_PX), rows)


@seeded
@given(generate_lights(), st.integers(0, 900), st.integers(0, 800))
def test_classification_is_translation_invariant(identifier, lights, dx_px, dy_px):
    translated = lights.copy()
    translated.xy[:] += dx_px, dy_px
    assert_equivalent(
        identifier(lights, SPAN_PX), identifier(translated, SPAN_PX), np.arange(len(lights))
    )


@seeded
@given(generate_lights())
def test_every_classification_is_a_valid_distribution(identifier, lights):
    results = identifier(lights, SPAN_PX)
    rows = [row for result in results for row in result.lights]
    assert len(rows) == len(set(rows))
    for result in results:
        assert 0 < result.score <= 1
        assert len(result.roles) == len(result.lights)
        for probabilities in result.probabilities:
            assert probabilities.min() >= 0
            np.testing.assert_allclose(probabilities.sum(-1), 1, atol=0.01)
        candidate_probabilities = [candidate.probability for candidate in result.candidates]
        assert candidate_probabilities == sorted(candidate_probabilities, reverse=True)
        assert (
            sum(candidate_probabilities[:-1]) - 0.01
            < COVERAGE
            < sum(candidate_probabilities) + 0.01
        )
        assert all(-180 <= angle <= 180 for angle in result.aspect_deg or ())


def test_single_spurious_link_does_not_merge_two_vessels():
    same_vessel = np.kron(np.eye(2), np.full((2, 2), 0.9)) + 0.05
    same_vessel[1, 2] = same_vessel[2, 1] = 0.8
    assert [sorted(group) for group in group_lights(same_vessel, np.arange(4))] == [[0, 1], [2, 3]]


def test_many_lights_are_split_between_vessels():
    x = np.array([100 * vessel + light for vessel in range(20) for light in range(5)], float)
    parts = list(_split_at_widest_gaps(x, np.arange(len(x))))
    assert np.concatenate(parts).tolist() == list(range(100))
    assert all(len(part) <= MAX_LIGHTS and len(part) % 5 == 0 for part in parts)


@pytest.mark.parametrize("radius_px", [2, 4, 7])
def test_solitary_light_is_a_vessel_although_a_larger_light_is_in_view(identifier, radius_px):
    lights = LightDetections.from_arrays(
        [(225, 422), (1005, 201)],
        encode_colors(["white"] * 2),
        radii_px=[radius_px, 28],
        scores=[0.99, 0.9],
        drawn_probabilities=0.95,
    )
    [score] = [group.score for group in identifier(lights, 1280) if 0 in group.lights]
    assert score > 0.5


def test_weak_light_below_the_stars_is_a_vessel(identifier):
    xy, colors = [(300, 400), (100, 60), (700, 150), (1100, 220)], encode_colors(["white"] * 4)
    lights = LightDetections.from_arrays(
        xy, colors, radii_px=[2.3, 1, 1, 1], scores=[0.72, 0.5, 0.3, 0.2]
    )
    [score] = [group.score for group in identifier(lights, 1280) if 0 in group.lights]
    assert score > 0.35
