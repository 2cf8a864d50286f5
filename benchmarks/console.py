"""Measures the frame rate lost to a console client, and the latency from camera to page.

python benchmarks/console.py [SECONDS]

Needs `chromium` and `mediamtx`. Each figure is the mean of two interleaved runs of SECONDS.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright
from support.rtsp_camera import RtspCamera, encode_clip
from websockets.sync.client import connect

from masthead.arrays import ImageArray
from masthead.simulation import demo_scenario

RATE_HZ, FRAME_COUNT, BIT_COUNT = 25, 50, 6
WARM_UP_FRAMES = 2 * FRAME_COUNT  # each network is compiled when it is first needed
MASTHEAD = Path(sys.executable).with_name("masthead")
# Decodes each frame's index from the canvas, just before the browser presents it.
FRAME_READER_SCRIPT = """bits => {
  const canvas = document.querySelector("#view-watch canvas");
  window.samples = [];
  new MutationObserver(() => requestAnimationFrame(() => {
    const row = canvas.getContext("2d").getImageData(0, canvas.height - 3, canvas.width, 1).data;
    const isSet = (bit) => row[4 * Math.round((canvas.width * (bit + 0.5)) / bits)] > 30;
    const index = [...Array(bits).keys()].reduce((sum, bit) => sum + (isSet(bit) << bit), 0);
    samples.push([index, Date.now()]);
  })).observe(canvas, { attributeFilter: ["data-frame"] });
}"""


def generate_indexed_frames() -> Iterator[ImageArray]:
    """Yield the demo's first frames, each with its index in binary along the bottom edge."""
    renderer = demo_scenario.create_renderer()
    for index in range(FRAME_COUNT):
        image = renderer.render_frame(index / RATE_HZ)
        for bit, bar in enumerate(np.array_split(image[-24:], BIT_COUNT, axis=1)):
            bar[:] = 70 * (index >> bit & 1)
        yield image


class WatchProcess:
    """Runs `masthead watch --serve` on `sources`, and counts its reports."""

    def __init__(self, *sources: str | Path) -> None:
        options = "--json --serve --port 0 --own power_driven --fov 60".split()  # noqa: SIM905
        self._process = subprocess.Popen(
            [MASTHEAD, "watch", *sources, *options],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.url = next(line for line in self._process.stderr if " is at " in line).split()[-1]
        self.report_count = 0
        threading.Thread(target=self._count_reports, daemon=True).start()
        while self.report_count < WARM_UP_FRAMES and self._process.poll() is None:
            time.sleep(0.1)

    def _count_reports(self) -> None:
        for _ in self._process.stdout:
            self.report_count += 1

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


@contextmanager
def connect_no_client(server: WatchProcess, browser: Browser, samples: list) -> Iterator[None]:
    yield


@contextmanager
def connect_remote_client(server: WatchProcess, browser: Browser, samples: list) -> Iterator[None]:
    """Request view states without drawing them, which is the cost of a page on another device."""
    done = threading.Event()

    def request_states() -> None:
        with connect(server.url.replace("http", "ws") + "api/screen", proxy=None) as socket:
            while not done.is_set():
                socket.send(json.dumps({"width_px": 950}))
                socket.recv()

    (thread := threading.Thread(target=request_states)).start()
    yield
    done.set()
    thread.join()


@contextmanager
def connect_chromium(server: WatchProcess, browser: Browser, samples: list) -> Iterator[None]:
    with closing(browser.new_page(viewport={"width": 1440, "height": 900})) as page:
        page.goto(server.url)
        page.wait_for_selector("canvas[data-frame]")
        page.wait_for_timeout(1000)
        page.evaluate(FRAME_READER_SCRIPT, BIT_COUNT)
        yield
        samples += page.evaluate("samples")


def measure_frame_rates(
    name: str, server: WatchProcess, browser: Browser, duration_s: float
) -> list:
    rates_hz, samples = defaultdict(list), []
    for connect_client in (connect_no_client, connect_remote_client, connect_chromium) * 2:
        with connect_client(server, browser, samples):
            before, start_s = server.report_count, time.monotonic()
            time.sleep(duration_s)
            rates_hz[connect_client].append(
                (server.report_count - before) / (time.monotonic() - start_s)
            )
    print(name)
    for connect_client, rates in rates_hz.items():
        fraction = np.mean(rates) / np.mean(rates_hz[connect_no_client])
        runs = ", ".join(f"{rate:.1f}" for rate in rates)
        label = connect_client.__name__.removeprefix("connect_")
        print(f"  {label:<14}{np.mean(rates):6.1f} frames/s{fraction:6.0%}  ({runs})")
    print(f"  The page showed {len(samples) / (2 * duration_s):.1f} frames/s")
    return samples


def main(duration_s: float) -> None:
    print(f"{os.cpu_count()} cores")
    images = list(generate_indexed_frames())
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with (
            closing(RtspCamera(Path(name), encode_clip(images, RATE_HZ), RATE_HZ)) as camera,
            closing(WatchProcess(camera.url)) as server,
        ):
            samples = measure_frame_rates(
                f"A 1080p RTSP camera at {RATE_HZ} frames/s", server, browser, duration_s
            )
        indices, displayed_ms = np.array(samples).T
        start_ms = 1000 * (time.time() - time.monotonic() + camera.start_time_s)
        latency_ms = (displayed_ms - start_ms - 1000 * indices / RATE_HZ) % (
            1000 * FRAME_COUNT / RATE_HZ
        )
        median, p95, worst = np.percentile(latency_ms, (50, 95, 100))
        print(f"  Camera to page: median {median:.0f} ms, 95% {p95:.0f} ms, worst {worst:.0f} ms")

        # The frame rate exceeds what the pipeline can process, so both cores are saturated.
        (video := Path(name, "fast.mkv")).write_bytes(encode_clip(images * 4, 500))
        with closing(WatchProcess(*[video] * 200)) as server:
            measure_frame_rates("A 1080p file, at maximum speed", server, browser, duration_s)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 10)
