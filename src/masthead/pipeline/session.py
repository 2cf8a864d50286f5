"""The frame API: a session that takes images."""

import math
from typing import Literal

import cv2

from masthead.arrays import Array
from masthead.config.settings import Settings
from masthead.nmea.receiver import SensorSnapshot
from masthead.pipeline.camera_analyzer import CameraAnalyzer
from masthead.pipeline.detection_session import DetectionSession
from masthead.pipeline.frame_analyzer import FrameAnalyzer
from masthead.report import OwnShip, Report
from masthead.sources.color_conversion import to_rgb_image
from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections

MAX_CAMERA_LAG_S = 5.0  # by which a frame may precede another camera's last frame


class Session(DetectionSession):
    """Turns consecutive images into reports. Get one from `Lookout.create_session`."""

    def __init__(self, analyzer: FrameAnalyzer, settings: Settings, min_score: float) -> None:
        super().__init__(settings)
        self.analyzer, self.min_score = analyzer, min_score
        self._camera_analyzers: dict[str | None, CameraAnalyzer] = {}

    def get_camera_analyzer(self, name: str | None) -> CameraAnalyzer:
        """Return the analyzer of the camera `name`. Each camera's thread may call this."""
        if name not in self._camera_analyzers:
            self._camera_analyzers[name] = CameraAnalyzer(self.analyzer)
        return self._camera_analyzers[name]

    def process_frame(
        self,
        image: Array,
        time_s: float,
        own_ship: OwnShip | None = None,
        color_order: Literal["rgb", "bgr"] = "rgb",
        camera: str | None = None,
    ) -> Report:
        """Return the report for `image`, with its tracks, advice and alarms.

        `image` is a uint8 or uint16 array: grey, or with 3 or 4 channels in `color_order`.
        `time_s` is its capture time in seconds, on any clock that does not run backwards.
        `own_ship` holds the instrument readings at that time. With `[[cameras]]`, `camera` names
        the one that took it. An invalid argument raises ValueError or TypeError, and leaves the
        session unchanged.
        """
        camera = self._resolve_camera(camera)
        self._validate_time(time_s, camera)
        if color_order not in ("rgb", "bgr"):
            raise ValueError(f"color_order must be 'rgb' or 'bgr', not {color_order!r}")
        snapshot = to_snapshot(own_ship)
        rgb_image = to_rgb_image(image)
        if color_order == "bgr":
            rgb_image = cv2.cvtColor(rgb_image, cv2.COLOR_BGR2RGB)
        frame_count = self._cameras.get_clock(camera).frame_count
        frame = Frame(None, lambda: rgb_image, frame_count, float(time_s), camera=camera)
        return self.create_report(frame, self.analyze_frame(frame), snapshot)

    def analyze_frame(self, frame: Frame) -> FrameDetections:
        """Return the detections in `frame`, which follows its camera's previous frame."""
        settings = self.settings.select_camera(frame.camera)
        return self.get_camera_analyzer(frame.camera).analyze_frame(frame, settings, self.min_score)

    def analyze_image(self, image: Array) -> FrameDetections:
        """Return the detections in an RGB `image`, under this session's settings. Thread-safe."""
        return self.analyzer.analyze_image(image, self.settings.camera.masks, self.min_score)

    def _resolve_camera(self, name: str | None) -> str | None:
        """Return `name`, or that of the only one of `[[cameras]]`. Raise ValueError if neither."""
        names = self.settings.camera_names
        if name is not None:
            return self.settings.get_camera(name).name
        if len(names) > 1:
            raise ValueError(f"camera must name one of {', '.join(names)}")
        return names[0] if names else None

    def _validate_time(self, time_s: float, camera: str | None) -> None:
        if not math.isfinite(time_s):
            raise ValueError(f"time_s must be a finite number of seconds, not {time_s}")
        for name in {camera, *self.settings.camera_names}:
            last_s = self._cameras.get_clock(name).last_timestamp_s
            if last_s is not None and time_s < last_s - MAX_CAMERA_LAG_S * (name != camera):
                raise ValueError(
                    f"time_s ran backwards, from {last_s} to {time_s}:"
                    " use one monotonic clock, and a new session for each video"
                )


def to_snapshot(own_ship: OwnShip | None) -> SensorSnapshot | None:
    """Return a snapshot that has only the caller's `own_ship`."""
    if own_ship is None:
        return None
    if not isinstance(own_ship, OwnShip):
        raise TypeError(f"own_ship must be a masthead.OwnShip, not {type(own_ship).__name__}")
    return SensorSnapshot(own_ship, [])
