"""The state of one watch: tracks, encounters and alarms."""

import threading
from collections.abc import Sequence
from itertools import count
from typing import Any

from masthead.alarms.collisions import CollisionMonitor
from masthead.alarms.distress import DistressMonitor
from masthead.alarms.equipment import EquipmentMonitor, Faults, list_feed_faults
from masthead.alarms.manager import AlarmManager
from masthead.alarms.zones import ZoneMonitor
from masthead.classification.results import LightClassification
from masthead.collision.assessor import CollisionAssessor
from masthead.config.settings import Settings
from masthead.detection.hulls import Hull
from masthead.detection.light_detections import LightDetections
from masthead.fusion.fuser import Fuser
from masthead.nmea.receiver import SensorSnapshot
from masthead.pipeline.camera_array import CameraArray
from masthead.pipeline.contacts import build_contact, build_lights
from masthead.pipeline.detection_merging import merge_detections
from masthead.pipeline.passages import PassageMonitor
from masthead.report import Acknowledgement, Event, OwnShip, Report, format_utc
from masthead.sources.frame import Frame
from masthead.sources.live import create_blank_image
from masthead.tracking.detections import FrameDetections

_EMPTY_SNAPSHOT = SensorSnapshot(OwnShip(), [])
# GPS time arrives with latency, so the computer's clock is used while they agree this well.
MAX_CLOCK_DIFFERENCE_S = 2.0


class DetectionSession:
    """Turns the detections of consecutive frames into reports. It runs no network.

    With several cameras, each frame names its own, and each report covers them all.
    Frames must come from one thread at a time. Any thread may call `acknowledge` and `change`.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.watched_cameras: Sequence[str] = ()  # if only some of `settings.cameras` give frames
        self.alarms = AlarmManager()
        # Those that took effect between the last two reports, for the recorder.
        self.last_acknowledgements: list[Acknowledgement] = []
        self._acknowledgements: list[Acknowledgement] = []
        self._lock = threading.Lock()
        ids = count(1)
        self._cameras, self._fuser = CameraArray(ids), Fuser(ids)
        self._assessor = CollisionAssessor()
        self._collisions, self._zones = CollisionMonitor(self.alarms), ZoneMonitor()
        self._equipment, self._passages = EquipmentMonitor(), PassageMonitor()
        self._distress = DistressMonitor(self.alarms)
        self._unreported_events: list[Event] = []  # of a report whose creation raised

    def acknowledge(self, contact: int | None = None, *, alarm: int | None = None) -> int:
        """Silence the alarm with id `alarm`, those of `contact`, or all. Return how many."""
        selection = Acknowledgement(contact, alarm)
        with self._lock:
            if silenced_count := self.alarms.acknowledge(selection):
                self._acknowledgements.append(selection)
            return silenced_count

    def change(self, **sections: Any) -> None:
        """Change settings from the next frame on, as in `change(own={"status": "sailing"})`."""
        with self._lock:
            self.settings = self.settings.with_changes(**sections)

    def create_report(
        self,
        frame: Frame,
        detections: FrameDetections,
        snapshot: SensorSnapshot | None = None,
        faults: Faults | None = None,
        settings: Settings | None = None,
    ) -> Report:
        """Advance the session by `frame`, and return its report.

        `faults` are those of equipment that the caller operates. `settings` default to the current.
        """
        settings, sensors = settings or self.settings, snapshot or _EMPTY_SNAPSHOT
        if sensors.own_status and sensors.own_status.status != settings.own.status:
            own_settings = settings.own.model_copy(update={"status": sensors.own_status.status})
            settings = settings.model_copy(update={"own": own_settings})
        names = self._list_cameras(frame, settings)
        zones = {name: settings.select_camera(name).zones for name in names}
        settings = settings.select_camera(frame.camera)
        step_s = self._cameras.advance_clock(frame)
        time_s, utc_s, own = self._cameras.time_s, _select_utc_s(frame, sensors), sensors.own
        if settings.shore:
            own = settings.shore.to_own_ship(own.position)
        alarmed_ids = self._fuser.get_alarmed_camera_ids()
        # A file's creation time may be that of an edit, so it cannot tell day from night.
        trusted_utc_s = utc_s if frame.live else sensors.utc_s
        detections, groups = self._cameras.update_cameras(
            frame, detections, settings, own, trusted_utc_s, alarmed_ids
        )
        cameras = self._cameras.list_health(names)
        health = {name: camera.reported for name, camera in cameras.items()}
        camera_faults = {name: camera.alarmed for name, camera in cameras.items()}
        tracks = self._fuser.fuse_tracks(time_s, groups, sensors)
        self._assessor.assess_tracks(time_s, tracks, settings, own)
        contacts = {track: build_contact(track) for track in tracks}
        self._unreported_events += self._passages.update_passages(
            time_s, contacts, settings.lines, detections.size_px
        )
        faults = {**list_feed_faults(sensors.status, sensors.own_status), **(faults or {})}
        with self._lock:
            self.last_acknowledgements, self._acknowledgements = self._acknowledgements, []
            requests = [
                *self._collisions.update_conditions(time_s, step_s, tracks, settings.limits),
                *self._zones.update_conditions(time_s, tracks, zones, health),
                *self._distress.update_conditions(time_s, tracks, sensors.unlocated_beacons),
                *self._equipment.update_conditions(time_s, faults, camera_faults),
            ]
            alarms, events = self.alarms.update_alarms(time_s, requests)
        self._unreported_events += events
        return Report(
            source=frame.source,
            camera=frame.camera,
            frame=frame.index,
            time_s=frame.time_s,
            utc=None if utc_s is None else format_utc(utc_s),
            width=None if frame.lost else detections.size_px[0],
            height=None if frame.lost else detections.size_px[1],
            health=health[frame.camera] or "lost",
            camera_health={name: value for name, value in health.items() if name} or None,
            dropped=frame.dropped,
            lights=build_lights(detections, tracks),
            unread_lights=detections.unread_light_count,
            contacts=sorted(contacts.values(), key=lambda contact: -contact.score),
            own_ship=snapshot.own if snapshot else None,
            own_status=sensors.own_status,
            nmea=sensors.status,
            alarms=alarms,
            events=self._pop_events(),
        )

    def create_fault_report(self, frame: Frame, faults: Faults) -> Report:
        """Return a report with only the active alarms and `faults`, for when tracking raises."""
        with self._lock:
            self.last_acknowledgements, self._acknowledgements = self._acknowledgements, []
            requests = self._equipment.update_conditions(self._cameras.time_s, faults, {})
            alarms, events = self.alarms.update_process_alarms(self._cameras.time_s, requests)
        names = self._list_cameras(frame, self.settings)
        return Report(
            source=frame.source,
            camera=frame.camera,
            frame=frame.index,
            time_s=frame.time_s,
            utc=None if frame.utc_s is None else format_utc(frame.utc_s),
            width=None,
            height=None,
            health="lost" if frame.lost else "blind",
            camera_health={name: "blind" for name in names if name} or None,
            lights=[],
            contacts=[],
            alarms=alarms,
            events=[*self._pop_events(), *events],
        )

    def _list_cameras(self, frame: Frame, settings: Settings) -> Sequence[str | None]:
        """Return the names of the cameras that are watched along with that of `frame`."""
        return [None] if frame.camera is None else self.watched_cameras or settings.camera_names

    def _pop_events(self) -> list[Event]:
        events, self._unreported_events = self._unreported_events, []
        return events


def create_image_report(
    hulls: Sequence[Hull],
    lights: LightDetections,
    classifications: Sequence[LightClassification],
    min_score: float,
    size_px: tuple[int, int],
) -> Report:
    """Return the report for one image, from the outputs of any detectors and classifier."""
    detections = merge_detections(hulls, lights, classifications, min_score, size_px)
    frame_detections = FrameDetections(size_px, detections, lights, min_score=min_score)
    return DetectionSession(Settings()).create_report(
        Frame(None, create_blank_image), frame_detections
    )


def _select_utc_s(frame: Frame, snapshot: SensorSnapshot) -> float | None:
    clock_s, gps_s = frame.utc_s, snapshot.utc_s
    if gps_s is None:
        return clock_s
    is_agreed = frame.live and abs(gps_s - (clock_s or 0)) < MAX_CLOCK_DIFFERENCE_S
    return clock_s if is_agreed else gps_s
