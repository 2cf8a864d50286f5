import numpy as np

from masthead.tracking.regression import SlopeEstimator


def test_slope_error_covers_true_slope():
    rng, outlier_count = np.random.default_rng(0), 0
    for _ in range(100):
        estimator = SlopeEstimator(min_std=0.01)
        for time_s in range(90):
            estimator.add_sample(time_s, 0.02 * time_s + rng.normal())
        outlier_count += abs(estimator.fit.slope - 0.02) > 2 * estimator.fit.error
        assert estimator.fit.error < 0.03
    assert outlier_count <= 8
