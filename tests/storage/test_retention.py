import json
import shutil
from compression import zstd
from types import SimpleNamespace

import pytest

from masthead.storage import segments
from masthead.storage.retention import RESERVED_BYTES, reclaim_space

START_S = 1773525600
NEAR_ALARM = [*range(4, 13)]


def get_path(run_directory, minute, suffix):
    start_s = segments.parse_timestamp(segments.parse_run_name(run_directory).start)
    return run_directory / (segments.format_timestamp(start_s + 60 * minute) + suffix)


def write_run(run_directory, minute_count):
    run_directory.mkdir()
    for minute in range(minute_count):
        get_path(run_directory, minute, segments.VIDEO).write_bytes(bytes(1000))
    return run_directory


def list_minutes(run_directory):
    return [n for n in range(40) if get_path(run_directory, n, segments.VIDEO).exists()]


@pytest.fixture
def recording(tmp_path):
    """Forty segments of 60 s and 1,000 bytes, with an alarm at minute 10."""
    run_directory = write_run(segments.choose_run_directory(tmp_path, START_S), 40)
    get_path(run_directory, 10, segments.ALARM).touch()
    return run_directory


@pytest.fixture
def disk(monkeypatch):
    usage = SimpleNamespace(free=10 * RESERVED_BYTES)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


@pytest.mark.parametrize(
    ("budget_bytes", "expected"),
    [
        (41_000, [*range(40)]),
        (39_000, [*range(2, 40)]),
        (16_000, [*NEAR_ALARM, *range(34, 40)]),
        (9_000, [11, 12, *range(34, 40)]),
    ],
)
def test_budget_deletes_oldest_first_and_alarm_segments_last(recording, budget_bytes, expected):
    reclaim_space(recording.parent, budget_bytes, 1000)
    assert list_minutes(recording) == expected


@pytest.mark.parametrize(
    ("shortfall_bytes", "needed_bytes", "expected"),
    [
        (2000, 1000, [*range(3, 40)]),
        (2000, 50_000, [*range(2, 40)]),  # out of reach, so only the reserve is restored
        (-1, 50_000, [*range(40)]),
        (31_000, 1000, NEAR_ALARM),
    ],
)
def test_low_disk_deletes_only_what_helps(recording, disk, shortfall_bytes, needed_bytes, expected):
    disk.free = RESERVED_BYTES - shortfall_bytes
    reclaim_space(recording.parent, 1e9, needed_bytes)
    assert list_minutes(recording) == expected


@pytest.mark.parametrize("budget_bytes", [1e9, 35_000])
@pytest.mark.parametrize("free_bytes", [0, 178_000_000, RESERVED_BYTES - 32_000])
def test_disk_filled_by_other_files_deletes_nothing(recording, disk, free_bytes, budget_bytes):
    disk.free = free_bytes
    with pytest.raises(OSError, match="the disk is full"):
        reclaim_space(recording.parent, budget_bytes, 1000)
    assert list_minutes(recording) == [*range(40)]


def test_every_deletion_is_logged(recording, caplog):
    reclaim_space(recording.parent, 39_000, 1000)
    assert caplog.messages == [
        f"deleted recording {get_path(recording, minute, '')} (0.0 MB) "
        "to keep within recorder.budget_gb"
        for minute in (0, 1)
    ]


@pytest.mark.parametrize("has_sequence", [True, False])
def test_run_with_a_slow_clock_outlives_previous_runs(tmp_path, has_sequence):
    name = "000001-" * has_sequence + segments.format_timestamp(START_S)
    previous = write_run(tmp_path / name, 20)
    current = write_run(segments.choose_run_directory(tmp_path, START_S - 86400 * 365), 20)
    assert segments.list_runs(tmp_path) == [previous, current]
    reclaim_space(tmp_path, 26_000, 1000)
    assert (list_minutes(previous), list_minutes(current)) == ([*range(15, 20)], [*range(20)])


def test_alarm_protects_no_other_run_with_the_same_clock(recording):
    current = write_run(segments.choose_run_directory(recording.parent, START_S), 20)
    reclaim_space(recording.parent, 16_000, 1000)
    assert (list_minutes(recording), list_minutes(current)) == (NEAR_ALARM, [*range(14, 20)])


def test_large_reports_are_compressed_before_video_is_deleted(recording):
    contacts = [{"id": index, "range_nm": index / 7} for index in range(20)]
    text = "".join(json.dumps({"frame": n, "contacts": contacts}) + "\n" for n in range(30))
    for minute in range(40):
        get_path(recording, minute, segments.REPORTS).write_text(text)
    reclaim_space(recording.parent, 120_000, 1000)
    assert list_minutes(recording) == [*range(40)]
    assert sum(path.stat().st_size for path in recording.iterdir()) <= 119_000
    compressed = get_path(recording, 0, segments.COMPRESSED_REPORTS).read_bytes()
    assert zstd.decompress(compressed).decode() == text
    assert get_path(recording, 39, segments.REPORTS).read_text() == text


def test_small_reports_stay_uncompressed(recording):
    get_path(recording, 20, segments.REPORTS).write_text("{}\n" * 80)
    reclaim_space(recording.parent, 39_000, 1000)
    assert get_path(recording, 20, segments.REPORTS).exists()


def test_only_segment_files_are_deleted(recording):
    user_files = [
        recording / "notes.txt",
        get_path(recording, 0, ".mp4"),
        recording.parent / "a.mkv",
    ]
    for path in user_files:
        path.write_text("mine")
    reclaim_space(recording.parent, 0, 0)
    assert {path for path in recording.parent.rglob("*") if path.is_file()} == set(user_files)
