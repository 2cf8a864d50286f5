"""Elapsed time for each line of a log, from clocks that may be unset, stuck or stepped."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_low
from typing import NamedTuple

from masthead.geometry import compute_offset_nm
from masthead.nmea.gnss import LAYOUTS, MAX_SPEED_KN, classify_fix
from masthead.nmea.sentences import TimestampedLine, parse_sentences, parse_unchecked_sentence

# More lines than a busy feed has between two ticks of its clock.
LOOKAHEAD_LINE_COUNT = 5000
_DAY_S = 86400
# A longer jump is always a clock step, during which no time has passed.
_MAX_GAP_S = 6 * 3600
# With no movement to confirm it, a jump up to this long is a gap in the log, and more is a step.
_MAX_UNCONFIRMED_GAP_S = 120.0
# A clock takes over once it has run this long while the active clock has not advanced.
_TAKEOVER_S = 2.5
# A logger's timestamp that moves further than this from the last is checked against the GPS.
_TIMESTAMP_JUMP_S, _TIMESTAMP_LOOKAHEAD_COUNT = 3.0, 500
# Without such a check, a timestamp up to this much too early is only out of order.
_MAX_REORDER_S = 60.0
_MAX_CLOCKS_PER_SENDER, _MIN_STUCK_TICK_COUNT = 4, 12
_MIN_MOVEMENT_NM, _MIN_MOVING_KN = 0.01, 1.0
_TIME_SENTENCE = re.compile(f"(?:{'|'.join(LAYOUTS)}),")


class _Tick(NamedTuple):
    """What one sentence says about the time."""

    sender: str
    time_of_day_s: float | None
    is_valid: bool  # or else there is no fix, and the receiver's clock may be unset
    position: tuple[float, float] | None
    speed_kn: float | None


def _parse_ticks(line: str, *, allow_unchecked: bool = False) -> Iterator[_Tick]:
    if not _TIME_SENTENCE.search(line):
        return
    unchecked = parse_unchecked_sentence(line) if allow_unchecked else None
    for sentence in [unchecked] if unchecked else parse_sentences(line):
        if layout := LAYOUTS.get(sentence.type):
            time_of_day_s = sentence.parse_time_of_day_s(layout.time)
            is_valid = classify_fix(sentence) != "invalid"
            if time_of_day_s is not None or not is_valid:
                position = sentence.parse_position(layout.position) if layout.position else None
                speed_kn = sentence.parse_number(7, 0, MAX_SPEED_KN)
                is_rmc = sentence.type == "RMC"
                yield _Tick(
                    sentence.sender, time_of_day_s, is_valid, position, speed_kn if is_rmc else None
                )


def _compute_step_s(first: _Tick, second: _Tick) -> float | None:
    """Return the time from `first` to `second`, across midnight if that is shorter."""
    if first.time_of_day_s is None or second.time_of_day_s is None:
        return None
    step_s = (second.time_of_day_s - first.time_of_day_s + _DAY_S / 2) % _DAY_S - _DAY_S / 2
    return round(step_s, 3)


def _estimate_interval_s(ticks: Sequence[_Tick]) -> float | None:
    """Return the usual time between one sender's `ticks`, which may interleave two clocks."""
    intervals_s = []
    for index, tick in enumerate(ticks):
        steps_s = (_compute_step_s(tick, later) or 0 for later in ticks[index + 1 : index + 3])
        if forward_s := [step_s for step_s in steps_s if 0 < step_s <= _MAX_UNCONFIRMED_GAP_S]:
            intervals_s.append(min(forward_s))
    return median_low(intervals_s) if intervals_s else None


@dataclass(eq=False)
class _Clock:
    """An unbroken run of one sender's ticks."""

    tick: _Tick
    elapsed_s: float  # at `tick`, by this clock
    synced_s: float  # the timeline's elapsed time at `tick`
    speed_kn: float | None = None


class GnssTimeline:
    """Times lines by the receivers' clocks. `head`, the log's first lines, gives their intervals.

    It follows one clock at a time, since two on a network need not agree.
    """

    def __init__(self, head: Sequence[str]) -> None:
        self._allow_unchecked = not any(any(_parse_ticks(line)) for line in head)
        ticks_by_sender = defaultdict(list)
        for line in head:
            for tick in _parse_ticks(line, allow_unchecked=self._allow_unchecked):
                if tick.time_of_day_s is not None:
                    ticks_by_sender[tick.sender].append(tick)
        self._intervals_s: dict[str, float] = {}
        for sender, ticks in ticks_by_sender.items():
            if interval_s := _estimate_interval_s(ticks):
                self._intervals_s[sender] = interval_s
        # A log may be too short for its clock to advance. A longer one that never does is stuck.
        tick_count = max(map(len, ticks_by_sender.values()), default=0)
        self.has_clock = 0 < tick_count < _MIN_STUCK_TICK_COUNT or any(
            first.time_of_day_s != second.time_of_day_s
            for ticks in ticks_by_sender.values()
            for first, second in pairwise(ticks)
        )
        self._clocks: dict[str, list[_Clock]] = defaultdict(list)
        self._master: _Clock | None = None
        self._elapsed_s = 0.0
        # The lines since the elapsed time last advanced, and the usual lines per second.
        self._pending: list[str] = []
        self._line_rate_hz: float | None = None

    def assign_times(self, lines: Iterable[str]) -> Iterator[TimestampedLine]:
        """Yield `lines`, evenly spaced between ticks, as a compass sends them."""
        start_s = 0.0
        for line in lines:
            has_started = bool(self._clocks)
            for tick in _parse_ticks(line, allow_unchecked=self._allow_unchecked):
                self._receive_tick(tick)
            if self._clocks and not has_started:
                yield from self._flush_pending(0, 0)
            elif self._elapsed_s > start_s:
                step_s = self._elapsed_s - start_s
                # In a gap, the lines stopped too, so they belong at its start.
                span_s = min(step_s, max(2.0, 1.5 * (self._estimate_pending_s() or step_s)))
                if span_s == step_s:
                    rate_hz = len(self._pending) / step_s
                    self._line_rate_hz = 0.8 * (self._line_rate_hz or rate_hz) + 0.2 * rate_hz
                yield from self._flush_pending(start_s, span_s)
                start_s = self._elapsed_s
            elif len(self._pending) >= LOOKAHEAD_LINE_COUNT:  # every clock has stopped
                span_s = self._estimate_pending_s()
                yield from self._flush_pending(start_s, span_s)
                start_s += span_s
            self._pending.append(line)
        yield from self._flush_pending(start_s, self._estimate_pending_s())

    def _estimate_pending_s(self) -> float:
        return len(self._pending) / self._line_rate_hz if self._line_rate_hz else 0.0

    def _flush_pending(self, start_s: float, span_s: float) -> Iterator[TimestampedLine]:
        lines, self._pending = self._pending, []
        for index, line in enumerate(lines):
            yield TimestampedLine(start_s + index * span_s / len(lines), line)

    def _receive_tick(self, tick: _Tick) -> None:
        clock, step_s = self._associate_tick(tick)
        if not step_s:
            return
        if tick.position and clock.tick.position and tick.is_valid:
            clock.speed_kn = (
                abs(compute_offset_nm(clock.tick.position, tick.position)) * 3600 / step_s
            )
        clock.tick, master = tick, self._master
        # Another clock only accumulates time while the master stands still.
        if clock is not master and clock.synced_s != self._elapsed_s:
            clock.elapsed_s = self._elapsed_s
        else:
            clock.elapsed_s = round(clock.elapsed_s + step_s, 3)
        lead_s = clock.elapsed_s - self._elapsed_s
        if master is None or lead_s >= _TAKEOVER_S or tick.is_valid > master.tick.is_valid:
            self._master = clock
        if clock is self._master:
            self._elapsed_s = max(self._elapsed_s, clock.elapsed_s)
        clock.synced_s = self._elapsed_s

    def _associate_tick(self, tick: _Tick) -> tuple[_Clock, float]:
        """Return the clock that `tick` continues or starts, and the time since its last tick."""
        clocks, interval_s = self._clocks[tick.sender], self._intervals_s.get(tick.sender, 1.0)
        max_step_s = 2.5 * max(interval_s, 1)
        # Another clock will in time reach the reading at which an abandoned one stopped.
        clocks[:-1] = [c for c in clocks[:-1] if self._elapsed_s - c.synced_s <= max_step_s]
        steps = [
            (step_s, index)
            for index, clock in enumerate(clocks)
            if (step_s := _compute_step_s(clock.tick, tick)) is not None
            and 0 <= step_s <= max_step_s
        ]
        if steps:
            step_s, index = min(steps)
            if step_s or tick.is_valid or not self._is_followed(clocks[index]):
                clocks.append(clocks.pop(index))
                return clocks[-1], step_s
        if clocks:
            latest = clocks[-1]
            if not (tick.is_valid and latest.tick.is_valid):
                return latest, interval_s  # an unset clock, so count the sentences
            if gap_s := _confirm_gap_s(latest, tick, self._estimate_pending_s()):
                return latest, gap_s
        # The sender is new, or its clock has stepped, or this one tick is out of order.
        elapsed_s = self._elapsed_s
        if clocks:
            is_stalled = clocks[-1].synced_s == self._elapsed_s
            elapsed_s = clocks[-1].elapsed_s + interval_s if is_stalled else elapsed_s
        clocks.append(_Clock(tick, elapsed_s, self._elapsed_s))
        del clocks[:-_MAX_CLOCKS_PER_SENDER]
        return clocks[-1], 0

    def _is_followed(self, clock: _Clock) -> bool:
        return self._master in (None, clock)


def _confirm_gap_s(clock: _Clock, tick: _Tick, lines_span_s: float) -> float:
    """Return the jump from `clock` to `tick` if that time really passed, or else 0.

    `lines_span_s` is how long the lines in between would usually take.
    """
    step_s = _compute_step_s(clock.tick, tick) or 0
    if not 0 < step_s < _MAX_GAP_S:
        return 0
    if lines_span_s > step_s / 2:  # only the receiver was silent
        return step_s
    if clock.tick.position and tick.position:
        speeds_kn = [kn for kn in (clock.tick.speed_kn, tick.speed_kn) if kn is not None]
        speed_kn = max(speeds_kn, default=clock.speed_kn or 0)
        moved_nm = abs(compute_offset_nm(clock.tick.position, tick.position))
        expected_nm = speed_kn * step_s / 3600
        if moved_nm > min(expected_nm / 2, _MIN_MOVEMENT_NM * 10) and moved_nm > _MIN_MOVEMENT_NM:
            return step_s
        if speed_kn > _MIN_MOVING_KN and expected_nm > 2 * _MIN_MOVEMENT_NM:
            return 0
    return step_s if step_s <= _MAX_UNCONFIRMED_GAP_S else 0


class _StampedLine(NamedTuple):
    timestamp_s: float | None
    line: str
    tick: _Tick | None


def apply_timestamps(lines: Iterable[tuple[float | None, str]]) -> Iterator[TimestampedLine]:
    """Yield each line at the time since the first of the logger's timestamps that pair with them.

    A line with no timestamp takes the previous line's. A step of the logger's clock is removed.
    """
    entries = (
        _StampedLine(stamp_s, line, next(_parse_ticks(line), None)) for stamp_s, line in lines
    )
    upcoming = deque(islice(entries, _TIMESTAMP_LOOKAHEAD_COUNT))
    # By sender, the latest valid tick that had advanced, and the elapsed time at it.
    anchors: dict[str, tuple[_Tick, float]] = {}
    elapsed_s, previous_s = 0.0, None
    while upcoming:
        stamp_s, line, tick = upcoming[0]
        if stamp_s is not None:
            step_s: float = 0 if previous_s is None else stamp_s - previous_s
            gnss_step_s = None
            if abs(step_s) > _TIMESTAMP_JUMP_S and anchors:
                gnss_step_s = _measure_step_s(upcoming, anchors, elapsed_s)
            if gnss_step_s is not None and abs(gnss_step_s - step_s) > _TIMESTAMP_JUMP_S:
                step_s = max(gnss_step_s, 0)
            if not -_MAX_REORDER_S < step_s < 0:
                previous_s = stamp_s
            elapsed_s = round(elapsed_s + (step_s if 0 < step_s < _MAX_GAP_S else 0), 3)
        if tick and tick.is_valid:
            anchor = anchors.get(tick.sender)
            if anchor is None or _compute_step_s(anchor[0], tick):
                anchors[tick.sender] = tick, elapsed_s
        yield TimestampedLine(elapsed_s, line)
        upcoming.popleft()
        upcoming.extend(islice(entries, 1))


def _measure_step_s(
    upcoming: deque[_StampedLine], anchors: dict[str, tuple[_Tick, float]], elapsed_s: float
) -> float | None:
    """Return the time from `elapsed_s` to the first of `upcoming` by a GPS's clock, or None."""
    first_s = upcoming[0].timestamp_s or 0
    for stamp_s, _, tick in upcoming:
        if stamp_s is None or not (tick and tick.is_valid and tick.sender in anchors):
            continue
        anchor, anchor_elapsed_s = anchors[tick.sender]
        step_s = _compute_step_s(anchor, tick) or 0
        if step_s > 0:
            gnss_step_s = anchor_elapsed_s + step_s - (stamp_s - first_s) - elapsed_s
            # A logger's step takes no time. Any other disagreement may be the GPS's fault.
            return gnss_step_s if abs(gnss_step_s) <= _TIMESTAMP_JUMP_S else None
    return None
