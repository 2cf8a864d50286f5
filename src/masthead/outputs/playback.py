"""Slows a file down to real time."""

import time

from masthead.pipeline.sink import Sighting
from masthead.sources.frame import Frame

STILL_IMAGE_S = 1.0
MAX_GAP_S = 3.0
_MAX_LAG_S = 0.5  # lag beyond this is dropped, not recovered by playing faster


class PlaybackPacer:
    """A sink that sleeps until each frame is due, and so delays the sinks after it."""

    def __init__(self, speed: float = 1.0) -> None:
        self._speed, self._due_s = speed, 0.0
        self._previous: Frame | None = None

    def write(self, sighting: Sighting) -> None:
        previous_s = (self._previous.time_s if self._previous else None) or 0
        is_simultaneous = sighting.frame.camera and (sighting.frame.time_s or 0) <= previous_s
        if is_simultaneous and not sighting.report.is_first:
            return
        if self._previous and sighting.report.age_s is None:  # a live camera sets its own pace
            self._due_s += _compute_gap_s(self._previous, sighting.frame) / self._speed
            time.sleep(max(0, self._due_s - time.monotonic()))
            self._due_s = max(self._due_s, time.monotonic() - _MAX_LAG_S)
        else:
            self._due_s = time.monotonic()
        self._previous = sighting.frame


def _compute_gap_s(before: Frame, after: Frame) -> float:
    if before.time_s is not None and after.time_s is not None and after.time_s > before.time_s:
        return min(after.time_s - before.time_s, MAX_GAP_S)
    return float(1 / before.rate_hz) if before.rate_hz else STILL_IMAGE_S
