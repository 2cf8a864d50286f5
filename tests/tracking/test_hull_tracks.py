from fractions import Fraction

import numpy as np
import pytest
from support.synthetic_watch import SyntheticWatch, create_detections

from masthead.colregs import Status
from masthead.detection.hulls import Hull
from masthead.pipeline.detection_merging import describe_hulls, select_weak_hulls
from masthead.sources.frame import Frame

RATE_HZ = 10
BOAT = (500, 300, 700, 380)


def create_hull(box=BOAT, score=0.8, **types):
    return Hull(np.array(box, float), score, types)


def run_frames(frames, image=None, min_score=0.3, groups=lambda index: ()):
    """Return the reports of a video whose `frames` are lists of hulls. There is no compass."""
    watch, reports = SyntheticWatch(), []
    for index, hulls in enumerate(frames):
        detections = create_detections(
            groups(index), hulls=[h for h in hulls if h.score >= min_score]
        )
        weak_hulls = select_weak_hulls(hulls, detections.lights, min_score)
        detections = detections._replace(weak_hulls=weak_hulls, min_score=min_score)
        if image:
            described = describe_hulls(detections.detections, image(index))
            detections = detections._replace(detections=described)
        frame = Frame("synthetic", None, index, index / RATE_HZ, Fraction(RATE_HZ))
        reports.append(watch.create_report(frame, detections))
    return reports


@pytest.mark.parametrize(("search_count", "is_reported"), [(1, False), (4, True)])
def test_faint_hull_is_confirmed_only_by_separate_searches(search_count, is_reported):
    watch, contacts = SyntheticWatch(), []
    for index in range(100):  # each search is followed by three frames that repeat its score
        is_detected = 1 <= index // 4 <= search_count or index // 4 == 20
        detections = create_detections((), hulls=[create_hull(score=0.35)] * is_detected)
        frame = Frame("synthetic", None, index, index / RATE_HZ, Fraction(RATE_HZ))
        report = watch.create_report(frame, detections._replace(is_followed=bool(index % 4)))
        contacts += report.contacts
    assert bool(contacts) == is_reported


def list_detected_ids(reports):
    return [[contact.id for contact in report.contacts if contact.box] for report in reports]


def test_first_frame_is_reported_at_once():
    assert list_detected_ids(run_frames([[create_hull(score=0.31)]])) == [[1]]


@pytest.mark.parametrize(("score", "frame_count"), [(0.9, 1), (0.4, 5)])
def test_brief_detection_is_not_reported_and_takes_no_id(score, frame_count):
    bird = create_hull((100, 100, 112, 106), score)
    frames = [[]] * 3 + [[bird]] * frame_count + [[]] * 3 + [[create_hull()]] * 2
    assert list_detected_ids(run_frames(frames)) == [[]] * (len(frames) - 1) + [[1]]


def test_sparse_frames_report_the_first_detection():
    watch = SyntheticWatch()
    watch.add_frame(0)
    assert len(watch.add_frame(3, hulls=[create_hull(score=0.35)]).contacts) == 1


@pytest.mark.parametrize("period", [1, 3])
def test_confirmation_does_not_delay_the_alarm_of_a_faint_hull(period):
    def measure_alarm_delay(empty_count):
        hull = create_hull(score=0.31)
        frames = [[hull] * (index < 4 or index % period == 0) for index in range(90)]
        reports = run_frames([[]] * empty_count + frames)[empty_count:]
        return next(index for index, report in enumerate(reports) if report.alarms)

    # A hull in a source's first frame is reported at once.
    assert measure_alarm_delay(10) == measure_alarm_delay(0)


def test_flickering_hull_is_reported_after_five_seconds():
    frames = [[create_hull(score=0.33)] * (index % 4 == 1) for index in range(58)]
    assert list_detected_ids(run_frames(frames))[-1] == [1]


def test_second_box_on_one_hull_gets_no_id():
    with_wake = create_hull((560, 305, 860, 382), 0.85)
    frames = [[create_hull()]] * 3 + [[with_wake, create_hull(score=0.5)]] * 20 + [[with_wake]] * 3
    assert list_detected_ids(run_frames(frames)) == [[1]] * len(frames)


@pytest.mark.parametrize("box", [(560, 355, 640, 382), (560, 340, 720, 420)])
def test_boat_in_front_of_a_ship_keeps_its_own_id(box):
    assert list_detected_ids(run_frames([[create_hull(), create_hull(box, 0.5)]])) == [[1, 2]]


def test_two_confident_boxes_are_two_vessels():
    assert list_detected_ids(run_frames([[create_hull(), create_hull((600, 300, 800, 380))]])) == [
        [1, 2]
    ]


def test_crossing_vessels_of_one_size_keep_both_ids():
    frames = [
        [create_hull(), create_hull((x, 302, x + 120, 382), 0.65)] for x in range(300, 800, 10)
    ]
    assert list_detected_ids(run_frames(frames)) == [[1, 2]] * len(frames)


def test_weak_hull_continues_a_track_but_starts_none():
    weak = [create_hull(score=0.15), create_hull((100, 300, 200, 340), 0.29)]
    reports = run_frames([[create_hull()]] * 30 + [weak] * 100)
    assert list_detected_ids(reports[:50]) == [[1]] * 50
    assert list_detected_ids(reports[-10:]) == [[]] * 10
    assert min(contact.score for report in reports for contact in report.contacts) >= 0.3


def test_weak_hull_is_not_reported_below_a_raised_min_score():
    reports = run_frames([[create_hull(score=0.81)]] * 3 + [[create_hull(score=0.5)]], None, 0.8)
    assert list_detected_ids(reports)[-1] == []


@pytest.mark.parametrize("gap_count", [0, 50])
def test_speck_inherits_neither_id_nor_alarm(gap_count):
    speck = create_hull((598, 330, 603, 334))
    report = run_frames([[create_hull()]] * 80 + [[]] * gap_count + [[speck]] * 3)[-1]
    assert list_detected_ids([report]) == [[2]]
    assert [alarm.contact for alarm in report.alarms] == [1]


@pytest.mark.parametrize(("levels", "expected_id"), [((40, 190), 1), ((130, 160), 2)])
def test_id_survives_a_gap_only_with_similar_appearance(levels, expected_id):
    def draw_image(index):
        dark, bright = (30, 200) if index < 20 else levels
        image = np.full((720, 1280, 3), bright, np.uint8)
        image[340:] = dark
        return image

    frames = [[create_hull()]] * 20 + [[]] * 30 + [[create_hull()]] * 3
    assert list_detected_ids(run_frames(frames, draw_image))[-1] == [expected_id]


def test_fast_boat_keeps_its_id_behind_an_obstruction():
    frames = [
        [create_hull((100 + 4 * index, 350, 120 + 4 * index, 358))] * (not 60 <= index < 110)
        for index in range(115)
    ]
    assert list_detected_ids(run_frames(frames))[-1] == [1]


def test_id_passes_between_hull_and_light():
    def list_groups(index):
        return [([("white", 660, 320)], Status.ANCHORED, 0)] * (index in (10, 11))

    frames = [[create_hull()] * (not 10 <= index < 25) for index in range(27)]
    ids = list_detected_ids(run_frames(frames, groups=list_groups))
    assert ids[10] == ids[-1] == [1]


def test_type_is_not_named_from_a_few_seconds_of_one_view():
    frames = [[create_hull(warship=0.92, tug=0.08)]] * 20
    frames += [[create_hull(tug=0.6, warship=0.4)]] * 80
    assert {report.contacts[0].type for report in run_frames(frames)} == {None}


def test_pooled_type_survives_wrong_frames():
    frames = [[create_hull(tug=0.95, warship=0.05)]] * 60
    frames += [[create_hull(warship=0.99, tug=0.01)]] * 3
    types = [report.contacts[0].type for report in run_frames(frames)]
    assert set(types[40:]) == {"tug"}


@pytest.mark.parametrize("first_green_row", [0, 120])
def test_decoder_fill_is_no_vessel(lookout, first_green_row):
    image = np.random.default_rng(0).normal(14, 2, (360, 640, 3)).astype(np.uint8)
    image[first_green_row:] = 0, 135, 0
    assert lookout.look(image).contacts == []


def list_departing_frames():
    """Return the frames of a hull 300 px long that leaves the image on the right."""
    lefts = [*[900] * 10, *range(900, 1270, 40)]
    return [[create_hull((left, 300, min(left + 300, 1280), 380))] for left in lefts]


def test_small_boat_does_not_inherit_the_id_of_a_hull_that_the_border_cropped():
    frames = list_departing_frames() + [[create_hull((1200, 330, 1250, 360))]] * 3
    assert list_detected_ids(run_frames(frames))[-1] == [2]


@pytest.mark.parametrize("box", [(1240, 300, 1280, 380), (1000, 300, 1260, 380)])
def test_hull_that_left_the_image_keeps_its_id_when_it_returns(box):
    frames = list_departing_frames() + [[]] * 40 + [[create_hull(box)]] * 3
    assert list_detected_ids(run_frames(frames))[-1] == [1]
