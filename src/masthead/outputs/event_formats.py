"""Formats rows of the event log as a table, and as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched, chain
from pathlib import PurePath
from typing import Any

from masthead.errors import to_printable

type Row = dict[str, Any]

_CSV_CHUNK_ROW_COUNT = 1000
_TABLE_ROW = "{:<19}  {:>8}  {:<8}  {:<20}  {}"
# Where the list separator is ";", a spreadsheet also starts a cell after one.
_FORMULA_START = re.compile(r'^(?= *[=+@-])|(?<=;)(?=[ "]*[=+@-].*\w)')


def iter_csv_chunks(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[str]:
    """Yield a header and `rows` as CSV, in which no cell runs as a spreadsheet formula."""
    records = ([_escape_cell(row[name]) for name in columns] for row in rows)
    for chunk in batched(chain([columns], records), _CSV_CHUNK_ROW_COUNT, strict=False):
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(chunk)
        yield buffer.getvalue()


def _escape_cell(value: Any) -> Any:
    if isinstance(value, list):
        return " ".join(value)
    if not isinstance(value, str):
        return value
    return _FORMULA_START.sub("'", to_printable(value))


def iter_table_lines(rows: Iterable[Row]) -> Iterator[str]:
    """Yield a header and a line for each of `rows`, with times in the local time zone."""
    yield _TABLE_ROW.format(f"Start ({_get_zone_name()})", "Duration", "Kind", "Source", "What")
    for row in rows:
        start = _format_start(row["start_utc"]) or f"{_format_duration(row['start_s'])} in"
        duration = _format_duration(row["end_s"] - row["start_s"]) * (row["kind"] != "crossing")
        source = row["source"] if "://" in row["source"] else PurePath(row["source"]).name
        yield to_printable(
            _TABLE_ROW.format(
                start, duration, row["kind"], row["camera"] or source, _describe_row(row)
            )
        )


def iter_count_lines(counts: Iterable[Row]) -> Iterator[str]:
    """Yield a header and a line for each of `counts`, as `EventReader.count_rows` returns them."""
    yield f"{f'Hour ({_get_zone_name()})':<16}  {'Count':>6}  {'Kind':<8}  Line"
    for row in counts:
        hour = (_format_start(row["start_utc"]) or "no date")[:16]
        line = _describe_crossing(row) if row["line"] else ""
        yield to_printable(f"{hour:<16}  {row['count']:>6}  {row['kind']:<8}  {line}".rstrip())


def _get_zone_name() -> str | None:
    return datetime.now().astimezone().tzname()


def _format_start(utc: str | None) -> str | None:
    return utc and f"{datetime.fromisoformat(utc).astimezone():%Y-%m-%d %H:%M:%S}"


def _format_duration(duration_s: float) -> str:
    minutes, seconds = divmod(round(duration_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _describe_crossing(row: Row) -> str:
    return f"{row['line']}, {row['direction'].replace('_', ' ')}"


def _describe_row(row: Row) -> str:
    if row["kind"] == "alarm":
        states: list[Any] = [
            row["level"],
            row["escalated_s"] is not None and "escalated",
            row["acknowledged_s"] is not None and "acknowledged",
            row["end_reason"] and f"ended: {row['end_reason'].replace('_', ' ')}",
        ]
        return f"{row['text']} ({', '.join(filter(None, states))})"
    details = [
        row["name"],
        row["mmsi"] and f"MMSI {row['mmsi']}",
        row["type"],
        row["status"] and row["status"].replace("_", " "),
    ]
    vessel = ", ".join(filter(None, details)) or "vessel"
    if row["kind"] == "crossing":
        return f"{_describe_crossing(row)}: {vessel}"
    closest = "" if row["closest_nm"] is None else f", closest {row['closest_nm']:.2f} nm"
    return vessel + closest
