import io
import time

import pytest

from masthead.outputs import streams
from masthead.outputs.streams import QueuedStream, UnbufferedStream


class LimitedFile(io.BytesIO):
    """Accepts `free_bytes` more, a few at a time, and then fails as a full disk does."""

    free_bytes = 0

    def write(self, data):
        if not self.free_bytes:
            raise OSError(28, "No space left on device")
        written_count = super().write(data[: min(self.free_bytes, 3)])
        self.free_bytes -= written_count
        return written_count


def test_line_after_a_partial_write_starts_on_its_own_line():
    stream = UnbufferedStream(io.TextIOWrapper(file := LimitedFile(), "utf-8"))
    file.free_bytes = 4
    with pytest.raises(OSError, match="No space"):
        stream.write("first line\n")
    file.free_bytes = 99
    stream.write("second\n")
    stream.write("third\n")
    assert file.getvalue() == b"firs\nsecond\nthird\n"


def test_failed_stream_recovers_without_a_new_message(monkeypatch):
    monkeypatch.setattr(streams, "PROBE_INTERVAL_S", 0.05)
    stream = QueuedStream(UnbufferedStream(io.TextIOWrapper(file := LimitedFile(), "utf-8")))
    stream.write("lost\n")
    deadline_s = time.monotonic() + 20
    for expected in ("No space left on device", None):
        while stream.poll_fault() != expected:
            assert time.monotonic() < deadline_s
            time.sleep(0.01)
        file.free_bytes = 999
    stream.close()
    assert b"some messages are lost" in file.getvalue()
