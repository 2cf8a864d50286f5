import numpy as np

from masthead.detection.light_proposals import Proposals
from masthead.detection.patches import PATCH_LEVELS, PATCH_PX, extract_patches
from masthead.detection.pyramid import Pyramid


def test_patches_are_centred_and_replicate_the_border():
    rng, count = np.random.default_rng(0), 40
    pyramid = Pyramid(rng.integers(0, 256, (203, 301, 3), np.uint8))
    xy = np.vstack([[[0, 0], [301, 203], [-20, 230]], rng.random((count - 3, 2)) * (301, 203)])
    levels = np.resize([0, 0, 0, 2], count)
    patches, _ = extract_patches(pyramid, Proposals(xy, levels, 0))
    for index, patch_index in np.ndindex(count, len(PATCH_LEVELS)):
        level = levels[index] + PATCH_LEVELS[patch_index]
        padded = np.pad(pyramid[level], ((50, 50), (50, 50), (0, 0)), "edge")
        left, top = (xy[index] / 2**level).astype(int) + 50 - PATCH_PX // 2
        expected = 16 * np.sqrt(padded[top : top + PATCH_PX, left : left + PATCH_PX], dtype=float)
        np.testing.assert_allclose(patches[index, patch_index], expected, atol=0.5)
