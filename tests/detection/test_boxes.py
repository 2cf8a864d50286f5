import numpy as np
import pytest

from masthead.detection.boxes import (
    MARGIN_GREY,
    TILE_OVERLAP_PX,
    compute_tile_offsets,
    fit_to_frame,
)
from masthead.detection.pyramid import Pyramid


@pytest.mark.parametrize(("height", "width"), [(1080, 1920), (4001, 3001), (100, 150)])
def test_letterboxing_preserves_aspect_ratio(height, width):
    frame, scale = fit_to_frame(Pyramid(np.full((height, width, 3), 255, np.uint8)), 384, 640)
    assert scale == pytest.approx([min(384 / height, 640 / width)] * 2, rel=0.01)
    assert (frame != MARGIN_GREY).sum() / 3 == pytest.approx(
        height * width * scale.prod(), rel=0.01
    )


@pytest.mark.parametrize("size_px", [100, 672, 673, 1920, 8000])
def test_tiles_overlap_and_reach_both_edges(size_px):
    offsets = compute_tile_offsets(size_px, 672)
    assert (offsets[0], offsets[-1]) == (0, max(size_px - 672, 0))
    assert (np.diff(offsets) <= 672 - TILE_OVERLAP_PX).all()
