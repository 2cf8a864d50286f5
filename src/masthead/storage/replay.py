"""Reads a run back: the frames that the watch analyzed, with all its other inputs."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import count
from pathlib import Path
from statistics import median_high

from pydantic import TypeAdapter, ValidationError

from masthead.config.settings import Settings
from masthead.errors import InputError
from masthead.nmea.logs import parse_timestamp_s
from masthead.nmea.sentences import TimestampedLine
from masthead.report import DEFAULT_MIN_SCORE, Acknowledgement
from masthead.sources.frame import Frame
from masthead.sources.live import create_blank_image
from masthead.sources.videos import read_video
from masthead.storage import segments
from masthead.storage.events import (
    AcknowledgementEvent,
    Event,
    FrameEvent,
    SettingsEvent,
)
from masthead.storage.segments import FrameRecord

_logger = logging.getLogger(__name__)


def read_records(run_directory: Path) -> Iterator[FrameRecord]:
    """Yield the inputs of every readable report in `run_directory`.

    After the last, raise InputError if an event was damaged or an image was missing.
    """
    reader, video_reader, indices = _RunReader(run_directory), _VideoReader(run_directory), count()
    nmea_lines: list[TimestampedLine] = []
    acknowledged: list[Acknowledgement] = []
    missing_count = 0
    for event, lines in reader.iter_events():
        nmea_lines += lines
        if isinstance(event, AcknowledgementEvent):
            acknowledged.append(Acknowledgement(event.acknowledged, event.alarm))
        if not isinstance(event, FrameEvent):
            continue
        entry, header = event.frame, reader.settings_event
        image = video_reader.seek_frame(entry.video, entry.ms) if entry.video else None
        if not (image or entry.lost):
            missing_count += entry.video is not None
            continue
        frame = Frame(
            str(run_directory),
            image.load if image else create_blank_image,
            next(indices),
            entry.time_s,
            Fraction(entry.rate_hz),
            live=True,
            lost=not image,
            utc_s=round(header.start_utc_s + entry.time_s, 3),
            dropped=entry.dropped,
            load_luma=image.load_luma if image else None,
            camera=header.camera,
        )
        received = None if entry.lines is None else nmea_lines
        yield FrameRecord(
            frame, received, acknowledged, header.settings, header.min_score, entry.position
        )
        nmea_lines, acknowledged = [], []
    problems = reader.describe_damage()
    if missing_count:
        problems.append(f"cut short: the images of {missing_count} reports are missing")
    if problems:
        raise InputError(run_directory, "; ".join(problems))


def read_camera_name(run_directory: Path) -> str | None:
    """Return the name of the one of `[[cameras]]` that `run_directory` records, or None."""
    return _RunReader(run_directory).settings_event.camera


def read_all_frames(run_directory: Path, nmea_lines: list[TimestampedLine]) -> Iterator[Frame]:
    """Yield every video frame in `run_directory`, including those that the watch dropped.

    The run's NMEA lines are appended to `nmea_lines` before the first frame is yielded.
    """
    reader = _RunReader(run_directory)
    start_estimates_s: dict[str, list[float]] = defaultdict(list)  # by video; one for each frame
    for event, lines in reader.iter_events():
        nmea_lines += lines
        if isinstance(event, FrameEvent) and event.frame.video:
            start_estimates_s[event.frame.video].append(event.frame.time_s - event.frame.ms / 1000)
    for problem in reader.describe_damage():
        _logger.warning("%s: %s", run_directory, problem)
    for name, estimates_s in start_estimates_s.items():
        start_s = median_high(estimates_s)
        for frame in _read_segment_video(run_directory, name):
            yield replace(frame, time_s=start_s + (frame.time_s or 0))


class _RunReader:
    """The parser of a run's events and NMEA lines. It skips damaged events, and counts them."""

    def __init__(self, run_directory: Path) -> None:
        self._run_directory = run_directory
        self._event_paths = sorted(run_directory.glob(f"*Z{segments.EVENTS}"))
        self._first_damage, self._damaged_count, self._uses_default_settings = "", 0, False
        self.settings_event = self._find_initial_settings()  # currently in effect

    def iter_events(self) -> Iterator[tuple[Event | None, list[TimestampedLine]]]:
        """Yield each event, None if it is damaged, with the NMEA lines that were written for it."""
        for path in self._event_paths:
            events = _parse_events(path)
            nmea_path = path.with_name(path.name.replace(segments.EVENTS, segments.NMEA))
            lines = _read_nmea(nmea_path, self.settings_event.start_utc_s)
            line_counts = _count_nmea_lines(list(events.values()), lines)
            start = 0
            for (number, event), line_count in zip(events.items(), line_counts, strict=True):
                if event is None:
                    self._first_damage = self._first_damage or f"line {number} of {path.name}"
                    self._damaged_count += 1
                elif isinstance(event, SettingsEvent):
                    self.settings_event = event
                yield event, lines[start : start + line_count]
                start += line_count

    def describe_damage(self) -> list[str]:
        """Return a message for each kind of damage that `iter_events` has met."""
        problems = []
        if self._damaged_count:
            others = f", as are {self._damaged_count - 1} more" if self._damaged_count > 1 else ""
            problems.append(f"{self._first_damage} is damaged and skipped{others}")
            if self._uses_default_settings:
                problems.append("the recorded settings are unreadable, so the defaults apply")
        return problems

    def _find_initial_settings(self) -> SettingsEvent:
        """Return the run's first readable settings, or else the defaults."""
        for path in self._event_paths:
            for event in _parse_events(path).values():
                if isinstance(event, SettingsEvent):
                    return event
        self._uses_default_settings = True
        run_name = segments.parse_run_name(self._run_directory)
        start = run_name.start if run_name else min(segments.list_segments(self._run_directory))
        return SettingsEvent(
            settings=Settings(),
            min_score=DEFAULT_MIN_SCORE,
            start_utc_s=segments.parse_timestamp(start),
        )


class _VideoReader:
    """Reads forward through a run's videos."""

    def __init__(self, run_directory: Path) -> None:
        self._run_directory, self._name = run_directory, ""
        self._frames: Iterator[Frame] = iter(())

    def seek_frame(self, name: str, time_ms: int) -> Frame | None:
        """Return the next frame at or after `time_ms` in segment `name`, or None if unreadable."""
        if name != self._name:
            self._name, self._frames = name, _read_segment_video(self._run_directory, name)
        try:
            frames = (frame for frame in self._frames if 1000 * (frame.time_s or 0) > time_ms - 0.5)
            return next(frames, None)
        except InputError:
            return None


@cache
def _get_event_adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def _parse_events(path: Path) -> dict[int, Event | None]:
    """Return the events in `path` by line number, with None for a damaged one."""
    events: dict[int, Event | None] = {}
    for number, line in enumerate(_read_complete_lines(path), 1):
        if line.strip():
            try:
                events[number] = _get_event_adapter().validate_json(line)
            except ValidationError:
                events[number] = None
    return events


def _count_nmea_lines(events: list[Event | None], lines: list[TimestampedLine]) -> list[int]:
    """Return how many of a segment's NMEA `lines` were written for each of its `events`.

    A damaged event may have been a frame with lines of its own. Such events share the lines that
    no frame accounts for, so that later frames still receive the correct lines.
    """
    entries = [event.frame if isinstance(event, FrameEvent) else None for event in events]
    counts = [entry.lines or 0 if entry else 0 for entry in entries]
    damaged_indices = [index for index, event in enumerate(events) if event is None]
    for index in damaged_indices:
        line_count = len(lines) - sum(counts)
        next_entry = next(filter(None, entries[index:]), None)
        if next_entry and index != damaged_indices[-1]:
            # The split between two damaged events is unknown, so it is estimated from the times.
            end = bisect_right(lines, next_entry.time_s, key=lambda line: line.time_s)
            line_count = min(line_count, end - sum(counts[:index]) - (next_entry.lines or 0))
        counts[index] = max(line_count, 0)
    return counts


def _read_nmea(path: Path, start_utc_s: float) -> list[TimestampedLine]:
    """Return the lines in `path` without their tag blocks, timed from `start_utc_s`."""
    lines, utc_s = [], start_utc_s
    for text in (line.decode("latin-1") for line in _read_complete_lines(path)):
        utc_s = parse_timestamp_s(text) or utc_s  # a damaged tag block takes the previous time
        lines.append(TimestampedLine(round(utc_s - start_utc_s, 3), text.split("\\", 2)[-1]))
    return lines


def _read_segment_video(run_directory: Path, name: str) -> Iterator[Frame]:
    path = run_directory / f"{name}{segments.VIDEO}"
    return read_video(path, str(path))


def _read_complete_lines(path: Path) -> list[bytes]:
    """Return the newline-terminated lines in `path`. A killed run may leave a part, or no file."""
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []
