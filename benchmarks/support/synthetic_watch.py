"""Drives a session from ground truth, without images or networks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from masthead import AlarmEvent, OwnShip, Report
from masthead.classification.results import (
    ASPECT_BINS,
    STATUSES,
    ClassProbabilities,
    LightClassification,
    to_aspect_bin,
)
from masthead.colregs import Status
from masthead.config.settings import Settings
from masthead.detection.horizon import Horizon
from masthead.detection.hulls import Hull
from masthead.detection.light_detections import LightDetections, encode_colors
from masthead.nmea.receiver import NmeaReceiver, SensorSnapshot
from masthead.pipeline.detection_merging import merge_detections
from masthead.pipeline.detection_session import DetectionSession
from masthead.simulation.video_renderer import VideoRenderer
from masthead.simulation.voyage import Voyage
from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections

type Lamp = tuple[str, float, float]  # color, x, y


class LightGroup(NamedTuple):
    """One vessel's lights, with their true classification."""

    lamps: Sequence[Lamp]
    status: Status
    aspect_deg: float


def create_certain_probabilities(status: Status, aspect_deg: float) -> ClassProbabilities:
    tables = (np.full((len(STATUSES), count), 1 / count) for count in (5, 2, 3))
    statuses = np.eye(len(STATUSES))[STATUSES.index(status)]
    return ClassProbabilities(statuses, np.eye(ASPECT_BINS)[to_aspect_bin(aspect_deg)], *tables)


def create_lights(lamps: Sequence[Lamp]) -> LightDetections:
    xy, colors = [(x, y) for _, x, y in lamps], encode_colors(color for color, _, _ in lamps)
    return LightDetections.from_arrays(xy, colors, radii_px=1.5, scores=0.95)


def create_detections(
    groups: Sequence[LightGroup] = (),
    size_px: tuple[int, int] = (1280, 720),
    hulls: Sequence[Hull] = (),
    horizon: Horizon | None = None,
) -> FrameDetections:
    lights = create_lights([lamp for lamps, _, _ in groups for lamp in lamps])
    classifications, start = [], 0
    for lamps, status, aspect_deg in groups:
        indices = np.arange(start, start := start + len(lamps))
        probabilities = create_certain_probabilities(status, aspect_deg)
        classifications.append(
            LightClassification(indices, [None] * len(lamps), 0.9, probabilities)
        )
    detections = merge_detections(hulls, lights, classifications, 0.3, size_px)
    return FrameDetections(size_px, detections, lights, horizon)


def list_alarm_events(*reports: Report) -> list[AlarmEvent]:
    return [event for r in reports for event in r.events if isinstance(event, AlarmEvent)]


class SyntheticWatch(DetectionSession):
    """A session for a 60 degree camera, with `sections` as further changes to the settings."""

    def __init__(self, own: str | None = "power_driven", **sections: Any) -> None:
        settings = Settings().with_changes(own={"status": own}, camera={"fov_deg": 60})
        super().__init__(settings.with_changes(**sections))
        self.frame_count = 0

    def add_frame(
        self,
        time_s: float,
        groups: Sequence[LightGroup] = (),
        heading_deg: float | None = 0.0,
        snapshot: SensorSnapshot | None = None,
        camera: str | None = None,
        **detections: Any,
    ) -> Report:
        """Return the next report. `detections` are further arguments of `create_detections`."""
        self.frame_count += 1
        return self.create_report(
            Frame("synthetic", None, self.frame_count - 1, time_s, camera=camera),
            create_detections(groups, **detections),
            snapshot or SensorSnapshot(OwnShip(heading_deg=heading_deg), []),
        )

    def run_voyage(
        self, voyage: Voyage, rate_hz: float = 0.5, noise_deg: float = 0.3
    ) -> list[Report]:
        """Return the reports for the true lights of `voyage`, with `noise_deg` of compass noise."""
        renderer, reports = VideoRenderer(voyage, self.settings.camera), []
        for time_s in renderer.list_times_s(rate_hz):
            truth = renderer.get_ground_truth(time_s)
            lamps = [(t.vessel, (t.color, t.x, t.y)) for t in truth.lights if t.visible]
            groups = [
                LightGroup(
                    [lamp for i, lamp in lamps if i == index], vessel.status, vessel.aspect_deg
                )
                for index, vessel in enumerate(truth.vessels)
            ] + [LightGroup([lamp], Status.SAILING, 0) for index, lamp in lamps if index is None]
            visible = [group for group in groups if group.lamps]
            reports.append(
                self.add_frame(time_s, visible, voyage.sample_compass_deg(time_s, noise_deg))
            )
        return reports


class NmeaWatch(SyntheticWatch):
    """A synthetic watch whose sensor snapshots come from NMEA lines."""

    def __init__(self, **sections: Any) -> None:
        super().__init__()
        self.change(**sections)
        self.receiver = NmeaReceiver()

    def add_lines(
        self,
        time_s: float,
        lines: Sequence[str],
        groups: Sequence[LightGroup] = (),
        **detections: Any,
    ) -> Report:
        """Receive `lines` at `time_s`, and return the report for a frame at that time."""
        for line in lines:
            self.receiver.receive_line(time_s, line, self.settings)
        snapshot = self.receiver.get_snapshot(time_s, self.settings)
        return self.add_frame(time_s, groups, snapshot=snapshot, **detections)
