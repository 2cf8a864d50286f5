"""Decides which videos of an archive the event log still lacks."""

from collections.abc import Callable, Iterable
from pathlib import Path

from masthead.archives.video_task import VideoTask, compute_fingerprint, get_head
from masthead.errors import InputError
from masthead.sources.files import list_files
from masthead.sources.images import is_image
from masthead.storage.event_writer import EventWriter, ScanRun

type ErrorHandler = Callable[[InputError], object]


def list_videos(paths: Iterable[str], on_error: ErrorHandler) -> list[Path]:
    """Return the videos in `paths`, each once, with links resolved."""
    videos: dict[Path, None] = {}
    for path in paths:
        try:
            files = [Path(file) for file in list_files(path) if not is_image(Path(file))]
            if not files:
                raise InputError(path, "no video here, and pictures have no passages")
        except InputError as error:
            on_error(error)
        else:
            videos |= dict.fromkeys(file.resolve() for file in files)
    return list(videos)


def plan_tasks(
    videos: Iterable[Path], writer: EventWriter, on_error: ErrorHandler, *, rescan: bool = False
) -> tuple[list[VideoTask], int]:
    """Return a task for each video to scan, and the number of videos that the log already has.

    Runs are created here, in order, so that row ids do not depend on which worker finishes first.
    """
    tasks, skipped_count = [], 0
    claimed_ids: set[int] = set()
    for path in videos:
        try:
            if path.is_fifo() or path.is_char_device():
                raise OSError("a pipe or a device, and not a file")
            fingerprint, size_bytes = compute_fingerprint(path), path.stat().st_size
        except OSError as error:
            on_error(InputError(path, error))
            continue
        run = _find_run(writer, path, fingerprint, claimed_ids)
        run_id = run.id if run else writer.create_run(str(path), fingerprint)
        claimed_ids.add(run_id)
        if run and run.is_complete and run.fingerprint == fingerprint and not rescan:
            skipped_count += 1
            if run.error:
                on_error(InputError(path, run.error))
        else:
            tasks.append(VideoTask(run_id, str(path), fingerprint, size_bytes))
    return tasks, skipped_count


def _find_run(
    writer: EventWriter, path: Path, fingerprint: str, claimed_ids: set[int]
) -> ScanRun | None:
    """Return the run of this recording: at `path` though it has grown, or moved to `path`.

    A recorder that reuses a name writes another recording, which must not replace the first.
    """
    runs = writer.list_scan_runs(str(path), fingerprint)
    runs = [run for run in runs if run.id not in claimed_ids]
    at_path = [run for run in runs if run.is_at_source]
    for run in sorted(at_path, key=lambda run: run.fingerprint != fingerprint):
        if get_head(run.fingerprint) == get_head(fingerprint) or not run.is_complete:
            return run
    for run in runs:
        if run.fingerprint == fingerprint and not _has_fingerprint(Path(run.source), fingerprint):
            writer.rename_run(run.id, str(path))
            return run
    return None


def _has_fingerprint(path: Path, fingerprint: str) -> bool:
    try:
        return path.is_file() and compute_fingerprint(path) == fingerprint
    except OSError:
        return False
