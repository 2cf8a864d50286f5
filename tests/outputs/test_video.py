from contextlib import closing
from fractions import Fraction

import numpy as np
import pytest

from masthead.outputs.video import VideoWriter
from masthead.sources.files import read_frames


@pytest.mark.parametrize("size_px", [(96, 64), (98, 66), (97, 65)])
def test_fast_video_keeps_the_colors_of_areas_and_thin_lines(tmp_path, size_px):
    image = np.zeros((*size_px[::-1], 3), np.uint8)
    image[:20], image[-20:], image[33] = (255, 130, 0), (20, 230, 70), (255, 0, 0)
    path = tmp_path / "a.mp4"
    with closing(VideoWriter(path, *size_px, Fraction(25), 10, is_fast=True)) as writer:
        writer.write(image, 0)
    [decoded] = (frame.load().astype(int) for frame in read_frames(str(path)))
    np.testing.assert_allclose(decoded[[8, -8], 40], image[[8, -8], 40], atol=5)
    red, green, _ = decoded[33, 40]
    assert red - green > 60
