"""Exceptions and hangs in a frame's stages and in sinks, with a camera in virtual time."""

import socket
import threading
import time
from contextlib import closing
from fractions import Fraction
from itertools import count, islice

import pytest

from masthead import InputError
from masthead.collision.assessor import CollisionAssessor
from masthead.config.settings import Settings
from masthead.pipeline import analysis_worker, camera_feed, detection_session, file_runner
from masthead.pipeline.frame_analyzer import FrameAnalyzer
from masthead.pipeline.sink import CallbackSink
from masthead.simulation.instruments import Craft, generate_nmea
from masthead.sources import live
from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections
from masthead.tracking.tracker import Tracker

URL = "rtsp://127.0.0.1/virtual"
SETTINGS = Settings().with_changes(own={"status": "power_driven"}, camera={"fov_deg": 60})


def raise_error(*_, **__):
    raise RuntimeError(f"injected at {time.monotonic()}")


def list_causes(report):
    return [alarm.cause for alarm in report.alarms]


def list_raised_causes(reports):
    events = [event for report in reports for event in report.events]
    return [e.alarm.cause for e in events if e.event in ("alarm_raised", "alarm_escalated")]


def get_traffic(time_s):
    """Return own ship, and an AIS vessel astern that turns onto a collision course at 12 s."""
    own = Craft(north_nm=0, east_nm=0, course_deg=0, speed_kn=0)
    fields = {"course_deg": 0 if time_s >= 12 else 180, "speed_kn": 10, "ais_interval_s": 2}
    north_nm = -1.5 + abs(time_s - 12) / 360 if time_s >= 12 else -1.5 + (12 - time_s) / 360
    return own, [Craft(north_nm=north_nm, east_nm=0, mmsi=235000001, **fields)]


class VirtualCamera:
    """Gives one frame for each virtual second, of a vessel that grows on a steady bearing."""

    timestamp_ms = None

    def __init__(self, draw):
        self._draw = draw

    def iter_frames(self):
        for index in count():
            yield Frame(URL, lambda i=index: self.load(i), index, index, Fraction(1), live=True)

    def load(self, index):
        size = 30 + 6 * (index if index < 12 else 10 + index % 2)
        return self._draw([("W", 330 - size, 200 - size), ("R", 330, 200)])

    def close(self):
        pass


@pytest.fixture
def live_lookout(lookout, draw_lights, monkeypatch):
    monkeypatch.setattr(camera_feed, "LiveCamera", lambda *_: VirtualCamera(draw_lights))
    return lookout.with_settings(SETTINGS)


@pytest.mark.parametrize(
    "stage",
    [(FrameAnalyzer, "analyze_image"), (VirtualCamera, "load"), (Tracker, "update_tracks")],
    ids=lambda stage: stage[1],
)
def test_camera_stage_exception_is_an_alarm_and_ais_is_still_watched(live_lookout, stage, caplog):
    with closing(live_lookout.watch(URL, nmea=generate_nmea(get_traffic, 99))) as reports:
        (camera_alarm,) = list(islice(reports, 11))[-1].alarms
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(*stage, raise_error)
            failed = list(islice(reports, 40))
        recovered = list(islice(reports, 7))
    assert {report.health for report in failed} == {"blind"}
    assert sorted(list_raised_causes(failed))[-2:] == ["collision", "detector"]
    assert list_raised_causes(failed).count("detector") == 1
    assert all(camera_alarm.id in [alarm.id for alarm in report.alarms] for report in failed)
    (ais_contact,) = (contact for contact in failed[-1].contacts if contact.mmsi)
    ids = {alarm.contact: alarm.id for alarm in failed[-1].alarms}
    assert ids[ais_contact.id] == camera_alarm.id + 1  # as in a replay, which has no such fault
    assert (recovered[0].health, len(recovered[0].lights)) == ("ok", 2)
    assert "detector" not in list_causes(recovered[-1])
    assert "injected" in caplog.text
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    "stage",
    [(CollisionAssessor, "assess_tracks"), (detection_session, "build_lights")],
    ids=lambda stage: stage[1],
)
def test_exception_after_fusion_keeps_active_alarms(live_lookout, stage):
    with closing(live_lookout.watch(URL)) as reports:
        (alarm,) = list(islice(reports, 11))[-1].alarms
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(*stage, raise_error)
            failed = list(islice(reports, 40))
        recovered = list(islice(reports, 7))[-1]
    assert (failed[0].alarms[-1].title, failed[-1].health) == ("Tracking has failed", "blind")
    assert "detector" in list_raised_causes(failed[:1])
    assert [item.id for item in failed[-1].alarms] == [alarm.id, -2]
    assert (recovered.health, set(list_causes(recovered))) == ("ok", {"collision"})


def test_alarm_raised_in_a_report_that_fails_still_has_its_event(live_lookout, monkeypatch):
    monkeypatch.setattr(detection_session, "build_lights", raise_error)
    with closing(live_lookout.watch(URL, nmea=generate_nmea(get_traffic, 99))) as reports:
        assert "collision" in list_raised_causes(islice(reports, 25))


def test_zone_alarm_stays_while_the_detector_has_failed(live_lookout, monkeypatch):
    live_lookout.change(zones=[{"name": "Berth", "polygon": [[0, 0], [1, 0], [1, 1], [0, 1]]}])
    with closing(live_lookout.watch(URL)) as reports:
        assert "zone" in list_causes(list(islice(reports, 6))[-1])
        monkeypatch.setattr(FrameAnalyzer, "analyze_image", raise_error)
        assert "zone" in list_causes(list(islice(reports, 60))[-1])
        monkeypatch.setattr(FrameAnalyzer, "analyze_image", lambda *_: FrameDetections((480, 320)))
        assert "zone" not in list_causes(list(islice(reports, 32))[-1])


def test_own_ship_exception_is_an_alarm_and_detection_continues(live_lookout):
    with closing(live_lookout.watch(URL, own_ship=raise_error)) as reports:
        report = list(islice(reports, 11))[-1]
    assert list_causes(report) == ["collision", "detector"]
    assert "own ship's readings" in report.alarms[1].text


@pytest.mark.parametrize("recovery", ["returns", "is replaced"])
def test_hung_detector_is_an_alarm(live_lookout, collect_until, monkeypatch, recovery):
    released = threading.Event()
    with closing(live_lookout.watch(URL)) as reports:
        next(reports)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(analysis_worker, "MAX_TIMEOUT_S", 0.2)
            patch.setattr(FrameAnalyzer, "analyze_image", lambda *_: released.wait())
            failed = list(islice(reports, 5))
        if recovery == "returns":
            released.set()
        else:
            monkeypatch.setattr(analysis_worker, "RESTART_DELAY_S", 0)
        assert collect_until(reports, lambda report: report.health == "ok")[-1].lights
        released.set()
    assert [(report.health, *list_causes(report)) for report in failed] == [
        ("blind", "detector")
    ] * 5


def test_slow_start_and_slow_computer_are_no_fault(live_lookout, monkeypatch):
    monkeypatch.setattr(analysis_worker, "MIN_TIMEOUT_S", 0.01)
    detections = FrameDetections((480, 320))
    monkeypatch.setattr(FrameAnalyzer, "analyze_image", lambda *_: time.sleep(0.5) or detections)
    with closing(live_lookout.watch(URL)) as reports:
        assert [report.alarms for report in islice(reports, 2)] == [[], []]


@pytest.mark.usefixtures("short_timeouts")
def test_decoder_exception_is_an_alarm(lookout, start_camera, collect_until):
    with closing(lookout.watch(start_camera().url)) as reports:
        collect_until(reports, lambda report: report.health == "ok")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(live, "to_av_packet", raise_error)
            assert collect_until(reports, lambda report: report.health == "lost")[-1].alarms
        collect_until(reports, lambda report: report.health == "ok")


def test_failing_sink_is_named_and_a_blocked_one_delays_no_other(live_lookout, collect_until):
    released, received, errors = threading.Event(), [], [OSError(28, "No space left on device")]

    def write_or_fail(_):
        if errors:
            raise errors[0]

    sinks = [
        CallbackSink(lambda _: released.wait()),
        CallbackSink(write_or_fail, "the logbook"),
        CallbackSink(lambda sighting: received.append(sighting.report)),
    ]
    with closing(live_lookout.watch(URL, sinks=sinks)) as reports:
        collected = collect_until(reports, lambda r: list_causes(r) == ["collision", "output"])
        collision, output = collected[-1].alarms
        errors.clear()
        released.set()
        collected += collect_until(reports, lambda report: "output" not in list_causes(report))
    assert "the logbook (No space left on device)" in output.text
    assert (collision.id, output.id) == (1, -1)
    assert received == collected


def test_unreachable_plotter_is_an_output_alarm(live_lookout, collect_until):
    with socket.socket() as plotter:
        plotter.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{plotter.getsockname()[1]}"
        with closing(live_lookout.watch(URL, ttm=[address])) as reports:
            report = collect_until(reports, lambda report: "output" in list_causes(report))[-1]
            assert f"the plotter ({address}" in report.alarms[-1].text
            plotter.listen()
            collect_until(reports, lambda report: "output" not in list_causes(report))


@pytest.mark.parametrize("stage", ["detector", "tracker", "decoder"])
def test_exception_fails_one_file_and_others_continue(
    run_command, write_video, port_side, image_file, tmp_path, monkeypatch, stage
):
    video = write_video(tmp_path / "a.mp4", [port_side[:200]] * 3)
    owner, name, is_video = {
        "detector": (FrameAnalyzer, "search_image", lambda _, image, *__: len(image) == 200),
        "tracker": (Tracker, "update_tracks", lambda _, __, item, *___: item.size_px[1] == 200),
        "decoder": (file_runner, "read_frames", lambda path, *_: path == str(video)),
    }[stage]
    original = getattr(owner, name)

    def call_or_fail(*arguments, **options):
        if not is_video(*arguments):
            return original(*arguments, **options)
        return map(raise_error, [0]) if stage == "decoder" else raise_error()

    monkeypatch.setattr(owner, name, call_or_fail)
    result = run_command("watch", video, image_file, "--json")
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, [row["source"] for row in result.rows]) == (1, [str(image_file)])
    assert "a.mp4" in line
    assert "injected" in line


def test_file_error_keeps_the_original_exception_as_its_cause(lookout, image_file):
    with pytest.raises(InputError, match=r"boat\.png") as raised:
        list(lookout.watch(image_file, own_ship=raise_error))
    assert isinstance(raised.value.__cause__, RuntimeError)
