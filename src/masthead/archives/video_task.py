"""The unit of work of a scan: one video into rows. Any process or node can run it."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2

from masthead.errors import InputError
from masthead.lookout import Lookout
from masthead.outputs.event_collector import EventCollector
from masthead.storage.event_rows import EventBatch

SAMPLE_COUNT, SAMPLE_BYTES = 16, 2**16


class VideoTask(NamedTuple):
    run_id: int
    path: str  # absolute
    fingerprint: str
    size_bytes: int


class VideoResult(NamedTuple):
    """With no `batch`, the video was not scanned, and the next scan tries it again."""

    task: VideoTask
    batch: EventBatch | None
    error: str | None = None


def compute_fingerprint(path: Path) -> str:
    """Return "HEAD-SAMPLES": hashes of the file's first block, and of its size and other blocks.

    HEAD stays the same while a file grows. Reading whole files would make a rescan take hours.
    """
    with path.open("rb") as file:
        size_bytes = os.fstat(file.fileno()).st_size
        head, samples = hashlib.sha256(file.read(4096)), hashlib.sha256(str(size_bytes).encode())
        for index in range(SAMPLE_COUNT):
            file.seek(max(size_bytes - SAMPLE_BYTES, 0) * index // (SAMPLE_COUNT - 1))
            samples.update(file.read(SAMPLE_BYTES))
    return f"{head.hexdigest()[:32]}-{samples.hexdigest()[:32]}"


def scan_video(
    lookout: Lookout, task: VideoTask, on_frame: Callable[[int], object] | None = None
) -> VideoResult:
    """Return the rows of the readable part of a video. `on_frame` gets each frame's index."""
    cv2.setNumThreads(1)  # whole frames already run in parallel
    collector, errors = EventCollector(), list[InputError]()
    try:
        fingerprint = compute_fingerprint(Path(task.path))
    except OSError as error:
        return VideoResult(task, None, f"a worker cannot read it: {error.strerror}")
    if get_head(fingerprint) != get_head(task.fingerprint):
        return VideoResult(task, None, "a worker finds another file at this path")
    for sighting in lookout.sightings(task.path, on_error=errors.append):
        collector.add_sighting(sighting)
        if on_frame:
            on_frame(sighting.frame.index)
    collector.finish_run()
    return VideoResult(task, collector.batch, errors[0].cause if errors else None)


def get_head(fingerprint: str) -> str:
    """Return the part of `fingerprint` that stays the same while a file grows."""
    return fingerprint.partition("-")[0]
