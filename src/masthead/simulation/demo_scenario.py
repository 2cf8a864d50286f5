"""The demo's night voyage: a ship crosses from starboard, and own ship gives way."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from masthead.colregs import Color, Status, Vessel, rig
from masthead.config.settings import Settings
from masthead.geometry import METRES_PER_NM
from masthead.nmea.sentences import TimestampedLine
from masthead.simulation.instruments import create_traffic_scene, generate_nmea
from masthead.simulation.video_renderer import VideoRenderer
from masthead.simulation.voyage import (
    Buoy,
    Course,
    Point,
    Ship,
    Shore,
    Swell,
    Voyage,
    to_unit_vector,
)

SIZE_PX, RATE_HZ = (1920, 1080), 6
DURATION_S, CPA_TIME_S = 90, 255
TURN_S, TURN_DEG = 35, 45
_HEADING_DEG = 40
SETTINGS = Settings().with_changes(
    camera={"fov_deg": 60, "height_m": 6, "pitch_deg": 1.5},
    own={"status": Status.POWER_DRIVEN, "visibility": "clear"},
    limits={"cpa_nm": 0.2, "tcpa_min": 4},  # typical inshore limits
)
# Each vessel's AIS and radar fields of `Craft`, in the order of the voyage's ships.
_SENSOR_FIELDS: tuple[dict[str, Any], ...] = (
    {"mmsi": 235000001, "name": "Northern Trader"},
    {"radar_number": 1},
    {"mmsi": 235000002, "name": "Stalwart", "ais_status": 11, "radar_number": 2},
    {"radar_number": 3},
)


def _compute_point(bearing_deg: float, range_nm: float) -> Point:
    """Return the point at `range_nm` and relative `bearing_deg` from own ship's start."""
    east_m, north_m = range_nm * METRES_PER_NM * to_unit_vector(_HEADING_DEG + bearing_deg)
    return float(east_m), float(north_m)


def create_voyage() -> Voyage:
    """Return the demo's voyage: a crossing ship, a trawler, a tug and tow, a buoy and a shore."""
    own = Course((0, 0), _HEADING_DEG, 8)
    tug = Course(_compute_point(-4, 0.62), _HEADING_DEG + 268, 5)
    east_m, north_m = tug.start_m - 125 * to_unit_vector(tug.heading_deg)
    ships = (
        Ship(
            rig(Vessel(Status.POWER_DRIVEN, 110)),
            own.create_intercept(CPA_TIME_S, _HEADING_DEG + 245, 5.5),
        ),
        Ship(
            rig(Vessel(Status.TRAWLING, 28)),
            Course(_compute_point(-10, 0.47), _HEADING_DEG + 262, 4.5),
        ),
        Ship(rig(Vessel(Status.TOWING, 32)), tug),
        Ship(rig(Vessel(Status.TOWED, 55)), replace(tug, start_m=(east_m, north_m))),
    )
    return Voyage(
        own=own.append_turn(TURN_S, TURN_DEG, rate_deg_s=2),
        duration_s=DURATION_S,
        ships=ships,
        buoys=(Buoy(_compute_point(-24, 0.75), Color.RED, period_s=3),),
        shore=Shore(_compute_point(-70, 3), _compute_point(12, 5), light_count=120),
        swell=Swell(roll_deg=1.5, pitch_deg=0.3, yaw_deg=0.4),
        seed=3,
    )


def create_renderer() -> VideoRenderer:
    """Return a renderer of the demo's voyage, with the camera of `SETTINGS`."""
    return VideoRenderer(create_voyage(), SETTINGS.camera, SIZE_PX)


def generate_demo_nmea(scenario: Voyage) -> Iterator[TimestampedLine]:
    """Yield own ship's, AIS and radar sentences for `scenario`, which has the demo's ships."""
    return generate_nmea(
        create_traffic_scene(scenario, _SENSOR_FIELDS),
        scenario.duration_s,
        compass_noise_deg=0.2,
        ais_error_m=3,
    )
