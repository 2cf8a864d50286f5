"""A night voyage with four cameras: a launch overtakes to starboard, and crosses ahead."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from masthead.colregs import Status, Vessel, rig
from masthead.config.settings import Settings
from masthead.geometry import METRES_PER_NM
from masthead.nmea.sentences import TimestampedLine
from masthead.simulation.instruments import create_traffic_scene, generate_nmea
from masthead.simulation.video_renderer import VideoRenderer
from masthead.simulation.voyage import Course, Ship, Swell, Voyage, to_unit_vector
from masthead.sources.frame import Frame

SIZE_PX, RATE_HZ = (1280, 320), 1
DURATION_S = 220
MAX_MOUNTING_ERROR_DEG = 0.5
_BOW_OFFSETS_DEG = {"bow": 0, "starboard": 90, "stern": 180, "port": -90}
SETTINGS = Settings().with_changes(
    camera={"fov_deg": 100, "height_m": 4},
    cameras=[{"name": name, "bow_offset_deg": deg} for name, deg in _BOW_OFFSETS_DEG.items()],
    own={"status": Status.POWER_DRIVEN, "visibility": "clear"},
)


def create_voyage(seed: int = 0) -> Voyage:
    """Return a voyage in which the other vessel starts on the quarter and ends on the port bow."""
    rng = np.random.default_rng([seed, 4])
    own = Course((0, 0), rng.uniform(0, 360), rng.uniform(4, 6))
    # Relative to own ship, it runs straight from `start_m` to a point dead ahead.
    start_m, crossing_m = (
        METRES_PER_NM * range_nm * to_unit_vector(own.heading_deg + bearing_deg)
        for bearing_deg, range_nm in (
            (rng.uniform(143, 150), rng.uniform(0.38, 0.44)),
            (0, rng.uniform(0.38, 0.44)),
        )
    )
    east, north = (crossing_m - start_m) / (0.9 * DURATION_S) + own.compute_fix(0).velocity_m_s
    course = Course(
        (float(start_m[0]), float(start_m[1])),
        float(np.degrees(np.arctan2(east, north)) % 360),
        float(np.hypot(east, north) * 3600 / METRES_PER_NM),
    )
    return Voyage(
        own=own,
        duration_s=DURATION_S,
        ships=(
            Ship(
                rig(Vessel(Status.POWER_DRIVEN, rng.uniform(8, 12), form="all_round_white")), course
            ),
        ),
        swell=Swell(roll_deg=1.5, pitch_deg=0.3, yaw_deg=0.4),
        seed=seed,
    )


def iter_frames(voyage: Voyage, rate_hz: float = RATE_HZ) -> Iterator[Frame]:
    """Yield all the cameras' frames in time order. Each is mounted a little off its setting."""
    rng, streams = np.random.default_rng([voyage.seed, 5]), []
    for name, offset_deg in _BOW_OFFSETS_DEG.items():
        true_deg = offset_deg + rng.uniform(-MAX_MOUNTING_ERROR_DEG, MAX_MOUNTING_ERROR_DEG)
        camera = SETTINGS.camera.model_copy(update={"bow_offset_deg": true_deg})
        frames = VideoRenderer(voyage, camera, SIZE_PX).iter_frames(rate_hz, "demo")
        streams.append([replace(frame, camera=name) for frame in frames])
    return chain.from_iterable(zip(*streams, strict=True))


def generate_own_nmea(voyage: Voyage) -> Iterator[TimestampedLine]:
    """Yield the compass's and the GPS's sentences. Neither AIS nor radar reports the vessel."""
    scene = create_traffic_scene(voyage, [{}])
    return generate_nmea(scene, voyage.duration_s, compass_noise_deg=0.2, seed=voyage.seed)
