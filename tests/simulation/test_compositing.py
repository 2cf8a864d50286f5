import numpy as np

from masthead.simulation.compositing import add_lights_to_photograph


def test_composited_lights_lie_in_vessel_box():
    image, box = np.full((300, 480, 3), 150, np.uint8), np.array([[200, 100, 320, 160]])
    scene = add_lights_to_photograph(np.random.default_rng(1), image, box, dim=True)
    assert scene.lights
    assert all(190 < light.x < 330 and 85 < light.y < 162 for light in scene.lights)
    assert np.median(scene.image) < 90


def test_street_lamps_are_unlabelled_and_in_detailed_regions():
    image = np.full((300, 480, 3), 20, np.uint8)
    image[200:] = np.random.default_rng(0).integers(0, 60, (100, 480, 1))
    scene = add_lights_to_photograph(np.random.default_rng(1), image, np.zeros((0, 4)), dim=False)
    rows = np.flatnonzero((scene.image > 150).any((1, 2)))
    assert (scene.lights, rows.min() > 160) == ([], True)
