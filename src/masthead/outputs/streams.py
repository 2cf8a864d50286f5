"""Replacements for standard output and standard error that cannot hang or end the process."""

import io
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from masthead.pipeline.queue_worker import QueueWorker

MAX_QUEUED_WRITES, MAX_QUEUED_CHARACTERS = 10_000, 1_000_000
PROBE_INTERVAL_S = 10.0
_PROBE_TEXT = "masthead: standard error had failed, and some messages are lost\n"
_POLL_INTERVAL_S = 0.02


class _StreamWrapper(io.TextIOBase):
    """Has the identity of `stream`, and leaves it open."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def writable(self) -> bool:
        return True


class UnbufferedStream(_StreamWrapper):
    """Bypasses the buffer of `stream`, which would otherwise block or fail again at exit.

    With `ignore_errors`, text that cannot be written is discarded.
    """

    def __init__(self, stream: TextIO, *, ignore_errors: bool = False) -> None:
        super().__init__(stream)
        self._ignore_errors, self._has_partial_write = ignore_errors, False
        self._raw: Any = None
        if isinstance(stream, io.TextIOWrapper):
            with suppress(OSError):
                stream.flush()
            self._raw = getattr(stream.buffer, "raw", stream.buffer)

    def write(self, text: str) -> int:
        try:
            if self._raw is None:
                self._stream.write(text)
            else:
                self._write_bytes(text.encode(self.encoding, "backslashreplace"))
        except OSError:
            if not self._ignore_errors:
                raise
        return len(text)

    def _write_bytes(self, data: bytes) -> None:
        if self._has_partial_write:  # keep this line apart from the one that a full disk cut short
            data = b"\n" + data
        while data:
            if (written_count := self._raw.write(data)) is None:  # it is non-blocking, and full
                time.sleep(_POLL_INTERVAL_S)
            else:
                data = data[written_count:]
                self._has_partial_write = bool(data)


class QueuedStream(_StreamWrapper):
    """Writes to `stream` on its own thread. `write` neither blocks nor raises."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._has_write_failed, self._last_write_s = False, 0.0
        self._worker = QueueWorker(
            self._write_text,
            "standard error",
            max_items=MAX_QUEUED_WRITES,
            max_bytes=MAX_QUEUED_CHARACTERS,
        )

    def write(self, text: str) -> int:
        self._last_write_s = time.monotonic()
        self._worker.put_item(text, len(text))
        return len(text)

    def poll_fault(self) -> str | None:
        """Return why text is lost or late, or None. It retries a stream that has failed."""
        if self._has_write_failed and time.monotonic() - self._last_write_s > PROBE_INTERVAL_S:
            self.write(_PROBE_TEXT)  # only a write can show that the stream works again
        return self._worker.poll_fault()

    def close(self) -> None:
        if not self.closed:
            self._worker.close()
        super().close()

    def _write_text(self, text: str) -> None:
        self._has_write_failed = False
        try:
            self._stream.write(text)
        except OSError:
            self._has_write_failed = True
            raise


@contextmanager
def isolate_standard_streams(*, is_live: bool) -> Iterator[None]:
    """Make both streams unbuffered, and let no write to standard error raise.

    With `is_live`, no such write blocks either, which covers log records from any thread.
    """
    stdout = UnbufferedStream(sys.stdout)
    stderr: io.TextIOBase = UnbufferedStream(sys.stderr, ignore_errors=not is_live)
    if is_live:
        stderr = QueuedStream(cast(TextIO, stderr))
    with closing(stderr), redirect_stdout(stdout), redirect_stderr(stderr):
        yield
