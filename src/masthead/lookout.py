"""The public entry point."""

import os
import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

from PIL.Image import Image

from masthead.arrays import Array
from masthead.colregs import Status
from masthead.config.settings import Settings
from masthead.detection.light_detections import LightDetections
from masthead.errors import InputError
from masthead.inference.factory import create_backend
from masthead.nmea.logs import read_log
from masthead.nmea.sentences import TimestampedLine
from masthead.outputs.plotter import PlotterSink
from masthead.pipeline.detection_session import DetectionSession
from masthead.pipeline.execution import ErrorHandler, run_sources
from masthead.pipeline.file_runner import Source
from masthead.pipeline.frame_analyzer import AnalyzerConfig, FrameAnalyzer, Model
from masthead.pipeline.queued_sink import queue_sinks
from masthead.pipeline.runner import OwnShipReader, RunOptions
from masthead.pipeline.sensors import NmeaLogSource
from masthead.pipeline.session import Session, to_snapshot
from masthead.pipeline.sink import ReportSink, Sighting
from masthead.pipeline.source_resolution import (
    create_runners,
    has_recording,
    is_live,
    list_camera_sources,
)
from masthead.report import DEFAULT_MIN_SCORE, OwnShip, Report
from masthead.sources.color_conversion import to_rgb_image
from masthead.sources.frame import Frame
from masthead.sources.hardware_decoding import validate_decoder
from masthead.sources.images import read_image
from masthead.sources.live import create_blank_image

type FilePath = str | os.PathLike[str]


def _raise_error(error: InputError) -> None:
    raise error


class Lookout:
    """Finds vessels by their hulls and their lights, and keeps a watch on them.

    `own` and `fov` override the values in `config`. Each model is a shipped model's name, or a
    path. `distant_model` defaults to "distant" with the shipped hull models, and else to none.
    `verifier_model` defaults to "verifier" if both of those models are the shipped ones.
    `backend` is "openvino" or "onnxruntime", and runs every model on its `device`.
    `search_interval` overrides `search.interval_s`: the seconds between a video's full searches.
    `decoder` overrides `video.decoder`: a hardware video decoder, which must be present.
    """

    def __init__(
        self,
        *,
        own: Status | str | None = None,
        fov: float | None = None,
        config: FilePath | Settings | None = None,
        min_score: float = DEFAULT_MIN_SCORE,
        hull_model: Model = "hull",
        distant_model: Model | None = None,
        verifier_model: Model | None = None,
        spot_model: Model = "spots",
        light_model: Model = "lights",
        identifier: Model = "identifier",
        backend: str = "openvino",
        device: str = "CPU",
        search_interval: float | None = None,
        decoder: str | None = None,
    ) -> None:
        if not 0 <= min_score <= 1:
            raise ValueError(f"min_score must be from 0 to 1, not {min_score}")
        if not isinstance(config, Settings):
            config = Settings() if config is None else Settings.read(config)
        if own is not None:
            config = config.with_changes(own={"status": own})
        if fov is not None:
            config = config.with_changes(camera={"fov_deg": fov})
        if search_interval is not None:
            config = config.with_changes(search={"interval_s": search_interval})
        if decoder is not None:
            config = config.with_changes(video={"decoder": decoder})
        if config.video.decoder:
            validate_decoder(config.video.decoder)
        is_shipped_hull = hull_model in ("hull", "hull-large")
        # The verifier knows only what the shipped detectors find, and would reject other objects.
        is_verified = is_shipped_hull and distant_model in (None, "distant")
        models = AnalyzerConfig(
            hull_model=hull_model,
            distant_model=distant_model or ("distant" if is_shipped_hull else None),
            verifier_model=verifier_model or ("verifier" if is_verified else None),
            spot_model=spot_model,
            light_model=light_model,
            identifier=identifier,
            backend=create_backend(backend, device),
        )
        self._initialize_state(FrameAnalyzer(models), config, min_score)

    def _initialize_state(
        self, analyzer: FrameAnalyzer, settings: Settings, min_score: float
    ) -> None:
        self.analyzer, self.settings, self.min_score = analyzer, settings, min_score
        self._lock = threading.Lock()
        self._sessions: WeakSet[Session] = WeakSet()
        # It outlives its source, so that the last report's alarms can still be acknowledged.
        self._last_session: Session | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_analyzer, (self.analyzer, self.settings, self.min_score)

    @classmethod
    def from_analyzer(cls, analyzer: FrameAnalyzer, settings: Settings, min_score: float) -> Self:
        """Return a lookout that uses the models that `analyzer` has already loaded."""
        lookout = cls.__new__(cls)
        lookout._initialize_state(analyzer, settings, min_score)
        return lookout

    def with_settings(self, settings: Settings, *, min_score: float | None = None) -> Self:
        """Return an independent lookout that shares only the models."""
        min_score = self.min_score if min_score is None else min_score
        return self.from_analyzer(self.analyzer, settings, min_score)

    @property
    def active_settings(self) -> Settings:
        """Those of the source last watched. A replay's differ from `settings`."""
        return (self._last_session or self).settings

    def create_session(self) -> Session:
        """Return a new session, for frames that come from the caller's own code."""
        with self._lock:
            session = Session(self.analyzer, self.settings, self.min_score)
            self._sessions.add(session)
        return session

    def change(self, **sections: Any) -> None:
        """Change settings from the next frame on, as in `change(own={"status": "sailing"})`."""
        with self._lock:
            settings, sessions = self.settings.with_changes(**sections), list(self._sessions)
            for session in sessions:
                session.settings.with_changes(**sections)  # an invalid change affects none
            for session in sessions:
                session.change(**sections)
            self.settings = settings

    def acknowledge(self, contact: int | None = None, *, alarm: int | None = None) -> int:
        """Silence the alarm with id `alarm`, those of `contact`, or all. Return how many."""
        with self._lock:
            sessions = list(self._sessions)
        return sum(session.acknowledge(contact, alarm=alarm) for session in sessions)

    def apply_acknowledgements(self, report: Report) -> Report:
        """Return a recent `report` of `sightings`, with the acknowledgements made since."""
        if not (session := self._last_session):
            return report
        return replace(report, alarms=[session.alarms.refresh_alarm(a) for a in report.alarms])

    def look(self, picture: FilePath | Array | Image, own_ship: OwnShip | None = None) -> Report:
        """Return the report for one image alone: a file, an RGB or grey array, or a PIL image."""
        if isinstance(picture, str | os.PathLike):
            source, image = os.fspath(picture), read_image(Path(picture))
        else:
            source, image = None, to_rgb_image(picture)
        session = Session(self.analyzer, self.settings, self.min_score)
        frame, detections = Frame(source, lambda: image), session.analyze_image(image)
        return session.create_report(frame, detections, to_snapshot(own_ship))

    def read_lights(self, lights: LightDetections, size_px: tuple[int, int]) -> Report:
        """Return the report for `lights` that are already located in an image of `size_px`."""
        detections = self.analyzer.analyze_lights(lights, size_px, self.min_score)
        session = DetectionSession(self.settings)
        return session.create_report(Frame(None, create_blank_image), detections)

    def watch(
        self,
        *sources: Source,
        on_error: ErrorHandler = _raise_error,
        own_ship: OwnShipReader | None = None,
        nmea: FilePath | Iterable[TimestampedLine] | None = None,
        ttm: Sequence[str] = (),
        mqtt: str | None = None,
        webhooks: Sequence[str] = (),
        sinks: Sequence[ReportSink] = (),
        camera: str | None = None,
    ) -> Generator[Report]:
        """Yield the report of each sighting. The parameters are those of `sightings`."""
        sightings = self.sightings(
            *sources,
            on_error=on_error,
            own_ship=own_ship,
            nmea=nmea,
            ttm=ttm,
            mqtt=mqtt,
            webhooks=webhooks,
            sinks=sinks,
            camera=camera,
        )
        with closing(sightings):
            yield from (sighting.report for sighting in sightings)

    def sightings(
        self,
        *sources: Source,
        on_error: ErrorHandler = _raise_error,
        own_ship: OwnShipReader | None = None,
        nmea: FilePath | Iterable[TimestampedLine] | None = None,
        ttm: Sequence[str] = (),
        mqtt: str | None = None,
        webhooks: Sequence[str] = (),
        sinks: Sequence[ReportSink] = (),
        camera: str | None = None,
    ) -> Generator[Sighting]:
        """Yield every frame of images, directories, videos and recordings, or a camera's newest.

        With no `sources`, they are those of `[[cameras]]`. `camera` names one of these: the only
        one to watch or replay, or the one that took `sources`.
        An unreadable file raises InputError, unless `on_error` takes it so that the rest go on.
        `own_ship` is called with each frame, for the instrument readings at its time. `nmea` is a
        log that starts with the video, and `ttm` lists the plotter addresses to send targets to.
        Events go to the URLs `mqtt` and `webhooks`, which for a camera default to the settings.
        For files, each of `sinks` gets a sighting before it is yielded. For a camera, each has its
        own queue and thread, and its failure is an alarm.
        """
        log = read_log(Path(nmea)) if isinstance(nmea, str | os.PathLike) else nmea
        log_source = None if log is None else NmeaLogSource(log)
        cameras = {} if sources else list_camera_sources(self.settings, camera)
        is_camera, queued_sinks = is_live(sources, cameras), []

        def create_session() -> Session:
            session = self.create_session()
            session.watched_cameras = [] if camera is None else [camera]
            return session

        with ExitStack() as stack:
            if addresses := ttm or (is_camera and self.settings.nmea.outputs):
                plotter = PlotterSink(addresses, self.settings.nmea.target_numbers)
                sinks = [stack.enter_context(closing(plotter)), *sinks]
            if is_camera:
                mqtt = mqtt or self.settings.mqtt.url
                webhooks = webhooks or self.settings.webhooks.urls
            if mqtt or webhooks:
                from masthead.integrations.connections import open_event_sinks

                prefix = self.settings.mqtt.discovery_prefix
                event_sinks = open_event_sinks(mqtt, prefix, webhooks, on_error)
                sinks = [*stack.enter_context(event_sinks), *sinks]
            start_signalk = None
            if is_camera and self.settings.signalk.url and not log_source:
                from masthead.integrations.signalk.client import SignalKClient

                client = SignalKClient(self.settings, lambda alarm: self.acknowledge(alarm=alarm))
                sinks, start_signalk = [stack.enter_context(closing(client)), *sinks], client.start
            if is_camera:
                sinks = queued_sinks = stack.enter_context(queue_sinks(sinks))
            is_replay = camera and has_recording(sources)  # which has settings of its own
            rate_hz = self.settings.select_camera(None if is_replay else camera).camera.rate_hz
            options = RunOptions(
                create_session,
                own_ship,
                log_source,
                queued_sinks,
                rate_hz,
                start_signalk,
                decoder=self.settings.video.decoder,
                camera=camera,
            )
            runners = create_runners(sources, cameras, options)
            for session, sighting in stack.enter_context(closing(run_sources(runners, on_error))):
                self._last_session = session
                for sink in sinks:
                    sink.write(sighting)
                yield sighting
