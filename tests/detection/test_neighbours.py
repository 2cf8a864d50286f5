import numpy as np

from masthead.detection.neighbours import find_neighbour_pairs


def test_neighbour_pairs_match_brute_force():
    rng = np.random.default_rng(0)
    xy, radii_px = rng.uniform(0, 60, (200, 2)), rng.uniform(0, 8, 200)
    is_neighbour = np.linalg.norm(xy[:, None] - xy, axis=-1) < radii_px[:, None]
    np.fill_diagonal(is_neighbour, False)
    first, second, _ = find_neighbour_pairs(xy, radii_px)
    assert sorted(zip(first, second, strict=True)) == [*zip(*np.nonzero(is_neighbour), strict=True)]
