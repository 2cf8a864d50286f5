from contextlib import closing

import pytest

from masthead.archives.planning import list_videos, plan_tasks
from masthead.storage.event_rows import EventBatch
from masthead.storage.event_writer import EventWriter

CONTENT = bytes(range(256)) * 40


@pytest.fixture
def scan_directory(tmp_path):
    """A function that completes each planned task, and returns their run ids and file names."""
    with closing(EventWriter(tmp_path / "events.db", 1)) as writer:

        def scan_directory(**options):
            videos = list_videos([str(tmp_path), f"{tmp_path}/."], pytest.fail)
            tasks, _ = plan_tasks(videos, writer, pytest.fail, **options)
            for task in tasks:
                writer.complete_scan(task.run_id, task.fingerprint, EventBatch(), None)
            return [(task.run_id, task.path.removeprefix(f"{tmp_path}/")) for task in tasks]

        (tmp_path / "a.mkv").write_bytes(CONTENT)
        assert scan_directory() == [(1, "a.mkv")]
        yield scan_directory


def test_unchanged_or_moved_video_is_scanned_only_on_request(scan_directory, tmp_path):
    assert scan_directory() == []
    (tmp_path / "a.mkv").rename(tmp_path / "b.mkv")
    assert scan_directory() == []
    assert scan_directory(rescan=True) == [(1, "b.mkv")]


def test_grown_video_replaces_its_run(scan_directory, tmp_path):
    (tmp_path / "a.mkv").write_bytes(CONTENT * 2)
    assert (scan_directory(), scan_directory()) == ([(1, "a.mkv")], [])


def test_reused_name_keeps_the_earlier_recording(scan_directory, tmp_path):
    (tmp_path / "a.mkv").write_bytes(CONTENT[::-1])
    assert (scan_directory(), scan_directory()) == ([(2, "a.mkv")], [])
