import sqlite3
from contextlib import closing

import pytest

from masthead import InputError
from masthead.storage.event_reader import EventFilter, EventReader
from masthead.storage.event_rows import ClipFrame, EventBatch, EventRow
from masthead.storage.event_writer import EventWriter

DAY_S = 86400


def create_batch(*spans_s, first_number=1):
    rows = [
        EventRow(number=number, kind="track", start_utc=start, end_utc=end, start_s=0, end_s=0)
        for number, (start, end) in enumerate(spans_s, first_number)
    ]
    return EventBatch(rows={row.number: row for row in rows})


def list_numbers(path, **selection):
    with closing(EventReader(path)) as reader:
        return [row["number"] for row in reader.iter_rows(EventFilter(**selection))]


def test_time_filter_selects_every_row_that_overlaps(tmp_path):
    start = 9 * DAY_S
    spans_s = [
        (0, 20 * DAY_S),
        (1, start - 1),
        (start - 600, start - 1),
        (start - 500, start),
        (start + 5, start + 2 * DAY_S),
        (start + DAY_S, start + DAY_S),
        (None, None),
    ]
    with closing(EventWriter(path := tmp_path / "a?b#c.db", 1)) as writer:
        writer.write_batch(writer.create_run("camera"), create_batch(*spans_s))
    assert list_numbers(path, since=start, until=start + DAY_S) == [1, 4, 5]
    assert list_numbers(path, since=start) == [1, 4, 5, 6]
    assert list_numbers(path, until=start) == [1, 2, 3, 4]


def test_budget_deletes_the_oldest_clips_and_rows(tmp_path):
    with closing(EventWriter(path := tmp_path / "events.db", 0.002)) as writer:
        run_id = writer.create_run("camera")
        for number in range(1, 401):
            batch = create_batch((-number, 0), first_number=number)  # the clock runs backward
            batch.thumbnails[number] = bytes(8000)
            batch.add_frame(ClipFrame(number, bytes(30_000), "{}"))
            writer.write_batch(run_id, batch)
    numbers = list_numbers(path)
    assert numbers == list(range(400, 400 - len(numbers), -1))
    assert 60 < len(numbers) == 400 - writer.deleted_row_count
    assert path.stat().st_size <= 2e6


@pytest.mark.parametrize(
    ("content", "message"),
    [("text", "not a database"), ("other", "not a Masthead"), ("newer", "newer Masthead")],
)
def test_other_file_is_refused_and_unchanged(tmp_path, content, message):
    path = tmp_path / "events.db"
    if content == "text":
        path.write_text("notes " * 100)
    else:
        if content == "newer":
            EventWriter(path, 1).close()
        with closing(sqlite3.connect(path, autocommit=True)) as connection:
            connection.executescript("CREATE TABLE notes (text); PRAGMA user_version = 2")
    original = path.read_bytes()
    for open_log in (EventReader, lambda path: EventWriter(path, 1)):
        with pytest.raises(InputError, match=message):
            open_log(path)
    assert path.read_bytes() == original
