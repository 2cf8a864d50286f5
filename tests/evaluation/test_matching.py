import numpy as np
import pytest

from masthead.evaluation.matching import match_single_image


@pytest.mark.parametrize(
    ("scores", "similarities", "expected"),
    [
        ([0.2, 0.9], [[0.9, 0.0], [0.6, 0.5]], [-1, 0]),  # score decides before similarity
        ([0.9, 0.2], [[0.6, 0.9], [0.5, 0.8]], [1, 0]),  # the second takes the remaining truth
        ([0.5, 0.5], [[0.7, 0.7], [0.7, 0.7]], [0, 1]),  # ties resolve in index order
        ([0.9], [[0.49]], [-1]),
        ([0.9], np.zeros((1, 0)), [-1]),
        ([], np.zeros((0, 2)), []),
    ],
)
def test_predictions_match_in_order_of_score(scores, similarities, expected):
    assert match_single_image(np.array(scores), np.array(similarities), 0.5).tolist() == expected
