import numpy as np
import pytest

from masthead.training.data.sprites import draw_sprite, extract_sprite, paste_sprite


def test_pasted_sprite_matches_returned_box():
    photograph = np.full((100, 300, 3), 90, np.uint8)
    photograph[50:70, 100:200], photograph[30:50, 130:160] = 250, 230
    rng = np.random.default_rng(0)
    for sprite in (extract_sprite(photograph, np.array([100, 30, 200, 70])), draw_sprite(rng)):
        water = np.zeros((60, 80, 3), np.uint8)
        box = paste_sprite(water, sprite, 40.3, 35.6, 16, rng)
        rows, columns = np.nonzero(water.max(-1))
        extent = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert box == pytest.approx(extent, abs=1.5)
