"""The targets that AIS and radar report, extrapolated to the time of a frame."""

import cmath
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from masthead.geometry import METRES_PER_NM, compute_closest_approach, from_polar
from masthead.nmea.ais import StationKind
from masthead.nmea.motion import STOPPED_KN

POSITION_ERROR_NM = 15 / METRES_PER_NM
# The velocity error of a target that reports no speed.
UNKNOWN_SPEED_KN = 10.0
# Above this speed, a target's course stands in for a heading that it does not report.
MIN_STEERAGE_KN = 2.0

type Distress = Literal["man_overboard", "sart", "epirb"]


@dataclass(kw_only=True)
class SensorTrack:
    """One target. Vectors are north + east * j, so that their angles are compass bearings."""

    sensor: Literal["ais", "radar"]
    number: int  # the MMSI, or the radar's target number
    serial: int = 0  # distinguishes the targets that have, or have had, the same `number`
    offset_nm: complex  # from own ship
    error_nm: float
    velocity_kn: complex | None  # over the ground
    relative_velocity_kn: complex | None  # the target's minus own ship's
    speed_error_kn: float
    approach: tuple[float, float] | None = None  # CPA in nautical miles and TCPA in minutes
    north_up: bool = True  # if False there is no own heading, and angles are from own bow
    heading_deg: float | None = None
    name: str | None = None
    status: str | None = None
    size_m: tuple[int, int] | None = None  # length and beam
    kind: StationKind = "vessel"
    is_virtual: bool = False  # a mark that exists only as an AIS message
    distress: Distress | None = None  # for a beacon that is active, not under test

    @property
    def key(self) -> Hashable:
        """Unique to one physical target, and constant for as long as it is tracked."""
        return self.sensor, self.number, self.serial

    @property
    def bearing_deg(self) -> float:
        return math.degrees(cmath.phase(self.offset_nm))

    @property
    def error_deg(self) -> float:
        return math.degrees(math.atan2(self.error_nm, abs(self.offset_nm)))


def to_velocity_kn(course_deg: float | None, speed_kn: float | None) -> complex | None:
    """Return the velocity vector, or None if it is unknown. A stopped target needs no course."""
    if speed_kn is None or (course_deg is None and speed_kn >= STOPPED_KN):
        return None
    return 0j if course_deg is None else from_polar(speed_kn, course_deg)


def compute_approach(
    offset_nm: complex, relative_velocity_kn: complex | None
) -> tuple[float, float] | None:
    """Return the CPA in nautical miles and the TCPA in minutes, infinite at constant range."""
    if relative_velocity_kn is None:
        return None
    if abs(relative_velocity_kn) < STOPPED_KN:
        return abs(offset_nm), math.inf
    cpa_nm, tcpa_h = compute_closest_approach(offset_nm, relative_velocity_kn)
    return cpa_nm, 60 * tcpa_h
