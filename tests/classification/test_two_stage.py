import pytest

from masthead import Lookout
from masthead.classification.factory import load_identifier
from masthead.classification.identifier import Identifier
from masthead.classification.indicators import format_indicators
from masthead.colregs import Status, Vessel, View
from masthead.colregs.paper_classes import CLASSES, TYPICAL_ASPECT_DEG
from masthead.detection.light_detections import encode_colors
from masthead.detection.lights import LightDetector
from masthead.detection.pyramid import Pyramid
from masthead.evaluation.papers.appendix import create_ideal_lights


@pytest.fixture(scope="module")
def identifier():
    return load_identifier("vaa-vtd")


def list_statuses(result):
    return [candidate.status for candidate in result.candidates]


def test_metadata_selects_the_identifier_class():
    assert isinstance(load_identifier("identifier"), Identifier)


def test_papers_worked_example_is_classified_correctly(identifier, port_side):
    [result] = identifier(LightDetector().detect_lights(Pyramid(port_side))[0], 480)
    assert (format_indicators(result.paper.indicators), result.paper.view) == ("M1 M4", View.PORT)
    assert result.paper.classes in ([2], [3])
    first = result.candidates[0]
    assert (first.status, first.view, first.length) == ("power_driven", "port", "under_50m")
    start_deg, end_deg = result.aspect_deg
    is_in_interval = [
        (deg - start_deg) % 360 <= (end_deg - start_deg) % 360 for deg in (-100, -10, 45)
    ]
    assert is_in_interval == [True, True, False]


@pytest.mark.parametrize("view", View)
def test_every_paper_class_lists_its_true_status(identifier, view):
    for paper_class in CLASSES:
        result = identifier.classify_vessel(
            create_ideal_lights(paper_class.create_vessel(), TYPICAL_ASPECT_DEG[view])
        )
        assert result.probabilities.statuses.sum() == pytest.approx(1, abs=1e-4)
        assert paper_class.status in list_statuses(result), paper_class.name


def test_stern_view_returns_all_classes_of_its_group(identifier):
    paper = identifier.classify_vessel(create_ideal_lights(CLASSES[33].create_vessel(), 180)).paper
    assert (paper.view, paper.classes) == (View.ASTERN, [34, 35])


@pytest.mark.parametrize(
    "vessel",
    [
        Vessel(Status.ANCHORED, 30, making_way=False),
        Vessel(Status.ANCHORED, 120, making_way=False),
        Vessel(Status.AGROUND, 120, making_way=False),
        Vessel(Status.AGROUND, 30, making_way=False),
        Vessel(Status.PILOT, 30, making_way=False, at_anchor=True),
        Vessel(Status.TOWED, 60),
    ],
)
def test_a_vessel_outside_the_36_classes_stays_a_candidate(identifier, vessel):
    assert vessel.status in list_statuses(
        identifier.classify_vessel(create_ideal_lights(vessel, 60))
    )


def test_unknown_colours_keep_many_candidates(identifier):
    lights = create_ideal_lights(Vessel(Status.FISHING, 30), 60)
    lights.color_probabilities[:] = encode_colors(["unknown"])
    result = identifier.classify_vessel(lights)
    assert {Status.FISHING, Status.POWER_DRIVEN, Status.NOT_UNDER_COMMAND} <= set(
        list_statuses(result)
    )
    assert result.paper.probability < 0.05
    assert result.aspect_deg is None


def test_all_round_lights_give_no_view(identifier):
    result = identifier.classify_vessel(create_ideal_lights(CLASSES[23].create_vessel(), 60))
    first = result.candidates[0]
    assert (first.status, first.view, result.aspect_deg) == (Status.RESTRICTED, None, None)


def test_watch_reports_the_indicators_and_the_class(run_command, image_file):
    [report] = run_command("watch", image_file, "--identifier", "vaa-vtd", "--json").rows
    paper = report["contacts"][0]["paper"]
    assert (format_indicators(paper["indicators"]), paper["view"]) == ("M1 M4", "port")
    assert paper["names"][0].startswith("Power-driven, under")
    assert "port side (M1 M4)" in run_command("watch", image_file, "--identifier", "vaa-vtd").stdout


def test_paper_class_is_computed_per_video_frame(run_command, tmp_path, write_video, draw_lights):
    images = [draw_lights([("W", 210, 110), (color, 270, 190)]) for color in "RRRGGG"]
    video = write_video(tmp_path / "turn.mp4", images)
    reports = run_command("watch", video, "--identifier", "vaa-vtd", "--json").rows
    views = [reports[n]["contacts"][0]["paper"]["view"] for n in (2, 5)]
    assert views == ["port", "starboard"]


@pytest.mark.parametrize("model", ["identifier", "vaa-vtd"])
def test_tug_with_tow_on_each_side_is_listed_from_every_view(draw_lights, model):
    masthead_lights = [("W", 240, 60), ("W", 240, 95)]
    tow_sidelights = [("G", 70, 230), ("R", 170, 230), ("G", 310, 230), ("R", 410, 230)]
    lights_by_view = {
        "ahead": [*masthead_lights, ("G", 205, 190), ("R", 275, 190), *tow_sidelights],
        "port": [*masthead_lights, ("R", 280, 190), ("R", 60, 225), ("R", 130, 230)],
        "astern": [("W", 240, 190), ("W", 120, 215), ("W", 360, 215)],
    }
    lookout = Lookout(identifier=model)
    for view, lights in lights_by_view.items():
        report = lookout.look(draw_lights(lights))
        [tug_id] = {light.contact for light in report.lights if abs(light.x - 240) < 3}
        [tug] = [contact for contact in report.contacts if contact.id == tug_id]
        assert Status.TOWING_ALONGSIDE in list_statuses(tug), view
        assert "irregular" not in [contact.reading for contact in report.contacts], view
