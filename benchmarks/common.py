"""Input videos and process timing for the speed benchmarks."""

import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import psutil

from masthead.arrays import ImageArray
from masthead.simulation import demo_scenario
from masthead.simulation.video_renderer import VideoRenderer

MASTHEAD = Path(sys.executable).with_name("masthead")
PEERS = Path(__file__).resolve().parent / "peers"
FULL_HD, RATE_HZ = (1920, 1080), 30
WATCH_OPTIONS = ("--own", "power_driven", "--fov", "50")


class Timing(NamedTuple):
    total_s: float
    line_count: int
    steady_hz: float  # output lines a second, excluding the first tenth of them
    peak_mb: float
    steady_cpu_ms: float  # for each of those lines, on all cores


# A child inherits its parent's peak memory, so a small intermediate process launches it.
_LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


class Sample(NamedTuple):
    time_s: float
    cpu_s: float


def sample_process(process: psutil.Process) -> Sample:
    times = process.cpu_times()
    return Sample(time.perf_counter(), times.user + times.system)


def measure_command(*command: str | Path, working_directory: Path | None = None) -> Timing:
    """Run `command` in a new process, and return its duration, rates and peak memory."""
    start_s, arguments = time.perf_counter(), (sys.executable, "-S", "-c", _LAUNCHER, *command)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, cwd=working_directory) as process:
        lines, samples, child = [], [], None
        for line in process.stdout:
            lines.append(line)
            with suppress(psutil.NoSuchProcess, IndexError):  # the command has exited
                child = child or psutil.Process(process.pid).children()[0]
                samples.append(sample_process(child))
        total_s = time.perf_counter() - start_s
    if process.returncode:
        sys.exit(f"{command} failed")
    peak_mb, steady = int(lines.pop()) / 1024, samples[len(lines) // 10 :]
    if (count := len(steady) - 1) < 1:
        return Timing(total_s, len(lines), 0, peak_mb, 0)
    rate_hz = count / (steady[-1].time_s - steady[0].time_s)
    cpu_ms = 1000 * (steady[-1].cpu_s - steady[0].cpu_s) / count
    return Timing(total_s, len(lines), rate_hz, peak_mb, cpu_ms)


def render_night_frames(count: int, size_px: tuple[int, int] = FULL_HD) -> Iterator[ImageArray]:
    """Yield `count` frames of the demo: four vessels, a buoy, a lit shore and own ship rolling."""
    renderer = VideoRenderer(demo_scenario.create_voyage(), demo_scenario.SETTINGS.camera, size_px)
    return (renderer.render_frame(index / RATE_HZ) for index in range(count))


def read_scaled_frames(
    video: Path, count: int, size_px: tuple[int, int] = FULL_HD
) -> Iterator[ImageArray]:
    """Yield `count` frames of `video`, looped and resized to `size_px`."""
    with av.open(str(video)) as container:
        for frame in islice(cycle(container.decode(video=0)), count):
            yield cv2.resize(frame.to_ndarray(format="rgb24"), size_px)


def encode_video(images: Iterable[ImageArray], path: Path) -> Path:
    """Encode `images` to `path` as H.264 at CRF 23, unless it exists already. Return `path`."""
    if not path.exists():
        partial_path = path.with_suffix(".part")
        with av.open(str(partial_path), "w", format="mp4") as container:
            stream = container.add_stream("libx264", RATE_HZ, {"crf": "23", "preset": "veryfast"})
            for index, image in enumerate(images):
                if not index:
                    stream.codec_context.height, stream.codec_context.width = image.shape[:2]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
            container.mux(stream.encode())
        partial_path.rename(path)
    return path
