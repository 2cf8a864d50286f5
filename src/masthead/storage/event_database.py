"""Opens the event log's SQLite file, and defines its schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from masthead.errors import InputError

SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"MAST")
LOCK_TIMEOUT_S = 10.0
# Rows that last longer have an index of their own, so that a time query can bound `start_utc`.
LONG_DURATION_S = 3600

_SCHEMA = f"""
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    fingerprint TEXT,  -- of a scanned file
    is_complete INTEGER NOT NULL DEFAULT 0,
    error TEXT
) STRICT;
CREATE INDEX runs_by_source ON runs (source);
CREATE INDEX runs_by_fingerprint ON runs (fingerprint);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    start_utc REAL, end_utc REAL, start_s REAL NOT NULL, end_s REAL NOT NULL,
    contact INTEGER, passage INTEGER,
    type TEXT, status TEXT, mmsi INTEGER, name TEXT, closest_nm REAL, seen_by TEXT,
    line TEXT, direction TEXT,
    cause TEXT, level TEXT, zone TEXT, title TEXT, text TEXT, advice TEXT,
    escalated_utc REAL, acknowledged_utc REAL, escalated_s REAL, acknowledged_s REAL,
    end_reason TEXT, camera TEXT,
    UNIQUE (run, number)
) STRICT;
CREATE INDEX events_by_start ON events (start_utc, run, start_s, number);
CREATE INDEX long_events ON events (end_utc, start_utc)
    WHERE end_utc - start_utc > {LONG_DURATION_S};
CREATE INDEX events_by_mmsi ON events (mmsi) WHERE mmsi IS NOT NULL;
CREATE INDEX events_by_passage ON events (run, passage) WHERE passage IS NOT NULL;
CREATE TABLE thumbnails (
    event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    jpeg BLOB NOT NULL
) STRICT;
CREATE TABLE clip_frames (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    time_s REAL NOT NULL,
    overlay TEXT NOT NULL,
    jpeg BLOB NOT NULL,
    camera TEXT NOT NULL,
    UNIQUE (run, time_s, camera)
) STRICT;
CREATE TABLE usage (clip_bytes INTEGER NOT NULL) STRICT;
INSERT INTO usage VALUES (0);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION}
"""
_TRIGGERS = [
    f"CREATE TRIGGER clip_{action} AFTER {action} ON clip_frames"
    f" BEGIN UPDATE usage SET clip_bytes = clip_bytes {change}; END"
    for action, change in (("insert", "+ length(new.jpeg)"), ("delete", "- length(old.jpeg)"))
]


def get_default_path() -> Path:
    """Return the event log's path in the user's data directory."""
    from platformdirs import user_data_path

    return user_data_path("masthead", appauthor=False) / "events.db"


@contextmanager
def attribute_errors_to_log(path: Path) -> Iterator[None]:
    """Re-raise a failure to read or write the event log at `path` as InputError."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise InputError(path, error) from error


@contextmanager
def begin_transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Take the write lock, and commit on exit or roll back on an exception."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def open_database(path: Path, *, can_create: bool) -> sqlite3.Connection:
    """Return a connection to the event log at `path`.

    Raise InputError, with the file unchanged, if it is not an event log of SCHEMA_VERSION.
    """
    with attribute_errors_to_log(path):
        if can_create:
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            path.stat()  # SQLite's own error would not name the cause
        connection = sqlite3.connect(
            path.absolute(), timeout=LOCK_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        try:
            if can_create and _is_empty(connection):
                _create_schema(connection)
            _check_schema(connection, path)
            if can_create:
                # A commit then survives a killed process, and readers never block the writer.
                connection.execute("PRAGMA journal_mode = WAL")
                connection.execute("PRAGMA synchronous = NORMAL")
                connection.execute("PRAGMA journal_size_limit = 4000000")
                connection.execute("PRAGMA foreign_keys = ON")
        except BaseException:
            connection.close()
            raise
    return connection


def _is_empty(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_schema").fetchall()


def _create_schema(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA auto_vacuum = FULL")  # so that the file shrinks to a lower budget
    with begin_transaction(connection):
        if _is_empty(connection):  # another process may have been first
            for statement in (*_SCHEMA.split(";"), *_TRIGGERS):
                connection.execute(statement)


def _check_schema(connection: sqlite3.Connection, path: Path) -> None:
    [(application_id, version)] = connection.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    )
    if application_id != APPLICATION_ID:
        raise InputError(path, "not a Masthead event log")
    if version != SCHEMA_VERSION:
        raise InputError(path, f"schema version {version} needs a newer Masthead")
