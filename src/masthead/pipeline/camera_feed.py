"""One live camera with its analysis and its recording, and the merging of several."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from masthead.config.settings import Settings
from masthead.errors import describe_error
from masthead.inference.backend import count_workers
from masthead.pipeline.analysis_worker import AnalysisWorker
from masthead.pipeline.session import Session
from masthead.sources.capture import Clock
from masthead.sources.frame import Frame
from masthead.sources.live import LiveCamera, create_blank_image
from masthead.storage.recorder import Recorder
from masthead.tracking.detections import FrameDetections

_STOP_TIMEOUT_S = 2.0
_logger = logging.getLogger(__name__)


class AnalyzedFrame(NamedTuple):
    frame: Frame
    settings: Settings  # when its analysis began
    timestamp_ms: int | None  # of its packet
    is_loaded: bool
    detections: FrameDetections | Exception  # the exception that loading or analysis raised


class CameraFeed:
    """Reads `source`, as the camera `name` of `session`. `name` is None for an only camera."""

    def __init__(self, name: str | None, source: str, session: Session, clock: Clock) -> None:
        self.name, self._session = name, session
        settings = session.settings.select_camera(name)
        self.recorder: Recorder | None = None
        with ExitStack() as stack:
            if settings.recorder.folder:
                directory = Path(settings.recorder.folder).expanduser() / (name or "")
                budget_gb = settings.recorder.budget_gb / max(len(settings.cameras), 1)
                self.recorder = stack.enter_context(closing(Recorder(directory, budget_gb, clock)))
            on_packets = self.recorder.record_packets if self.recorder else None
            camera = LiveCamera(
                source,
                clock,
                on_packets,
                settings.camera.certificate_sha256,
                settings.video.decoder,
            )
            self._camera = stack.enter_context(closing(camera))
            self._worker = stack.enter_context(closing(AnalysisWorker(session.analyze_frame)))
            self._resources = stack.pop_all()
        height, width, _ = create_blank_image().shape
        self.size_px = width, height  # of the last image that was loaded
        self.is_stopped = False

    def iter_frames(self, slots: threading.Semaphore | None = None) -> Iterator[AnalyzedFrame]:
        """Analyze and yield the newest frame on each request, until `is_stopped` is set.

        Each analysis holds one of `slots`.
        """
        for captured in self._camera.iter_frames():
            if self.is_stopped:
                return
            frame = replace(captured, camera=self.name).with_cache()
            settings, is_loaded = self._session.settings, False
            result: FrameDetections | Exception
            try:
                self.size_px, is_loaded = frame.load_size_px(), True
                with slots or nullcontext():
                    if self.is_stopped:
                        return
                    result = self._worker.analyze_frame(frame)
            except Exception as error:
                result = error
            yield AnalyzedFrame(frame, settings, self._camera.timestamp_ms, is_loaded, result)

    def close(self) -> None:
        self.is_stopped = True
        self._resources.close()


class FeedMerger:
    """Runs each of `feeds` on its own thread, so that none waits for another.

    A feed takes its next frame only after its last was consumed. So no frame goes stale in a
    queue, and under load the feeds take turns.
    """

    def __init__(self, feeds: Sequence[CameraFeed]) -> None:
        self._results: SimpleQueue[tuple[CameraFeed, AnalyzedFrame | Exception]] = SimpleQueue()
        # Each concurrent analysis compiles its own copy of the models. With at least two slots, one
        # that hangs blocks no other camera.
        self._slots = threading.Semaphore(max(count_workers(), 2))
        self._permits = {feed: threading.Semaphore(0) for feed in feeds}
        self._threads = [
            threading.Thread(target=self._run_feed, args=[feed], daemon=True) for feed in feeds
        ]
        for thread in self._threads:
            thread.start()

    def iter_frames(self) -> Iterator[AnalyzedFrame]:
        """Yield frames as they are ready. If every feed has failed, raise the last error."""
        while True:
            feed, result = self._results.get()
            if isinstance(result, Exception):
                feed.is_stopped = True
                if all(other.is_stopped for other in self._permits):
                    raise result
                _logger.error("the %s camera has stopped: %s", feed.name, describe_error(result))
            else:
                yield result
                self._permits[feed].release()

    def close(self) -> None:
        for feed, permit in self._permits.items():
            feed.is_stopped = True
            permit.release()
        for thread in self._threads:  # native code that is still running at exit can crash
            thread.join(_STOP_TIMEOUT_S / len(self._threads))

    def _run_feed(self, feed: CameraFeed) -> None:
        try:
            for analyzed in feed.iter_frames(self._slots):
                self._results.put((feed, analyzed))
                self._permits[feed].acquire()
                if feed.is_stopped:
                    return
        except Exception as error:
            self._results.put((feed, error))
