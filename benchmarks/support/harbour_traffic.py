"""Sightings of scripted traffic, for the event log's tests. No network runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from masthead import OwnShip, Sighting
from masthead.colregs import Status
from masthead.geometry import from_polar
from masthead.nmea.receiver import SensorSnapshot
from masthead.nmea.sensor_tracks import SensorTrack
from masthead.sources.frame import Frame
from support.synthetic_watch import LightGroup, SyntheticWatch, create_detections

START_UTC_S = 1773525600  # 2026-03-14T22:00:00Z
LINE = {"name": "Mouth", "points": [[0.5, 0.3], [0.5, 1]]}


def create_ais_track(mmsi: int, range_nm: float, bearing_deg: float = 0, **fields) -> SensorTrack:
    """Return a stationary AIS target, with `fields` as further changes."""
    track = SensorTrack(
        sensor="ais",
        number=mmsi,
        offset_nm=from_polar(range_nm, bearing_deg),
        error_nm=0.01,
        velocity_kn=0j,
        relative_velocity_kn=0j,
        speed_error_kn=0.1,
    )
    return replace(track, **fields)


class HarbourWatch(SyntheticWatch):
    """A session that counts crossings of LINE, in images of 1280 x 720."""

    def __init__(self, own: str | None = None, **sections) -> None:
        super().__init__(own, lines=[LINE], **sections)

    def add_sighting(
        self, time_s: float, xs_px: Sequence[float] = (), tracks: Sequence[SensorTrack] = ()
    ) -> Sighting:
        """Return the next sighting, with a power-driven vessel's lights at each of `xs_px`."""
        image = np.zeros((720, 1280, 3), np.uint8)
        for x in map(round, xs_px):
            image[327:333, x - 3 : x + 3], image[347:353, x - 3 : x + 3, 0] = 255, 255
        groups = [
            LightGroup([("white", x, 330), ("red", x, 350)], Status.POWER_DRIVEN, -60)
            for x in xs_px
        ]
        frame = Frame(
            "quay.mp4", lambda: image, self.frame_count, time_s, utc_s=START_UTC_S + time_s
        )
        self.frame_count += 1
        snapshot = SensorSnapshot(OwnShip(heading_deg=0, speed_kn=0), list(tracks))
        return Sighting(
            frame, image, self.create_report(frame, create_detections(groups), snapshot)
        )
