"""`masthead events`."""

import json
import re
import sys
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from masthead.errors import print_error

_DURATION_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_COUNT_COLUMNS = "start_utc", "kind", "line", "direction", "count"


def parse_time(text: str) -> float:
    """Return the Unix time of an ISO 8601 time, local by default, or of an age such as 12h."""
    try:
        if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text):
            age = timedelta(**{_DURATION_UNITS[match[2]]: float(match[1])})
            return datetime.now().timestamp() - age.total_seconds()
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError) as error:
        raise typer.BadParameter(
            f"{text!r} is not a time such as 2026-03-14, '2026-03-14 22:00' or 12h"
        ) from error


def list_events(
    db: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The event log.", show_default="a live watch's"),
    ] = None,
    kind: Annotated[
        Literal["track", "alarm", "crossing"] | None,
        typer.Option(help="A track is one vessel's passage."),
    ] = None,
    since: Annotated[
        float | None,
        typer.Option(
            parser=parse_time,
            metavar="TIME",
            help="2026-03-14, '2026-03-14 22:00' (local), 2026-03-14T22:00Z, or an age: 12h, 7d.",
        ),
    ] = None,
    until: Annotated[
        float | None, typer.Option(parser=parse_time, metavar="TIME", help="As for --since.")
    ] = None,
    vessel_type: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="A hull type or a status.")
    ] = None,
    mmsi: Annotated[int | None, typer.Option(min=0, max=2**30, help="One AIS vessel.")] = None,
    hourly: Annotated[
        bool, typer.Option("--hourly", help="Counts by hour, kind, line and direction.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """List the passages, alarms and line crossings in the event log, oldest first."""
    from masthead.outputs.event_formats import iter_count_lines, iter_csv_chunks, iter_table_lines
    from masthead.storage.event_database import get_default_path
    from masthead.storage.event_reader import COLUMNS, EventFilter, EventReader

    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")
    if since is not None and until is not None and until < since:
        raise typer.BadParameter("it is earlier than --since", param_hint="--until")
    selection = EventFilter(kind=kind, since=since, until=until, type=vessel_type, mmsi=mmsi)
    with closing(EventReader(db or get_default_path())) as reader:
        local_hour = datetime.now().replace(minute=0, second=0, microsecond=0).timestamp()
        rows = (
            reader.count_rows(selection, 3600, local_hour)
            if hourly
            else reader.iter_rows(selection)
        )
        if as_csv:
            sys.stdout.writelines(iter_csv_chunks(rows, _COUNT_COLUMNS if hourly else COLUMNS))
        else:
            format_table = iter_count_lines if hourly else iter_table_lines
            for line in map(json.dumps, rows) if as_json else format_table(rows):
                print(line)
        if (since, until) != (None, None) and (row_count := reader.count_undated_rows(selection)):
            print_error(f"rows left out because their video has no date: {row_count}")
