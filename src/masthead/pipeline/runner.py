"""The base of the runners, each of which connects one kind of source to sessions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

from masthead.config.settings import Settings
from masthead.errors import InputError
from masthead.nmea.receiver import SensorSnapshot
from masthead.pipeline.queued_sink import QueuedSink
from masthead.pipeline.sensors import NmeaLogSource, SensorSource, SignalKStarter
from masthead.pipeline.session import Session, to_snapshot
from masthead.pipeline.sink import Sighting
from masthead.report import OwnShip
from masthead.sources.frame import Frame

type OwnShipReader = Callable[[Frame], OwnShip | None]


@dataclass(frozen=True)
class RunOptions:
    """What one call of `Lookout.sightings` connects, apart from what the settings do."""

    create_session: Callable[[], Session]
    read_own_ship: OwnShipReader | None = None
    log: NmeaLogSource | None = None
    queued_sinks: Sequence[QueuedSink] = ()  # of a live camera, whose faults are alarms
    raw_rate_hz: float | None = None  # for files that have no timestamps
    start_signalk: SignalKStarter | None = None  # for a live camera
    decoder: str | None = None  # a hardware decoder, for files
    camera: str | None = None  # the only one of `[[cameras]]` to watch


class FrameTask(NamedTuple):
    frame: Frame
    session: Session
    sensors: SensorSource | None = None

    def read_sensors(self, settings: Settings) -> SensorSnapshot | None:
        """Return the sensors' readings at the frame's time. Call it once for each frame."""
        frame = self.frame
        time_s = frame.index * frame.frame_interval_s if frame.time_s is None else frame.time_s
        settings = settings.select_camera(frame.camera)
        return self.sensors.get_snapshot(time_s, settings) if self.sensors else None


class SourceRunner(ABC):
    # Whether a frame may be analyzed before the previous frame has been reported.
    can_read_ahead = False

    def __init__(self, options: RunOptions) -> None:
        self._options = options

    @abstractmethod
    def read_tasks(self) -> Iterator[FrameTask | InputError]:
        """Yield the frames in order. An error is yielded too, after the frames before it."""

    def start_task(self, task: FrameTask, pool: Executor) -> Callable[[], Sighting]:
        """Start analyzing `task`, and return the function that waits for it and reports it."""
        frame, session = task.frame.with_cache(), task.session
        finish_analysis = session.get_camera_analyzer(frame.camera).start_frame(
            frame, session.settings.select_camera(frame.camera), session.min_score, pool
        )

        def finish_task() -> Sighting:
            detections, settings = finish_analysis(), session.settings
            snapshot = self._add_own_ship(frame, task.read_sensors(settings))
            report = session.create_report(frame, detections, snapshot, settings=settings)
            return Sighting(frame, None, report)

        return finish_task

    def close(self) -> None:  # noqa: B027 (most runners hold no resource)
        """Release the source."""

    def _add_own_ship(self, frame: Frame, snapshot: SensorSnapshot | None) -> SensorSnapshot | None:
        """Return `snapshot` with the readings of the caller's `own_ship` function, if any."""
        read_own_ship = self._options.read_own_ship
        if read_own_ship and (supplied := to_snapshot(read_own_ship(frame))):
            return snapshot._replace(own=supplied.own) if snapshot else supplied
        return snapshot
