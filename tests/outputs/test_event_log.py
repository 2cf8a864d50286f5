import io
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support.harbour_traffic import HarbourWatch, create_ais_track

from masthead.outputs import event_log
from masthead.outputs.event_log import EventLogSink
from masthead.storage.event_reader import EventFilter, EventReader

ZONE = {"name": "Berth", "polygon": [[0.4, 0.3], [0.6, 0.3], [0.6, 0.9], [0.4, 0.9]]}
KILLED_WATCH_SCRIPT = """
import os, signal, sys, time
from pathlib import Path
from support.harbour_traffic import HarbourWatch
from masthead.outputs.event_log import EventLogSink
watch, sink = HarbourWatch(), EventLogSink(Path(sys.argv[1]), is_live=True)
for step in range(46):
    sink.write(watch.add_sighting(step / 10, [300]))
    time.sleep(0.1 * (step > 20))
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def log_path(tmp_path):
    return tmp_path / "log" / "events.db"


def read_rows(path, **selection):
    with closing(EventReader(path)) as reader:
        return list(reader.iter_rows(EventFilter(**selection)))


def test_passage_crossing_and_zone_alarm_are_logged_with_images(log_path):
    watch = HarbourWatch(zones=[ZONE])
    with closing(EventLogSink(log_path)) as sink:
        for time_s in range(200):
            sink.write(watch.add_sighting(time_s, [100 + 10 * time_s] * (time_s <= 90)))
    track, alarm, crossing = read_rows(log_path)
    assert (track["start_utc"], track["end_utc"][11:19]) == ("2026-03-14T22:00:00.000Z", "22:01:30")
    assert (track["source"], track["end_reason"]) == ("quay.mp4", "timed_out")
    assert (alarm["zone"], alarm["end_reason"], alarm["passage"]) == ("Berth", "left_zone", 1)
    assert (crossing["direction"], crossing["status"]) == ("left_to_right", "power_driven")
    assert crossing["start_s"] == pytest.approx(54, abs=2)
    with closing(EventReader(log_path)) as reader:
        thumbnail = np.array(Image.open(io.BytesIO(reader.read_thumbnail(1, 1))))
        frames = reader.list_clip_frames(1, alarm["number"])
    assert (thumbnail.shape, thumbnail[:, 120].max()) == ((160, 240, 3), 255)
    assert [frame["offset_s"] for frame in frames] == list(range(-30, 31))
    assert [len(frames[index]["alarms"]) for index in (0, -1)] == [0, 1]


def test_alarm_row_records_each_step_and_the_advice(log_path):
    watch = HarbourWatch("power_driven")
    with closing(EventLogSink(log_path)) as sink:
        for time_s in range(60):
            approach = 0.1, 8 if time_s < 20 else 2
            track = create_ais_track(7, 1, 20, approach=approach, sensor="radar", velocity_kn=None)
            sink.write(
                watch.add_sighting(time_s, tracks=[replace(track, relative_velocity_kn=None)])
            )
            if time_s == 30:
                watch.acknowledge()
    [alarm] = read_rows(log_path, kind="alarm")
    assert alarm["start_s"] < 20 <= alarm["escalated_s"] < alarm["acknowledged_s"] == 31
    assert (alarm["level"], alarm["end_s"], alarm["end_reason"]) == ("danger", 59, "source_ended")
    assert alarm["acknowledged_utc"] == "2026-03-14T22:00:31.000Z"
    assert "Rule" in alarm["advice"]


def test_merged_passages_leave_one_row_and_name_the_earlier_crossing(log_path):
    watch = HarbourWatch()
    with closing(EventLogSink(log_path)) as sink:
        for time_s in range(80):
            # Its first positions are far from the camera's bearing, so both passages start.
            ais = create_ais_track(235000001, 1, 5 if time_s > 30 else 100, name="ARDENT")
            sink.write(
                watch.add_sighting(time_s, [min(500 + 12 * time_s, 737)] * (time_s > 4), [ais])
            )
    track, crossing = read_rows(log_path, mmsi=235000001)
    assert len(read_rows(log_path)) == 2
    assert (track["start_s"], track["end_s"], track["has_thumbnail"]) == (0, 79, True)
    assert (crossing["name"], crossing["passage"]) == ("ARDENT", track["number"])


def test_passage_that_proves_to_be_a_mark_is_removed(log_path):
    watch = HarbourWatch()
    with closing(EventLogSink(log_path)) as sink:
        for time_s in range(20):
            sighting = watch.add_sighting(time_s, [300])
            if time_s > 5:
                assert read_rows(log_path)
                sighting.report.contacts[0].kind = "mark"
            sink.write(sighting)
    assert read_rows(log_path) == []


def test_killed_process_loses_less_than_a_second(log_path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.run([sys.executable, "-c", KILLED_WATCH_SCRIPT, log_path], env=environment)
    [row] = read_rows(log_path)
    assert (process.returncode, row["end_reason"], row["has_thumbnail"]) == (-9, None, True)
    assert row["end_s"] > 3.5


@pytest.mark.parametrize("failure", ["no directory", "locked"])
def test_live_sink_reports_a_fault_and_writes_the_rows_later(log_path, monkeypatch, failure):
    monkeypatch.setattr(event_log, "RETRY_INTERVAL_S", 0)
    monkeypatch.setattr("masthead.storage.event_database.LOCK_TIMEOUT_S", 0)
    watch, sink = HarbourWatch(), EventLogSink(log_path, is_live=True)
    if failure == "locked":
        sink.write(watch.add_sighting(0))
        (connection := sqlite3.connect(log_path)).execute("BEGIN IMMEDIATE")
        end_failure = connection.close
    else:
        log_path.parent.touch()
        end_failure = log_path.parent.unlink
    for time_s in range(1, 10):
        sink.write(watch.add_sighting(time_s, [560 + 20 * time_s]))
    assert sink.fault
    end_failure()
    sink.write(watch.add_sighting(10))
    assert sink.fault is None
    assert [row["kind"] for row in read_rows(log_path)] == ["track", "crossing"]
    sink.close()
