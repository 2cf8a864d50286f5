import json

import numpy as np
import pytest
from support.harbour_traffic import HarbourWatch, create_ais_track
from support.synthetic_watch import SyntheticWatch

from masthead.detection.hulls import Hull
from masthead.detection.light_detections import LightDetections
from masthead.nmea.receiver import SensorSnapshot
from masthead.pipeline.detection_merging import merge_detections
from masthead.pipeline.passage_summary import PassageSummary
from masthead.report import Candidate, Contact, OwnShip
from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections


def run_script(duration_s, get_inputs, step_s=0.5):
    """Return the reports for `get_inputs(time_s)`, which returns positions and sensor tracks."""
    watch, times_s = HarbourWatch(), [i * step_s for i in range(round(duration_s / step_s))]
    return [watch.add_sighting(time_s, *get_inputs(time_s)).report for time_s in times_s]


def list_events(reports):
    return [event for report in reports for event in report.events]


def list_steps(reports):
    return [(event.event, event.passage.id) for event in list_events(reports)]


def test_passage_survives_a_dropout_and_ends_after_the_timeout():
    reports = run_script(140, lambda t: ([600 + 3 * t] * (t <= 8 or 18 <= t <= 30), []))
    started, crossed, ended = list_events(reports)
    assert (started.event, ended.event) == ("track_started", "track_ended")
    assert (crossed.line, crossed.direction) == ("Mouth", "left_to_right")
    assert (ended.passage.duration_s, ended.passage.status) == (30, "power_driven")
    assert {contact.passage for report in reports[6:] for contact in report.contacts} == {1}
    assert json.loads(reports[4].to_json())["events"][0]["passage"]["seen_by"] == ["lights"]


def test_glints_make_no_passage_or_crossing():
    positions = {0: [620], 0.5: [660], 40: [620], 40.5: [660]}
    assert list_events(run_script(150, lambda t: (positions.get(t, []), []))) == []


def test_crossing_before_confirmation_is_counted():
    reports = run_script(4, lambda t: ([622 + 70 * t], []))
    assert list_steps(reports) == [("track_started", 1), ("line_crossed", 1)]


@pytest.mark.parametrize(("camera_s", "ais_s"), [(0, 10), (10, 0)])
def test_camera_contact_that_joins_an_ais_vessel_is_one_passage(camera_s, ais_s):
    ais = create_ais_track(235000001, 1.0, 5, name="ARDENT")
    reports = run_script(140, lambda t: ([737] * (camera_s <= t < 40), [ais] * (ais_s <= t < 40)))
    assert reports[18].contacts[0].id == 1
    assert [contact.id for contact in reports[70].contacts] == [2 if ais_s else 1]
    ended = [event for event in list_events(reports) if event.event == "track_ended"]
    [passage] = [event.passage for event in ended if event.merged_into is None]
    assert (passage.id, passage.duration_s, passage.closest_nm) == (1, 39.5, 1.0)
    assert (passage.name, passage.seen_by) == ("ARDENT", ["lights", "ais"])


def test_camera_continues_the_passage_after_ais_is_lost():
    ais = create_ais_track(235000001, 1.0, 5)
    reports = run_script(130, lambda t: ([737], [ais] * (t < 20)), step_s=1)
    assert {contact.passage for contact in reports[-1].contacts} == {
        reports[19].contacts[0].passage
    }
    assert all(event.merged_into for event in list_events(reports) if event.event == "track_ended")


def test_camera_track_that_leaves_an_ais_vessel_gets_its_own_passage():
    ais = create_ais_track(235000001, 1.0, 5)
    reports = run_script(90, lambda t: ([737 + 6 * max(t - 20, 0)], [ais]))
    [fused] = reports[39].contacts
    passage_ids = {contact.mmsi: contact.passage for contact in reports[-1].contacts}
    assert passage_ids[235000001] == fused.passage
    assert passage_ids[None] not in (None, fused.passage)


def test_summary_prefers_measured_ranges_and_claims_no_doubtful_status():
    summary, details = PassageSummary(0), {"view": None, "length": None, "making_way": None}
    candidates = [Candidate(status=s, probability=0.5, **details) for s in ("sailing", "anchored")]
    for fields in (
        {"range_nm": 0.1, "range_error_nm": 0.2},
        {"range_nm": 0.6, "range_error_nm": 0.1},
    ):
        summary.add_contact(
            1, Contact(seen_by=[], box=None, score=1, candidates=candidates, **fields)
        )
    assert (summary.to_passage(1, 1).closest_nm, summary.to_passage(1, 1).status) == (0.6, None)
    summary.add_contact(2, Contact(seen_by=["ais"], box=None, score=1, mmsi=7, range_nm=0.8))
    assert summary.to_passage(1, 2).closest_nm == 0.8


def watch_hull(times_s, left_px, score, heading_deg=None):
    """Return the reports for 10 s in which a hull is detected at `times_s`."""
    watch, box = SyntheticWatch(None), (left_px, 300, left_px + 150, 360)
    hull = Hull(np.array(box, float), score, {"tug": 1.0})
    no_lights, reports = LightDetections.create_empty(), []
    for index in range(100):
        hulls = [hull] * (index / 10 in times_s)
        detections = merge_detections(hulls, no_lights, [], 0.3, (1280, 720))
        frame = Frame("test", None, index, index / 10)
        snapshot = SensorSnapshot(OwnShip(heading_deg=heading_deg), [])
        reports.append(
            watch.create_report(frame, FrameDetections((1280, 720), detections), snapshot)
        )
    return reports


@pytest.mark.parametrize(("score", "expected"), [(0.9, [("track_started", 1)]), (0.5, [])])
def test_only_a_strong_hull_gets_a_passage_within_a_second(score, expected):
    assert list_steps(watch_hull([i / 10 for i in range(8)], 500, score)) == expected


@pytest.mark.parametrize(
    ("left_px", "heading_deg", "passage_id"), [(1120, None, 2), (500, None, 1), (1120, 0, 1)]
)
def test_hull_that_enters_where_another_left_gets_its_own_passage(left_px, heading_deg, passage_id):
    times_s = [i / 10 for i in (*range(20), *range(90, 100))]
    [contact] = watch_hull(times_s, left_px, 0.9, heading_deg)[-1].contacts
    assert (contact.id, contact.passage) == (1, passage_id)
