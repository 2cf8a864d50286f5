"""A live watch on a real RTSP server: frame age, and recovery from a failure."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from support.rtsp_camera import RtspCamera, encode_clip

from masthead import Lookout, Report
from masthead.pipeline.frame_analyzer import AnalyzerConfig, FrameAnalyzer, Scene
from masthead.simulation import demo_scenario
from masthead.simulation.video_renderer import VideoRenderer

SIZE_PX, RATE_HZ = (1920, 1080), 25


class SlowAnalyzer(FrameAnalyzer):
    def search_image(self, *arguments: Any) -> Scene:
        time.sleep(0.5)
        return super().search_image(*arguments)


def measure_wait_s(reports: Iterator[Report], predicate: Callable[[Report], bool]) -> float:
    began_s = time.monotonic()
    next(filter(predicate, reports))
    return time.monotonic() - began_s


def is_healthy(report: Report) -> bool:
    return report.health == "ok"


def measure_frame_ages(lookout: Lookout, camera: RtspCamera, duration_s: float) -> str:
    with closing(lookout.watch(camera.url)) as reports:
        measure_wait_s(reports, is_healthy)
        collected = [next(reports)]
        while collected[-1].time_s - collected[0].time_s < duration_s:
            collected.append(next(reports))
    ages_s, dropped = (
        [report.age_s for report in collected],
        sum(report.dropped for report in collected),
    )
    halves = " then ".join(f"{np.median(half):.3f}" for half in np.array_split(ages_s, 2))
    return (
        f"{len(collected)} reports, {dropped} dropped; median age {halves} s, most {max(ages_s)} s"
    )


def measure_recovery(lookout: Lookout, camera: RtspCamera) -> Iterator[str]:
    with closing(lookout.watch(camera.url)) as reports:
        measure_wait_s(reports, is_healthy)
        for fail in (camera.kill_server, camera.suspend_server):
            fail()
            alarmed_s = measure_wait_s(
                reports, lambda report: not is_healthy(report) and report.alarms
            )
            camera.kill_server()
            camera.start()
            seeing_s = measure_wait_s(reports, is_healthy)
            yield f"{fail.__name__}: lost in {alarmed_s:.1f} s, back in {seeing_s:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=12)
    options, lookout = parser.parse_args(), Lookout()
    slow_lookout = Lookout.from_analyzer(SlowAnalyzer(AnalyzerConfig()), lookout.settings, 0.3)
    renderer = VideoRenderer(demo_scenario.create_voyage(), demo_scenario.SETTINGS.camera, SIZE_PX)
    clip = encode_clip(
        (renderer.render_frame(number / RATE_HZ) for number in range(2 * RATE_HZ)), RATE_HZ
    )
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(RtspCamera(Path(directory), clip, RATE_HZ)) as camera,
    ):
        print(f"{len(clip) * 4e-6:.0f} Mbit/s")
        print("As it is:", measure_frame_ages(lookout, camera, options.seconds))
        print("0.5 s slower:", measure_frame_ages(slow_lookout, camera, options.seconds))
        print(*measure_recovery(lookout, camera), sep="\n")


if __name__ == "__main__":
    main()
