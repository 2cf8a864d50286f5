"""Vessels on straight courses, as the camera, AIS and radar each report them."""

import cmath
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pyais import encode_dict

from masthead import Report
from masthead.colregs import Status
from masthead.geometry import METRES_PER_NM, from_polar, offset_position, wrap_deg
from masthead.nmea.sentences import compose_sentence
from support.synthetic_watch import LightGroup, NmeaWatch

_FOCAL_PX = 640 / math.tan(math.radians(30))  # of SyntheticWatch's camera


class Vessel(NamedTuple):
    """Vectors are north + east * j. The sensors that are None do not report it."""

    position_nm: complex
    velocity_kn: complex
    lights: Status | None = None
    mmsi: int | None = None
    radar_number: int | None = None
    ais_status: int = 0
    light_height_m: float = 10.0
    radar_talker: str = "RA"

    @property
    def course_deg(self) -> float:
        return to_bearing_deg(self.velocity_kn)

    def advance_by(self, duration_s: float) -> Vessel:
        return self._replace(position_nm=self.position_nm + self.velocity_kn * duration_s / 3600)


def to_bearing_deg(vector: complex) -> float:
    return math.degrees(cmath.phase(vector)) % 360


def create_intercept(
    own: Vessel,
    course_deg: float,
    speed_kn: float,
    tcpa_min: float,
    cpa_nm: float = 0,
    **fields: Any,
) -> Vessel:
    """Return a vessel that passes `cpa_nm` from `own` after `tcpa_min`."""
    velocity_kn = from_polar(speed_kn, course_deg)
    relative_kn = velocity_kn - own.velocity_kn
    offset_nm = 1j * relative_kn / abs(relative_kn) * cpa_nm - relative_kn * tcpa_min / 60
    return Vessel(own.position_nm + offset_nm, velocity_kn, **fields)


def compose_own_ship(own: Vessel, compass_error_deg: float = 0) -> list[str]:
    """Return the sentences of the GPS and of the compass, in that order."""
    latitude, longitude = (100 * (d // 1) + 60 * (d % 1) for d in _to_position(own.position_nm))
    course, speed = f"{own.course_deg:.1f}", f"{abs(own.velocity_kn):.1f}"
    return [
        compose_sentence("GPGLL", f"{latitude:09.4f}", "N", f"{longitude:010.4f}", "E", "", "A"),
        compose_sentence("GPVTG", course, "T", "", "M", speed, "N", "", "K"),
        compose_sentence("HEHDT", f"{(own.course_deg + compass_error_deg) % 360:.2f}", "T"),
    ]


def compose_ais(vessel: Vessel, **fields: Any) -> list[str]:
    latitude, longitude = _to_position(vessel.position_nm)
    defaults = {
        "type": 1,
        "mmsi": vessel.mmsi,
        "status": vessel.ais_status,
        "lat": latitude,
        "lon": longitude,
        "speed": round(abs(vessel.velocity_kn), 1),
        "course": round(vessel.course_deg, 1) % 360,
        "heading": round(vessel.course_deg) % 360 if vessel.velocity_kn else 511,
        "second": 60,  # not available
    }
    return encode_dict(defaults | fields, talker_id="AI", sentence_type="VDM")


def compose_ttm(own: Vessel, vessel: Vessel, status: str = "T") -> str:
    offset_nm = vessel.position_nm - own.position_nm
    location = f"{abs(offset_nm):.3f}", f"{to_bearing_deg(offset_nm):.1f}", "T"
    motion = f"{abs(vessel.velocity_kn):.1f}", f"{vessel.course_deg:.1f}", "T"
    address, number = f"{vessel.radar_talker}TTM", f"{vessel.radar_number:02}"
    return compose_sentence(address, number, *location, *motion, "", "", "N", "", status, "")


def compose_traffic(own: Vessel, vessels: Sequence[Vessel]) -> Iterator[str]:
    for vessel in vessels:
        if vessel.mmsi:
            yield from compose_ais(vessel)
        if vessel.radar_number is not None:
            yield compose_ttm(own, vessel)


def project_lights(
    own: Vessel, vessels: Sequence[Vessel], bow_offset_deg: float = 0
) -> list[LightGroup]:
    """Return a masthead light and a sidelight for each lit vessel in view."""
    groups = []
    for vessel in vessels:
        offset_nm = vessel.position_nm - own.position_nm
        bearing_deg = wrap_deg(to_bearing_deg(offset_nm) - own.course_deg - bow_offset_deg)
        if vessel.lights and abs(bearing_deg) < 30:
            aspect_deg = wrap_deg(to_bearing_deg(-offset_nm) - vessel.course_deg)
            x = 640 + _FOCAL_PX * math.tan(math.radians(bearing_deg))
            height_px = _FOCAL_PX * vessel.light_height_m / (abs(offset_nm) * METRES_PER_NM)
            lamps = [("white", x, 358 - height_px), ("green" if aspect_deg > 0 else "red", x, 358)]
            groups.append(LightGroup(lamps, vessel.lights, aspect_deg))
    return groups


def _to_position(offset_nm: complex) -> tuple[float, float]:
    return offset_position((10, 10), to_bearing_deg(offset_nm), abs(offset_nm))


def run_traffic(
    own: Vessel, vessels: Sequence[Vessel], duration_s: int, /, step_s: int = 2, **sections: Any
) -> list[Report]:
    """Return a report every `step_s`, with `sections` as changes to the settings."""
    watch = NmeaWatch(**sections)
    return [add_traffic(watch, time_s, own, vessels) for time_s in range(0, duration_s, step_s)]


def create_camera_watch(offsets_deg: Mapping[str, float], **sections: Any) -> NmeaWatch:
    """Return a watch with a 60 degree camera at each of `offsets_deg`, by name."""
    cameras = [{"name": name, "bow_offset_deg": deg} for name, deg in offsets_deg.items()]
    return NmeaWatch(cameras=cameras, **sections)


def add_camera_traffic(
    watch: NmeaWatch,
    time_s: float,
    own: Vessel,
    vessels_by_camera: Mapping[str, Sequence[Vessel]],
    mounting_errors_deg: Mapping[str, float] = {},
) -> list[Report]:
    """Return the report of each camera at `time_s`, given the vessels that it is able to see."""
    own, reports = own.advance_by(time_s), []
    for name, vessels in vessels_by_camera.items():
        current = [vessel.advance_by(time_s) for vessel in vessels]
        lines = [] if reports else [*compose_own_ship(own), *compose_traffic(own, current)]
        offset_deg = watch.settings.get_camera(name).bow_offset_deg
        groups = project_lights(own, current, offset_deg + mounting_errors_deg.get(name, 0))
        reports.append(watch.add_lines(time_s, lines, groups, camera=name))
    return reports


def add_traffic(
    watch: NmeaWatch,
    time_s: float,
    own: Vessel,
    vessels: Sequence[Vessel],
    lines: Sequence[str] = (),
) -> Report:
    """Return the report at `time_s` for `own` and `vessels`, which are given at time 0."""
    own, vessels = own.advance_by(time_s), [vessel.advance_by(time_s) for vessel in vessels]
    lines = [*compose_own_ship(own), *compose_traffic(own, vessels), *lines]
    return watch.add_lines(time_s, lines, project_lights(own, vessels))
