from dataclasses import replace

import numpy as np
import pytest

from masthead.classification.results import ClassProbabilities, LightClassification
from masthead.detection.hulls import Hull, smooth_type_probabilities
from masthead.detection.light_detections import LightDetections
from masthead.outputs.formatting import format_identity
from masthead.pipeline.detection_session import create_image_report
from masthead.tracking.hull_type import CONFIDENT_TYPE_PROBABILITY

LIGHTS = LightDetections.from_arrays(
    [(150, 90), (170, 130)], [(1, 0, 0, 0, 0), (0.5, 0.5, 0, 0, 0)], radii_px=2, scores=0.9
)
PROBABILITIES = ClassProbabilities(
    np.eye(18)[0], np.full(144, 1 / 144), *(np.ones((18, n)) / n for n in (5, 2, 3))
)
CLASSIFICATION = LightClassification(np.array([0, 1]), ["masthead", None], 0.9, PROBABILITIES)


def build_contacts(hulls, lights, classifications, min_score):
    report = create_image_report(hulls, lights, classifications, min_score, (640, 360))
    return report.contacts, report.lights


def create_hull(box=(100, 100, 200, 150), score=0.6, types=None):
    return Hull(np.array(box, float), score, types or {"tug": 0.9, "yacht": 0.095, "kayak": 0.005})


def test_lights_on_hull_merge_with_hull_box():
    (contact,), lights = build_contacts([create_hull()], LIGHTS, [CLASSIFICATION], 0.3)
    assert (contact.seen_by, contact.box) == (["hull", "lights"], (100, 100, 200, 150))
    assert (contact.type, contact.types) == ("tug", {"tug": 0.9, "yacht": 0.095})
    assert [(x.contact, x.color) for x in lights] == [(1, "white"), (1, "unknown")]


def test_hull_with_lights_scores_more_than_either():
    [contact], _ = build_contacts([create_hull(score=0.6)], LIGHTS, [CLASSIFICATION], 0.3)
    assert contact.score == pytest.approx(0.96)


def test_separate_lights_are_another_contact_sorted_by_score():
    contacts, _ = build_contacts([create_hull((400, 100, 500, 150))], LIGHTS, [CLASSIFICATION], 0.3)
    assert [(c.id, c.seen_by) for c in contacts] == [(1, ["lights"]), (2, ["hull"])]


def test_no_light_refers_to_filtered_contact():
    confident = LIGHTS.copy()
    confident.scores[:] = 0.99
    contacts, lights = build_contacts([], confident, [CLASSIFICATION], 0.95)
    assert contacts == []
    assert [(light.contact, light.role) for light in lights] == [(None, None)] * 2


def test_uncertain_hull_has_no_type():
    unclear = create_hull(types={"tug": 0.6, "yacht": 0.4})
    assert build_contacts([unclear], LIGHTS[:0], [], 0.3)[0][0].type is None


@pytest.mark.parametrize(
    ("score", "size_px", "confident"), [(0.9, 200, True), (0.5, 200, False), (0.9, 25, False)]
)
def test_faint_or_tiny_hull_has_no_confident_type(score, size_px, confident):
    probabilities = smooth_type_probabilities(np.array([0.955] + [0.003] * 15), score, size_px)
    assert probabilities.sum() == pytest.approx(1)
    assert (probabilities[0] >= CONFIDENT_TYPE_PROBABILITY) == confident


@pytest.mark.parametrize(("score", "count"), [(0.5, 1), (0.2, 2)])
def test_second_box_in_a_single_image_remains_only_below_default_score(score, count):
    hulls = [create_hull(), create_hull((150, 100, 250, 150), score)]
    assert len(build_contacts(hulls, LIGHTS[:0], [], 0.1)[0]) == count


def test_buoy_is_a_mark():
    assert (
        build_contacts([create_hull(types={"buoy": 0.95})], LIGHTS[:0], [], 0.3)[0][0].kind
        == "mark"
    )


def test_hull_that_is_only_a_light_disc_is_dropped():
    contacts, _ = build_contacts([create_hull((167, 127, 173, 133))], LIGHTS, [CLASSIFICATION], 0.3)
    assert [contact.seen_by for contact in contacts] == [["lights"]]


@pytest.mark.parametrize(("score", "count"), [(0.4, 2), (0.8, 1)])
def test_low_score_hull_does_not_absorb_second_vessel(score, count):
    classifications = [
        LightClassification(np.array([row]), [None], 0.9, PROBABILITIES) for row in (0, 1)
    ]
    assert len(build_contacts([create_hull(score=score)], LIGHTS, classifications, 0.3)[0]) == count


def test_stray_light_on_hull_has_contact_but_no_role():
    (contact,), lights = build_contacts([create_hull(score=0.8)], LIGHTS, [], 0.3)
    assert (contact.seen_by, contact.candidates) == (["hull"], [])
    assert [(light.contact, light.role) for light in lights] == [(1, None)] * 2
    assert build_contacts([], LIGHTS, [], 0.3) == ([], [])


@pytest.mark.parametrize(
    ("light_score", "expected"), [(0.9, "tug, lights cannot be read"), (0.2, "tug")]
)
def test_hull_with_only_unclassified_lights_says_that_they_cannot_be_read(light_score, expected):
    lights = LIGHTS.copy()
    lights.scores[:] = light_score
    [contact], _ = build_contacts([create_hull(score=0.8)], lights, [], 0.3)
    assert format_identity(contact) == expected


@pytest.mark.parametrize(("light_count", "expected"), [(1, "legible"), (2, "unreadable")])
def test_uncertain_status_among_cabin_lights_is_unreadable(light_count, expected):
    lights = LightDetections.from_arrays([(150, 110), (170, 130)], np.eye(5)[1], radii_px=2)
    statuses = np.array([0.6, 0.1, 0.1, *[0.2 / 15] * 15])
    probabilities = PROBABILITIES._replace(statuses=statuses)
    group = replace(CLASSIFICATION, lights=np.array([0]), roles=[None], probabilities=probabilities)
    [contact], _ = build_contacts([create_hull(score=0.8)], lights[:light_count], [group], 0.3)
    assert contact.reading == expected
