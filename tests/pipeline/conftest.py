import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress

import numpy as np
import pytest
from support.rtsp_camera import RtspCamera, encode_clip

from masthead.simulation.instruments import Craft, generate_nmea
from masthead.sources import capture, live

RATE_HZ = 20


@pytest.fixture(scope="session")
def yawing_images(draw_lights):
    """Two seconds of a vessel's port side, from a boat that yaws."""
    shifts = (round(12 * np.sin(angle)) for angle in np.arange(2 * RATE_HZ) * np.pi / RATE_HZ)
    return [np.maximum(draw_lights([("W", 210 + x, 110), ("R", 270 + x, 190)]), 12) for x in shifts]


@pytest.fixture
def start_camera(tmp_path_factory, yawing_images):
    if not shutil.which("mediamtx"):
        pytest.skip("needs the RTSP server mediamtx, which .ci/run installs")
    with ExitStack() as stack:

        def start_server(**encoding):
            clip = encode_clip(yawing_images, RATE_HZ, **encoding)
            camera = RtspCamera(tmp_path_factory.mktemp("camera"), clip, RATE_HZ)
            return stack.enter_context(closing(camera))

        yield start_server


def get_head_on_traffic(time_s):
    own = Craft(north_nm=time_s / 360, east_nm=0, course_deg=0, speed_kn=10)
    other_fields = {"course_deg": 180, "speed_kn": 10, "mmsi": 235000001, "name": "Ardent"}
    return own, [Craft(north_nm=2 - time_s / 360, east_nm=0, **other_fields)]


@pytest.fixture
def nmea_address():
    """The address of a TCP feed with an AIS vessel on a collision course."""

    def send_sentences():
        with suppress(OSError), server.accept()[0] as link:
            start_s = time.monotonic()
            for time_s, line in generate_nmea(get_head_on_traffic, 120):
                time.sleep(max(start_s + time_s - time.monotonic(), 0))
                link.sendall(f"{line}\r\n".encode())

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send_sentences, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def short_timeouts(monkeypatch):
    """Shortens the camera's timeouts and its retry interval."""
    monkeypatch.setattr(live, "LOST_TIMEOUT_S", 1.0)
    monkeypatch.setattr(live, "LOST_FRAME_INTERVAL_S", 0.2)
    monkeypatch.setattr(capture, "READ_TIMEOUT_S", 1.0)
    monkeypatch.setattr(capture, "RETRY_INTERVAL_S", 0.1)


@pytest.fixture(scope="session")
def collect_until():
    def collect_until(reports, predicate):
        """Return `reports` up to and including the first that satisfies `predicate`."""
        collected, end_s = [], time.monotonic() + 40
        for report in reports:
            collected.append(report)
            if predicate(report):
                return collected
            assert time.monotonic() < end_s, report
        pytest.fail("the reports ended")

    return collect_until


@pytest.fixture(scope="session")
def wait_until():
    def wait_until(predicate):
        deadline_s = time.monotonic() + 40
        while not predicate():
            assert time.monotonic() < deadline_s
            time.sleep(0.01)

    return wait_until


@pytest.fixture
def start_watch(monkeypatch):
    """Starts `masthead watch --json` after the code in `setup`. By default its output is piped."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # it would hide a blocked flush at exit
    with ExitStack() as stack:

        def start_process(*arguments, setup="", **options):
            program = f"{setup}\nfrom masthead.cli.main import app; app()"
            command = [sys.executable, "-c", program, "watch", "--json", *map(str, arguments)]
            options = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE) | options
            process = stack.enter_context(subprocess.Popen(command, text=True, **options))
            stack.callback(process.kill)
            return process

        yield start_process
