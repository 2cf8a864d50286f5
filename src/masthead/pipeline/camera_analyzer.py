"""Analyzes one camera's frames: a full search in some, and following in those between."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from masthead.config.settings import Polygon, Settings
from masthead.detection.following import LumaPyramid
from masthead.pipeline.frame_analyzer import FrameAnalyzer, Scene
from masthead.pipeline.lone_lights import Retry, has_lost_light, plan_retry
from masthead.pipeline.scene_follower import SceneFollower
from masthead.pipeline.search_schedule import SearchSchedule, is_independent
from masthead.sources.frame import Frame, Luma
from masthead.sources.health import ImageStatistics, compute_image_statistics
from masthead.tracking.detections import FrameDetections


class _Request(NamedTuple):
    number: int  # of the frame, among those that this analyzer was given
    frame: Frame
    masks: Sequence[Polygon]
    min_score: float


class _State(NamedTuple):
    number: int
    masks: Sequence[Polygon]
    min_score: float
    detections: FrameDetections
    follower: SceneFollower | None  # None if the next frame must be searched
    retry: Retry | None


class CameraAnalyzer:
    """Holds all the state that analysis keeps between frames. Each camera needs its own.

    Results depend only on the frames and the settings, and never on the timing of threads.
    """

    def __init__(self, analyzer: FrameAnalyzer) -> None:
        self._analyzer, self._schedule = analyzer, SearchSchedule()
        self._frame_count = 0
        self._state: _State | None = None

    def analyze_frame(self, frame: Frame, settings: Settings, min_score: float) -> FrameDetections:
        """Return the detections in `frame`, from `min_score` up. Call it in the frames' order."""
        return self.start_frame(frame, settings, min_score)()

    def start_frame(
        self, frame: Frame, settings: Settings, min_score: float, pool: Executor | None = None
    ) -> Callable[[], FrameDetections]:
        """Return the function that completes `analyze_frame`. A due search starts now, on `pool`.

        Several frames may be started before the first is completed, both in the frames' order.
        """

        def submit[T](job: Callable[[], T]) -> Callable[[], T]:
            return pool.submit(job).result if pool else job

        self._frame_count += 1
        masks, interval_s = settings.camera.masks, settings.search.interval_s
        if is_independent(frame, interval_s):
            return submit(lambda: self._analyzer.analyze_image(frame.load(), masks, min_score))
        request = _Request(self._frame_count, frame, masks, min_score)
        if step_s := self._schedule.add_frame(frame, interval_s):
            return partial(self._follow_frame, request, step_s)
        finish_search = submit(partial(self._search_frame, request))
        return lambda: self._keep_state(request, *finish_search())

    def _search_frame(self, request: _Request) -> tuple[FrameDetections, SceneFollower]:
        """Return the result of a full search, and its follower. Thread-safe."""
        _, frame, masks, min_score = request
        scene = self._analyzer.search_image(frame.load(), masks, min_score)
        luma, statistics = _measure_luma(frame)
        return _replace_statistics(scene, statistics), SceneFollower(scene, luma, masks)

    def _follow_frame(self, request: _Request, step_s: float) -> FrameDetections:
        """Return the previous frame's objects as this frame shows them, or else a full search's."""
        (number, frame, masks, min_score), state = request, self._state
        # The state is older if the previous frame raised, or was abandoned after a timeout.
        if state and state.follower and state[:3] == (number - 1, masks, min_score):
            follower, (luma, statistics) = state.follower, _measure_luma(frame)
            if followed := follower.follow_scene(luma, step_s, state.retry and state.retry.circles):
                scene, circles = followed
                if circles:
                    scene = self._analyzer.search_circles(frame.load(), masks, scene, circles)
                    follower = SceneFollower(scene, luma, masks)
                detections = _replace_statistics(scene, statistics)._replace(is_followed=True)
                return self._keep_state(request, detections, follower)
        return self._keep_state(request, *self._search_frame(request))

    def _keep_state(
        self, request: _Request, detections: FrameDetections, follower: SceneFollower
    ) -> FrameDetections:
        """Store `follower` for the frame after that of `request`, and return `detections`."""
        previous, (number, _, masks, min_score) = self._state, request
        is_lost = previous and has_lost_light(previous.detections, detections)
        retry = previous and plan_retry(previous.detections, detections, previous.retry)
        self._state = _State(
            number, masks, min_score, detections, None if is_lost else follower, retry
        )
        return detections


def _replace_statistics(scene: Scene, luma_statistics: ImageStatistics) -> FrameDetections:
    """Return the detections of `scene` with `luma_statistics`. What needs color is the search's."""
    assert scene.detections.statistics
    statistics = luma_statistics._replace(fill_channel=scene.detections.statistics.fill_channel)
    return scene.detections._replace(statistics=statistics)


def _measure_luma(frame: Frame) -> tuple[LumaPyramid, ImageStatistics]:
    """Return the pyramid of `frame`'s luma, and its statistics for the health monitor.

    Searched frames take theirs from luma too, since a freeze is found by comparing frames.
    """
    pixels, _, black, white = planes = (
        frame.load_luma() if frame.load_luma else Luma.from_image(frame.load())
    )
    luma, gain = LumaPyramid(planes), 255 / (white - black)
    thumbnail = cv2.addWeighted(luma.thumbnail, gain, luma.thumbnail, 0, -black * gain)
    image = np.broadcast_to(pixels[..., None], (*pixels.shape, 3))
    return luma, compute_image_statistics(image, cv2.cvtColor(thumbnail, cv2.COLOR_GRAY2RGB))
