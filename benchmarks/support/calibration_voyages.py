"""Rendered night voyages with a random camera, for calibration tests and benchmarks."""

from collections.abc import Iterator

import numpy as np

from masthead.colregs import Status, Vessel, rig
from masthead.config.settings import CameraSettings
from masthead.geometry import METRES_PER_NM
from masthead.nmea.sentences import TimestampedLine
from masthead.simulation.instruments import create_traffic_scene, generate_nmea
from masthead.simulation.video_renderer import VideoRenderer
from masthead.simulation.voyage import Course, Ship, Shore, Swell, Voyage, to_unit_vector

SIZE_PX, DURATION_S = (1280, 400), 120
KINDS = "turn", "vessels"


def create_voyage(
    kind: str, seed: int, size_px: tuple[int, int] = SIZE_PX
) -> tuple[VideoRenderer, Iterator[TimestampedLine]]:
    """Return a renderer, whose `camera` is the ground truth, and the voyage's NMEA lines.

    The `kind` "turn" swings both ways off a shore, and "vessels" holds a course among AIS vessels.
    """
    rng = np.random.default_rng([seed, KINDS.index(kind), 9])
    camera = CameraSettings(
        fov_deg=rng.uniform(40, 90),
        bow_offset_deg=rng.uniform(-10, 10),
        pitch_deg=rng.uniform(-1.5, 1.5),
        delay_s=rng.uniform(0, 1.5),
    )
    own = Course((0, 0), rng.uniform(0, 360), rng.uniform(3, 6))

    def compute_point_m(bearing_deg: float, range_nm: float) -> tuple[float, float]:
        return tuple(range_nm * METRES_PER_NM * to_unit_vector(own.heading_deg + bearing_deg))

    ships, shore = [], None
    if kind == "turn":
        shore = Shore(
            compute_point_m(-65, rng.uniform(2, 4)), compute_point_m(65, rng.uniform(2, 4))
        )
        own = (
            own.append_turn(2, 30, 2)
            .append_turn(20, -60, 2)
            .append_turn(54, 60, 2)
            .append_turn(88, -60, 2)
        )
    for fraction in (-0.38, -0.19, 0, 0.19, 0.38) if kind == "vessels" else ():
        bearing_deg = camera.bow_offset_deg + camera.fov_deg * (fraction + rng.uniform(-0.05, 0.05))
        course = Course(compute_point_m(bearing_deg, rng.uniform(1, 2)), rng.uniform(0, 360), 6)
        ships.append(Ship(rig(Vessel(Status.POWER_DRIVEN, rng.uniform(25, 90))), course))
    swell = Swell(roll_deg=3, pitch_deg=0.7)
    voyage = Voyage(
        own=own, duration_s=DURATION_S, ships=tuple(ships), shore=shore, swell=swell, seed=seed
    )
    scene = create_traffic_scene(
        voyage, [{"mmsi": 235000001 + index} for index in range(len(ships))]
    )
    lines = generate_nmea(scene, DURATION_S, compass_noise_deg=0.5, ais_error_m=5, seed=seed)
    # Advancing the sentences is equivalent to delaying the frames.
    log = (TimestampedLine(time_s - camera.delay_s, line) for time_s, line in lines)
    return VideoRenderer(voyage, camera, size_px), log
