"""Generates the NMEA sentences of own ship's instruments, AIS receiver and radar."""

import cmath
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from pyais import encode_dict

from masthead.geometry import METRES_PER_NM, from_polar, offset_position
from masthead.nmea.sentences import TimestampedLine, compose_sentence
from masthead.simulation.voyage import ORIGIN, Course, Voyage

START_UTC_S = datetime(2026, 3, 14, 22, tzinfo=UTC).timestamp()
COMPASS_HZ = 5
RADAR_INTERVAL_S, AIS_STATIC_INTERVAL_S = 3, 360


@dataclass(frozen=True, kw_only=True)
class Craft:
    """One vessel's state at one time. Its position is in nautical miles from `ORIGIN`."""

    north_nm: float
    east_nm: float
    course_deg: float
    speed_kn: float
    heading_deg: float | None = None  # None means `course_deg`
    roll_deg: float = 0
    pitch_deg: float = 0
    mmsi: int | None = None  # None if the vessel has no AIS
    name: str = ""
    ais_status: int = 0
    length_m: float = 0
    ais_interval_s: int = 6
    radar_number: int | None = None  # None if the radar does not track the vessel

    @property
    def position_nm(self) -> complex:
        """The position, with north as the real part and east as the imaginary part."""
        return complex(self.north_nm, self.east_nm)


# Maps a time in seconds to own ship and the other vessels, which are always in the same order.
TrafficScene = Callable[[float], tuple[Craft, Sequence[Craft]]]


def create_traffic_scene(
    voyage: Voyage, sensor_fields: Sequence[Mapping[str, Any]]
) -> TrafficScene:
    """Return a function from time to the state of own ship and the ships of `voyage`.

    `sensor_fields` has one mapping of `Craft` fields for each ship, such as `mmsi` and
    `radar_number`.
    """

    def create_craft(course: Course, time_s: float, **fields: Any) -> Craft:
        fix = course.compute_fix(time_s)
        east_nm, north_nm = fix.point_m / METRES_PER_NM
        motion_fields: dict[str, Any] = {"course_deg": fix.heading_deg, "speed_kn": fix.speed_kn}
        return Craft(north_nm=north_nm, east_nm=east_nm, **(motion_fields | fields))

    def get_traffic(time_s: float) -> tuple[Craft, list[Craft]]:
        own = voyage.get_own_ship(time_s)
        attitude = {name: getattr(own, name) for name in ("heading_deg", "roll_deg", "pitch_deg")}
        return create_craft(voyage.own, time_s, **attitude), [
            create_craft(ship.course, time_s, length_m=ship.rig.vessel.length_m, **fields)
            for ship, fields in zip(voyage.ships, sensor_fields, strict=True)
        ]

    return get_traffic


def generate_nmea(
    scene: TrafficScene,
    duration_s: float,
    *,
    compass_bias_deg: float = 0,
    compass_noise_deg: float = 0,
    ais_error_m: float = 0,
    ais_loss: float = 0,
    seed: int = 0,
) -> Iterator[TimestampedLine]:
    """Yield the sentences for `duration_s` of `scene`, as `Lookout.watch(nmea=...)` accepts them.

    `compass_noise_deg` and `ais_error_m` are standard deviations. `compass_bias_deg` also rotates
    radar bearings. `ais_loss` is the fraction of position reports that are dropped.
    """
    rng = np.random.default_rng(seed)
    for tick in range(round(duration_s * COMPASS_HZ) + 1):
        time_s = tick / COMPASS_HZ
        own, others = scene(time_s)
        heading_deg = _get_heading_deg(own) + rng.normal(compass_bias_deg, compass_noise_deg)
        roll, pitch = f"{own.roll_deg:.2f}", f"{own.pitch_deg:.2f}"
        lines = [
            compose_sentence("HEHDT", f"{heading_deg % 360:.2f}", "T"),
            compose_sentence("YXXDR", "A", pitch, "D", "PTCH", "A", roll, "D", "ROLL"),
        ]
        if not tick % COMPASS_HZ:
            second = tick // COMPASS_HZ
            lines.insert(0, _compose_rmc(second, own))
            for index, other in enumerate(others):
                # Every vessel reports at time 0, as if the receiver had already been running.
                is_due = not second or not (second + 7 * index) % other.ais_interval_s
                if other.mmsi and is_due and (not second or rng.random() >= ais_loss):
                    error_nm = complex(*rng.normal(0, ais_error_m / METRES_PER_NM, 2))
                    lines += _encode_position_report(second, other, error_nm)
                if other.mmsi and not second % AIS_STATIC_INTERVAL_S:
                    lines += _encode_static_report(other)
                if other.radar_number is not None and not second % RADAR_INTERVAL_S:
                    lines.append(_compose_ttm(own, other, compass_bias_deg))
        yield from (TimestampedLine(time_s, line) for line in lines)


def _get_heading_deg(craft: Craft) -> float:
    return craft.course_deg if craft.heading_deg is None else craft.heading_deg


def _to_lat_lon(position_nm: complex) -> tuple[float, float]:
    """Return the latitude and longitude of `position_nm`."""
    return offset_position(ORIGIN, math.degrees(cmath.phase(position_nm)), abs(position_nm))


def _compose_rmc(second: int, own: Craft) -> str:
    now = datetime.fromtimestamp(START_UTC_S + second, UTC)
    position_fields = []
    for degrees, width, hemispheres in zip(
        _to_lat_lon(own.position_nm), (2, 3), ("NS", "EW"), strict=True
    ):
        integer_degrees, minutes = divmod(round(abs(degrees) * 60, 4), 60)
        position_fields += [
            f"{integer_degrees:0{width}.0f}{minutes:07.4f}",
            hemispheres[degrees < 0],
        ]
    motion_fields = f"{own.speed_kn:.1f}", f"{own.course_deg % 360:.1f}"
    return compose_sentence(
        "GPRMC",
        f"{now:%H%M%S}.00",
        "A",
        *position_fields,
        *motion_fields,
        f"{now:%d%m%y}",
        "",
        "",
        "A",
    )


def _encode_position_report(second: int, craft: Craft, error_nm: complex) -> list[str]:
    latitude, longitude = _to_lat_lon(craft.position_nm + error_nm)
    fields = {
        "type": 1,
        "mmsi": craft.mmsi,
        "status": craft.ais_status,
        "lat": latitude,
        "lon": longitude,
        "speed": round(craft.speed_kn, 1),
        "course": round(craft.course_deg, 1) % 360,
        "heading": round(_get_heading_deg(craft)) % 360,
        "second": second % 60,
    }
    return _encode_vdm(fields)


def _encode_static_report(craft: Craft) -> list[str]:
    half_m, half_beam_m = round(craft.length_m / 2), round(craft.length_m / 12)
    dimensions = {"to_bow": half_m, "to_stern": half_m}
    dimensions |= {"to_port": half_beam_m, "to_starboard": half_beam_m}
    return _encode_vdm(
        {"type": 5, "mmsi": craft.mmsi, "shipname": craft.name.upper(), **dimensions}
    )


def _encode_vdm(fields: dict[str, Any]) -> list[str]:
    return encode_dict(fields, talker_id="AI", sentence_type="VDM")


def _compose_ttm(own: Craft, other: Craft, compass_bias_deg: float) -> str:
    offset_nm = (other.position_nm - own.position_nm) * from_polar(1, compass_bias_deg)
    position_fields = (
        f"{abs(offset_nm):.3f}",
        f"{math.degrees(cmath.phase(offset_nm)) % 360:.1f}",
        "T",
    )
    motion_fields = f"{other.speed_kn:.1f}", f"{other.course_deg % 360:.1f}", "T"
    return compose_sentence(
        "RATTM",
        f"{other.radar_number:02}",
        *position_fields,
        *motion_fields,
        "",
        "",
        "N",
        "",
        "T",
        "",
    )
