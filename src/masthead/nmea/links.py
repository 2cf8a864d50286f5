"""The identity and health of each NMEA input.

A live input's lines get a tag block that names the link, and its changes of state become lines of
their own. The receiver learns about links from nothing else, so a recording replays identically.
"""

import math
import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from masthead.nmea.ais_tracker import AIS_TIMEOUT_S
from masthead.nmea.logs import compose_tag_block, format_time_parameter
from masthead.nmea.sentences import TimestampedLine
from masthead.report import LinkContent, LinkState

# Several minutes of a busy feed. Beyond it, the oldest lines are dropped and counted.
MAX_QUEUED_LINE_COUNT = 50_000
SILENCE_TIMEOUT_S = 10.0
# A link may be closed for this long, to reconnect, without being lost.
CLOSED_TIMEOUT_S = 5.0
# A peer that accepts a connection and closes it sooner than this has not come back.
_STABLE_CONNECTION_S = 2.0
# The state is repeated, so that a recording can be replayed from any of its segments.
_STATE_INTERVAL_S = 10.0
# A transponder that has sent this many VDO sentences at short intervals is never quiet.
_PERIODIC_VDO_COUNT, _PERIODIC_VDO_INTERVAL_S = 10, 3.0
_LINK_TAG = re.compile(
    r"(?:\\c:\d+\*\w\w\\)?\\s:masthead(\d{1,3})(?:,t:([a-z]+)(?: (\d{1,12}))?)?(?:,c:\d+)?\*\w\w\\"
)

# Only a "connected" link, over TCP, shows that its peer is there while it sends nothing.
type Connection = Literal["closed", "connected", "listening"]


class LinkQueue:
    """Buffers the lines of link `number` between its reader's thread and the watch.

    `clock` gives the time of arrival, and `start_utc_s` is the Unix time at which it reads 0.
    """

    def __init__(
        self, number: int, clock: Callable[[], float], start_utc_s: float, *, allow_unchecked: bool
    ) -> None:
        self._source, self._clock, self._start_utc_s = f"s:masthead{number}", clock, start_utc_s
        self._line_tag = compose_tag_block(self._source, *["t:unchecked"] * allow_unchecked)
        self._lock = threading.Lock()
        self._lines: deque[TimestampedLine] = deque()
        self._dropped_count = 0
        self._connection: Connection = "closed"
        self._state_sent_s = -math.inf
        self._append_state()

    def put_line(self, line: str) -> None:
        with self._lock:
            self._append_line(self._line_tag + line)

    def set_connection(self, connection: Connection) -> None:
        with self._lock:
            if connection != self._connection:
                self._connection = connection
                self._append_state()

    def count_dropped(self, count: int) -> None:
        """Add `count` lines that were lost before they could be queued."""
        with self._lock:
            self._dropped_count += count

    def drain_lines(self) -> list[TimestampedLine]:
        """Remove and return the queued lines, followed by one that counts any that were dropped."""
        with self._lock:
            lines, self._lines = self._lines, deque()
            if self._dropped_count:
                self._append_line(
                    compose_tag_block(self._source, f"t:dropped {self._dropped_count}")
                )
            if self._dropped_count or self._clock() - self._state_sent_s >= _STATE_INTERVAL_S:
                self._append_state()
            drained = [*lines, *self._lines]
            self._lines, self._dropped_count = deque(), 0
            return drained

    def _append_state(self) -> None:
        self._state_sent_s = self._clock()
        utc = format_time_parameter(self._start_utc_s + self._state_sent_s)
        self._append_line(compose_tag_block(self._source, f"t:{self._connection}", utc))

    def _append_line(self, line: str) -> None:
        if len(self._lines) >= MAX_QUEUED_LINE_COUNT:
            self._dropped_count += not self._lines.popleft().line.endswith("\\")  # not a state
        self._lines.append(TimestampedLine(self._clock(), line))


class TaggedLine(NamedTuple):
    link: int  # 0 for a line with no link tag, as in a log
    label: str | None  # a Connection, "dropped" or "unchecked"
    dropped_count: int
    text: str  # what the link delivered


def split_link_tag(line: str) -> TaggedLine:
    """Return the parts of a `line` from a LinkQueue, which may follow a recorder's timestamp."""
    if match := _LINK_TAG.match(line):
        return TaggedLine(int(match[1]), match[2], int(match[3] or 0), line[match.end() :])
    return TaggedLine(0, None, 0, line)


@dataclass
class LinkMonitor:
    """The health of one link, which was first known at `start_s`."""

    start_s: float
    contents: set[LinkContent] = field(default_factory=set)
    last_sentence_s: float | None = None
    _first_rejected_s: float = math.inf
    _connection: Connection = "listening"
    _closed_s: float = math.inf  # when the current outage began
    _opened_s: float = -math.inf
    _vdo_s: float = -math.inf
    _vdo_count: int = 0

    def set_connection(self, time_s: float, connection: Connection) -> None:
        if connection == self._connection:
            return
        if connection != "closed":
            self._opened_s = time_s
        elif self._is_stable(time_s) or self._closed_s == math.inf:
            self._closed_s = time_s
        self._connection = connection

    def count_sentence(
        self, time_s: float, sentence_type: str, content: LinkContent | None
    ) -> None:
        self.last_sentence_s = time_s
        if self._connection != "closed":
            self._closed_s = math.inf
        if content:
            self.contents.add(content)
        if sentence_type == "VDO":
            is_periodic = time_s - self._vdo_s <= _PERIODIC_VDO_INTERVAL_S
            self._vdo_s, self._vdo_count = time_s, self._vdo_count + 1 if is_periodic else 0

    def count_rejected_line(self, time_s: float) -> None:
        self._first_rejected_s = min(self._first_rejected_s, time_s)

    def get_state(self, time_s: float, *, expects_data: bool) -> LinkState:
        """Return the state at `time_s`. With `expects_data`, a link may not be quiet."""
        if time_s - self._closed_s >= CLOSED_TIMEOUT_S and not self._is_stable(time_s):
            return "closed"
        if self.last_sentence_s is None and time_s - self._first_rejected_s > SILENCE_TIMEOUT_S:
            return "unreadable"
        silence_s = time_s - (
            self.start_s if self.last_sentence_s is None else self.last_sentence_s
        )
        if silence_s <= SILENCE_TIMEOUT_S:
            return "ok"
        # Instruments always send. An AIS receiver or a radar with no targets does not.
        is_periodic = "instruments" in self.contents or self._vdo_count >= _PERIODIC_VDO_COUNT
        is_periodic |= self.last_sentence_s is not None and not self.contents
        may_be_dead = self._connection != "connected" and silence_s > AIS_TIMEOUT_S
        return "silent" if expects_data or is_periodic or may_be_dead else "quiet"

    def _is_stable(self, time_s: float) -> bool:
        return self._connection != "closed" and time_s - self._opened_s >= _STABLE_CONNECTION_S
