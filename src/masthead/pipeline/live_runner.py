"""Runs live cameras, with the ship's NMEA links and the recorder."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from masthead.alarms.equipment import Faults
from masthead.alarms.manager import AlarmMessage
from masthead.config.settings import Settings
from masthead.nmea.receiver import SensorSnapshot
from masthead.nmea.sentences import TimestampedLine
from masthead.nmea.transports import Address
from masthead.pipeline.camera_feed import AnalyzedFrame, CameraFeed, FeedMerger
from masthead.pipeline.runner import FrameTask, RunOptions, SourceRunner
from masthead.pipeline.sensors import NmeaLinkSource, NmeaSource
from masthead.pipeline.sink import Sighting
from masthead.report import AlarmCause, Report
from masthead.sources.capture import Clock
from masthead.sources.frame import Frame
from masthead.sources.live import create_blank_image
from masthead.storage.segments import FrameRecord, WatchPosition
from masthead.tracking.detections import FrameDetections

_DETECTION_FAULT = AlarmMessage(
    "The detector has failed", "the camera's picture is not being searched. Keep a lookout by eye."
)
_NMEA_FAULT = AlarmMessage("The NMEA feed cannot be read", "no heading, AIS or radar.")
_OWN_SHIP_FAULT = AlarmMessage("The program that supplies own ship's readings has failed")
_TRACKING_FAULT = AlarmMessage(
    "Tracking has failed", "there will be no new alarm from any sensor. Keep a lookout by eye."
)
_FAULTS_BY_SEVERITY = (_OWN_SHIP_FAULT, _NMEA_FAULT, _DETECTION_FAULT, _TRACKING_FAULT)
_logger = logging.getLogger(__name__)


class LiveRunner(SourceRunner):
    """Reads no frame ahead, since a frame that waited would be stale.

    An exception in any stage of a frame is a `detector` alarm, and the other stages go on.
    """

    def __init__(self, sources: Mapping[str | None, str], options: RunOptions) -> None:
        """`sources` are the cameras' addresses, by name."""
        super().__init__(options)
        self._session, self._clock = options.create_session(), Clock()
        settings = self._session.settings
        self._nmea: NmeaSource | None = options.log
        addresses = [] if options.log else [Address.parse(text) for text in settings.nmea.inputs]
        with ExitStack() as stack:
            self._feeds = {
                name: stack.enter_context(
                    closing(CameraFeed(name, url, self._session, self._clock))
                )
                for name, url in sources.items()
            }
            if addresses or options.start_signalk:
                links = NmeaLinkSource(addresses, self._clock, options.start_signalk)
                self._nmea = stack.enter_context(closing(links))
            first, *others = self._feeds.values()
            merger = stack.enter_context(closing(FeedMerger([first, *others]))) if others else None
            self._frames = (merger or first).iter_frames()
            self._resources = stack.pop_all()
        self._analyzed: AnalyzedFrame | None = None  # of the current task
        self._fault: AlarmMessage | None = None  # of this frame's worst failed stage
        self._failed_cameras: set[str | None] = set()  # whose last frame was not searched
        self._logged_errors: set[tuple[AlarmMessage, type]] = set()
        self._report_count = self._line_count = 0
        self._unrecorded_lines: dict[str | None, list[TimestampedLine]] = defaultdict(list)

    def read_tasks(self) -> Iterator[FrameTask]:
        for analyzed in self._frames:
            self._analyzed = analyzed
            yield FrameTask(analyzed.frame, self._session, self._nmea)

    def start_task(self, task: FrameTask, pool: Executor) -> Callable[[], Sighting]:
        assert self._analyzed
        return partial(self._process_task, task, self._analyzed)

    def _process_task(self, task: FrameTask, analyzed: AnalyzedFrame) -> Sighting:
        frame, settings = analyzed.frame, self._session.settings
        cameras = (
            item.select_camera(frame.camera).camera for item in (settings, analyzed.settings)
        )
        if len(set(cameras)) > 1:  # a replay must analyze it with the same masks
            settings = analyzed.settings
        image, detections, snapshot, self._fault = None, None, None, None
        self._failed_cameras.discard(frame.camera)
        with self._contain_errors(_DETECTION_FAULT, frame):
            if isinstance(analyzed.detections, Exception):
                raise analyzed.detections
            detections = analyzed.detections
        with self._contain_errors(_NMEA_FAULT, frame):
            snapshot = task.read_sensors(settings)
        with self._contain_errors(_OWN_SHIP_FAULT, frame):
            snapshot = self._add_own_ship(frame, snapshot)
        report = self._create_report(frame, detections, snapshot, settings)
        if not analyzed.is_loaded:
            image, report.width, report.height = create_blank_image(), None, None
        if not frame.lost:
            report.age_s = round(max(self._clock() - (frame.time_s or 0), 0), 3)
        self._record_report(analyzed._replace(settings=settings), report)
        return Sighting(frame, image, report)

    def _record_report(self, analyzed: AnalyzedFrame, report: Report) -> None:
        """Record `report` with all NMEA lines since its camera's last, so a run stands alone."""
        frame, session = analyzed.frame, self._session
        if not (recorder := self._feeds[frame.camera].recorder):
            return
        new_lines = self._nmea.last_lines if self._nmea else []
        for name, feed in self._feeds.items():
            self._unrecorded_lines[name] += [] if feed.is_stopped else new_lines
        lines = self._unrecorded_lines.pop(frame.camera)
        self._line_count += len(new_lines)
        position = WatchPosition(self._report_count, self._line_count, len(self._feeds))
        self._report_count += 1
        record = FrameRecord(
            frame,
            lines if self._nmea else None,
            session.last_acknowledgements,
            analyzed.settings,
            session.min_score,
            position if frame.camera else None,
        )
        recorder.record_frame(record, analyzed.timestamp_ms, report)

    def _create_report(
        self,
        frame: Frame,
        detections: FrameDetections | None,
        snapshot: SensorSnapshot | None,
        settings: Settings,
    ) -> Report:
        """Return the full report, else one without the camera, else only the active alarms."""
        session, faults = self._session, self._list_equipment_faults()

        def list_faults() -> Faults:
            fault = self._fault
            if self._failed_cameras and fault is not _TRACKING_FAULT:
                fault = _describe_detection_fault(self._failed_cameras)
            return {**faults, "detector": fault} if fault else faults

        if detections is not None:
            with self._contain_errors(_DETECTION_FAULT, frame):
                return session.create_report(frame, detections, snapshot, list_faults(), settings)
        with self._contain_errors(_TRACKING_FAULT, frame):
            detections = FrameDetections(self._feeds[frame.camera].size_px, has_failed=True)
            return session.create_report(frame, detections, snapshot, list_faults(), settings)
        return session.create_fault_report(frame, list_faults())

    @contextmanager
    def _contain_errors(self, fault: AlarmMessage, frame: Frame) -> Iterator[None]:
        """Turn an exception in `frame` into `fault`. Each kind of exception is logged once."""
        try:
            yield
        except Exception as error:
            self._fault = max(self._fault or fault, fault, key=_FAULTS_BY_SEVERITY.index)
            if fault is _DETECTION_FAULT:
                self._failed_cameras.add(frame.camera)
            if (key := (fault, type(error))) not in self._logged_errors:
                self._logged_errors.add(key)
                _logger.exception("%s: %r", fault.title, error)

    def _list_equipment_faults(self) -> Faults:
        faults: dict[AlarmCause, AlarmMessage] = {}
        errors = {
            name: message
            for name, feed in self._feeds.items()
            if feed.recorder and (message := feed.recorder.error_message)
        }
        if errors:
            scope = "" if len(errors) == len(self._feeds) else f" from {_format_names(errors)}"
            detail = f"{next(iter(errors.values()))}."
            faults["recorder"] = AlarmMessage(f"Nothing is being recorded{scope}", detail)
        causes = [(sink.name, sink.poll_fault()) for sink in self._options.queued_sinks]
        if details := [f"{name} ({cause})" for name, cause in causes if cause]:
            faults["output"] = AlarmMessage("An output has failed", f"check {', '.join(details)}.")
        return faults

    def close(self) -> None:
        self._resources.close()


def _format_names(cameras: Collection[str | None]) -> str:
    *others, last = sorted(filter(None, cameras))
    return f"the {', '.join(others)} and {last} cameras" if others else f"the {last} camera"


def _describe_detection_fault(cameras: Collection[str | None]) -> AlarmMessage:
    if None in cameras:
        return _DETECTION_FAULT
    detail = f"no picture from {_format_names(cameras)} is being searched. Keep a lookout by eye."
    return _DETECTION_FAULT._replace(detail=detail)
