import numpy as np
import pytest

from masthead.simulation.detections import sample_detections


def test_simulated_detections_have_normalized_colors_and_valid_owners():
    rng = np.random.default_rng(0)
    for scene in (sample_detections(rng) for _ in range(300)):
        assert np.isfinite(scene.lights.values).all()
        assert scene.lights.color_probabilities.sum(1) == pytest.approx(
            np.ones(len(scene.lights)), abs=1e-5
        )
        assert (scene.vessel_indices < len(scene.fleet)).all()
        assert [role is None for role in scene.roles] == list(scene.vessel_indices < 0)
