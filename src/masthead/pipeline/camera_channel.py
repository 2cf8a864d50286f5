"""The state that belongs to one camera: its health and its tracks."""

from collections import deque
from collections.abc import Collection, Iterator

import numpy as np

from masthead.config.settings import Settings
from masthead.fusion.camera_groups import CameraTrack, Sector
from masthead.pipeline.frame_clock import FrameClock
from masthead.pipeline.glint_filter import GlintFilter
from masthead.report import Health, OwnShip
from masthead.sources.frame import Frame
from masthead.sources.health import HealthMonitor, compute_sun_elevation_deg
from masthead.tracking.camera_model import CameraPose
from masthead.tracking.detections import FrameDetections
from masthead.tracking.state import TrackState
from masthead.tracking.tracker import Tracker

# A frame's detections stand for this long, or for 1.5 of its camera's intervals.
HOLD_S = 2.0


class CameraChannel:
    """`start_s` is the time of the camera's first frame, on the session's clock."""

    def __init__(self, name: str | None, ids: Iterator[int], start_s: float) -> None:
        self.name, self.tracker, self.clock = name, Tracker(ids, start_s), FrameClock()
        self._start_s = start_s
        self.health: Health = "ok"  # of the last frame
        self.fault: Health = "ok"  # the health to alarm for
        self._ids, self._health_monitor, self._glint_filter = ids, HealthMonitor(), GlintFilter()
        self._steps_s: deque[float] = deque([0.0], maxlen=2)
        # The last states, and those of a tracker that was replaced, each with its time.
        self._last_states: tuple[float, dict[int, TrackState]] = 0.0, {}
        self._orphans: dict[int, tuple[float, TrackState]] = {}
        self._tracks: list[CameraTrack] = []

    @property
    def time_s(self) -> float:
        """The time of its last frame, on the session's clock."""
        return self._start_s + self.clock.elapsed_s

    @property
    def interval_s(self) -> float:
        """The recent time between frames. One outage does not lengthen it."""
        return min(filter(None, self._steps_s), default=0.0)

    def update_channel(
        self,
        frame: Frame,
        detections: FrameDetections,
        settings: Settings,
        own: OwnShip,
        utc_s: float | None,
        alarmed_ids: Collection[int],
    ) -> tuple[FrameDetections, list[CameraTrack]]:
        """Return the usable `detections` of `frame`, to which `clock` has advanced, and tracks."""
        time_s = self.time_s
        self._steps_s.append(self.clock.step_s)
        health: Health = "lost" if frame.lost else "blind" if detections.has_failed else "ok"
        if detections.statistics and not frame.lost:
            sun_deg = None
            if utc_s and own.position:
                sun_deg = compute_sun_elevation_deg(utc_s, own.position)
            health = self._health_monitor.classify_health(
                time_s,
                detections.statistics,
                detections.lights.xy,
                boxes_px=np.reshape([item.box for item in detections.detections], (-1, 4)),
                horizon_strength=detections.horizon.strength if detections.horizon else 0,
                sun_deg=sun_deg,
            )
        # A stale image would turn with own ship, and its bearings would seem to drift clear.
        if frame.live and health in ("lost", "frozen"):
            detections = FrameDetections(detections.size_px, has_failed=detections.has_failed)
        detections = self._glint_filter.restore_steady_lights(time_s, detections)
        pose = CameraPose(settings, detections.size_px, detections.horizon, own)
        mounted_pose = CameraPose(settings, detections.size_px, None, own)
        is_still = self.clock.elapsed_s == 0 and frame.rate_hz is None and not frame.live
        try:
            states = self.tracker.update_tracks(
                time_s, detections, pose, mounted_pose, own, alarmed_ids, is_still=is_still
            )
        except Exception:
            if not detections.has_failed:
                raise
            # It fails even with no detections, so its own state is the cause.
            self.tracker, states, (last_s, last_states) = Tracker(self._ids), {}, self._last_states
            self._orphans |= {key: (last_s, state) for key, state in last_states.items()}
        self._last_states = time_s, states
        self.health = health
        # A failed analysis has its own alarm, and tells only whether the camera sends images.
        if frame.live and (frame.lost or not detections.has_failed):
            self.fault = health
        elif self.fault == "lost":
            self.fault = "ok"
        fov_deg = settings.camera.fov_deg
        sector = Sector(settings.camera_yaw_deg, fov_deg) if fov_deg else None
        self._tracks = [
            CameraTrack(key, state, self.name, sector)
            for key, state in (states | self._coast_orphans(time_s, alarmed_ids)).items()
        ]
        return detections, [*self._tracks]

    def list_held_tracks(
        self, time_s: float, own: OwnShip, alarmed_ids: Collection[int]
    ) -> list[CameraTrack]:
        """Return the last frame's tracks at the later `time_s`. Once stale, only alarmed ones."""
        age_s = time_s - self.time_s
        if age_s > max(HOLD_S, 1.5 * self.interval_s):
            return [
                track._replace(state=track.state.coast(age_s, own.heading_deg), is_held=True)
                for track in self._tracks
                if track.id in alarmed_ids
            ]
        return [
            track._replace(state=track.state.apply_heading(own.heading_deg), is_held=True)
            for track in self._tracks
        ]

    def _coast_orphans(self, time_s: float, alarmed_ids: Collection[int]) -> dict[int, TrackState]:
        """Return the alarmed tracks of a replaced tracker as unseen, so that their alarms stay."""
        self._orphans = {key: item for key, item in self._orphans.items() if key in alarmed_ids}
        return {
            key: state._replace(detection=None, unseen_s=state.unseen_s + time_s - state_s)
            for key, (state_s, state) in self._orphans.items()
        }
