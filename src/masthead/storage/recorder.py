"""Records a live watch on background threads, so that the watch never waits for the disk."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import av

from masthead.nmea.logs import add_timestamp
from masthead.report import Report
from masthead.sources.capture import Clock, Packet
from masthead.storage.events import AcknowledgementEvent, FrameEntry
from masthead.storage.run_writer import FrameData, RunWriter
from masthead.storage.segments import FrameRecord

SEGMENT_S, RETRY_S, SYNC_S = 60.0, 10.0, 2.0
MAX_QUEUED_BYTES = 64_000_000
STALL_TIMEOUT_S = 10.0  # for one disk operation; `close` also waits this long for the queue
START_TIMEOUT_S = 2.0
_ITEM_OVERHEAD_BYTES = 1000  # so that the queue's length is bounded too
_logger = logging.getLogger(__name__)


class _QueueItem(NamedTuple):
    content: Sequence[Packet] | FrameData | None  # None marks a gap left by dropped items
    time_s: float
    size_bytes: int
    has_alarm: bool


class Recorder:
    """Records a new run in `directory`, keeping all runs there within `budget_gb`.

    The constructor raises OSError if `directory` cannot be created. No later call raises or blocks
    on the disk: a failure shows in `error_message`, and recording is retried every RETRY_S.
    """

    def __init__(self, directory: Path, budget_gb: float, clock: Clock) -> None:
        self._clock = clock
        self._queue: deque[_QueueItem] = deque()
        self._queued_bytes = 0
        self._queue_changed = threading.Condition()
        self._closed = threading.Event()
        self._overflow_s = -math.inf
        self._write_error: str | None = None
        self._busy_since_s: dict[str, float] = {}  # time.monotonic(), by operation in progress
        self._writer: RunWriter | None = None
        self._create_writer: Callable[[], RunWriter] = lambda: RunWriter(
            directory, budget_gb * 1e9, clock.start_utc_s, SEGMENT_S
        )
        started: Future[None] = Future()
        self._thread = threading.Thread(target=self._write_queue, args=[started], daemon=True)
        self._thread.start()
        threading.Thread(target=self._sync_periodically, daemon=True).start()
        # A disk that is already hung must not stop the watch from starting.
        with suppress(TimeoutError):
            if error := started.exception(START_TIMEOUT_S):
                self.close()
                raise error

    @property
    def run_directory(self) -> Path | None:
        """The directory of this run, or None until the disk has answered."""
        return self._writer.run_directory if self._writer else None

    @property
    def error_message(self) -> str | None:
        """Why nothing is being recorded, or None if recording works."""
        now_s = time.monotonic()
        if any(now_s - since_s > STALL_TIMEOUT_S for since_s in self._busy_since_s.copy().values()):
            return "the disk does not respond"
        if self._clock() - self._overflow_s < RETRY_S:
            return "the disk is too slow"
        return self._write_error

    def record_packets(self, packets: Sequence[Packet]) -> None:
        """Queue the camera's `packets`, whether or not their frames are analyzed."""
        self._queue_content(tuple(packets), sum(len(packet.data) for packet in packets), False)

    def record_frame(self, record: FrameRecord, timestamp_ms: int | None, report: Report) -> None:
        """Queue `report` and its inputs. `timestamp_ms` is the packet time, or None if lost."""
        try:
            data = _serialize_frame(record, timestamp_ms, report, self._clock.start_utc_s)
        except ValueError as error:
            self._write_error = str(error)
            return
        size_bytes = len(data.report_json) + sum(map(len, data.nmea_lines))
        self._queue_content(data, size_bytes, data.has_alarm)

    def close(self) -> None:
        """Write what is queued, waiting at most STALL_TIMEOUT_S."""
        with self._queue_changed:
            self._closed.set()
            self._queue_changed.notify()
        self._thread.join(STALL_TIMEOUT_S)
        if self._thread.is_alive():
            _logger.warning("the end of the recording is lost: the disk does not respond")

    def _queue_content(
        self, content: Sequence[Packet] | FrameData, size_bytes: int, has_alarm: bool
    ) -> None:
        item = _QueueItem(content, self._clock(), size_bytes + _ITEM_OVERHEAD_BYTES, has_alarm)
        with self._queue_changed:
            # After an overflow the queue drains fully, so a slow disk gives a few long gaps.
            if self._queue and self._queue[-1].content is None:
                self._overflow_s = item.time_s
                self._queue[-1] = _create_gap(item, self._queue[-1].has_alarm)
            elif self._queued_bytes + item.size_bytes > MAX_QUEUED_BYTES and self._queue:
                self._overflow_s = item.time_s
                self._queue.append(_create_gap(item, False))
            else:
                self._queue.append(item)
                self._queued_bytes += item.size_bytes
            self._queue_changed.notify()

    def _iter_queue(self) -> Iterator[_QueueItem]:
        """Yield items as they arrive, until the recorder is closed and the queue is empty."""
        while True:
            with self._queue_changed:
                self._queue_changed.wait_for(lambda: self._queue or self._closed.is_set())
                if not self._queue:
                    return
                item = self._queue.popleft()
                self._queued_bytes -= item.size_bytes
            yield item

    def _write_queue(self, started: Future[None]) -> None:
        try:
            with self._track_duration("write"):
                self._writer = self._create_writer()
            started.set_result(None)
        except (OSError, ValueError) as error:
            started.set_exception(error)
        retry_s = -math.inf
        for item in self._iter_queue():
            with self._track_duration("write"):
                try:
                    self._write_item(item, is_paused=item.time_s < retry_s)
                except Exception as error:  # any failure must be reported, not end this thread
                    if not isinstance(error, OSError | av.FFmpegError):
                        _logger.exception("the recorder failed")
                    self._write_error = getattr(error, "strerror", None) or str(error)
                    retry_s = item.time_s + RETRY_S
                    if self._writer:
                        self._writer.abandon_segment()
        if self._writer:
            self._writer.abandon_segment()
            self._writer.sync_files()

    def _write_item(self, item: _QueueItem, *, is_paused: bool) -> None:
        if is_paused or item.content is None:
            if self._writer:
                self._writer.abandon_segment()
                if item.has_alarm:  # what was recorded before an unrecorded alarm still matters
                    with suppress(OSError):
                        self._writer.mark_alarm()
            return
        self._writer = self._writer or self._create_writer()
        if isinstance(item.content, FrameData):
            self._writer.write_frame(item.content, item.time_s)
            self._write_error = None
        else:
            self._writer.write_packets(item.content, item.time_s)

    def _sync_periodically(self) -> None:
        """Run on a separate thread, since fsync can take seconds on a memory card."""
        while not self._closed.wait(SYNC_S):
            if self._writer:
                with self._track_duration("sync"):
                    self._writer.sync_files()

    @contextmanager
    def _track_duration(self, operation: str) -> Iterator[None]:
        self._busy_since_s[operation] = time.monotonic()
        try:
            yield
        finally:
            del self._busy_since_s[operation]


def _create_gap(dropped: _QueueItem, has_alarm: bool) -> _QueueItem:
    """Return the marker that replaces `dropped`. `has_alarm` covers items dropped before it."""
    return _QueueItem(None, dropped.time_s, 0, has_alarm or dropped.has_alarm)


def _serialize_frame(
    record: FrameRecord, timestamp_ms: int | None, report: Report, start_utc_s: float
) -> FrameData:
    """Return a snapshot of `record` and `report` that is safe to pass to another thread."""
    frame, lines = record.frame, record.nmea_lines
    return FrameData(
        entry=FrameEntry(
            time_s=frame.time_s or 0,
            lines=None if lines is None else len(lines),
            rate_hz=float(frame.rate_hz or 1),
            dropped=frame.dropped,
        ).model_copy(update={"position": record.position} if record.position else None),
        timestamp_ms=timestamp_ms,
        utc=report.utc,
        source=frame.source,
        camera=frame.camera,
        settings=record.settings,
        min_score=record.min_score,
        acknowledgements=[
            AcknowledgementEvent(utc=report.utc, acknowledged=contact, alarm=alarm)
            for contact, alarm in record.acknowledged
        ],
        nmea_lines=[add_timestamp(start_utc_s + time_s, line) for time_s, line in lines or ()],
        report_json=report.to_json(),
        # An equipment alarm counts only when raised, or a camera that is lost all night would
        # displace the encounters. The recorder's own alarm would protect what it must delete.
        has_alarm=any(
            alarm.cause == "collision" or (alarm.raised and alarm.cause != "recorder")
            for alarm in report.alarms
        ),
    )
