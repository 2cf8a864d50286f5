"""Analyzes live images on a thread that the watch can abandon if a detector hangs."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue

from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections

# The first image of each size gets the maximum, because the models are compiled for it.
MIN_TIMEOUT_S, MAX_TIMEOUT_S = 5.0, 20.0
RESTART_DELAY_S = 30.0
MAX_THREADS = 4  # an abandoned thread keeps its memory, and may keep a core busy
_CLOSE_TIMEOUT_S = 2.0

type _RequestQueue = SimpleQueue[tuple[Frame, Future[FrameDetections]] | None]


class AnalysisWorker:
    """Calls `analyze` on a daemon thread, since an executor's would be joined at exit."""

    def __init__(self, analyze: Callable[[Frame], FrameDetections]) -> None:
        self._analyze = analyze
        self._threads: list[threading.Thread] = []
        self._requests = self._start_thread()
        self._pending: Future[FrameDetections] | None = None
        self._started_s = self._last_duration_s = 0.0
        self._known_sizes_px: set[tuple[int, int]] = set()

    def analyze_frame(self, frame: Frame) -> FrameDetections:
        """Return the detections in `frame`, or raise what `analyze` raises.

        Raise TimeoutError if it takes too long, and at once while an earlier call is still running.
        """
        if self._pending and not self._pending.done():
            self._threads = [*filter(threading.Thread.is_alive, self._threads)]
            is_due = time.monotonic() - self._started_s > RESTART_DELAY_S
            if not is_due or len(self._threads) >= MAX_THREADS:
                raise TimeoutError("the analysis of an earlier frame has not ended")
            self._requests.put(None)
            self._requests = self._start_thread()
        # A computer that is always slower than MIN_TIMEOUT_S must still get detections.
        timeout_s = min(max(MIN_TIMEOUT_S, 2 * self._last_duration_s), MAX_TIMEOUT_S)
        if (size_px := frame.load_size_px()) not in self._known_sizes_px:
            self._known_sizes_px.add(size_px)
            timeout_s = MAX_TIMEOUT_S
        self._pending, self._started_s = Future(), time.monotonic()
        self._requests.put((frame, self._pending))
        if not wait([self._pending], timeout_s).done:
            raise TimeoutError(f"the analysis of a frame took over {timeout_s:.0f} s")
        return self._pending.result()

    def close(self) -> None:
        self._requests.put(None)
        if self._pending:  # native code that is still running at exit can crash the process
            wait([self._pending], _CLOSE_TIMEOUT_S)

    def _start_thread(self) -> _RequestQueue:
        """Start a thread, and return its request queue. None in the queue ends it."""
        requests: _RequestQueue = SimpleQueue()
        thread = threading.Thread(target=self._serve_requests, args=[requests], daemon=True)
        self._threads.append(thread)
        thread.start()
        return requests

    def _serve_requests(self, requests: _RequestQueue) -> None:
        for frame, future in iter(requests.get, None):
            started_s = time.monotonic()
            try:
                detections = self._analyze(frame)
            except Exception as error:
                future.set_exception(error)
            else:
                self._last_duration_s = time.monotonic() - started_s
                future.set_result(detections)
