"""The options that give `watch` and `demo` an event log."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masthead.errors import to_printable

if TYPE_CHECKING:
    from masthead.config.settings import EventLogSettings
    from masthead.pipeline.sink import ReportSink

Database = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The event log of passages, alarms and crossings. A live watch keeps one by default.",
    ),
]


def get_configured_path(settings: EventLogSettings) -> Path:
    """Return the file that `settings` name, or else the default in the user's data directory."""
    from masthead.storage.event_database import get_default_path

    return Path(settings.path).expanduser() if settings.path else get_default_path()


def find_existing_log(settings: EventLogSettings) -> Path | None:
    """Return the file that a live watch with `settings` keeps, or None if there is none."""
    path = get_configured_path(settings)
    return path if os.path.isfile(path) else None  # noqa: PTH113, as this never raises


@contextmanager
def select_log_path(
    db: Path | None, settings: EventLogSettings, *, is_live: bool, is_served: bool
) -> Iterator[Path | None]:
    """Yield the path of the event log, or None. A console with no other gets a temporary one."""
    if db or (is_live and settings.enabled):
        path = db or get_configured_path(settings)
        if is_live:
            print(f"The event log is {to_printable(str(path))}", file=sys.stderr, flush=True)
        yield path
    elif is_served and settings.enabled:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="masthead-", ignore_cleanup_errors=True) as directory:
            yield Path(directory, "events.db")
    else:
        yield None


@contextmanager
def open_log_sinks(
    path: Path | None, settings: EventLogSettings, *, is_live: bool
) -> Iterator[list[ReportSink]]:
    """Yield the sink for the event log at `path`, if any. A live one has a thread of its own."""
    if path is None:
        yield []
        return
    from masthead.outputs.event_log import EventLogSink
    from masthead.pipeline.queued_sink import QueuedSink

    sink = EventLogSink(path, settings.budget_gb, is_live=is_live)
    with closing(QueuedSink(sink, owns_sink=True) if is_live else sink) as opened:
        yield [opened]
