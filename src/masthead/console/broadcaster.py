"""Passes frames from the pipeline's thread to the server's, without ever blocking the pipeline."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from masthead.arrays import ImageArray
from masthead.lookout import Lookout
from masthead.pipeline.sink import Sighting
from masthead.report import Report

BACKLOG_SIZE = 64  # a client that lags by more reports than this misses some

Phase = Literal["no_source", "watching", "ended"]


class PublishedFrame(NamedTuple):
    sequence_number: int
    sighting: Sighting
    report: Report
    arrived_s: float  # time.monotonic()
    interval_s: float  # since the previous frame

    @property
    def image(self) -> ImageArray:
        """Converted on first use, since a page shows only some of the frames."""
        return self.sighting.picture

    @property
    def age_s(self) -> float:
        return time.monotonic() - self.arrived_s


class Broadcaster:
    """Holds the latest frame and the recent reports of `lookout`. All methods are thread-safe."""

    def __init__(self, lookout: Lookout, phase: Phase) -> None:
        self.phase = phase
        self._lookout = lookout
        self._latest: PublishedFrame | None = None
        self._latest_by_camera: dict[str | None, PublishedFrame] = {}
        self._lock = threading.Lock()
        self._reports: deque[tuple[int, Report]] = deque(maxlen=BACKLOG_SIZE)
        self._subscribers: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}

    @property
    def latest(self) -> PublishedFrame | None:
        """The latest frame, with the acknowledgements made since, even if no other follows it."""
        if (frame := self._latest) is None:
            return None
        return frame._replace(report=self._lookout.apply_acknowledgements(frame.report))

    def get_camera_frame(self, name: str | None) -> PublishedFrame | None:
        """Return the latest frame of the camera `name`, or None if it has given none."""
        return self._latest_by_camera.get(name)

    def publish(self, sighting: Sighting) -> None:
        # Playback may have delayed the report, so that it predates an acknowledgement.
        report = self._lookout.apply_acknowledgements(sighting.report)
        with self._lock:
            previous = self._latest
            sequence_number = previous.sequence_number + 1 if previous else 1
            interval_s = previous.age_s if previous else math.inf
            self._latest = PublishedFrame(
                sequence_number, sighting, report, time.monotonic(), interval_s
            )
            if report.is_first:
                self._latest_by_camera.clear()
            self._latest_by_camera[report.camera] = self._latest
            self._reports.append((sequence_number, report))
        self.notify_subscribers()

    def mark_ended(self) -> None:
        """Record that the source will give no more frames."""
        if self.phase == "watching":
            self.phase = "ended"
        self.notify_subscribers()

    def list_reports_after(self, sequence_number: int) -> list[tuple[int, Report]]:
        """Return the backlog's entries after `sequence_number`, oldest first."""
        with self._lock:
            return [entry for entry in self._reports if entry[0] > sequence_number]

    def notify_subscribers(self) -> None:
        with self._lock:
            waiting = [pair for pair in self._subscribers.items() if not pair[0].is_set()]
        for event, loop in waiting:
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(event.set)

    @contextmanager
    def subscribe_to_changes(self) -> Iterator[asyncio.Event]:
        """Yield an event for the running loop. It is set initially, and on every change."""
        event = asyncio.Event()
        event.set()
        with self._lock:
            self._subscribers[event] = asyncio.get_running_loop()
        try:
            yield event
        finally:
            with self._lock:
                del self._subscribers[event]
