"""Compares the rate of `masthead scan` on one core and on two: local processes, or Ray nodes."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import MASTHEAD
from support.ray_cluster import NODE_OPTIONS, start_cluster

from masthead.sources.files import estimate_frame_count


@contextmanager
def restrict_cores(cores: list[int]) -> Iterator[None]:
    """Hold the processes that start in this block to `cores`."""
    previous = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, previous)


def measure_scan_s(archive: Path, cores: list[int], *options: str) -> float:
    """Return the duration of a scan of `archive` into a new log, including start-up."""
    with tempfile.TemporaryDirectory() as directory, restrict_cores(cores):
        start_s = time.perf_counter()
        command = MASTHEAD, "scan", archive, "--db", Path(directory, "events.db"), *options
        subprocess.run(command, check=True)
        return time.perf_counter() - start_s


def measure_cluster_scan_s(archive: Path, cores: list[int]) -> float:
    """Return the duration of a scan on a loopback cluster with a node on each of `cores`."""
    with restrict_cores(cores), start_cluster() as cluster:
        for core in cores:
            with restrict_cores([core]):
                cluster.add_node(num_cpus=1, **NODE_OPTIONS)
        return measure_scan_s(archive, cores, "--ray", cluster.address)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--copies", type=int, default=4, help="of the video, in the archive")
    parser.add_argument("--ray", action="store_true", help="use Ray nodes on loopback")
    arguments = parser.parse_args()
    measure_s = measure_cluster_scan_s if arguments.ray else measure_scan_s
    frame_count = arguments.copies * (estimate_frame_count(str(arguments.video)) or 0)
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as directory:
        for index in range(arguments.copies):
            shutil.copy(arguments.video, Path(directory, f"{index}{arguments.video.suffix}"))
        durations_s = [measure_s(Path(directory), cores[:count]) for count in (1, 2)]
    print("| Cores | Seconds | Frames a second | Speed-up |\n|---|---|---|---|")
    for count, duration_s in enumerate(durations_s, 1):
        rate_hz, speed_up = frame_count / duration_s, durations_s[0] / duration_s
        print(f"| {count} | {duration_s:.1f} | {rate_hz:.0f} | {speed_up:.2f} |")


if __name__ == "__main__":
    main()
