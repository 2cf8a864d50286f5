import cv2
import numpy as np
import pytest

from masthead.detection.distant import TILE_PX, compute_band_tile_origins
from masthead.detection.horizon import find_horizon
from masthead.detection.pyramid import Pyramid


def render_seascape(horizon_px, slope=0.0):
    rows, columns = np.indices((1080, 1920))
    is_sea = rows > horizon_px + slope * (columns - 960)
    image = np.where(is_sea[..., None], (55, 85, 115), (175, 195, 220))
    return (image + np.random.default_rng(0).normal(0, 2, image.shape)).astype(np.uint8)


@pytest.mark.parametrize(("horizon_px", "slope"), [(200, 0), (700, 0.09), (540, -0.12)])
def test_band_tiles_follow_the_horizon(horizon_px, slope):
    image = render_seascape(horizon_px, slope)
    horizon = find_horizon(Pyramid(image))
    assert horizon.is_clear
    assert horizon[:2] == (pytest.approx(horizon_px, abs=2), pytest.approx(slope, abs=0.003))
    for left, top in compute_band_tile_origins(image, horizon, TILE_PX):
        rows = horizon_px + slope * (np.array([left, left + TILE_PX[1]]) - 960)
        assert (top < rows).all()
        assert (rows < top + TILE_PX[0]).all()


def test_sail_of_14_px_is_a_single_untyped_contact(lookout):
    image = render_seascape(600)
    assert not lookout.look(image).contacts
    for polygon, grey in (
        ([(645, 607), (654, 607), (650, 596)], 245),
        ([(643, 608), (656, 610)], 30),
    ):
        cv2.fillConvexPoly(image, np.array(polygon), (grey,) * 3, cv2.LINE_AA)
    (contact,) = lookout.look(image).contacts
    assert contact.box == pytest.approx((643, 596, 657, 611), abs=4)
    assert (contact.type, contact.types) == (None, {})
