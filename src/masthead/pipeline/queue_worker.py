"""A bounded queue with its own consumer thread, which reports faults instead of blocking."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable

from masthead.errors import describe_error

STALL_TIMEOUT_S = 5.0  # for one item
# When closing: for the whole queue, and for one item.
CLOSE_TIMEOUT_S, CLOSE_STALL_TIMEOUT_S = 5.0, 2.0
_logger = logging.getLogger(__name__)


class QueueWorker[T]:
    """Calls `consume` with each item, in order, on a daemon thread. `on_close` is its last call.

    Beyond `max_items`, or `max_bytes` in total, the oldest item is dropped and the next one becomes
    `merge(dropped, next)`. `name` identifies the consumer in log records.
    """

    def __init__(
        self,
        consume: Callable[[T], object],
        name: str,
        *,
        max_items: int,
        max_bytes: float = math.inf,
        merge: Callable[[T, T], T] | None = None,
        on_close: Callable[[], object] | None = None,
    ) -> None:
        self._consume, self._name, self._merge, self._on_close = consume, name, merge, on_close
        self._max_items, self._max_bytes = max_items, max_bytes
        self._items: deque[tuple[T, int]] = deque()
        self._queued_bytes = 0
        self._changed = threading.Condition()
        self._busy_since_s = math.inf
        self._fault: str | None = None
        self._is_closed = self._is_fault_reported = self._has_recovered = False
        self._thread = threading.Thread(target=self._consume_items, name=name, daemon=True)
        self._thread.start()

    def put_item(self, item: T, size_bytes: int = 0) -> None:
        """Queue `item`. It never blocks."""
        with self._changed:
            self._items.append((item, size_bytes))
            self._queued_bytes += size_bytes
            while len(self._items) > self._max_items or (
                self._queued_bytes > self._max_bytes and len(self._items) > 1
            ):
                dropped, dropped_bytes = self._items.popleft()
                self._queued_bytes -= dropped_bytes
                if self._merge:
                    following, following_bytes = self._items[0]
                    self._items[0] = self._merge(dropped, following), following_bytes
                self._set_fault("it is blocked or too slow")
            self._changed.notify()

    def poll_fault(self) -> str | None:
        """Return why items are lost or late, or None.

        Each fault is returned at least once, and keeps its first description until it ends.
        """
        with self._changed:
            if time.monotonic() - self._busy_since_s > STALL_TIMEOUT_S:
                self._set_fault("it is blocked or too slow")
            if self._has_recovered and self._is_fault_reported:
                self._fault = None
            self._is_fault_reported = self._fault is not None
            return self._fault

    def request_close(self) -> None:
        """Let the thread end once the queue is empty."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def close(self, timeout_s: float = CLOSE_TIMEOUT_S) -> bool:
        """Return whether the thread ended without a stall, and within `timeout_s`.

        If it did not, the queued items are discarded.
        """
        self.request_close()
        deadline_s = time.monotonic() + timeout_s
        while self._thread.is_alive() and time.monotonic() < min(
            deadline_s, self._busy_since_s + CLOSE_STALL_TIMEOUT_S
        ):
            self._thread.join(0.05)
        with self._changed:
            self._items.clear()
        return not self._thread.is_alive()

    def _set_fault(self, description: str) -> None:
        self._fault, self._has_recovered = self._fault or description, False

    def _consume_items(self) -> None:
        while True:
            with self._changed:
                self._busy_since_s = math.inf
                self._changed.wait_for(lambda: self._items or self._is_closed)
                if not self._items:
                    break
                item, size_bytes = self._items.popleft()
                self._queued_bytes -= size_bytes
                self._busy_since_s = time.monotonic()
            try:
                self._consume(item)
            except (Exception, SystemExit) as error:  # a fault must not end this thread
                self._record_error(error)
            else:
                with self._changed:
                    self._has_recovered |= len(self._items) <= 1
        try:
            if self._on_close:
                self._on_close()
        except Exception as error:
            self._record_error(error)

    def _record_error(self, error: BaseException) -> None:
        with self._changed:
            is_new = self._fault is None
            self._set_fault(describe_error(error))
        if is_new:
            _logger.error("%s failed: %r", self._name, error, exc_info=error)
