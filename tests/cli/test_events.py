import csv
import io
import time
from contextlib import closing

import pytest
from support.harbour_traffic import START_UTC_S

from masthead.storage.event_rows import EventBatch, EventRow
from masthead.storage.event_writer import EventWriter

NAMES = ['=HYPERLINK("x")', "A'); DROP TABLE events;--", "B;+1", "\x1b[2J"]


@pytest.fixture
def log_path(tmp_path):
    crossing = {"kind": "crossing", "line": "Mouth", "direction": "left_to_right"}
    contents = [
        *({"kind": "track", "name": name, "mmsi": 100 + i} for i, name in enumerate(NAMES)),
        {"kind": "track", "type": "fishing boat", "status": "power_driven", "closest_nm": 0.25},
        {"kind": "alarm", "text": "Risk of collision", "level": "danger", "end_reason": "clear"},
        *[crossing] * 3,
    ]
    batch = EventBatch()
    for number, fields in enumerate(contents, 1):
        utc_s = START_UTC_S + 1200 * number
        times = {"start_utc": utc_s, "end_utc": utc_s + 60, "start_s": 0, "end_s": 60}
        batch.rows[number] = EventRow(number=number, **times, **fields)
    batch.rows[10] = EventRow(number=10, kind="track", start_s=75, end_s=80)
    with closing(EventWriter(path := tmp_path / "events.db", 1)) as writer:
        writer.write_batch(writer.create_run("/videos/quay.mp4"), batch)
    return path


@pytest.fixture(autouse=True)
def local_time_zone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("options", "expected_numbers"),
    [
        (["--kind", "alarm"], [6]),
        (["--mmsi", 101], [2]),
        (["--type", "Fishing boat"], [5]),
        (["--type", "power-driven"], [5]),
        (["--type", "' OR 1 --"], []),
        (["--since", "2026-03-14T23:00Z", "--until", "2026-03-14T23:30Z"], [3, 4]),
        (["--since", "2026-03-15 02:30"], [8, 9]),
        (["--since", "1h"], []),
    ],
)
def test_filters_select_rows(run_command, log_path, options, expected_numbers):
    rows = run_command("events", "--db", log_path, "--json", *options).rows
    assert [row["number"] for row in rows] == expected_numbers


def test_time_filter_says_that_undated_rows_are_left_out(run_command, log_path):
    assert "no date: 1" in run_command("events", "--db", log_path, "--until", "1h").stderr


def test_table_has_one_printable_line_for_each_row(run_command, log_path):
    header, *lines = run_command("events", "--db", log_path).stdout.splitlines()
    assert (header.split()[:2], len(lines)) == (["Start", "(EET)"], 10)
    assert all(line.isprintable() for line in lines)
    assert lines[5].startswith("2026-03-15 01:40:00   0:01:00  track     quay.mp4")
    assert lines[5].endswith("fishing boat, power driven, closest 0.25 nm")


def test_names_stay_text_in_json_and_csv(run_command, log_path):
    assert [
        row["name"] for row in run_command("events", "--db", log_path, "--json").rows[1:5]
    ] == NAMES
    rows = list(
        csv.DictReader(io.StringIO(run_command("events", "--db", log_path, "--csv").stdout))
    )
    expected = ['\'=HYPERLINK("x")', NAMES[1], "B;'+1", r"\x1b[2J"]
    assert [row["name"] for row in rows[1:5]] == expected


def test_hourly_counts_crossings_by_direction(run_command, log_path):
    rows = run_command("events", "--db", log_path, "--hourly", "--kind", "crossing", "--json").rows
    assert [(row["start_utc"][11:16], row["direction"], row["count"]) for row in rows] == [
        ("00:00", "left_to_right", 2),
        ("01:00", "left_to_right", 1),
    ]


def test_bad_calls_name_the_cause(run_command, log_path, tmp_path):
    result = run_command("events", "--db", tmp_path / "absent.db")
    assert (result.exit_code, "No such file" in result.stderr) == (1, True)
    assert not (tmp_path / "absent.db").exists()
    for options in (["--since", "soon"], ["--json", "--csv"], ["--since", "1h", "--until", "2h"]):
        assert run_command("events", "--db", log_path, *options).exit_code == 2


def test_watch_logs_each_video_as_a_run(run_command, tmp_path, write_video, port_side):
    video, path = write_video(tmp_path / "a.mp4", [port_side] * 25), tmp_path / "events.db"
    assert run_command("watch", video, video, "--db", path).exit_code == 0
    rows = run_command("events", "--db", path, "--json").rows
    summaries = [(row["run"], row["status"], row["start_utc"], row["end_s"]) for row in rows]
    assert summaries == [(1, "power_driven", None, 2.4), (2, "power_driven", None, 2.4)]
