import numpy as np
import pytest

from masthead.detection.light_detections import LightDetections, LightPoint, encode_colors


@pytest.fixture
def lights():
    return LightDetections.from_arrays(
        [(10, 20), (30, 40)],
        encode_colors(["red", "green"]),
        radii_px=[2, 3],
        scores=[0.5, 0.75],
        drawn_probabilities=0.25,
    )


def test_views_and_points_hold_the_constructor_arguments(lights):
    assert lights.xy.tolist() == [[10, 20], [30, 40]]
    assert (lights.radii_px.tolist(), lights.scores.tolist()) == ([2, 3], [0.5, 0.75])
    assert lights.drawn_probabilities.tolist() == [0.25, 0.25]
    assert lights.color_probabilities.argmax(1).tolist() == [1, 2]
    assert lights.to_points()[1] == LightPoint(30, 40, 3, 0.75, 0.25, [0, 0, 1, 0, 0])


def test_empty_arrays_give_no_lights():
    lights = LightDetections.from_arrays([], encode_colors([]), radii_px=[])
    assert (lights.xy.shape, lights.to_points()) == ((0, 2), [])


def test_batch_views_have_a_leading_image_dimension(lights):
    batch = LightDetections.concatenate([lights[None], lights[::-1][None], lights[None]])
    assert (len(batch), batch.xy.shape) == (3, (3, 2, 2))
    assert batch[np.array([1])].scores.tolist() == [[0.75, 0.5]]


def test_writing_to_a_copy_preserves_the_original(lights):
    copy = lights.copy()
    copy.scores[:] = 1
    assert (copy.scores.tolist(), lights.scores.tolist()) == ([1, 1], [0.5, 0.75])


@pytest.mark.parametrize(("red_probability", "expected"), [(0.71, "red"), (0.69, "unknown")])
def test_color_is_unknown_below_the_min_probability(red_probability, expected):
    probabilities = [1 - red_probability, red_probability, 0, 0, 0]
    assert LightPoint(0, 0, 1, 1, 0, probabilities).classify_color() == expected
