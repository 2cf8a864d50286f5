"""Sources of own ship's readings and of AIS and radar tracks."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from typing import Protocol

from masthead.config.settings import Settings
from masthead.nmea.links import LinkQueue
from masthead.nmea.receiver import NmeaReceiver, SensorSnapshot
from masthead.nmea.sentences import TimestampedLine
from masthead.nmea.signalk_link import SIGNALK_LINK
from masthead.nmea.transports import Address, LineReader
from masthead.sources.capture import Clock

# A log is read this far past the frame, so that the heading can be interpolated.
READ_AHEAD_S = 0.5

# Starts a Signal K client, which puts its data in the queue.
type SignalKStarter = Callable[[LinkQueue], object]


class SensorSource(Protocol):
    def get_snapshot(self, time_s: float, settings: Settings, /) -> SensorSnapshot:
        """Return the readings for the frame at `time_s`, which does not decrease. Never block."""


class NmeaSource:
    """Decodes the lines that `add_lines` queues, or that a subclass reads."""

    def __init__(self) -> None:
        self.last_lines: list[TimestampedLine] = []  # those in the last snapshot, for the recorder
        self._receiver = NmeaReceiver()
        self._added_lines: list[TimestampedLine] = []

    def add_lines(self, lines: Iterable[TimestampedLine]) -> None:
        self._added_lines.extend(lines)

    def get_snapshot(self, time_s: float, settings: Settings) -> SensorSnapshot:
        self.last_lines = self._read_lines(time_s + READ_AHEAD_S - min(settings.camera.delay_s, 0))
        for line in self.last_lines:
            self._receiver.receive_line(line.time_s, line.line, settings)
        return self._receiver.get_snapshot(time_s, settings)

    def _read_lines(self, end_s: float) -> list[TimestampedLine]:
        """Return the lines that have arrived. A log stops at the time `end_s`."""
        lines, self._added_lines = self._added_lines, []
        return lines


class NmeaLogSource(NmeaSource):
    def __init__(self, log: Iterable[TimestampedLine]) -> None:
        super().__init__()
        self._log = iter(log)
        self._next_line = next(self._log, None)

    def _read_lines(self, end_s: float) -> list[TimestampedLine]:
        lines = []
        while self._next_line and self._next_line.time_s <= end_s:
            # A recording has millisecond resolution, and its replay must give the same results.
            lines.append(self._next_line._replace(time_s=round(self._next_line.time_s, 3)))
            self._next_line = next(self._log, None)
        return lines


class NmeaLinkSource(NmeaSource):
    """Listens to `addresses` until it is closed. Lines are timestamped with `clock`."""

    def __init__(
        self,
        addresses: Sequence[Address],
        clock: Clock,
        start_signalk: SignalKStarter | None = None,
    ) -> None:
        super().__init__()
        self._readers = ExitStack()
        # One queue for each link, so that a flood on one cannot displace another's lines.
        self._queues = [
            LinkQueue(number, clock, clock.start_utc_s, allow_unchecked=address.allow_unchecked)
            for number, address in enumerate(addresses, 1)
        ]
        for address, queue in zip(addresses, self._queues, strict=True):
            self._readers.enter_context(closing(LineReader(address, queue)))
        if start_signalk:
            self._queues.append(
                LinkQueue(SIGNALK_LINK, clock, clock.start_utc_s, allow_unchecked=False)
            )
            start_signalk(self._queues[-1])

    def _read_lines(self, end_s: float) -> list[TimestampedLine]:
        lines = [line for queue in self._queues for line in queue.drain_lines()]
        return sorted(lines, key=lambda line: line.time_s)

    def close(self) -> None:
        self._readers.close()
