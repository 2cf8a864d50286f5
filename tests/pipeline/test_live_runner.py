import json
import signal
import socket
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice

import av
import cv2
import pytest

from masthead.config.settings import Settings


def is_healthy(report):
    return report.health == "ok"


def is_lost(report):
    return report.health == "lost"


@pytest.mark.usefixtures("short_timeouts")
def test_killed_or_stalled_server_raises_alarm_and_recovers(lookout, start_camera, collect_until):
    camera = start_camera()
    with closing(lookout.watch(camera.url)) as reports:
        first = collect_until(reports, is_healthy)[-1]
        assert {light.color for light in first.lights} == {"white", "red"}
        assert first.source == f"rtsp://{camera.address}"
        for fail in (camera.kill_server, camera.suspend_server):
            fail()
            lost = collect_until(reports, is_lost)[-1]
            assert (lost.width, lost.lights, lost.age_s) == (None, [], None)
            assert [alarm.cause for alarm in lost.alarms] == ["camera"]
            camera.kill_server()
            camera.start()
            assert collect_until(reports, is_healthy)[-1].contacts
        assert collect_until(reports, lambda report: not report.alarms)[-1].health == "ok"


def test_slow_consumer_gets_newest_frame(lookout, start_camera, collect_until):
    with closing(lookout.watch(start_camera().url)) as reports:
        collect_until(reports, lambda report: is_healthy(report) and not report.dropped)
        collected = [time.sleep(0.5) or (time.monotonic(), next(reports)) for _ in range(6)]
    (start_s, first), (end_s, last) = collected[0], collected[-1]
    # Consecutive frames would have advanced by only 0.25 s.
    assert last.time_s - first.time_s > 0.7 * (end_s - start_s)
    packet_count = sum(1 + report.dropped for _, report in collected[1:])
    assert packet_count == pytest.approx(20 * (last.time_s - first.time_s), rel=0.15)
    assert last.age_s >= 0


@pytest.mark.usefixtures("short_timeouts")
def test_unresponsive_camera_is_lost(lookout):
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        address = f"rtsp://127.0.0.1:{silent_server.getsockname()[1]}/a"
        with closing(lookout.watch(address)) as reports:
            first, second = islice(reports, 2)
    assert (first.health, second.health) == ("lost", "lost")
    assert [alarm.raised for alarm in first.alarms + second.alarms] == [True, False]


@pytest.mark.usefixtures("short_timeouts")
def test_authentication_failure_is_logged_without_password(
    lookout, start_camera, collect_until, caplog
):
    camera = start_camera()
    with closing(lookout.watch(f"rtsp://admin:wr0ng@{camera.address}/bow")) as reports:
        collect_until(reports, lambda _: "401" in caplog.text)
    assert "wr0ng" not in caplog.text


def test_motion_jpeg_over_http_is_watched_and_recorded(
    lookout, yawing_images, collect_until, tmp_path
):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for image in cycle(yawing_images):
                    jpeg = cv2.imencode(".jpg", image[..., ::-1])[1].tobytes()
                    self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg)
                    time.sleep(0.05)

    recording = lookout.with_settings(Settings().with_changes(recorder={"folder": str(tmp_path)}))
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        with closing(recording.watch(f"http://127.0.0.1:{server.server_port}/a")) as reports:
            live = collect_until(reports, is_healthy) + list(islice(reports, 5))
        server.shutdown()
    assert {light.color for light in live[-1].lights} == {"white", "red"}
    replayed = lookout.with_settings(Settings()).watch(tmp_path)
    assert [report.lights for report in replayed] == [report.lights for report in live]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stop_signal_leaves_playable_files_without_password(
    start_camera, start_watch, collect_until, tmp_path, stop
):
    camera = start_camera()
    watch = start_watch(camera.url, "--out", tmp_path / "out", "--record", tmp_path / "recordings")
    rows = map(json.loads, watch.stdout)
    collect_until(rows, lambda row: row["health"] == "ok")
    collect_until(rows, lambda row: row["frame"] >= 10)
    watch.send_signal(stop)
    output = "".join(watch.communicate(timeout=30))
    assert (watch.returncode, "Traceback" in output) == (0, False)
    written = [json.loads(line) for line in (tmp_path / "out/reports.jsonl").open()]
    with av.open(str(tmp_path / "out/camera.annotated.mp4")) as video:
        assert len(list(video.decode(video=0))) == sum(row["health"] == "ok" for row in written)
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"s3cr" in content for content in [output.encode(), *files])
