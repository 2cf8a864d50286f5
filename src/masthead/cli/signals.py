"""Ends the command promptly on Ctrl-C and SIGTERM, if possible between two reports."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from masthead.pipeline.sink import ReportSink, Sighting

WRITE_TIMEOUT_S = 2.0  # after a signal, for the report that is being written
EXIT_TIMEOUT_S = 20.0  # after that, for closing all files


class SignalHandler:
    """Raises KeyboardInterrupt for both signals. The first one waits for `write_sinks` to end."""

    def __init__(self) -> None:
        self._is_writing = self._is_stop_requested = False
        self._finished = threading.Event()

    @contextmanager
    def handle_signals(self) -> Iterator[None]:
        is_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
        previous = {number: signal.signal(number, self._request_stop) for number in numbers}
        try:
            yield
        finally:
            self._finished.set()
            for number, handler in previous.items():
                signal.signal(number, handler)

    def write_sinks(self, sinks: Sequence[ReportSink], sighting: Sighting) -> None:
        """Write `sighting` to each of `sinks`, then raise KeyboardInterrupt if a signal came."""
        self._is_writing = True
        try:
            for sink in sinks:
                sink.write(sighting)
        finally:
            self._is_writing = False
        if self._is_stop_requested:
            raise KeyboardInterrupt

    def _request_stop(self, number: int, _: object) -> None:
        is_repeated, self._is_stop_requested = self._is_stop_requested, True
        if not is_repeated:
            threading.Thread(target=self._enforce_timeouts, args=[number], daemon=True).start()
        if is_repeated or not self._is_writing:
            raise KeyboardInterrupt

    def _enforce_timeouts(self, number: int) -> None:
        if not self._finished.wait(WRITE_TIMEOUT_S) and self._is_writing:
            # Only a signal to the blocked thread itself interrupts its system call.
            signal.pthread_kill(threading.main_thread().ident or 0, number)
        if not self._finished.wait(EXIT_TIMEOUT_S):
            os._exit(128 + number)
