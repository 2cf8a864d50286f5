"""Injects each fault into a live watch, and times the alarms for collision courses begun after it.

Linux only. It needs `mediamtx`, and runs under `unshare` so that it can fill a tmpfs of its own.
"""

import argparse
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from support import collision_scenario as scenario
from support.rtsp_camera import RtspCamera, encode_clip

from masthead.storage import segments

FAULTY_MASTHEAD = Path(__file__).with_name("support") / "faulty_masthead.py"
DISK_SIZE = "300m"  # the recorder leaves 200 MB free
FAULT_LEAD_S = 12.0  # from the fault to the collision courses: the recorder retries after 10 s
ALARM_TIMEOUT_S, START_TIMEOUT_S, MAX_DELAY_S = 30.0, 180.0, 5.0


def wait_until(predicate: Callable[[], object], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not predicate() and time.monotonic() < deadline_s:
        time.sleep(0.05)
    return bool(predicate())


class Trial:
    """One watch, with its camera, its NMEA links and its disk. `stack` releases them."""

    def __init__(self, stack: ExitStack, clip: bytes) -> None:
        self._stack = stack
        self._directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (disk := self._directory / "disk").mkdir()
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", "disk", disk], check=True
        )
        stack.callback(subprocess.run, ["umount", disk], check=True)
        self.recordings = disk / "recordings"
        self.camera = RtspCamera(self._directory, clip, scenario.RATE_HZ)
        self.camera.loop_frame_count = scenario.EMPTY_S * scenario.RATE_HZ
        stack.callback(self.camera.close)
        self.traffic = scenario.AisTraffic()
        self.gps_link, self.ais_link = (
            stack.enter_context(closing(scenario.NmeaServer(self.traffic, is_selected)))
            for is_selected in (lambda line: line[0] == "$", lambda line: line[0] == "!")
        )
        self._horn_path = self._directory / "horn.jsonl"
        self._horn_path.touch()
        self._alarms: list[tuple[float, dict[str, Any]]] = []
        command = json.dumps(["sh", "-c", 'cat >> "$0"', str(self._horn_path)])
        (self._directory / "boat.toml").write_text(f"[alarms]\ncommand = {command}\n")

    def start_watch(self) -> None:
        """Start the process, and wait until it reports a healthy camera and both AIS vessels."""
        arguments = [
            *("watch", self.camera.url, "--json", "--own", "power_driven", "--fov", "60"),
            *("--nmea", self.gps_link.address, "--nmea", self.ais_link.address),
            *("--config", self._directory / "boat.toml", "--record", self.recordings),
            *("--db", self.recordings.with_name("events.db")),
        ]
        pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pipesize": 16384}
        self.process = subprocess.Popen([sys.executable, FAULTY_MASTHEAD, *arguments], **pipes)
        self._stack.callback(self.process.wait)
        self._stack.callback(self.process.kill)
        self._mmsis: dict[int, int] = {}  # by contact id
        self._is_reading, is_ready = True, threading.Event()

        def read_reports(process: subprocess.Popen[bytes]) -> None:
            while self._is_reading and (line := process.stdout.readline()).endswith(b"\n"):
                report = json.loads(line)
                self._mmsis |= {c["id"]: c["mmsi"] for c in report["contacts"] if c["mmsi"]}
                if report["health"] == "ok" and len(self._mmsis) == 2:
                    is_ready.set()

        threading.Thread(target=read_reports, args=[self.process], daemon=True).start()
        if not is_ready.wait(START_TIMEOUT_S):
            sys.exit("the watch did not start")

    def read_alarms(self) -> list[tuple[float, dict[str, Any]]]:
        """Return the alarms that the command has had, each with the time it was first read."""
        lines = self._horn_path.read_text().split("\n")[len(self._alarms) : -1]
        self._alarms += [(time.monotonic(), json.loads(line)) for line in lines]
        return self._alarms

    def identify_sensor(self, alarm: dict[str, Any]) -> str | None:
        """Return the sensor whose collision course after the fault `alarm` is for, if any."""
        mmsi = self._mmsis.get(alarm["contact"])
        if alarm["cause"] != "collision" or mmsi == scenario.FIRST_MMSI:
            return None
        return "AIS" if mmsi else "camera"

    def fill_disk(self) -> None:
        with suppress(OSError), self.recordings.with_name("filler").open("wb", 0) as filler:
            while True:
                filler.write(bytes(1 << 20))

    def block_stdout(self) -> None:
        """Stop reading the pipe, which the reports fill in a few seconds."""
        self._is_reading = False

    def restart_watch(self) -> None:
        self.process.kill()
        self.process.wait()
        self.start_watch()


class Fault(NamedTuple):
    inject: Callable[[Trial], object]
    sensors: tuple[str, ...] = ("AIS", "camera")  # those that can still show a collision course


FAULTS = {
    "none": Fault(lambda _: None),
    "full disk": Fault(Trial.fill_disk),
    "blocked stdout": Fault(Trial.block_stdout),
    "closed stderr": Fault(lambda trial: trial.process.stderr.close()),
    "detector exception": Fault(lambda trial: trial.process.send_signal(signal.SIGUSR1), ("AIS",)),
    "dead AIS link": Fault(lambda trial: trial.ais_link.stop_serving(), ("camera",)),
    "dead camera link": Fault(lambda trial: trial.camera.kill_server(), ("AIS",)),
    "clock step": Fault(lambda trial: trial.process.send_signal(signal.SIGUSR2)),
    "kill -9": Fault(Trial.restart_watch),
}


class Result(NamedTuple):
    delays_s: dict[str, float]  # from the start of the collision course, by sensor
    fault_titles: list[str]
    file_count: int  # in alarm segments that existed before the fault
    lost_count: int
    stop_s: float  # from SIGTERM to the end of the process


def read_alarm_segments(directory: Path) -> dict[Path, bytes]:
    """Return the content of each file of the segments in `directory` that have an alarm."""
    markers = directory.glob(f"*/*{segments.ALARM}")
    paths = (path for marker in markers for path in marker.parent.glob(f"{marker.stem}.*"))
    return {path: path.read_bytes() for path in paths}


def is_preserved(path: Path, content: bytes) -> bool:
    """Return whether `path` still holds `content`. Closing a video rewrites its header."""
    if not path.exists():
        return False
    stored, start = path.read_bytes(), 4096 if path.suffix == segments.VIDEO else 0
    return len(stored) >= len(content) and stored[start : len(content)] == content[start:]


def measure_delays_s(trial: Trial, sensors: tuple[str, ...]) -> dict[str, float]:
    """Begin a collision course for each of `sensors`, and return when the command had it."""
    # The camera's vessel can only appear where the loop of empty frames ends.
    time.sleep(scenario.EMPTY_S - (time.monotonic() - trial.camera.start_time_s) % scenario.EMPTY_S)
    time.sleep(scenario.EMPTY_S / 2)
    trial.camera.loop_frame_count = None
    time.sleep(scenario.EMPTY_S / 2)
    start_s, start_index = time.monotonic(), len(trial.read_alarms())
    trial.traffic.turn_vessel(scenario.SECOND_MMSI)
    delays_s = dict.fromkeys(sensors, math.inf)

    def update_delays() -> bool:
        for time_s, alarm in trial.read_alarms()[start_index:]:
            if (sensor := trial.identify_sensor(alarm)) in delays_s:
                delays_s[sensor] = min(delays_s[sensor], time_s - start_s)
        return max(delays_s.values()) < math.inf

    wait_until(update_delays, ALARM_TIMEOUT_S)
    return delays_s


def run_trial(fault: Fault, clip: bytes, earlier_runs: Path) -> Result:
    """Run one watch through an alarm, `fault` and new collision courses.

    Its disk starts with a copy of `earlier_runs`. The first trial stores its recording there.
    """
    with ExitStack() as stack:
        trial = Trial(stack, clip)
        shutil.copytree(earlier_runs, trial.recordings)
        marker_count = len([*trial.recordings.glob(f"*/*{segments.ALARM}")])
        trial.start_watch()
        trial.traffic.turn_vessel(scenario.FIRST_MMSI)
        if not wait_until(
            lambda: (
                len([*trial.recordings.glob(f"*/*{segments.ALARM}")]) > marker_count
                and any(alarm["cause"] == "collision" for _, alarm in trial.read_alarms())
            ),
            ALARM_TIMEOUT_S,
        ):
            sys.exit("the alarm before the fault was not raised")
        stored, alarm_count = read_alarm_segments(trial.recordings), len(trial.read_alarms())
        fault.inject(trial)
        time.sleep(FAULT_LEAD_S)
        delays_s = measure_delays_s(trial, fault.sensors)
        time.sleep(1)  # a closed standard error fails only when an alarm is printed
        alarms = [alarm for _, alarm in trial.read_alarms()[alarm_count:]]
        titles = [alarm["title"] for alarm in alarms if alarm["contact"] is None]
        start_s = time.monotonic()
        trial.process.terminate()
        trial.process.wait(60)
        stop_s = time.monotonic() - start_s
        if not any(earlier_runs.iterdir()):
            shutil.copytree(trial.recordings, earlier_runs, dirs_exist_ok=True)
        lost_count = sum(not is_preserved(path, content) for path, content in stored.items())
        return Result(delays_s, list(dict.fromkeys(titles)), len(stored), lost_count, stop_s)


def format_row(name: str, result: Result) -> str:
    delays = (
        f"{result.delays_s[sensor]:.1f} s" if sensor in result.delays_s else ""
        for sensor in ("AIS", "camera")
    )
    titles, lost = "; ".join(result.fault_titles), f"{result.lost_count} of {result.file_count}"
    return f"| {' | '.join([name, *delays, titles, lost, f'{result.stop_s:.1f} s'])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", choices=list(FAULTS)[1:], help="all, by default")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.unshared:
        command = ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv, "--unshared"]
        os.execvp("unshare", command)
    clip = encode_clip(scenario.generate_images(), scenario.RATE_HZ)
    print("| Fault | AIS alarm | Camera alarm | Fault alarm | Alarm files lost | SIGTERM |")
    print("|---" * 6 + "|", flush=True)
    results = {}
    with tempfile.TemporaryDirectory() as earlier_runs:
        for name in ("none", *(options.faults or list(FAULTS)[1:])):
            results[name] = run_trial(FAULTS[name], clip, Path(earlier_runs))
            print(format_row(name, results[name]), flush=True)
    control_s = results["none"].delays_s
    if failed := [
        name
        for name, result in results.items()
        if result.lost_count
        or not all(s - control_s[sensor] <= MAX_DELAY_S for sensor, s in result.delays_s.items())
    ]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
