"""Patterns that no vessel shows, and lights that do not determine a status."""

import numpy as np
import pytest

from masthead import Lookout
from masthead.classification.catalogue_fit import fits_catalogue
from masthead.classification.readings import classify_reading
from masthead.colregs import Status, Vessel, variants
from masthead.console.cards import build_cards
from masthead.detection.light_detections import LightDetections, encode_colors
from masthead.evaluation.papers.appendix import create_ideal_lights
from masthead.outputs.formatting import describe_contact, format_label
from masthead.report import Candidate
from masthead.simulation.fleet import SceneSpec, sample_camera, sample_fleet

COLORS = {"W": "white", "R": "red", "G": "green", "Y": "yellow", "?": "unknown"}


def create_lights(points, **fields):
    colors = encode_colors(COLORS[initial] for initial, _, _ in points)
    return LightDetections.from_arrays([xy for _, *xy in points], colors, radii_px=3, **fields)


def stack_lights(initials, gap_px=24):
    return [(initial, 240, 60 + gap_px * index) for index, initial in enumerate(initials)]


def test_lawful_vessels_fit_from_any_aspect_with_any_one_lamp_missed():
    rng = np.random.default_rng(0)
    for _ in range(150):
        [placed, *_] = sample_fleet(rng, sample_camera(rng, 1920, 1080), SceneSpec(vessel_count=1))
        colors = encode_colors(lamp.color for lamp in placed.lamps)
        points = LightDetections.from_arrays(placed.lamps_px, colors, radii_px=2).to_points()
        assert fits_catalogue(points), placed.rig.vessel
        if points and len({round(point.x) for point in points}) == len(points):
            del points[rng.integers(len(points))]
            assert fits_catalogue(points), placed.rig.vessel


@pytest.mark.parametrize("drawn_probability", [0, 1])
@pytest.mark.parametrize(
    "points",
    [
        *map(stack_lights, ["YYYY", "YYY", "GGG", "GGGG", "RRRR", "RRRRR", "RGRGR", "W" * 7]),
        [("R", 200 + 30 * index, 100) for index in range(5)],
        [("G", 200 + 30 * index, 100) for index in range(5)],
    ],
)
def test_pattern_of_no_vessel_does_not_fit(points, drawn_probability):
    lights = create_lights(points, drawn_probabilities=drawn_probability)
    assert not fits_catalogue(lights.to_points())


def test_budget_is_smaller_for_a_drawing_and_larger_for_unresolved_lights():
    assert fits_catalogue(create_lights(stack_lights("YY")).to_points())
    assert not fits_catalogue(create_lights(stack_lights("YY"), drawn_probabilities=1).to_points())
    assert not fits_catalogue(create_lights(stack_lights("GR")).to_points())
    assert fits_catalogue(create_lights(stack_lights("GR", gap_px=4)).to_points())


def test_sidelights_may_be_exactly_below_the_lamps_on_a_yard():
    points = [("G", 240, 40), ("G", 200, 70), ("G", 280, 70), ("W", 240, 100)]
    points += [("G", 200, 200), ("R", 280, 200)]
    assert fits_catalogue(create_lights(points, drawn_probabilities=1).to_points())


@pytest.mark.parametrize("aspect_deg", [0, -60, 90])
@pytest.mark.parametrize(
    "tug", [Vessel(Status.PUSHING, 30), *variants(Status.TOWING_ALONGSIDE, 60)]
)
def test_tug_and_adjoining_tows_fit_as_one_group(tug, aspect_deg):
    lights = create_ideal_lights(tug, aspect_deg)
    lights.xy[:] *= 20
    lights.drawn_probabilities[:] = 1
    assert fits_catalogue(lights.to_points())


def test_unknown_colors_and_low_scores_do_not_count_against_a_fit():
    assert fits_catalogue(create_lights(stack_lights("???")).to_points())
    lights = create_lights(stack_lights("RRRRR"), scores=[1, 1, 0.5, 0.5, 0.5])
    assert fits_catalogue(lights.to_points())


@pytest.mark.parametrize("initials", ["YYYY", "GGG", "RRRRR"])
def test_irregular_lights_are_reported_without_a_status(draw_lights, initials):
    report = Lookout(own="sailing", fov=60).look(draw_lights(stack_lights(initials, 32)))
    [contact], [card] = report.contacts, build_cards(report)
    assert (contact.reading, contact.aspect_deg) == ("irregular", None)
    assert contact.candidates[0].probability < 0.2
    assert contact.advice.role == "avoid"
    assert describe_contact(contact) == [format_label(contact)] == ["no vessel shows these lights"]
    assert (card.title, card.diagrams) == ("No vessel shows these lights", [])


def test_stand_on_ends_once_irregular_lights_persist(draw_lights):
    regular = [("W", 60, 100), ("G", 80, 190)]
    irregular = [*regular, ("G", 80, 160), ("G", 80, 220), ("G", 80, 250)]
    session = Lookout(own="power_driven", fov=60).create_session()
    frames = [regular] * 6 + [irregular] * 4 + [regular] * 6
    contacts = [
        session.process_frame(draw_lights(points), index / 2).contacts[0]
        for index, points in enumerate(frames)
    ]
    assert [contacts[index].reading for index in (5, 6, 9, 15)] == [
        "legible",
        "legible",
        "irregular",
        "legible",
    ]
    assert [contacts[index].advice.role for index in (5, 9)] == ["stand_on", "avoid"]


@pytest.mark.parametrize(
    ("points", "expected_reading", "expected_label"),
    [
        ([("W", 240, 160)], "single_white", "one white light"),
        ([("?", 240, 156), ("?", 248, 160)], "unreadable", "lights cannot be read"),
        ([("W", 210, 110), ("R", 270, 190)], "legible", "probably power-driven, port side"),
    ],
)
def test_label_says_when_lights_give_no_status(lookout, points, expected_reading, expected_label):
    [contact] = lookout.read_lights(create_lights(points), (640, 360)).contacts
    assert contact.reading == expected_reading
    assert format_label(contact) == expected_label
    assert (describe_contact(contact)[0] == expected_label) == (expected_reading != "legible")


@pytest.mark.parametrize(
    ("points", "scores", "expected"),
    [
        (stack_lights("RR"), 1, "legible"),
        (stack_lights("R?"), 1, "unreadable"),
        (stack_lights("RR", gap_px=5), 1, "unreadable"),
        (stack_lights("RRWWW"), [1, 1, 0.5, 0.5, 0.5], "unreadable"),
    ],
)
def test_uncertain_status_needs_distinct_lights(points, scores, expected):
    fields = {"view": None, "length": None, "making_way": None}
    candidates = [Candidate(status=Status.NOT_UNDER_COMMAND, probability=0.8, **fields)]
    lights = create_lights(points, scores=scores).to_points()
    assert classify_reading(candidates, lights, is_irregular=False) == expected
