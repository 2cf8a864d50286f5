"""A sink that delivers events in order from a bounded queue, on a thread of its own."""

import logging
import threading
import time
from typing import Protocol

from masthead.integrations.endpoints import describe_network_error
from masthead.integrations.event_messages import EventMessage, create_event_messages
from masthead.outputs.camera_views import CameraViews
from masthead.pipeline.sink import Sighting
from masthead.report import Report

MAX_QUEUED_EVENT_COUNT = 10_000
MAX_QUEUED_SNAPSHOT_BYTES = 32 * 2**20
MIN_RETRY_DELAY_S, MAX_RETRY_DELAY_S = 0.25, 4.0
# `close` abandons the queue when no event has been delivered for this long.
CLOSE_TIMEOUT_S = 15.0
# A receiver that fails for this long is a fault. A quick restart of it is not.
FAULT_DELAY_S = 10.0
_POLL_INTERVAL_S = 0.2

_log = logging.getLogger(__name__)


class RejectedEventError(Exception):
    """The receiver refuses this event in particular, so a retry would block the later events."""


class EventTransport(Protocol):
    """Its methods run on the sink's thread. They may block, and raise ConnectionError."""

    label: str  # names the receiver, without any secret

    def send_state(self, report: Report | None, dropped_count: int, /) -> None:
        """Keep the connection up to date with the latest `report`. It is called frequently."""

    def send_event(self, message: EventMessage, /) -> None:
        """Return once the receiver has accepted `message`, or raise RejectedEventError."""

    def close(self) -> None: ...


class EventSink:
    """Sends each event through `transport` at least once, unless it counts it as dropped."""

    def __init__(self, transport: EventTransport) -> None:
        self.name = transport.label
        self.dropped_count = 0
        self._error_message: str | None = None  # while the receiver is failing
        self._failing_since_s = 0.0
        self._transport, self._views = transport, CameraViews()
        self._changed = threading.Condition()
        self._queue: list[EventMessage] = []  # the first may be in transit
        self._report: Report | None = None
        self._is_closing, self._progress_s = False, 0.0
        self._abandoned = threading.Event()
        self._thread = threading.Thread(target=self._deliver_events, name="events", daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        """Why the receiver has been failing for FAULT_DELAY_S, or None."""
        is_due = time.monotonic() - self._failing_since_s >= FAULT_DELAY_S
        return self._error_message if is_due else None

    def write(self, sighting: Sighting) -> None:
        self._views.add_sighting(sighting)
        messages = create_event_messages(sighting, self._views)
        with self._changed:
            self._report = sighting.report
            if messages:
                self._queue += messages
                self._enforce_limits()
                self._changed.notify()

    def close(self) -> None:
        """Wait for as long as queued events are being delivered. Count the rest as dropped."""
        with self._changed:
            self._is_closing, self._progress_s = True, time.monotonic()
            self._changed.notify()
        try:
            while self._thread.is_alive() and time.monotonic() - self._progress_s < CLOSE_TIMEOUT_S:
                self._thread.join(_POLL_INTERVAL_S)
        finally:
            with self._changed:
                self._abandoned.set()
                self.dropped_count += len(self._queue)
                self._queue.clear()

    def _enforce_limits(self) -> None:
        """Drop the oldest events, alarms last, and then the oldest snapshots."""
        queue = self._queue
        while len(queue) > MAX_QUEUED_EVENT_COUNT:
            del queue[next((i for i in range(1, len(queue)) if not queue[i].is_alarm), 1)]
            self.dropped_count += 1
        total_bytes = 0
        for index in reversed(range(len(queue))):
            if snapshot := queue[index].snapshot:
                total_bytes += len(snapshot)
                if total_bytes > MAX_QUEUED_SNAPSHOT_BYTES:
                    queue[index] = queue[index]._replace(snapshot=None)

    def _deliver_events(self) -> None:
        retry_delay_s, is_finished = MIN_RETRY_DELAY_S, False
        while not (is_finished or self._abandoned.is_set()):
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._is_closing, _POLL_INTERVAL_S)
                message, report = next(iter(self._queue), None), self._report
                is_finished = self._is_closing and not message
            try:
                self._transport.send_state(report, self.dropped_count)
                if message:
                    self._send_message(message)
            except Exception as error:  # any failure is a fault, and must not end the thread
                self._set_error(describe_network_error(error))
                if not is_finished:
                    self._wait_to_retry(retry_delay_s)
                retry_delay_s = min(2 * retry_delay_s, MAX_RETRY_DELAY_S)
            else:
                self._set_error(None)
                retry_delay_s = MIN_RETRY_DELAY_S
        self._transport.close()

    def _send_message(self, message: EventMessage) -> None:
        """Send `message`, the first in the queue, and remove it unless it is to be retried."""
        fields, is_rejected = message.fields | {"dropped_events": self.dropped_count}, False
        try:
            self._transport.send_event(message._replace(fields=fields))
        except RejectedEventError as error:
            _log.warning("%s: dropped %s: %s", self.name, fields["event"], error)
            is_rejected = True
        with self._changed:
            if not self._abandoned.is_set():
                del self._queue[0]
                self.dropped_count += is_rejected
                self._progress_s = time.monotonic()

    def _wait_to_retry(self, delay_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closing and not self._queue, delay_s)

    def _set_error(self, message: str | None) -> None:
        if message and not self._error_message:
            self._failing_since_s = time.monotonic()
        if message and message != self._error_message:
            _log.warning("%s: %s; retrying", self.name, message)
        elif self._error_message and not message:
            _log.warning("%s: working again", self.name)
        self._error_message = message
