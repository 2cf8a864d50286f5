"""Prints raised alarms on standard error, and rings the terminal's bell."""

import math
import sys
import time

from masthead.errors import to_printable
from masthead.outputs.alarm_notifier import list_raised_alarms
from masthead.outputs.streams import QueuedStream
from masthead.pipeline.sink import Sighting

BELL_INTERVAL_S = 3.0


class AlarmPrinter:
    """With `use_bell`, it rings every BELL_INTERVAL_S while any alarm is unacknowledged."""

    name, uses_image = "standard error", False

    def __init__(self, *, use_bell: bool) -> None:
        # A progress bar, which redirects `sys.stderr` later, would strip the bell character.
        self._stream, self._use_bell = sys.stderr, use_bell
        self._last_bell_s = -math.inf

    @property
    def fault(self) -> str | None:
        return self._stream.poll_fault() if isinstance(self._stream, QueuedStream) else None

    def write(self, sighting: Sighting) -> None:
        report, is_terminal = sighting.report, self._stream.isatty()
        raised = list_raised_alarms(report)
        for alarm in raised:
            hint = " Press Enter to acknowledge." if is_terminal and sys.stdin.isatty() else ""
            sys.stderr.write(f"ALARM {alarm.id}: {to_printable(alarm.text)}{hint}\n")
        is_sounding = any(not alarm.acknowledged for alarm in report.alarms)
        is_due = raised or time.monotonic() - self._last_bell_s >= BELL_INTERVAL_S
        if self._use_bell and is_terminal and is_sounding and is_due:
            self._last_bell_s = time.monotonic()
            self._stream.write("\a")
            self._stream.flush()
