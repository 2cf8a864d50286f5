"""Outputs that get the reports of several cameras in turn."""

import io
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support.synthetic_watch import LightGroup
from support.traffic import create_camera_watch

from masthead.colregs import Status
from masthead.integrations.event_messages import create_event_messages
from masthead.integrations.mqtt import _build_state
from masthead.integrations.signalk.targets import TargetTable
from masthead.nmea.ttm import TtmWriter
from masthead.outputs.camera_views import CameraViews
from masthead.outputs.event_log import EventLogSink
from masthead.pipeline.sink import Sighting
from masthead.sources.frame import Frame
from masthead.storage.event_reader import EventFilter, EventReader

GROUP = LightGroup([("white", 600, 340), ("red", 600, 358)], Status.POWER_DRIVEN, -20)
GREY_LEVELS = {"bow": 20, "stern": 200}


@pytest.fixture(scope="module")
def sightings():
    """The stern camera sees a vessel. Each of its alarm events is in a bow camera's report."""
    watch, sightings, events = create_camera_watch({"bow": 0, "stern": 180}), [], []
    for time_s in range(12):
        for name, level in GREY_LEVELS.items():
            report = watch.add_frame(time_s, [GROUP] * (name == "stern"), None, camera=name)
            report.frame, image = time_s, np.full((720, 1280, 3), level, np.uint8)
            report.events, events = events, report.events
            sightings.append(Sighting(Frame("test", None, time_s, time_s), image, report))
    return sightings


def get_grey_level(jpeg):
    return pytest.approx(np.median(Image.open(io.BytesIO(jpeg))), abs=3)


def test_alarm_message_has_snapshot_and_box_of_camera_that_sees_contact(sightings):
    views, messages = CameraViews(), []
    for sighting in sightings:
        views.add_sighting(sighting)
        messages += create_event_messages(sighting, views)
    [message] = [message for message in messages if message.is_alarm]
    assert message.fields["camera"] == "stern"
    assert message.fields["contact"]["box"]
    assert get_grey_level(message.snapshot) == GREY_LEVELS["stern"]


def test_alarm_thumbnail_and_clip_are_from_its_camera(sightings, tmp_path):
    with closing(EventLogSink(tmp_path / "events.db")) as sink:
        for sighting in sightings:
            sink.write(sighting)
    with closing(EventReader(tmp_path / "events.db")) as reader:
        track, alarm = reader.iter_rows(EventFilter())
        assert (track["camera"], alarm["camera"], alarm["passage"]) == ("stern", "stern", 1)
        frames = reader.list_clip_frames(alarm["run"], alarm["number"])
        images = [reader.read_clip_frame(frame["id"]) for frame in frames]
        images.append(reader.read_thumbnail(alarm["run"], alarm["number"]))
    assert [get_grey_level(jpeg) for jpeg in images] == [GREY_LEVELS["stern"]] * 13


def test_mqtt_state_covers_every_camera(sightings):
    report = sightings[-2].report
    assert (report.camera, _build_state(report, 0)["vessel_count"]) == ("bow", 1)
    state = _build_state(replace(report, camera_health={"bow": "ok", "stern": "blind"}), 0)
    assert (state["health"], state["vessel_count"]) == ("blind", None)


def test_targets_survive_reports_of_other_and_lagging_cameras(sightings):
    report, writer = sightings[-2].report, TtmWriter((70, 99))
    contact = replace(report.contacts[0], range_nm=1.0, position=(50.0, -3.0))
    assert contact.box is None
    assert len(TargetTable("masthead").collect_changes([contact])) == 1
    lines = [
        line
        for time_s in (11, 10.9, 12)
        for line in writer.compose_sentences(replace(report, time_s=time_s, contacts=[contact]))
    ]
    assert [line.split(",")[12] for line in lines] == ["Q", "Q"]
