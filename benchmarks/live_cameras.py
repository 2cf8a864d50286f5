"""Several live 1080p cameras on real RTSP servers: frame age, fairness and memory."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from support.rtsp_camera import RtspCamera, encode_clip

from masthead.simulation import demo_scenario
from masthead.simulation.video_renderer import VideoRenderer

SIZE_PX, RATE_HZ, CLIP_S = (1920, 1080), 15, 2
WARM_UP_S, MAX_START_S = 5.0, 60.0  # the first counts from when every camera is healthy


def write_config(path: Path, urls: list[str]) -> None:
    tables = (
        f'[[cameras]]\nname = "camera{index}"\nsource = "{url}"\n'
        f"bow_offset_deg = {360 * index // len(urls)}\n"
        for index, url in enumerate(urls)
    )
    path.write_text('[camera]\nfov_deg = 60\n[own]\nstatus = "power_driven"\n' + "".join(tables))


def measure_watch(directory: Path, duration_s: float) -> tuple[dict[str, list[float]], float]:
    """Return each camera's frame ages in seconds, and the watch's peak memory in MB."""
    command = [sys.executable, "-c", "from masthead.cli.main import app; app()", "watch", "--json"]
    command += ["--config", str(directory / "boat.toml"), "--db", str(directory / "events.db")]
    ages_s, start_s = defaultdict(list), MAX_START_S
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        try:
            for report in map(json.loads, process.stdout):
                if set(report["camera_health"].values()) == {"ok"}:
                    start_s = min(start_s, report["time_s"] + WARM_UP_S)
                if report["time_s"] > start_s + duration_s:
                    break
                if report["time_s"] >= start_s:  # a lost camera's frame counts as infinitely old
                    age_s = report["age_s"]
                    ages_s[report["camera"]].append(np.inf if age_s is None else age_s)
            status = Path(f"/proc/{process.pid}/status").read_text()
        finally:
            process.kill()
    return ages_s, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    renderer = VideoRenderer(demo_scenario.create_voyage(), demo_scenario.SETTINGS.camera, SIZE_PX)
    images = (renderer.render_frame(index / RATE_HZ) for index in range(CLIP_S * RATE_HZ))
    clip = encode_clip(images, RATE_HZ)
    with ExitStack() as stack:
        directory, urls = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for index in range(options.cameras):
            (server_directory := directory / str(index)).mkdir()
            camera = stack.enter_context(closing(RtspCamera(server_directory, clip, RATE_HZ)))
            urls.append(camera.url)
        write_config(directory / "boat.toml", urls)
        ages_s, peak_mb = measure_watch(directory, options.seconds)
    print(f"{options.cameras} cameras at {RATE_HZ} Hz, each {len(clip) * 8e-6 / CLIP_S:.0f} Mbit/s")
    for name, values_s in [*sorted(ages_s.items()), ("all", np.concatenate([*ages_s.values()]))]:
        median_s, p95_s = np.percentile(values_s, [50, 95], method="higher")
        rate_hz = len(values_s) / options.seconds
        print(f"{name}: {rate_hz:.1f} reports/s; age {median_s:.3f} s, 95% within {p95_s:.3f} s")
    print(f"Peak memory: {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
