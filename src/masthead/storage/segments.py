"""The layout of a recording on disk.

The recording directory has a subdirectory for each run, named SEQUENCE-START. The sequence number
orders runs, because the system clock may be wrong. A run holds segments: sets of files that share
a name, the segment's start time in UTC, which is measured on a monotonic clock within the run.
With `[[cameras]]`, each camera has such a directory, named after it.
"""

import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from masthead.config.settings import Settings
from masthead.nmea.sentences import TimestampedLine
from masthead.report import Acknowledgement
from masthead.sources.frame import Frame

VIDEO, NMEA, REPORTS, EVENTS, ALARM = ".mkv", ".nmea", ".reports.jsonl", ".events.jsonl", ".alarm"
COMPRESSED_REPORTS = f"{REPORTS}.zst"
SUFFIXES = (VIDEO, NMEA, REPORTS, COMPRESSED_REPORTS, EVENTS, ALARM)
TIMESTAMP_PATTERN = r"[0-9]{8}T[0-9]{6}\.[0-9]{3}Z"
_TIMESTAMP = re.compile(TIMESTAMP_PATTERN)
_RUN_NAME = re.compile(rf"(?:(?P<sequence>[0-9]{{6,}})-)?(?P<start>{TIMESTAMP_PATTERN})")


class WatchPosition(NamedTuple):
    """Where one camera's report stands among those of all `camera_count` cameras."""

    report_index: int
    line_count: int  # of the NMEA lines that the watch has read, up to this report
    camera_count: int


class FrameRecord(NamedTuple):
    """All the inputs of one report."""

    frame: Frame
    nmea_lines: list[TimestampedLine] | None  # since the previous report; None with no input
    acknowledged: list[Acknowledgement]  # since the previous report
    settings: Settings
    min_score: float
    position: WatchPosition | None = None  # with `[[cameras]]`


class RunName(NamedTuple):
    """The parts of a run directory's name. Runs sort in the order in which they were recorded."""

    sequence: int  # 0 for a name without one, which sorts before every numbered run
    start: str

    def __str__(self) -> str:
        return f"{self.sequence:06}-{self.start}"


def format_timestamp(utc_s: float) -> str:
    """Return the Unix time `utc_s` as a segment name, such as 20260314T220000.000Z."""
    return f"{datetime.fromtimestamp(utc_s, UTC):%Y%m%dT%H%M%S.%f}"[:-3] + "Z"


def parse_timestamp(name: str) -> float:
    """Return the Unix time of the segment name `name`."""
    return datetime.fromisoformat(name).timestamp()


def parse_run_name(path: Path) -> RunName | None:
    """Return the parts of `path`'s name, or None if it is not a run's name."""
    match = _RUN_NAME.fullmatch(path.name)
    return RunName(int(match["sequence"] or 0), match["start"]) if match else None


def get_segment_name(path: Path) -> str | None:
    """Return the name of the segment that `path` belongs to, or None for any other file."""
    match = _TIMESTAMP.match(path.name)
    return match[0] if match and path.name[match.end() :] in SUFFIXES else None


def list_segments(run_directory: Path) -> dict[str, list[Path]]:
    """Return the files in `run_directory` by segment name, oldest first."""
    files_by_segment = defaultdict(list)
    for path in sorted(run_directory.iterdir()):
        if name := get_segment_name(path):
            files_by_segment[name].append(path)
    return files_by_segment


def list_runs(directory: Path) -> list[Path]:
    """Return the run directories in `directory`, oldest first."""
    return [path for _, path in _list_named_runs(directory)]


def choose_run_directory(directory: Path, start_utc_s: float) -> Path:
    """Return the path for a run that starts at `start_utc_s`, after all those in `directory`."""
    last_sequence = max((name.sequence for name, _ in _list_named_runs(directory)), default=0)
    return directory / str(RunName(last_sequence + 1, format_timestamp(start_utc_s)))


def list_recorded_runs(directory: Path) -> list[Path]:
    """Return the runs that have events: `directory` itself and those in it, oldest first."""
    try:
        return [run for run in (directory, *list_runs(directory)) if any(run.glob(f"*Z{EVENTS}"))]
    except OSError, ValueError:  # not a directory
        return []


def _list_named_runs(directory: Path) -> list[tuple[RunName, Path]]:
    return sorted(
        (name, path)
        for path in directory.iterdir()
        if (name := parse_run_name(path)) and path.is_dir()
    )
