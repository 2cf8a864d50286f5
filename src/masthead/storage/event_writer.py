"""Writes batches of rows to the event log, and keeps it within its size budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from masthead.errors import to_printable
from masthead.storage.event_database import (
    attribute_errors_to_log,
    begin_transaction,
    open_database,
)
from masthead.storage.event_rows import ROW_FIELDS, EventBatch

MAX_CLIP_FRACTION = 0.5  # of the budget, so that clips cannot displace months of rows
_DELETE_STEP_COUNT = 20

_UPSERT_ROW = (
    f"INSERT INTO events (run, {', '.join(ROW_FIELDS)}) VALUES (?{', ?' * len(ROW_FIELDS)})"
    " ON CONFLICT (run, number) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in ROW_FIELDS[1:])
)
# A vessel is often identified only after its alarm or crossing.
_COPY_IDENTITY = """
UPDATE events SET type = track.type, status = track.status, mmsi = track.mmsi, name = track.name
FROM events AS track
WHERE track.run = ?1 AND track.number = ?2 AND events.run = ?1 AND events.passage = ?2
    AND (events.type, events.status, events.mmsi, events.name)
        IS NOT (track.type, track.status, track.mmsi, track.name)
"""
_get_row_values = attrgetter(*ROW_FIELDS)


class ScanRun(NamedTuple):
    """The log's record of one scanned file."""

    id: int
    source: str
    fingerprint: str
    is_complete: bool
    error: str | None
    is_at_source: bool  # at the path that the query named


class EventWriter:
    """Opens or creates the event log at `path`. Every method raises InputError on failure."""

    def __init__(self, path: Path, budget_gb: float) -> None:
        self.path, self._budget_bytes = path, budget_gb * 1e9
        self.deleted_row_count = 0  # to keep within the budget
        self._connection = open_database(path, can_create=True)

    def close(self) -> None:
        self._connection.close()

    def create_run(self, source: str, fingerprint: str | None = None) -> int:
        """Return the id of a new run. `fingerprint` identifies the content of a scanned file."""
        with self._write_atomically():
            statement = "INSERT INTO runs (source, fingerprint) VALUES (?, ?) RETURNING id"
            [(run_id,)] = self._connection.execute(statement, (to_printable(source), fingerprint))
        return run_id

    def write_batch(self, run_id: int, batch: EventBatch) -> None:
        """Apply all of `batch` to the run `run_id`, or none of it."""
        with self._write_atomically():
            self._apply_batch(run_id, batch)

    def list_scan_runs(self, source: str, fingerprint: str) -> list[ScanRun]:
        """Return the scanned files that have the path `source`, or have `fingerprint`."""
        with attribute_errors_to_log(self.path):
            rows = self._connection.execute(
                "SELECT id, source, fingerprint, is_complete, error, source = ?1 FROM runs"
                " WHERE (source = ?1 AND fingerprint IS NOT NULL) OR fingerprint = ?2 ORDER BY id",
                (to_printable(source), fingerprint),
            )
            return [ScanRun(*row) for row in rows]

    def rename_run(self, run_id: int, source: str) -> None:
        with self._write_atomically():
            statement = "UPDATE runs SET source = ? WHERE id = ?"
            self._connection.execute(statement, (to_printable(source), run_id))

    def complete_scan(
        self, run_id: int, fingerprint: str, batch: EventBatch, error: str | None
    ) -> int:
        """Replace the rows of a run with `batch`, and mark it complete. Return its row count."""
        with self._write_atomically():
            self._connection.execute("DELETE FROM events WHERE run = ?", (run_id,))
            self._connection.execute("DELETE FROM clip_frames WHERE run = ?", (run_id,))
            self._connection.execute(
                "UPDATE runs SET is_complete = 1, fingerprint = ?, error = ? WHERE id = ?",
                (fingerprint, error and to_printable(error), run_id),
            )
            self._apply_batch(run_id, batch)
            return self._query_value("SELECT count(*) FROM events WHERE run = ?", run_id)

    @contextmanager
    def _write_atomically(self) -> Iterator[None]:
        with attribute_errors_to_log(self.path), begin_transaction(self._connection):
            yield

    def _apply_batch(self, run_id: int, batch: EventBatch) -> None:
        execute, execute_many = self._connection.execute, self._connection.executemany
        rows = batch.rows.values()
        execute_many(_UPSERT_ROW, ((run_id, *_get_row_values(row)) for row in rows))
        execute_many(
            "INSERT OR REPLACE INTO thumbnails"
            " SELECT id, ? FROM events WHERE run = ? AND number = ?",
            ((jpeg, run_id, number) for number, jpeg in batch.thumbnails.items()),
        )
        for number, successor in batch.removals.items():
            key = run_id, number
            execute("DELETE FROM events WHERE run = ? AND number = ?", key)
            if successor is None:
                execute("DELETE FROM events WHERE run = ? AND passage = ? AND kind != 'alarm'", key)
            execute(
                "UPDATE events SET passage = ? WHERE run = ? AND passage = ?", (successor, *key)
            )
        track_numbers = {row.number if row.kind == "track" else row.passage for row in rows}
        execute_many(_COPY_IDENTITY, ((run_id, number) for number in track_numbers if number))
        execute_many(
            "INSERT OR IGNORE INTO clip_frames (run, time_s, jpeg, overlay, camera)"
            " VALUES (?, ?, ?, ?, ?)",
            ((run_id, *frame) for frame in batch.frames),
        )
        self._enforce_budget()

    def _enforce_budget(self) -> None:
        """Delete what was written first, which does not depend on the clock being right."""
        max_clip_bytes = MAX_CLIP_FRACTION * self._budget_bytes
        while self._query_value("SELECT clip_bytes FROM usage") > max_clip_bytes:
            if not self._delete_oldest("clip_frames"):
                break
        size_query = (
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        while self._query_value(size_query) > self._budget_bytes:
            if not (deleted_count := self._delete_oldest("events")):
                break
            self.deleted_row_count += deleted_count

    def _query_value(self, query: str, *parameters: int) -> int:
        [(value,)] = self._connection.execute(query, parameters)
        return value

    def _delete_oldest(self, table: str) -> int:
        oldest = f"SELECT id FROM {table} ORDER BY id LIMIT {_DELETE_STEP_COUNT}"
        return self._connection.execute(f"DELETE FROM {table} WHERE id IN ({oldest})").rowcount
