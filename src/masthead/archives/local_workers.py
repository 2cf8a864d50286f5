"""Scans videos on this computer, with one process for each core."""

import ctypes
import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from typing import Any

from masthead.archives.video_task import VideoResult, VideoTask, scan_video
from masthead.lookout import Lookout
from masthead.sources.files import estimate_frame_count

PROGRESS_INTERVAL_S = 0.25
_CONTEXT = multiprocessing.get_context("spawn")  # OpenVINO's threads do not survive a fork
_process_state: dict[str, Any] = {}  # in a worker


class _Worker:
    """A process that scans one video at a time, so that a crash loses only that video."""

    def __init__(self, lookout: Lookout, cores: Sequence[int]) -> None:
        # Pickled here, so that the worker sets its affinity before it loads the models.
        self._lookout_pickle, self._cores = pickle.dumps(lookout), cores
        self.fraction = _CONTEXT.RawValue(ctypes.c_double)  # of the current video
        self._pool: ProcessPoolExecutor | None = None

    def submit_task(self, task: VideoTask) -> Future[VideoResult]:
        self.fraction.value = 0
        arguments = self._lookout_pickle, self._cores, self.fraction
        self._pool = self._pool or ProcessPoolExecutor(1, _CONTEXT, _initialize_process, arguments)
        return self._pool.submit(_scan_in_process, task)

    def kill_process(self) -> None:
        if self._pool:
            self._pool.kill_workers()
        self._pool = None


def scan_locally(
    lookout: Lookout,
    tasks: Sequence[VideoTask],
    max_process_count: int,
    on_progress: Callable[[float], object],
) -> Generator[VideoResult]:
    """Yield each task's result as it completes.

    `on_progress` gets the estimated number of bytes scanned in the videos that are in progress.
    """
    process_count, waiting = min(max_process_count, len(tasks)), deque(tasks)
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    idle = [_Worker(lookout, cores[index::process_count]) for index in range(process_count)]
    running: dict[Future[VideoResult], tuple[_Worker, VideoTask]] = {}
    with ExitStack() as stack:
        for worker in idle:
            stack.callback(worker.kill_process)
        while waiting or running:
            while waiting and idle:
                worker, task = idle.pop(), waiting.popleft()
                running[worker.submit_task(task)] = worker, task
            for future in wait(running, PROGRESS_INTERVAL_S, FIRST_COMPLETED).done:
                worker, task = running.pop(future)
                if error := future.exception():
                    worker.kill_process()
                    is_crash = isinstance(error, BrokenProcessPool)
                    cause = "its worker was killed or crashed" if is_crash else repr(error)
                    yield VideoResult(task, None, cause)
                else:
                    yield future.result()
                idle.append(worker)
            on_progress(sum(w.fraction.value * task.size_bytes for w, task in running.values()))


def _initialize_process(
    lookout_pickle: bytes, cores: Sequence[int], fraction: ctypes.c_double
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if cores:  # every thread pool is then sized for these cores
        os.sched_setaffinity(0, cores)
    _process_state.update(lookout=pickle.loads(lookout_pickle), fraction=fraction)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _scan_in_process(task: VideoTask) -> VideoResult:
    fraction, frame_count = _process_state["fraction"], estimate_frame_count(task.path)

    def record_progress(frame_index: int) -> None:
        fraction.value = min(frame_index / frame_count, 1) if frame_count else 0

    return scan_video(_process_state["lookout"], task, record_progress)
