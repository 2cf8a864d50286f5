"""Times Masthead and ultralytics alternately, and prints the ratios.

The peers' weights are untrained, which favours them: they detect nothing to track.
"""

import argparse
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from common import (
    FULL_HD,
    MASTHEAD,
    PEERS,
    RATE_HZ,
    WATCH_OPTIONS,
    Timing,
    encode_video,
    measure_command,
    read_scaled_frames,
    render_night_frames,
)
from PIL import Image
from support.night_pan import pan_night_photographs

from masthead.config.settings import SearchSettings
from masthead.evaluation.markdown import format_markdown_table
from masthead.inference.backend import count_cores, disable_telemetry
from masthead.inference.registry import locate_model

EXPORT_FORMATS = {
    "as installed": "{}.pt",
    "OpenVINO float": "{}_openvino_model",
    "OpenVINO int8": "{}_int8_openvino_model",
}
MODELS = {
    f"{name}, {format_name}": file.format(name.lower())
    for name in ("YOLOv8n", "YOLO26n")
    for format_name, file in EXPORT_FORMATS.items()
}
REFERENCE = "YOLO26n, OpenVINO int8"  # the fastest of MODELS
STRIDE = round(SearchSettings().interval_s * RATE_HZ)
EVERY_FRAME, DEFAULT = "Masthead, `--search-interval 0`", "Masthead, default"
STRIDED = f"{REFERENCE}, `vid_stride={STRIDE}`"
WATCH = MASTHEAD, "watch", "--json", *WATCH_OPTIONS


def run_interleaved(jobs: dict[str, Callable], round_count: int) -> dict[str, list]:
    """Call each of `jobs` in turn, `round_count` times over. Return the results by name."""
    results = defaultdict(list)
    for _ in range(round_count):
        for name, job in jobs.items():
            results[name].append(job())
    return results


def measure_networks_ms(work_directory: Path) -> dict[str, float]:
    """Return each network's median latency in ms, for one frame at a time on all cores.

    Each peer runs at the precision that OpenVINO selects as fastest.
    """
    disable_telemetry()
    import openvino

    def create_timer(call: Callable[[], object]) -> Callable[[], float]:
        def measure_call_ms() -> float:
            call()  # warms the CPU cache with its weights
            start_s = time.perf_counter()
            call()
            return 1000 * (time.perf_counter() - start_s)

        return measure_call_ms

    def compile_timed_model(path: Path, **settings: str) -> Callable[[], float]:
        model = openvino.Core().compile_model(
            path, "CPU", {"PERFORMANCE_HINT": "LATENCY", **settings}
        )
        request, port = model.create_infer_request(), model.input()
        frame = np.random.default_rng(0).random(port.shape).astype(port.element_type.to_dtype())
        return create_timer(lambda: request.infer([frame], share_inputs=True, share_outputs=True))

    jobs = {DEFAULT: compile_timed_model(locate_model("hull"), INFERENCE_PRECISION_HINT="f32")}
    for name, file in MODELS.items():
        if (work_directory / file).is_dir():
            jobs[name] = compile_timed_model(next((work_directory / file).glob("*.xml")))
    return {name: median(times) for name, times in run_interleaved(jobs, 50).items()}


def measure_programs(commands: dict[str, tuple], options: argparse.Namespace) -> dict[str, Timing]:
    """Return the median timing of each of `commands`, by name."""
    jobs = {
        name: partial(measure_command, *command, working_directory=options.work)
        for name, command in commands.items()
    }
    runs = run_interleaved(jobs, options.rounds)
    return {
        name: Timing(*map(median, zip(*repeats, strict=True))) for name, repeats in runs.items()
    }


def measure_video(
    video: Path, models: dict[str, str], options: argparse.Namespace
) -> dict[str, Timing]:
    """Return each program's timing on `video`, for each of its frames, even those it skips."""
    peer = options.peers, PEERS / "yolo.py", "video"
    commands = {
        EVERY_FRAME: (*WATCH, "--search-interval", "0", video),
        DEFAULT: (*WATCH, video),
        **{name: (*peer, model, video, "1") for name, model in models.items()},
        STRIDED: (*peer, MODELS[REFERENCE], video, str(STRIDE)),
    }
    timings = measure_programs(commands, options)
    strided = timings[STRIDED]
    timings[STRIDED] = strided._replace(
        steady_hz=strided.steady_hz * STRIDE, steady_cpu_ms=strided.steady_cpu_ms / STRIDE
    )
    return timings


def create_videos(options: argparse.Namespace) -> dict[str, Path]:
    """Return the path of each clip by name, encoding those that the work directory lacks."""
    clips = {
        "Day": read_scaled_frames(options.video, options.frames),
        "Real night": pan_night_photographs(options.data, options.frames, FULL_HD),
    }
    if options.all:
        clips["Rendered night"] = render_night_frames(options.frames)
    return {
        name: encode_video(
            frames, options.work / f"{name.lower().replace(' ', '-')}-{options.frames}.mp4"
        )
        for name, frames in clips.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="a daylight clip, which is resized to 1080p")
    parser.add_argument("--data", type=Path, required=True, help="holds ships/exdark, night/shore")
    parser.add_argument("--peers", type=Path, required=True, help="a Python with ultralytics")
    parser.add_argument("--work", type=Path, default="runs/speed", help="caches videos and peers")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--all", action="store_true", help="add the slower peers, a rendered night and the networks"
    )
    options = parser.parse_args()
    options.peers, options.work = options.peers.absolute(), options.work.resolve()
    (options.work / "images").mkdir(parents=True, exist_ok=True)
    photograph = options.work / "images/day.jpg"
    Image.fromarray(next(read_scaled_frames(options.video, 1))).save(photograph)
    models = MODELS if options.all else {REFERENCE: MODELS[REFERENCE]}
    peer = options.peers, PEERS / "yolo.py"
    for model in models.values():
        if not (options.work / model).exists():
            subprocess.run([*peer, "export", "images", model], cwd=options.work, check=True)

    columns = {}
    for clip, video in create_videos(options).items():
        timings = measure_video(video, models, options)
        columns[f"{clip} (frames/s)"] = _format_column(timings, "steady_hz", exponent=1)
        columns[f"{clip} (CPU ms)"] = _format_column(timings, "steady_cpu_ms", exponent=-1)
    columns["Video (MB)"] = {name: round(timing.peak_mb) for name, timing in timings.items()}
    commands = {name: (*peer, "image", model, photograph) for name, model in models.items()}
    image_timings = measure_programs({DEFAULT: (*WATCH, photograph), **commands}, options)
    columns["One photograph (s)"] = _format_column(image_timings, "total_s", exponent=-1)
    if options.all:
        latencies_ms = measure_networks_ms(options.work)
        columns["Network alone (ms)"] = {name: f"{ms:.1f}" for name, ms in latencies_ms.items()}
    rows = [[name, *(column.get(name, "") for column in columns.values())] for name in timings]
    print(f"{count_cores()} cores, medians of {options.rounds}.")
    print(f"In brackets: how many times as fast as {REFERENCE}.")
    print(format_markdown_table(["", *columns], rows))


def _format_column(timings: dict[str, Timing], field: str, exponent: int) -> dict[str, str]:
    """Return each timing's `field` with its speed-up. `exponent` is 1 for a rate, -1 for a time."""
    values = {name: getattr(timing, field) for name, timing in timings.items()}
    return {
        name: f"{value:.3g} ({(value / values[REFERENCE]) ** exponent:.1f})"
        for name, value in values.items()
    }


if __name__ == "__main__":
    main()
