import io
import os
import shutil
import threading
import time
from contextlib import closing
from fractions import Fraction
from types import SimpleNamespace

import av
import pytest

from masthead.config.settings import Settings
from masthead.report import Acknowledgement, Alarm, Report
from masthead.sources.capture import Clock, Connection, Packet
from masthead.sources.frame import Frame
from masthead.storage import recorder as recorder_module
from masthead.storage import segments
from masthead.storage.recorder import Recorder
from masthead.storage.replay import read_records
from masthead.storage.segment_writer import SegmentWriter
from masthead.storage.segments import FrameRecord


class FakeCamera:
    """Feeds a clip to a recorder on demand, and is that recorder's clock."""

    start_utc_s = 1773525600

    def __init__(self, video):
        stream = video.streams.video[0]
        connection = Connection(stream.codec_context, stream, Fraction(5))
        self.packets = [
            Packet(connection, bytes(packet), packet.pts, packet.is_keyframe)
            for packet in video.demux()
            if packet.size
        ]
        self.now_s, self.settings = 0, Settings()

    def __call__(self):
        return self.now_s

    def send_frames(self, recorder, indices, alarm_cause=None, acknowledged=()):
        alarm = {"id": 1, "contact": None, "level": "warning", "text": "", "since_s": 0}
        alarms = [Alarm(cause=alarm_cause, raised=True, **alarm)] if alarm_cause else []
        for index in indices:
            packet = self.packets[index]
            self.now_s = packet.timestamp_ms / 1000
            content = {"width": 1, "height": 1, "lights": [], "contacts": [], "alarms": alarms}
            report = Report(source="camera", frame=index, time_s=self.now_s, **content)
            frame = Frame("camera", None, index, self.now_s)
            recorder.record_packets([packet])
            record = FrameRecord(frame, None, acknowledged, self.settings, 0.3)
            recorder.record_frame(record, packet.timestamp_ms, report)


@pytest.fixture
def camera(clip):
    with av.open(io.BytesIO(clip)) as video:
        yield FakeCamera(video)


@pytest.fixture
def recorder(tmp_path, camera):
    with closing(Recorder(tmp_path / "recordings", 1, camera)) as recorder:
        yield recorder


@pytest.fixture
def block_calls(monkeypatch):
    """A function that makes calls to `owner.name` block until the returned event is set."""
    released = threading.Event()

    def block_calls(owner, name):
        original = getattr(owner, name)

        def call_when_released(*args, **kwargs):
            assert released.wait(30)
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, name, call_when_released)
        return released

    yield block_calls
    released.set()


def wait_until(predicate):
    deadline_s = time.monotonic() + 20
    while not predicate():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def wait_for_frame(recorder, index):
    """Wait until the event of the frame at `index` is on disk."""
    text = f'"time_s": {index / 5},'
    wait_until(
        lambda: any(text in path.read_text() for path in recorder.run_directory.glob("*.events.*"))
    )


def read_packets(video):
    with av.open(video) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def read_frame_indices(recorder):
    recorder.close()
    return [round(5 * record.frame.time_s) for record in read_records(recorder.run_directory)]


def test_packets_are_stored_unchanged_within_the_budget(record_clip, clip, tmp_path):
    recorder = record_clip(tmp_path, io.BytesIO(clip), budget_gb=len(clip) / 2e9)
    assert sum(path.stat().st_size for path in recorder.run_directory.iterdir()) <= len(clip) / 2
    paths = sorted(recorder.run_directory.glob("*.mkv"))
    stored = [packet for path in paths for packet in read_packets(str(path))]
    assert 30 < len(stored) == len(list(read_records(recorder.run_directory)))
    assert stored == read_packets(io.BytesIO(clip))[-len(stored) :]


def test_report_finds_its_image_several_segments_later(tmp_path, camera, monkeypatch):
    monkeypatch.setattr(recorder_module, "SEGMENT_S", 1)
    with closing(Recorder(tmp_path, 1, camera)) as recorder:
        for packet in camera.packets[:30]:
            camera.now_s = packet.timestamp_ms / 1000
            recorder.record_packets([packet])
        monkeypatch.setattr(recorder, "record_packets", lambda _: None)
        camera.send_frames(recorder, [2, 29])
    assert len(list(recorder.run_directory.glob("*.mkv"))) > 3
    assert read_frame_indices(recorder) == [2, 29]


def test_full_disk_is_reported_and_recording_resumes(recorder, camera, monkeypatch):
    disk = SimpleNamespace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    camera.send_frames(recorder, range(10))
    wait_until(lambda: recorder.error_message == "the disk is full")
    disk.free = 10**10
    camera.send_frames(recorder, range(10, 70))
    assert read_frame_indices(recorder) == [*range(50, 70)]  # from RETRY_S on
    assert recorder.error_message is None


def test_failed_video_write_is_reported_without_a_traceback(
    recorder, camera, limit_file_size, capfd
):
    with limit_file_size(sum(len(packet.data) for packet in camera.packets[:10])):
        for packet in camera.packets:
            recorder.record_packets([packet])
        recorder.close()
    assert (recorder.error_message, capfd.readouterr().err) == ("File too large", "")


def test_unexpected_error_is_reported(recorder, camera, monkeypatch):
    monkeypatch.setattr(SegmentWriter, "write_lines", lambda *_: 1 / 0)
    camera.send_frames(recorder, range(2))
    wait_until(lambda: recorder.error_message == "division by zero")


def test_unusable_directory_is_an_error_at_start(tmp_path, camera):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        Recorder(tmp_path / "file/recordings", 1, camera)


def test_recording_resumes_at_once_after_its_directory_is_removed(recorder, camera):
    camera.send_frames(recorder, range(20))
    wait_for_frame(recorder, 19)
    shutil.rmtree(recorder.run_directory.parent)
    camera.send_frames(recorder, range(20, 40))
    assert (read_frame_indices(recorder), recorder.error_message) == ([*range(20, 40)], None)


@pytest.mark.parametrize("operation", [(SegmentWriter, "write_packet"), (os, "fsync")])
def test_hung_disk_is_reported_without_blocking_or_losing_frames(
    tmp_path, camera, block_calls, monkeypatch, operation
):
    monkeypatch.setattr(recorder_module, "SYNC_S", 0.01)
    released = block_calls(*operation)
    recorder = Recorder(tmp_path, 1, camera)
    camera.send_frames(recorder, range(20))
    with monkeypatch.context() as patch:
        patch.setattr(recorder_module, "STALL_TIMEOUT_S", 0.5)
        wait_until(lambda: recorder.error_message == "the disk does not respond")
    released.set()
    assert (read_frame_indices(recorder), recorder.error_message) == ([*range(20)], None)


def test_hung_disk_blocks_neither_start_nor_close(
    tmp_path, camera, block_calls, monkeypatch, caplog
):
    monkeypatch.setattr(recorder_module, "START_TIMEOUT_S", 0.01)
    monkeypatch.setattr(recorder_module, "STALL_TIMEOUT_S", 0.01)
    block_calls(segments, "choose_run_directory")
    recorder = Recorder(tmp_path, 1, camera)
    wait_until(lambda: recorder.error_message == "the disk does not respond")
    recorder.close()
    assert "the end of the recording is lost" in caplog.text


def test_queue_overflow_is_reported_and_leaves_a_replayable_gap(
    recorder, camera, block_calls, monkeypatch
):
    monkeypatch.setattr(recorder_module, "MAX_QUEUED_BYTES", 60_000)
    released = block_calls(SegmentWriter, "write_packet")
    camera.send_frames(recorder, range(50))
    camera.send_frames(recorder, [50], alarm_cause="zone")
    camera.send_frames(recorder, range(51, 62))
    assert recorder.error_message == "the disk is too slow"
    monkeypatch.setattr(recorder_module, "MAX_QUEUED_BYTES", 10**7)
    released.set()
    wait_until(
        lambda: any(recorder.run_directory.glob("*.alarm"))
    )  # although that report was dropped
    camera.send_frames(recorder, range(62, 120))
    indices = read_frame_indices(recorder)
    count_before_gap = sum(index < 62 for index in indices)
    key_index = next(index for index in range(62, 120) if camera.packets[index].is_keyframe)
    assert 0 < count_before_gap < 30
    assert indices == [*range(count_before_gap), *range(key_index, 120)]
    assert recorder.error_message is None


@pytest.mark.parametrize(("cause", "expected"), [("collision", True), ("recorder", False)])
def test_alarm_marks_its_segment_unless_it_is_the_recorders(recorder, camera, cause, expected):
    camera.send_frames(recorder, range(3), alarm_cause=cause)
    recorder.close()
    assert any(recorder.run_directory.glob("*.alarm")) == expected


def test_clock_step_changes_no_order(tmp_path, camera, monkeypatch):
    runs = []
    for step_s in (0, -4e8, 4e8):
        recorder = Recorder(tmp_path, 1, Clock())
        camera.send_frames(recorder, range(10))
        monkeypatch.setattr(time, "time", lambda step_s=step_s: 1.7e9 + step_s)
        camera.send_frames(recorder, range(10, 20))
        assert (read_frame_indices(recorder), recorder.error_message) == ([*range(20)], None)
        runs.append(recorder.run_directory)
    assert segments.list_recorded_runs(tmp_path) == runs


def test_acknowledgements_round_trip(recorder, camera):
    acknowledged = [Acknowledgement(), Acknowledgement(contact=3), Acknowledgement(alarm=7)]
    camera.send_frames(recorder, [0], acknowledged=acknowledged)
    camera.send_frames(recorder, [1])
    recorder.close()
    records = read_records(recorder.run_directory)
    assert [record.acknowledged for record in records] == [acknowledged, []]


def test_lost_frame_does_not_cut_video_that_is_arriving(tmp_path, camera, monkeypatch):
    """Just after a reconnection, packets arrive before the first frame is decoded."""
    second_key_index = next(i for i, p in enumerate(camera.packets) if i and p.is_keyframe)
    monkeypatch.setattr(recorder_module, "SEGMENT_S", (second_key_index - 2.5) / 5)
    with closing(Recorder(tmp_path, 1, camera)) as recorder:
        camera.send_frames(recorder, range(second_key_index - 1))
        report = Report(
            source="camera", frame=0, time_s=0, width=1, height=1, lights=[], contacts=[]
        )
        record = FrameRecord(Frame("camera", None, 0, camera.now_s), None, (), camera.settings, 0.3)
        recorder.record_frame(record, None, report)
        camera.send_frames(recorder, range(second_key_index - 1, second_key_index + 2))
    paths = sorted(recorder.run_directory.glob("*.mkv"))
    assert sum(len(read_packets(str(path))) for path in paths) == second_key_index + 2
