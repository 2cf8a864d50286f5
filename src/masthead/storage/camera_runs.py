"""Finds and merges the runs that several cameras recorded in one watch.

Each camera has its own subdirectory of runs, and each run holds all the NMEA lines.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from masthead.errors import InputError
from masthead.storage.replay import read_camera_name, read_records
from masthead.storage.segments import FrameRecord, RunName, list_recorded_runs, parse_run_name


def list_watches(directory: Path, camera: str | None = None) -> list[list[Path]]:
    """Return the runs of each watch in `directory`, oldest first: those of `camera`, or of all."""
    watches = [[run] for run in list_recorded_runs(directory)]
    runs_by_start: dict[str, dict[Path, RunName]] = defaultdict(dict)
    for subdirectory in _list_subdirectories(directory):
        for run in list_recorded_runs(subdirectory):
            if run != subdirectory and (name := parse_run_name(run)) and read_camera_name(run):
                runs_by_start[name.start][run] = name
    ordered = sorted(runs_by_start.values(), key=lambda runs: max(runs.values()))
    watches += map(list, ordered)
    if camera is None:
        return watches
    selected = [[run] for runs in watches for run in runs if read_camera_name(run) == camera]
    if watches and not selected:
        raise InputError(directory, f"it holds no recording of a camera named {camera!r}")
    return selected


def read_watch_records(runs: Sequence[Path]) -> Iterator[FrameRecord]:
    """Yield the records of `runs` in the order of their reports, with each NMEA line only once.

    After the last, raise the first InputError of any run.
    """
    errors: list[InputError] = []

    def read_run(run: Path) -> Iterator[FrameRecord]:
        try:
            yield from read_records(run)
        except InputError as error:
            errors.append(error)

    line_count = 0
    for record in heapq.merge(*map(read_run, runs), key=_get_report_index):
        lines, position = record.nmea_lines, record.position
        if position and lines is not None:
            lines = lines[max(len(lines) - (position.line_count - line_count), 0) :]
            line_count = max(line_count, position.line_count)
        # An acknowledgement selects by id, and fewer cameras would give other ids.
        is_complete = not position or len(runs) == position.camera_count
        yield record._replace(nmea_lines=lines, acknowledged=record.acknowledged * is_complete)
    if errors:
        raise errors[0]


def _get_report_index(record: FrameRecord) -> int:
    return record.position.report_index if record.position else 0


def _list_subdirectories(directory: Path) -> list[Path]:
    try:
        return sorted(p for p in directory.iterdir() if p.is_dir() and not parse_run_name(p))
    except OSError, ValueError:  # not a directory
        return []
