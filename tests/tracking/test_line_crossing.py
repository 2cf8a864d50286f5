import numpy as np
import pytest

from masthead.tracking.line_crossing import CrossingDetector

VERTICAL, LEVEL = ((0.5, 0.3), (0.5, 1)), ((0.2, 0.6), (0.8, 0.65))


def list_crossings(points, path, box_size=(0.04, 0.02)):
    detector = CrossingDetector(points)
    return [direction for point in path if (direction := detector.add_position(point, box_size))]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("step_count", [2, 200])
@pytest.mark.parametrize(
    ("points", "start", "end", "expected"),
    [
        (VERTICAL, (0.1, 0.5), (0.9, 0.6), ["left_to_right"]),
        (VERTICAL, (0.9, 1), (0.1, 1), ["right_to_left"]),
        (LEVEL, (0.5, 0.4), (0.4, 0.9), ["top_to_bottom"]),
        (LEVEL, (0.5, 0.9), (0.4, 0.4), ["bottom_to_top"]),
        (VERTICAL, (0.1, 0.2), (0.9, 0.2), []),
    ],
)
def test_direction_is_as_the_image_shows_it(points, start, end, expected, order, step_count):
    assert list_crossings(points[::order], np.linspace(start, end, step_count)) == expected


def test_jitter_on_the_line_is_not_counted():
    path = np.random.default_rng(0).normal((0.5, 0.6), 0.01, (2000, 2))
    assert list_crossings(VERTICAL, path, box_size=(0.2, 0.1)) == []


def test_return_trip_counts_once_in_each_direction():
    path = [(x, 0.6) for x in (0.3, 0.499, 0.501, 0.499, 0.501, 0.7, 0.3)]
    assert list_crossings(VERTICAL, path) == ["left_to_right", "right_to_left"]
