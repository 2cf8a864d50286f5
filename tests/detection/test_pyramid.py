from itertools import product

import numpy as np
import pytest

from masthead.detection.pyramid import crop_squares


@pytest.mark.parametrize("shape", [(12, 20), (12, 20, 3), (3, 20, 3), (1, 1)])
def test_squares_replicate_the_border(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    corners = np.array([*product(range(-8, 24), range(-8, 16))])
    columns = (corners[:, :1, None] + np.arange(5)).clip(0, shape[1] - 1)
    rows = (corners[:, 1:] + np.arange(5)).clip(0, shape[0] - 1)[..., None]
    np.testing.assert_array_equal(crop_squares(image, corners, 5), image[rows, columns])
