"""Translates AIS stations and radar targets to NMEA sentences."""

import cmath
import math
import re
from collections import OrderedDict
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from masthead.geometry import METRES_PER_NM, compute_offset_nm
from masthead.integrations.signalk.deltas import (
    Update,
    ValueStore,
    get_member,
    parse_bearing_deg,
    parse_number,
    parse_position,
    parse_speed_kn,
)
from masthead.integrations.signalk.sentence_fields import (
    TalkerTable,
    format_position,
    format_sentence,
)
from masthead.nmea.ais_tracker import AIS_TIMEOUT_S, MAX_STATION_COUNT

# A position is reported with a course or speed from an earlier update that is at most this old,
MOTION_TIMEOUT_S = 30.0
# and again if its course or speed follows it within this time.
_FOLLOW_UP_S = 0.5
# Static data is repeated, so that a recording can be replayed from any of its segments.
STATIC_INTERVAL_S = 60.0
_POSITION, _HEADING, _STATE = "navigation.position", "navigation.headingTrue", "navigation.state"
_COURSE, _SPEED = "navigation.courseOverGroundTrue", "navigation.speedOverGround"
_STATIC_PATHS = {"name", "design.length", "design.beam", "sensors.ais.fromBow", "virtual"}
_DYNAMIC_PATHS = {_POSITION, _COURSE, _SPEED, _HEADING, _STATE}
_AIS_CONTEXT = re.compile(r"(vessels|sar|aircraft|atons)\.urn:mrn:imo:mmsi:0*([1-9][0-9]{0,8})")
_RADAR_CONTEXT = re.compile(r"targets\.radar:|vessels\.")  # unless it has an MMSI
_RADAR_PATH = re.compile(r"radars\.([^.]+)\.targets\.([0-9]{1,9})")
_UNDEFINED_STATUS = 15
_AIS_STATUSES = {
    "motoring": 0,
    "anchored": 1,
    "not under command": 2,
    "restricted manouverability": 3,
    "constrained by draft": 4,
    "moored": 5,
    "aground": 6,
    "fishing": 7,
    "sailing": 8,
    "ais-sart": 14,
}


@dataclass
class _Target:
    number: int  # for TTM and TLL
    store: ValueStore = field(default_factory=ValueStore)
    static_sent_s: float = -math.inf


class TrafficTranslator:
    def __init__(self) -> None:
        self._targets: OrderedDict[str, _Target] = OrderedDict()  # by context
        self._numbers, self._radar_talkers = count(1), TalkerTable("R")

    def translate_radar_values(self, update: Update) -> list[str]:
        """Return a TTM sentence for each target of the radar API in own ship's `update`."""
        if update.cached_age_s is not None:
            return []
        return [
            _compose_radar_ttm(self._radar_talkers.get_talker(match[1]), int(match[2]), value)
            for path, value in update.values.items()
            if (match := _RADAR_PATH.fullmatch(path))
        ]

    def translate_update(
        self, time_s: float, update: Update, own_position: tuple[float, float] | None
    ) -> list[str]:
        """Return the sentences for `update`, which is of a context other than own ship."""
        station = _AIS_CONTEXT.fullmatch(update.context)
        if not (station or _RADAR_CONTEXT.match(update.context)):
            return []
        if update.values.get("sensors.ais.class") == "BASE":  # a shore station, among the atons
            return []
        paths = _STATIC_PATHS if update.cached_age_s is not None else _STATIC_PATHS | _DYNAMIC_PATHS
        values = {path: value for path, value in update.values.items() if path in paths}
        target = self._targets.pop(update.context, None) or _Target(next(self._numbers))
        self._targets[update.context] = target
        if len(self._targets) > MAX_STATION_COUNT:
            self._targets.popitem(last=False)
        store = target.store
        if any(values[path] != store.get_value(path) for path in values.keys() & _STATIC_PATHS):
            target.static_sent_s = -math.inf
        store.add_values(time_s, values)
        position = None
        if values.keys() & _DYNAMIC_PATHS:
            position = parse_position(store.get_value(_POSITION, _FOLLOW_UP_S))
        if not station:
            if values.get(_POSITION, True) is None:  # the sensor has lost it
                return [_compose_ttm("TG", target.number, "L")]
            return [_compose_target_sentence(target, position, own_position)] if position else []
        kind, mmsi = station[1], int(station[2])
        messages = [_build_ais_report(kind, store, position)] if position else []
        is_static_due = time_s - target.static_sent_s >= STATIC_INTERVAL_S
        if kind == "vessels" and is_static_due and update.cached_age_s is None:
            target.static_sent_s = time_s
            messages += _build_ais_static_data(store)
        return [line for message in messages for line in _encode_ais(message | {"mmsi": mmsi})]


def _get_motion(store: ValueStore) -> tuple[float | None, float | None]:
    """Return the course in degrees and the speed in knots."""
    course, speed = (store.get_value(path, MOTION_TIMEOUT_S) for path in (_COURSE, _SPEED))
    return parse_bearing_deg(course), parse_speed_kn(speed)


def _encode_ais(message: dict[str, Any]) -> list[str]:
    from pyais import encode_dict

    return list(encode_dict(message, talker_id="AI", sentence_type="VDM"))


def _build_ais_report(
    kind: str, store: ValueStore, position: tuple[float, float]
) -> dict[str, Any]:
    """Return the fields of a position report, with AIS's codes for what is not available."""
    fields: dict[str, Any] = {"lat": position[0], "lon": position[1], "second": 60}
    if kind == "atons":
        is_virtual = store.get_value("virtual") is True
        return fields | {"type": 21, "name": _format_name(store), "virtual_aid": is_virtual}
    course_deg, speed_kn = _get_motion(store)
    fields["course"] = 360 if course_deg is None else round(course_deg, 1) % 360
    if kind == "aircraft":
        return fields | {
            "type": 9,
            "speed": 1023 if speed_kn is None else min(round(speed_kn), 1022),
        }
    heading_deg = parse_bearing_deg(store.get_value(_HEADING, MOTION_TIMEOUT_S))
    return fields | {
        "type": 1,
        "speed": 102.3 if speed_kn is None else min(round(speed_kn, 1), 102.3),
        "heading": 511 if heading_deg is None else round(heading_deg) % 360,
        "status": _AIS_STATUSES.get(str(store.get_value(_STATE, AIS_TIMEOUT_S)), _UNDEFINED_STATUS),
    }


def _build_ais_static_data(store: ValueStore) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    if name := _format_name(store):
        messages.append({"type": 24, "partno": 0, "shipname": name})
    length_m = parse_number(get_member(store.get_value("design.length"), "overall")) or 0
    if 0 < length_m <= 511:
        bow_m = parse_number(store.get_value("sensors.ais.fromBow")) or 0
        bow_m = round(bow_m if 0 < bow_m <= length_m else length_m / 2)
        beam_m = round(min(max(parse_number(store.get_value("design.beam")) or 0, 0), 126))
        size = {"to_bow": bow_m, "to_stern": round(length_m) - bow_m}
        size |= {"to_port": beam_m // 2, "to_starboard": beam_m - beam_m // 2}
        messages.append({"type": 24, "partno": 1} | size)
    return messages


def _format_name(store: ValueStore) -> str:
    """Return the name in AIS's character set and length."""
    name = store.get_value("name")
    return re.sub(r"[^ -?A-_]", "?", name.strip().upper())[:20] if isinstance(name, str) else ""


def _compose_target_sentence(
    target: _Target, position: tuple[float, float], own_position: tuple[float, float] | None
) -> str:
    """Return TTM if the target has a vector, which TLL cannot carry. Otherwise return TLL."""
    course_deg, speed_kn = _get_motion(target.store)
    if speed_kn is None or own_position is None:
        return format_sentence("TGTLL", target.number, *format_position(position), None, None, "T")
    range_nm, bearing = cmath.polar(compute_offset_nm(own_position, position))
    offset = range_nm, math.degrees(bearing) % 360
    return _compose_ttm("TG", target.number, "T", offset, (speed_kn, course_deg))


def _compose_radar_ttm(talker: str, number: int, target: object) -> str:
    status = get_member(target, "status")
    position, motion, danger = (get_member(target, k) for k in ("position", "motion", "danger"))
    return _compose_ttm(
        talker,
        number,
        "L" if target is None or status == "lost" else "Q" if status == "acquiring" else "T",
        (
            parse_number(get_member(position, "distance"), 1 / METRES_PER_NM),
            parse_bearing_deg(get_member(position, "bearing")),
        ),
        (
            parse_speed_kn(get_member(motion, "speed")),
            parse_bearing_deg(get_member(motion, "course")),
        ),
        (
            parse_number(get_member(danger, "cpa"), 1 / METRES_PER_NM),
            parse_number(get_member(danger, "tcpa"), 1 / 60),
        ),
    )


type _Pair = tuple[float | None, float | None]


def _compose_ttm(
    talker: str,
    number: int,
    status: str,
    offset: _Pair = (None, None),
    motion: _Pair = (None, None),
    approach: _Pair = (None, None),
) -> str:
    """The pairs are range and true bearing, speed and true course, and CPA and TCPA."""
    fields = number, *offset, "T", *motion, "T", *approach, "N", None, status
    return format_sentence(f"{talker}TTM", *fields)
