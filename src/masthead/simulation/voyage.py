"""The motion model of a voyage: own ship, other vessels, buoys and a shore.

Points are metres east and north of `ORIGIN`.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from masthead.arrays import Array
from masthead.colregs import Color, Rig, Status
from masthead.geometry import METRES_PER_NM, compute_closest_approach, offset_position, wrap_deg
from masthead.report import OwnShip

KNOT_M_S = METRES_PER_NM / 3600
ORIGIN = 50.1, -3.0  # open water in the Channel
Point = tuple[float, float]


def to_unit_vector(heading_deg: float) -> Array:
    """Return the east and north components of a unit vector along `heading_deg`."""
    return np.array([math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg))])


class Leg(NamedTuple):
    """A constant speed and turn rate, from `start_s` until the next leg starts."""

    start_s: float
    speed_kn: float
    turn_deg_s: float = 0.0


class Fix(NamedTuple):
    """A vessel's position, heading and speed at one time."""

    point_m: Array
    heading_deg: float
    speed_kn: float

    @property
    def velocity_m_s(self) -> Array:
        return self.speed_kn * KNOT_M_S * to_unit_vector(self.heading_deg)


@dataclass(frozen=True)
class Course:
    """A trajectory: a position, heading and speed at time 0, then `legs` in time order."""

    start_m: Point
    heading_deg: float
    speed_kn: float
    legs: tuple[Leg, ...] = ()

    def append_turn(self, at_s: float, by_deg: float, rate_deg_s: float = 1.5) -> Self:
        """Return a copy with a turn of `by_deg`, positive to starboard, that starts at `at_s`.

        `at_s` must be later than every existing leg.
        """
        speed_kn = self.compute_fix(at_s).speed_kn
        turn = Leg(at_s, speed_kn, math.copysign(rate_deg_s, by_deg))
        return replace(
            self, legs=(*self.legs, turn, Leg(at_s + abs(by_deg) / rate_deg_s, speed_kn))
        )

    def compute_fix(self, time_s: float) -> Fix:
        """Return the position, heading and speed at `time_s`."""
        point_m, heading_deg = np.array(self.start_m, float), self.heading_deg
        legs = [Leg(0, self.speed_kn), *(leg for leg in self.legs if leg.start_s <= time_s)]
        for leg, end_s in zip(legs, [*(leg.start_s for leg in legs[1:]), time_s], strict=True):
            turn_deg = leg.turn_deg_s * (end_s - leg.start_s)
            chord_m = leg.speed_kn * KNOT_M_S * (end_s - leg.start_s) * np.sinc(turn_deg / 360)
            point_m += chord_m * to_unit_vector(heading_deg + turn_deg / 2)
            heading_deg += turn_deg
        return Fix(point_m, heading_deg % 360, legs[-1].speed_kn)

    def create_intercept(
        self, at_s: float, heading_deg: float, speed_kn: float, cpa_nm: float = 0
    ) -> Self:
        """Return a straight course whose closest approach to this one is `cpa_nm`, at `at_s`.

        With a positive `cpa_nm` its bearing draws left; with a negative one, right.
        """
        own_fix, velocity = (
            self.compute_fix(at_s),
            speed_kn * KNOT_M_S * to_unit_vector(heading_deg),
        )
        east, north = velocity - own_fix.velocity_m_s
        normal = to_unit_vector(math.degrees(math.atan2(east, north)) + 90)
        x, y = own_fix.point_m + cpa_nm * METRES_PER_NM * normal - at_s * velocity
        return type(self)((float(x), float(y)), heading_deg % 360, speed_kn)


@dataclass(frozen=True)
class Ship:
    """Another vessel, with its lights and trajectory."""

    rig: Rig
    course: Course
    changes: tuple[tuple[float, Rig], ...] = ()  # (start time in seconds, rig), in time order

    def get_rig(self, time_s: float) -> Rig:
        """Return the rig in use at `time_s`."""
        return next((rig for at_s, rig in self.changes[::-1] if at_s <= time_s), self.rig)


@dataclass(frozen=True)
class Buoy:
    """A fixed light that shows a group of flashes, each `flash_s` long, every `period_s`."""

    point_m: Point
    color: Color
    period_s: float
    flash_s: float = 0.5
    flash_count: int = 1  # per period
    phase_s: float = 0.0

    def is_lit(self, time_s: float) -> bool:
        """Return whether the light is on at `time_s`."""
        flash_index, elapsed_s = divmod((time_s + self.phase_s) % self.period_s, 2.5 * self.flash_s)
        return flash_index < self.flash_count and elapsed_s < self.flash_s


@dataclass(frozen=True)
class Shore:
    """A straight coast from `start_m` to `end_m`, with hills and towns."""

    start_m: Point
    end_m: Point
    light_count: int = 150


@dataclass(frozen=True)
class Swell:
    """The amplitudes of own ship's roll, pitch and yaw, and the period of its roll."""

    roll_deg: float = 5.0
    pitch_deg: float = 1.0
    yaw_deg: float = 1.0
    period_s: float = 8.3


class ShipTruth(BaseModel):
    """Another vessel's true state at one time, absolute and relative to own ship."""

    status: Status
    length_m: float
    position: tuple[float, float]  # latitude, longitude
    heading_deg: float
    speed_kn: float
    bearing_deg: float
    aspect_deg: float
    range_nm: float
    cpa_nm: float
    tcpa_min: float


@dataclass(frozen=True, kw_only=True)
class Voyage:
    """A scenario of `duration_s` seconds, from which video and NMEA are generated."""

    own: Course
    duration_s: float
    own_status: Status = Status.POWER_DRIVEN
    ships: tuple[Ship, ...] = ()
    buoys: tuple[Buoy, ...] = ()
    shore: Shore | None = None
    swell: Swell = field(default_factory=Swell)
    seed: int = 0  # for all random effects, such as camera noise

    def to_lat_lon(self, point_m: Array) -> tuple[float, float]:
        """Return the latitude and longitude of `point_m`."""
        bearing_deg = math.degrees(math.atan2(*point_m))
        return offset_position(ORIGIN, bearing_deg, math.hypot(*point_m) / METRES_PER_NM)

    def get_own_ship(self, time_s: float) -> OwnShip:
        """Return own ship's true state at `time_s`, including the motion from the swell."""
        fix, swell = self.own.compute_fix(time_s), self.swell
        phase = 2 * math.pi * time_s / swell.period_s
        return OwnShip(
            heading_deg=(fix.heading_deg + swell.yaw_deg * math.sin(0.61 * phase)) % 360,
            roll_deg=swell.roll_deg * math.sin(phase),
            pitch_deg=swell.pitch_deg * math.sin(1.43 * phase),
            speed_kn=fix.speed_kn,
            position=self.to_lat_lon(fix.point_m),
        )

    def sample_compass_deg(self, time_s: float, noise_deg: float = 1.0) -> float:
        """Return own heading at `time_s` with an error of standard deviation `noise_deg`.

        The error is white noise plus a slow drift.
        """
        jitter = np.random.default_rng([self.seed, round(time_s * 1000)]).normal()
        drift = sum(
            math.sin(2 * math.pi * (time_s / period_s + self.seed / 7)) for period_s in (11, 23, 47)
        )
        error_deg = noise_deg * (0.87 * jitter + 0.4 * drift)
        return ((self.get_own_ship(time_s).heading_deg or 0) + error_deg) % 360

    def get_ships(self, time_s: float) -> list[ShipTruth]:
        """Return the true state of each of `ships` at `time_s`."""
        own_fix, heading_deg = (
            self.own.compute_fix(time_s),
            self.get_own_ship(time_s).heading_deg or 0,
        )
        states = []
        for ship in self.ships:
            other_fix, vessel = ship.course.compute_fix(time_s), ship.get_rig(time_s).vessel
            offset_m = other_fix.point_m - own_fix.point_m
            compass_deg = math.degrees(math.atan2(*offset_m))
            cpa_m, tcpa_s = compute_closest_approach(
                complex(*offset_m), complex(*(other_fix.velocity_m_s - own_fix.velocity_m_s))
            )
            states.append(
                ShipTruth(
                    status=vessel.status,
                    length_m=vessel.length_m,
                    position=self.to_lat_lon(other_fix.point_m),
                    heading_deg=other_fix.heading_deg,
                    speed_kn=other_fix.speed_kn,
                    bearing_deg=wrap_deg(compass_deg - heading_deg),
                    aspect_deg=wrap_deg(compass_deg + 180 - other_fix.heading_deg),
                    range_nm=math.hypot(*offset_m) / METRES_PER_NM,
                    cpa_nm=cpa_m / METRES_PER_NM,
                    tcpa_min=tcpa_s / 60,
                )
            )
        return states
