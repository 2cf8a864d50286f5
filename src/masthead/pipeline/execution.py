"""Runs each source in turn, and reports its frames in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from masthead.errors import InputError
from masthead.inference.backend import count_workers
from masthead.pipeline.runner import FrameTask, SourceRunner
from masthead.pipeline.search_schedule import is_independent
from masthead.pipeline.session import Session
from masthead.pipeline.sink import Sighting

type ErrorHandler = Callable[[InputError], object]
type _Job = tuple[FrameTask, Callable[[], Sighting]] | InputError
_MAX_FRAMES_PER_SEARCH = 4  # bounds the memory of the frames that are read ahead


def run_sources(
    runners: Iterable[SourceRunner], on_error: ErrorHandler
) -> Generator[tuple[Session, Sighting]]:
    """Yield each frame's sighting with its session. Each failed input goes to `on_error`.

    A frame whose processing raises has no sighting. Only the first in each file is reported.
    """
    worker_count = count_workers() + 1  # one spare, for while another waits on a network
    failed_session = None
    with ThreadPoolExecutor(worker_count) as pool:
        for runner in runners:
            with closing(runner):
                jobs = (
                    task if isinstance(task, InputError) else (task, runner.start_task(task, pool))
                    for task in runner.read_tasks()
                )
                for job in _read_ahead(jobs, (worker_count + 2) * runner.can_read_ahead):
                    if isinstance(job, InputError):
                        on_error(job)
                        continue
                    task, finish_task = job
                    try:
                        sighting = finish_task()
                    except InputError as error:
                        on_error(error)
                    except Exception as error:
                        if task.session is not failed_session:
                            failed_session = task.session
                            on_error(_to_input_error(task, error))
                    else:
                        yield task.session, sighting


def _to_input_error(task: FrameTask, cause: Exception) -> InputError:
    frame = task.frame
    error = InputError(frame.source or "frames", f"frame {frame.index} failed: {cause!r}")
    error.__cause__ = cause
    return error


def _read_ahead(jobs: Iterable[_Job], search_count: int) -> Iterator[_Job]:
    """Yield `jobs`, having started enough later ones to include about `search_count` searches."""
    buffer: deque[_Job] = deque()
    for job in jobs:
        buffer.append(job)
        while len(buffer) > search_count * _count_frames_per_search(job):
            yield buffer.popleft()
    yield from buffer


def _count_frames_per_search(job: _Job) -> int:
    """Return how many frames of `job`'s source share a search, up to _MAX_FRAMES_PER_SEARCH."""
    if isinstance(job, InputError):
        return 1
    frame, interval_s = job[0].frame, job[0].session.settings.search.interval_s
    if is_independent(frame, interval_s):
        return 1
    max_count = frame.limit_buffered_count(_MAX_FRAMES_PER_SEARCH)
    return min(max(int(interval_s / frame.frame_interval_s), 1), max_count)
