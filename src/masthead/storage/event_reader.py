"""Queries the event log."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from masthead.report import format_utc
from masthead.storage.event_database import (
    LONG_DURATION_S,
    attribute_errors_to_log,
    open_database,
)
from masthead.storage.event_rows import CLIP_MARGIN_S, ROW_FIELDS, EventKind

COLUMNS = ("run", *ROW_FIELDS, "source", "has_thumbnail")
_TIME_COLUMNS = [name for name in COLUMNS if name.endswith("_utc")]
_SORT_KEYS = "start_utc", "run", "start_s", "number"


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    """Selects the rows that match every field that is set."""

    kind: EventKind | None = None
    # Unix times. A row matches if any part of it is from `since` and before `until`.
    since: float | None = None
    until: float | None = None
    type: str | None = None  # a hull type or a status
    mmsi: int | None = None
    undated: bool = False  # only the rows that have no date

    def to_sql(self) -> str:
        """Return the WHERE condition, whose named parameters are this filter's fields."""
        conditions = ["1"]
        if self.kind:
            conditions.append("kind = :kind")
        if self.type:
            conditions += [
                "replace(replace(lower(:type), '_', ' '), '-', ' ') IN"
                " (replace(replace(lower(type), '_', ' '), '-', ' '), replace(status, '_', ' '))"
            ]
        if self.mmsi is not None:
            conditions.append("mmsi = :mmsi")
        if self.undated:
            conditions.append("start_utc IS NULL")
        before = "" if self.until is None else " AND start_utc < :until"
        if self.since is None:
            return " AND ".join(conditions) + before
        conditions.append(
            "events.id IN (SELECT id FROM events"
            f" WHERE start_utc >= :since - {LONG_DURATION_S}{before} AND end_utc >= :since"
            " UNION ALL SELECT id FROM events INDEXED BY long_events"
            f" WHERE end_utc - start_utc > {LONG_DURATION_S} AND end_utc >= :since{before})"
        )
        return " AND ".join(conditions)


class EventReader:
    """Opens the existing event log at `path`. Every method raises InputError on failure."""

    def __init__(self, path: Path) -> None:
        self._path, self._connection = path, open_database(path, can_create=False)

    def close(self) -> None:
        self._connection.close()

    def iter_rows(
        self,
        selection: EventFilter,
        *,
        newest_first: bool = False,
        limit: int = -1,
        offset: int = 0,
    ) -> Iterator[dict[str, Any]]:
        """Yield the matching rows as JSON objects with COLUMNS. Undated rows count as oldest."""
        order = ", ".join(f"{key} DESC" if newest_first else key for key in _SORT_KEYS)
        query = (
            f"SELECT run, {', '.join(ROW_FIELDS)}, (SELECT source FROM runs WHERE id = run),"
            " EXISTS (SELECT 1 FROM thumbnails WHERE event = events.id)"
            f" FROM events WHERE {selection.to_sql()} ORDER BY {order} LIMIT :limit OFFSET :offset"
        )
        for values in self._iter_results(
            query, vars(selection) | {"limit": limit, "offset": offset}
        ):
            row = dict(zip(COLUMNS, values, strict=True))
            for name in _TIME_COLUMNS:
                if row[name] is not None:
                    row[name] = format_utc(row[name])
            row["seen_by"] = (row["seen_by"] or "").split()
            row["has_thumbnail"] = bool(row["has_thumbnail"])
            yield row

    def count_undated_rows(self, selection: EventFilter) -> int:
        """Return how many rows have no date, but match the other fields of `selection`."""
        condition = replace(selection, since=None, until=None, undated=True).to_sql()
        query = f"SELECT count(*) FROM events WHERE {condition}"
        [(row_count,)] = self._iter_results(query, vars(selection))
        return row_count

    def get_time_range(self) -> tuple[float | None, float | None]:
        """Return the Unix times at which the first row starts, and the most recent rows end."""
        query = (
            "SELECT (SELECT min(start_utc) FROM events), max(end_utc)"
            " FROM (SELECT end_utc FROM events ORDER BY start_utc DESC LIMIT 1000)"
        )
        [(first_utc, last_utc)] = self._iter_results(query)
        return first_utc, last_utc

    def has_more_rows(self, row_count: int) -> bool:
        """Return whether the log has more than `row_count` rows, without counting them all."""
        return any(self._iter_results("SELECT 1 FROM events LIMIT 1 OFFSET ?", (row_count,)))

    def count_rows(
        self, selection: EventFilter, interval_s: int, origin_utc: float = 0
    ) -> list[dict[str, Any]]:
        """Return the number of matching rows of each kind, line and direction, by start time.

        Intervals are `interval_s` long, and one of them starts at the Unix time `origin_utc`.
        """
        query = (
            "SELECT floor((start_utc - :origin) / :interval) * :interval + :origin,"
            f" kind, line, direction, count(*) FROM events WHERE {selection.to_sql()}"
            " GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"
        )
        parameters = vars(selection) | {"origin": origin_utc, "interval": interval_s}
        return [
            {
                "start_utc": None if start_utc is None else format_utc(start_utc),
                **dict(zip(("kind", "line", "direction", "count"), values, strict=True)),
            }
            for start_utc, *values in self._iter_results(query, parameters)
        ]

    def read_thumbnail(self, run_id: int, number: int) -> bytes | None:
        """Return the JPEG thumbnail of a row, or None if it has none."""
        query = "SELECT jpeg FROM events JOIN thumbnails ON event = id WHERE run = ? AND number = ?"
        return next((jpeg for (jpeg,) in self._iter_results(query, (run_id, number))), None)

    def list_clip_frames(self, run_id: int, number: int) -> list[dict[str, Any]]:
        """Return the id, the time from the alarm and the overlay of each frame of its clip."""
        query = (
            "SELECT frame.id, time_s - start_s, overlay FROM events JOIN clip_frames AS frame"
            " USING (run) WHERE run = ?1 AND number = ?2 AND kind = 'alarm'"
            " AND frame.camera = coalesce(events.camera, '')"
            " AND time_s BETWEEN start_s - ?3 AND start_s + ?3 ORDER BY time_s"
        )
        return [
            {"id": frame_id, "offset_s": round(offset_s, 3), **json.loads(overlay)}
            for frame_id, offset_s, overlay in self._iter_results(
                query, (run_id, number, CLIP_MARGIN_S)
            )
        ]

    def read_clip_frame(self, frame_id: int) -> bytes | None:
        """Return the JPEG image of a clip frame, or None if it has been deleted."""
        query = "SELECT jpeg FROM clip_frames WHERE id = ?"
        return next((jpeg for (jpeg,) in self._iter_results(query, (frame_id,))), None)

    def _iter_results(self, query: str, parameters: Any = ()) -> Iterator[Any]:
        with attribute_errors_to_log(self._path):
            yield from self._connection.execute(query, parameters)
