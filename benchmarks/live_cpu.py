"""Measures the CPU that a live 1080p watch takes beyond decoding, on a real RTSP server."""

import argparse
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
from common import FULL_HD, MASTHEAD, WATCH_OPTIONS, read_scaled_frames, sample_process
from support.night_pan import pan_night_photographs
from support.rtsp_camera import RtspCamera, encode_clip

from masthead.evaluation.markdown import format_markdown_table

RATE_HZ, CLIP_FRAME_COUNT = 25, 200
WARM_UP_FRAME_COUNT = 50  # the networks compile during these
_DECODER = """import sys
from masthead.sources.live import Clock, LiveCamera
for _ in LiveCamera(sys.argv[1], Clock()).iter_frames():
    print(flush=True)"""


def measure_load(duration_s: float, *command: str | Path) -> tuple[float, float]:
    """Return the percentage of one core that `command` takes, and its output lines a second."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        watched, samples = psutil.Process(process.pid), []
        for index, _ in enumerate(process.stdout):
            if index >= WARM_UP_FRAME_COUNT:
                samples.append(sample_process(watched))
                if (elapsed_s := samples[-1].time_s - samples[0].time_s) >= duration_s:
                    process.kill()
                    cpu_s = samples[-1].cpu_s - samples[0].cpu_s
                    return 100 * cpu_s / elapsed_s, (len(samples) - 1) / elapsed_s
    sys.exit(f"{command} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="a daylight clip, which is resized to 1080p")
    parser.add_argument("--data", type=Path, required=True, help="holds ships/exdark, night/shore")
    parser.add_argument("--seconds", type=float, default=2 * CLIP_FRAME_COUNT / RATE_HZ)
    options, rows = parser.parse_args(), []
    clips = {
        "Day": read_scaled_frames(options.video, CLIP_FRAME_COUNT),
        "Real night": pan_night_photographs(options.data, CLIP_FRAME_COUNT, FULL_HD),
    }
    for name, frames in clips.items():
        with (
            tempfile.TemporaryDirectory() as directory,
            closing(RtspCamera(Path(directory), encode_clip(frames, RATE_HZ), RATE_HZ)) as camera,
        ):
            decoding, _ = measure_load(options.seconds, sys.executable, "-c", _DECODER, camera.url)
            watch = MASTHEAD, "watch", camera.url, "--json", "--db", Path(directory, "events.db")
            total, rate_hz = measure_load(options.seconds, *watch, *WATCH_OPTIONS)
        rows.append([name, f"{rate_hz:.1f}", round(decoding), round(total - decoding)])
    columns = ["", f"Reports a second, of {RATE_HZ}", "Decoding (% of a core)", "The rest (%)"]
    print(format_markdown_table(columns, rows))


if __name__ == "__main__":
    main()
