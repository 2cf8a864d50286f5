"""Times each feature on small and large inputs, through the command line and the Python API."""

import argparse
import os
import time
from pathlib import Path

import cv2
from common import (
    MASTHEAD,
    RATE_HZ,
    WATCH_OPTIONS,
    encode_video,
    measure_command,
    read_scaled_frames,
    render_night_frames,
)
from PIL import Image

from masthead import Lookout
from masthead.evaluation.markdown import format_markdown_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("video", type=Path, help="a daylight clip")
parser.add_argument("--work", type=Path, default="runs/sizes", help="caches the inputs")
parser.add_argument("--images", type=int, default=10_000, help="in the large directory")
options = parser.parse_args()
work_directory, day_image = options.work, next(read_scaled_frames(options.video, 1))
(work_directory / "images").mkdir(parents=True, exist_ok=True)


def save_resized(image, size_px: tuple[int, int], name: str) -> Path:
    Image.fromarray(cv2.resize(image, size_px, interpolation=cv2.INTER_CUBIC)).save(
        work_directory / name
    )
    return work_directory / name


small = save_resized(day_image, (640, 360), "small.jpg")
for index in range(len([*(work_directory / "images").iterdir()]), options.images):
    os.link(small, work_directory / f"images/{index:05}.jpg")
full_hd = encode_video(read_scaled_frames(options.video, 300), work_directory / "1080p.mp4")
inputs = {
    "A 320 px thumbnail": save_resized(day_image, (320, 180), "thumbnail.jpg"),
    "48 megapixels by day": save_resized(day_image, (8000, 6000), "day.jpg"),
    "48 megapixels by night": save_resized(next(render_night_frames(1)), (8000, 6000), "night.jpg"),
    "1080p by day": full_hd,
    "4K by day": encode_video(
        read_scaled_frames(options.video, 100, (3840, 2160)), work_directory / "4k.mp4"
    ),
    "4K by night": encode_video(
        render_night_frames(100, (3840, 2160)), work_directory / "4k-night.mp4"
    ),
    "A directory of 640 px images": work_directory / "images",
}
lookout, rows = Lookout(own="power_driven", fov=50), []
for name, path in inputs.items():
    timing = measure_command(MASTHEAD, "watch", "--json", *WATCH_OPTIONS, path)
    start_s = time.perf_counter()
    count = sum(1 for _ in lookout.watch(path))
    frame_time_ms = 1000 * (time.perf_counter() - start_s) / count
    rows.append([name, timing.line_count, timing.total_s, round(timing.peak_mb), frame_time_ms])
session, elapsed_s = lookout.create_session(), 0.0
for index, image in enumerate(read_scaled_frames(options.video, 300)):
    start_s = time.perf_counter()
    session.process_frame(image, index / RATE_HZ)
    elapsed_s += time.perf_counter() - start_s
rows.append(["1080p arrays by day, with `process_frame`", 300, "", "", 1000 * elapsed_s / 300])
annotated_directory = work_directory / f"{os.getpid()}"
scene_directory = work_directory / f"s{os.getpid()}"
commands = {
    "1080p with `--out`": (300, "watch", full_hd, *WATCH_OPTIONS, "--out", annotated_directory),
    "`simulate` at 720p": (50, "simulate", "--count", "50", "--out", scene_directory),
    "`evaluate` on those": (50, "evaluate", scene_directory),
}
for name, (count, *arguments) in commands.items():
    timing = measure_command(MASTHEAD, *arguments)
    rows.append([name, count, timing.total_s, round(timing.peak_mb), ""])
print(
    format_markdown_table(["Input", "Frames", "Command (s)", "Peak (MB)", "API (ms a frame)"], rows)
)
