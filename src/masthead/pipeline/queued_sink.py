"""Gives a sink its own queue and thread, so that a live watch never waits for it."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from masthead.pipeline.queue_worker import CLOSE_TIMEOUT_S, QueueWorker
from masthead.pipeline.sink import ReportSink, Sighting
from masthead.sources.live import create_blank_image

MAX_QUEUED_REPORTS = 250
MAX_QUEUED_IMAGE_BYTES = 200_000_000
MAX_MERGED_EVENTS = 10_000
_BLANK_IMAGE = create_blank_image()
_logger = logging.getLogger(__name__)


class QueuedSink:
    """Calls `sink.write` on its own thread. With `owns_sink`, that thread also calls `sink.close`.

    On overflow the oldest sighting is dropped, and its events and `raised` flags move to the next.
    `ReportSink` describes the optional attributes of `sink` that are read here.
    """

    def __init__(self, sink: ReportSink, *, owns_sink: bool = False) -> None:
        self.name: str = getattr(sink, "name", type(sink).__name__)
        self._sink, self._uses_image = sink, getattr(sink, "uses_image", True)
        self._worker = QueueWorker(
            sink.write,
            self.name,
            max_items=MAX_QUEUED_REPORTS,
            max_bytes=MAX_QUEUED_IMAGE_BYTES,
            merge=_merge_sightings,
            on_close=getattr(sink, "close", None) if owns_sink else None,
        )

    def write(self, sighting: Sighting) -> None:
        """Queue `sighting`. It neither blocks nor raises."""
        if self._uses_image:
            image, report = sighting.image, sighting.report
            pixel_count = (report.width or 0) * (report.height or 0)
            self._worker.put_item(sighting, 3 * pixel_count if image is None else image.nbytes)
        else:
            frame = replace(sighting.frame, load=create_blank_image, load_luma=None)
            self._worker.put_item(Sighting(frame, _BLANK_IMAGE, sighting.report))

    def poll_fault(self) -> str | None:
        """Return why the sink is not working, or None if it is."""
        return self._worker.poll_fault() or getattr(self._sink, "fault", None)

    def close(self) -> None:
        """Deliver what is queued, waiting at most CLOSE_TIMEOUT_S."""
        close_sinks([self])


@contextmanager
def queue_sinks(sinks: Sequence[ReportSink]) -> Iterator[list[QueuedSink]]:
    """Yield a queue for each of `sinks`. One that is already a QueuedSink is not closed on exit."""
    queued = [sink if isinstance(sink, QueuedSink) else QueuedSink(sink) for sink in sinks]
    try:
        yield queued
    finally:
        close_sinks([queue for queue, sink in zip(queued, sinks, strict=True) if queue is not sink])


def close_sinks(sinks: Sequence[QueuedSink], timeout_s: float = CLOSE_TIMEOUT_S) -> None:
    """Close all `sinks` concurrently, and abandon those that are still busy after `timeout_s`."""
    deadline_s = time.monotonic() + timeout_s
    for sink in sinks:
        sink._worker.request_close()
    for sink in sinks:
        if not sink._worker.close(max(deadline_s - time.monotonic(), 0)):
            _logger.warning("%s did not finish, and lacks the last reports", sink.name)


def _merge_sightings(dropped: Sighting, following: Sighting) -> Sighting:
    """Return `following`, with the events and `raised` flags of `dropped` added."""
    if not dropped.report.events:
        return following
    events = [*dropped.report.events, *following.report.events]
    raised_ids = {alarm.id for alarm in dropped.report.alarms if alarm.raised}
    alarms = [
        replace(alarm, raised=True) if alarm.id in raised_ids and not alarm.acknowledged else alarm
        for alarm in following.report.alarms
    ]
    report = replace(following.report, alarms=alarms, events=events[-MAX_MERGED_EVENTS:])
    return replace(following, report=report)
