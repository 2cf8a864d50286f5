"""All the cameras of one watch: a channel for each, on one clock, and their tracks grouped."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from masthead.config.settings import Settings
from masthead.fusion.camera_grouper import CameraGrouper
from masthead.fusion.camera_groups import CameraGroup, create_group
from masthead.pipeline.camera_channel import CameraChannel
from masthead.pipeline.frame_clock import FrameClock
from masthead.report import Health, OwnShip
from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections

# A camera is lost if it gives no frame for this long, or for this many of any camera's intervals.
SILENCE_TIMEOUT_S, SILENCE_INTERVAL_COUNT = 10.0, 3


class CameraHealth(NamedTuple):
    reported: Health | None = None  # None before its first frame
    alarmed: Health = "ok"


class CameraArray:
    """The only camera of a watch without `[[cameras]]` has the name None."""

    def __init__(self, ids: Iterator[int]) -> None:
        self.time_s = 0.0  # of the latest frame of any camera, from the first
        self._ids, self._grouper = ids, CameraGrouper(ids)
        self._channels: dict[str | None, CameraChannel] = {}
        self._origin_s = 0.0

    def get_clock(self, name: str | None) -> FrameClock:
        """Return the clock of the camera `name`, which is a new one before its first frame."""
        return self._channels[name].clock if name in self._channels else FrameClock()

    def advance_clock(self, frame: Frame) -> float:
        """Advance `time_s` to `frame`, and return the step from its camera's previous frame."""
        if not self._channels:
            self._origin_s = frame.time_s or 0
        if not (channel := self._channels.get(frame.camera)):
            start_s = (frame.time_s or 0) - self._origin_s
            channel = self._channels[frame.camera] = CameraChannel(frame.camera, self._ids, start_s)
        channel.clock.advance_to_frame(frame)
        self.time_s = max(self.time_s, channel.time_s)
        return channel.clock.step_s

    def update_cameras(
        self,
        frame: Frame,
        detections: FrameDetections,
        settings: Settings,
        own: OwnShip,
        utc_s: float | None,
        alarmed_ids: Collection[int],
    ) -> tuple[FrameDetections, list[CameraGroup]]:
        """Return the usable `detections` of `frame`, and the groups of all the cameras' tracks.

        `settings` are selected for the camera of `frame`, to which the clock has advanced.
        """
        current = self._channels[frame.camera]
        detections, tracks = current.update_channel(
            frame, detections, settings, own, utc_s, alarmed_ids
        )
        if frame.camera is None:
            return detections, [create_group(track.id, [track]) for track in tracks]
        for channel in self._channels.values():
            if channel is not current:
                tracks += channel.list_held_tracks(self.time_s, own, alarmed_ids)
        groups, handovers = self._grouper.group_tracks(self.time_s, tracks, alarmed_ids)
        for recipient, donor, offset_deg in handovers:
            if track := self._channels[recipient.camera].tracker.get_track(recipient.id):
                if not donor:
                    track.discard_inherited_history()
                elif donor_track := self._channels[donor.camera].tracker.get_track(donor.id):
                    track.inherit_history(donor_track, offset_deg)
        return detections, groups

    def list_health(self, names: Iterable[str | None]) -> dict[str | None, CameraHealth]:
        """Return the health of each of the cameras `names`."""
        interval_s = max(channel.interval_s for channel in self._channels.values())
        timeout_s = max(SILENCE_TIMEOUT_S, SILENCE_INTERVAL_COUNT * interval_s)
        result = {}
        for name in names:
            channel = self._channels.get(name)
            if self.time_s - (channel.time_s if channel else 0) > timeout_s:
                result[name] = CameraHealth("lost", "lost")
            else:
                result[name] = CameraHealth(*(channel.health, channel.fault) if channel else ())
        return result
