"""The real command, with standard streams, a disk, a link or a clock that fails."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from itertools import islice

import pytest

from masthead.simulation.instruments import Craft, generate_nmea

# More than a pipe holds, on both streams, before the alarm is written.
HORN_SCRIPT = 'head -c 70000 /dev/zero; head -c 70000 /dev/zero >&2; cat >> "$0"'
SHORT_STALL_TIMEOUT = "from masthead.pipeline import queue_worker as q; q.STALL_TIMEOUT_S = 1.5"
HUNG_DISK = """
import time, masthead.file_io
masthead.file_io.AtomicLineWriter.write = lambda *_: time.sleep(999)
"""
# The wall clock goes back a day at each reading.
STEPPING_CLOCK = """
import itertools, time
time.time = itertools.count(time.time(), -86400).__next__
"""


def get_traffic(time_s):
    own = Craft(north_nm=0, east_nm=0, course_deg=0, speed_kn=0)
    fields = {"course_deg": 0, "speed_kn": 10, "mmsi": 235000001, "ais_interval_s": 1}
    return own, [Craft(north_nm=time_s / 360 - 1, east_nm=0, **fields)]


@pytest.fixture
def full_pipe():
    """The write end of a pipe that nobody reads, and that holds no more."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    yield writer
    os.close(reader)
    os.close(writer)


@pytest.fixture
def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture
def full_device():
    with open("/dev/full", "w") as device:  # noqa: PTH123
        yield device


@pytest.fixture
def read_alarms(tmp_path):
    def read_alarms():
        text = (tmp_path / "horn.jsonl").read_text()
        return [json.loads(line) for line in text.splitlines(True) if line.endswith("\n")]

    (tmp_path / "horn.jsonl").touch()
    return read_alarms


@pytest.fixture
def start_live_watch(start_camera, start_watch, read_alarms, tmp_path):
    """Starts a watch whose NMEA feed has a vessel on a collision course."""

    def send_sentences():
        with suppress(OSError):
            while True:
                with suppress(ConnectionError), server.accept()[0] as link:
                    start_s = time.monotonic()
                    for time_s, line in generate_nmea(get_traffic, 120):
                        time.sleep(max(start_s + time_s - time.monotonic(), 0))
                        link.sendall(f"{line}\r\n".encode())

    def start_process(*arguments, setup="", **options):
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        arguments += ("--own", "power_driven", "--config", config, "--nmea", address)
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        setup = f"{SHORT_STALL_TIMEOUT}\n{setup}"
        return start_watch(camera.url, *arguments, setup=setup, **options)

    command = ["sh", "-c", HORN_SCRIPT, str(tmp_path / "horn.jsonl")]
    (config := tmp_path / "boat.toml").write_text(f"[alarms]\ncommand = {json.dumps(command)}")
    camera = start_camera()
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send_sentences, daemon=True).start()
        yield start_process


@pytest.fixture
def wait_for_alarms(read_alarms, wait_until):
    def wait_for_alarms(*phrases):
        """Wait until the command has had the AIS collision alarm, and each of `phrases`."""
        phrases = ("passing 0.0 nm off", *phrases)
        wait_until(lambda: all(any(p in a["text"] for a in read_alarms()) for p in phrases))

    return wait_for_alarms


@pytest.mark.parametrize("fault", ["full_pipe", "broken_pipe", "full_device"])
def test_failed_streams_delay_neither_alarms_nor_recording_nor_sigterm(
    start_live_watch, wait_for_alarms, request, tmp_path, fault
):
    stream = request.getfixturevalue(fault)
    process = start_live_watch("--record", tmp_path / "recordings", stdout=stream, stderr=stream)
    wait_for_alarms("standard output (", "standard error (")
    process.terminate()
    assert process.wait(15) == 0
    assert any(tmp_path.glob("recordings/*/*.alarm"))


def test_hung_output_directory_is_an_alarm(start_live_watch, wait_for_alarms, tmp_path):
    process = start_live_watch("--out", tmp_path / "out", setup=HUNG_DISK)
    wait_for_alarms("the --out directory (it is blocked")
    process.terminate()
    assert process.wait(15) == 0


def test_dead_link_and_clock_steps_delay_no_alarm(start_live_watch, wait_for_alarms):
    with socket.socket() as dead_link:
        dead_link.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{dead_link.getsockname()[1]}"
        start_live_watch("--nmea", address, setup=STEPPING_CLOCK)
        wait_for_alarms("NMEA input 1 is lost")


def test_restart_on_full_disk_after_sigkill_alarms_and_keeps_alarm_segments(
    start_live_watch, wait_for_alarms, wait_until, tmp_path
):
    directory = tmp_path / "recordings"
    process = start_live_watch("--record", directory)
    wait_for_alarms()
    wait_until(lambda: any(directory.glob("*/*.alarm")))
    process.kill()
    process.wait()
    expected = {path: path.read_bytes() for path in directory.glob("*/*")}
    (tmp_path / "horn.jsonl").write_text("")
    setup = "import shutil; usage = shutil.disk_usage('.')._replace(free=0)\n"
    start_live_watch("--record", directory, setup=setup + "shutil.disk_usage = lambda _: usage")
    wait_for_alarms("Nothing is being recorded")
    assert {path: path.read_bytes() for path in expected} == expected


@pytest.mark.parametrize("is_abstract", [False, True])
def test_watchdog_is_notified_only_while_reports_are_made(start_watch, is_abstract):
    setup = """
import itertools, time
from masthead.outputs import watchdog
from masthead.sources import live
watchdog.NOTIFY_INTERVAL_S = live.LOST_TIMEOUT_S = live.LOST_FRAME_INTERVAL_S = 0
frames = live.LiveCamera.iter_frames
hang = map(time.sleep, [999])
live.LiveCamera.iter_frames = lambda c: itertools.chain(itertools.islice(frames(c), 3), hang)
"""
    with ExitStack() as stack:
        path = f"{stack.enter_context(tempfile.TemporaryDirectory())}/notify"
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(f"\0{path}" if is_abstract else path)
        camera = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        environment = os.environ | {"NOTIFY_SOCKET": f"@{path}" if is_abstract else path}
        start_watch(f"rtsp://127.0.0.1:{camera.getsockname()[1]}/a", setup=setup, env=environment)
        systemd.settimeout(40)
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1\nWATCHDOG=1"] * 3
        systemd.settimeout(1.2)
        with pytest.raises(TimeoutError):
            systemd.recv(99)


@pytest.fixture
def long_video(write_video, port_side, tmp_path):
    """A video whose reports do not fit in a pipe of 4096 bytes."""
    return write_video(tmp_path / "long.mp4", [port_side[90:210, 180:300]] * 12)


def test_file_reports_wait_for_a_slow_reader(start_watch, long_video):
    setup = "from masthead.pipeline import queued_sink; queued_sink.MAX_QUEUED_REPORTS = 1"
    process = start_watch(long_video, setup=setup, pipesize=4096)
    first_line = process.stdout.buffer.raw.readline()
    time.sleep(1)
    assert process.poll() is None
    rows = map(json.loads, [first_line, *process.stdout])
    assert ([row["frame"] for row in rows], process.wait()) == ([*range(12)], 0)


def test_file_run_ends_quietly_when_its_reader_exits(start_watch, long_video):
    process = start_watch(long_video, pipesize=4096)
    process.stdout.buffer.raw.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 1)


def test_sigterm_ends_file_run_with_blocked_stdout(start_watch, long_video, full_pipe):
    setup = """
import os, masthead.report as report
to_json = report.Report.to_json
report.Report.to_json = lambda self: os.write(2, b"writing\\n") and to_json(self)
"""
    process = start_watch(long_video, setup=setup, stdout=full_pipe)
    assert process.stderr.readline() == "writing\n"
    process.send_signal(signal.SIGTERM)
    assert process.wait(15) == 130


@pytest.mark.parametrize("fault", ["broken_pipe", "closed at start"])
def test_failed_stderr_does_not_end_file_run(start_watch, image_file, tmp_path, request, fault):
    if fault == "closed at start":
        options = {"preexec_fn": lambda: os.close(2)}
    else:
        options = {"stderr": request.getfixturevalue(fault)}
    process = start_watch(tmp_path / "missing.png", image_file, image_file, **options)
    rows = map(json.loads, islice(process.stdout, 9))
    assert ([row["source"] for row in rows], process.wait()) == ([str(image_file)] * 2, 1)
