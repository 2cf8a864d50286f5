import numpy as np
import pytest

from masthead.detection import light_proposals
from masthead.detection.light_tiles import find_peak_columns, iter_tiles
from masthead.detection.pyramid import Pyramid


@pytest.fixture(scope="module")
def proposal_detector():
    return light_proposals.ProposalDetector()


@pytest.mark.parametrize("radius", [1, 3, 8, 20, 45])
def test_light_of_any_radius_is_proposed_at_the_matching_level(
    proposal_detector, draw_lights, radius
):
    proposals = proposal_detector(Pyramid(draw_lights([("R", 301, 203)], (640, 480), radius)))
    stride_px = 2.0**proposals.levels
    is_centred = np.linalg.norm(proposals.xy - (301.5, 203.5), axis=1) <= 2.6 * stride_px
    assert (is_centred & (radius / stride_px < 1.4 * light_proposals.RADII_PX[1])).any()


def test_daylight_has_no_proposals(proposal_detector, draw_lights):
    assert not len(proposal_detector(Pyramid(np.maximum(draw_lights([("W", 100, 100)]), 170))).xy)


def test_dim_light_is_proposed_beside_a_bright_town(proposal_detector, draw_lights):
    image = draw_lights([("W", 400, 300)], (800, 400), 1) // 3
    image[:150] = 255 * (np.random.default_rng(0).random((150, 800, 1)) > 0.96)
    assert np.linalg.norm(proposal_detector(Pyramid(image)).xy - (400.5, 300.5), axis=1).min() < 2


def test_report_counts_proposals_beyond_the_limit(lookout, draw_lights, monkeypatch):
    image = draw_lights([("W", x, 100) for x in range(20, 460, 22)], radius=2)
    assert lookout.look(image).unread_lights == 0
    monkeypatch.setattr(light_proposals, "MAX_PROPOSALS", 5)
    assert lookout.look(image).unread_lights >= 15


def test_lights_anywhere_are_proposed_at_their_own_positions(proposal_detector, draw_lights):
    # The image's corners, the boundary of two bands, and enough others to fill several tiles.
    points = [(2, 2), (1002, 2), (2, 362), (1002, 362), (500, 119), (600, 120)]
    points += [(x, y) for x in range(23, 990, 37) for y in (60, 300)]
    image = draw_lights([("W", *point) for point in points], (1005, 365), 1)
    offsets_px = proposal_detector(Pyramid(image)).xy[:, None] - np.add(points, 0.5)
    distances_px = np.linalg.norm(offsets_px, axis=-1)
    assert distances_px.min(0).max() < 2.5
    assert distances_px.min(1).max() < 12


def count_tiles(image):
    pyramid = Pyramid(image)
    return sum(1 for _ in iter_tiles(pyramid, light_proposals.select_bands(pyramid)))


def test_scattered_lights_share_a_tile(draw_lights):
    assert count_tiles(draw_lights([("W", 200, 100), ("R", 900, 500)], (1280, 720), 1)) == 1


def test_straight_edges_need_no_tile():
    image = np.full((720, 1280, 3), 10, np.uint8)
    image[:300] = 80
    assert count_tiles(image) == 0


@pytest.mark.parametrize(
    ("background", "color"), [((0, 0, 0), (12, 12, 12)), ((60, 70, 150), (140, 70, 60))]
)
def test_faint_peak_in_any_channel_is_searched(background, color):
    image = np.full((240, 320, 3), background, np.uint8)
    image[130:133, 100:103] = color
    assert np.argwhere(find_peak_columns(Pyramid(image), 0)).tolist() == [[1, 12]]
