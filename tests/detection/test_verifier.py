import numpy as np
import pytest

from masthead.detection.hulls import Hull
from masthead.detection.pyramid import Pyramid
from masthead.detection.verifier import (
    CROP_PX,
    MAX_CANDIDATE_COUNT,
    HullVerifier,
    compute_crop_sizes_px,
    extract_crops,
)
from masthead.training.data.hull_candidates import STORED_CROP_PX, Candidate, augment_candidate


def draw_block(box, background=0):
    image = np.full((720, 1280, 3), background, np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = 255
    return Pyramid(image)


def measure_block(crop):
    """Return the bright block's edges, relative to the crop's centre and in units of its side."""
    rows, columns = np.nonzero(crop[..., 0] > (int(crop[..., 0].max()) + crop[..., 0].min()) / 2)
    edges = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return np.array(edges) / CROP_PX - 0.5


class BrightnessBackend:
    """A verifier that accepts a crop whose centre is bright, and moves every box to the right."""

    device = "CPU"

    def compile_model(self, path, input_shapes):
        return lambda inputs: (
            np.where(inputs[0][:, CROP_PX // 2, CROP_PX // 2, 0] > 128, 0.95, 0.01),
            np.tile([0.05, 0, 0.05, 0], (len(inputs[0]), 1)),
        )


def verify_hulls(pyramid, hulls, min_score=0.1):
    return HullVerifier(backend=BrightnessBackend())(pyramid, hulls, min_score)


@pytest.mark.parametrize("box", [(301, 200, 307, 203), (300, 200, 420, 240), (400, 250, 880, 470)])
def test_box_is_centred_in_its_crop_at_any_scale(box):
    boxes = np.array([box], float)
    (crop,) = extract_crops(draw_block(box), boxes)
    half_sizes = (boxes[0, 2:] - boxes[0, :2]) / compute_crop_sizes_px(boxes)[0] / 2
    assert measure_block(crop) == pytest.approx([*-half_sizes, *half_sizes], abs=1.1 / CROP_PX)


@pytest.mark.parametrize("seed", range(6))
def test_augmented_label_follows_its_object(seed, monkeypatch):
    monkeypatch.setattr(
        "masthead.training.data.hull_candidates.augment_appearance", lambda crop, _: crop
    )
    stored = np.zeros((STORED_CROP_PX, STORED_CROP_PX, 3), np.uint8)
    stored[50:70, 36:66] = 255
    true_box = (np.array([36, 50, 66, 70]) - STORED_CROP_PX / 2) / CROP_PX
    candidate = Candidate(stored, np.array([-0.3, -0.3, 0.3, 0.3]), true_box)
    augmented = augment_candidate(candidate, np.random.default_rng(seed))
    assert measure_block(augmented.crop) == pytest.approx(augmented.true_box, abs=1 / CROP_PX)


def test_each_candidate_gets_its_own_verdict_and_keeps_its_types():
    boxes = [(left, 300, left + 100, 340) for left in (100, 400, 700, 1000, 550)]
    hulls = [Hull(np.array(box, float), 0.4, {f"type {n}": 1}) for n, box in enumerate(boxes)]
    first, *others = verify_hulls(draw_block(boxes[4], 120), hulls)
    assert (first.types, len(others)) == ({"type 4": 1}, 4)
    assert first.score > 0.5 > 0.2 > max(hull.score for hull in others)
    assert 550 < first.box[0] < 560


def test_candidates_beyond_the_limit_are_kept_unchanged():
    boxes = [(20 * n, 300, 20 * n + 10, 310) for n in range(MAX_CANDIDATE_COUNT + 3)]
    hulls = [Hull(np.array(box, float), 0.4, {}) for box in boxes]
    verified = verify_hulls(draw_block((0, 0, 1, 1)), hulls)
    assert [hull.score for hull in verified if hull.score > 0.2] == [0.4] * 3


def test_no_score_is_raised_at_night():
    box = (500, 300, 600, 340)
    (hull,) = verify_hulls(draw_block(box), [Hull(np.array(box, float), 0.2, {})])
    assert hull.score == 0.2


@pytest.mark.parametrize(
    ("width_px", "score", "is_rescored", "is_moved"),
    [
        (40, 0.9, True, True),
        (200, 0.5, True, False),
        (200, 0.9, False, False),
        (40, 0.12, False, False),
    ],
)
def test_only_useful_verifications_are_run(width_px, score, is_rescored, is_moved):
    box = np.array([500.0, 300, 500 + width_px, 320])
    (hull,) = verify_hulls(draw_block((0, 0, 1, 1), 120), [Hull(box, score, {})], min_score=0.3)
    assert (hull.score != score, hull.box[0] != 500) == (is_rescored, is_moved)


def test_strong_detection_is_never_rejected():
    hulls = [Hull(np.array([500.0, 300, 540, 320]), 0.7, {})]
    (hull,) = verify_hulls(draw_block((0, 0, 1, 1), 120), hulls)
    assert 0.3 < hull.score < 0.7


@pytest.mark.parametrize(("clutter", "expected_score"), [(0, 0.4), (40, 0.4**3)])
def test_object_on_plain_water_is_never_rejected(clutter, expected_score):
    image = np.full((720, 1280, 3), 200, np.uint8)
    image[305:] = 110
    image[:, ::4] += clutter
    image[306:318, 500:540] = 20
    (hull,) = verify_hulls(Pyramid(image), [Hull(np.array([500.0, 306, 540, 318]), 0.4, {})])
    assert hull.score == pytest.approx(expected_score)


@pytest.mark.parametrize("grey", [30, 245])
def test_shipped_models_report_an_unfamiliar_shape_on_open_water(lookout, grey):
    image = np.full((720, 1280, 3), (190, 205, 225), np.uint8)
    image[360:] = (50, 80, 110)
    image[366:371, 630:652] = image[361:366, 636:644] = grey
    (contact,) = lookout.look(image).contacts
    assert contact.box == pytest.approx([630, 361, 652, 371], abs=4)
