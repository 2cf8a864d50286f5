"""Reads Signal K's deltas and its full model, and converts its SI units."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from masthead.nmea.sentences import KNOTS_PER_UNIT

SELF = "vessels.self"
KNOTS_PER_M_S = KNOTS_PER_UNIT["M"]
_MAX_MAGNITUDE = 1e9


class Update(NamedTuple):
    """The `values`, by path, that one source sent together for one context."""

    context: str
    source: str
    values: dict[str, Any]
    cached_age_s: float | None = None  # set if it is from the server's model, and so not new


class ValueStore:
    """The latest value of each path in one context, with its time of arrival."""

    def __init__(self) -> None:
        self.updated_s = -math.inf
        self._samples: dict[str, tuple[float, Any]] = {}

    def add_values(self, time_s: float, values: dict[str, Any]) -> None:
        self.updated_s = time_s
        self._samples |= {path: (time_s, value) for path, value in values.items()}

    def get_value(self, path: str, max_age_s: float = math.inf) -> Any:
        """Return the value, or None if it was over `max_age_s` old at the last update."""
        time_s, value = self._samples.get(path, (self.updated_s, None))
        return value if self.updated_s - time_s <= max_age_s else None


def parse_delta(delta: object, self_context: str) -> Iterator[Update]:
    """Yield the well-formed updates in `delta`. Own ship's have the context SELF."""
    context = get_member(delta, "context") or SELF
    if not isinstance(context, str):
        return
    for update in _get_list(delta, "updates"):
        values: dict[str, Any] = {}
        for item in _get_list(update, "values"):
            path, value = get_member(item, "path"), get_member(item, "value")
            if path == "" and isinstance(value, dict):  # members of the context, such as its name
                values |= value
            elif isinstance(path, str):
                values[path] = value
        source = str(get_member(update, "$source"))
        yield Update(SELF if context == self_context else context, source, values)


def parse_model(vessels: dict[str, Any], self_context: str, utc_s: float) -> Iterator[Update]:
    """Yield an update for each value in the model's `vessels`, aged by the server's `utc_s`."""
    for key, vessel in vessels.items():
        context = SELF if f"vessels.{key}" == self_context else f"vessels.{key}"
        if isinstance(name := get_member(vessel, "name"), str):
            yield Update(context, "", {"name": name}, math.inf)
        for path, node in _iterate_leaves(vessel, ""):
            by_source = node.get("values")
            if not isinstance(by_source, dict):
                by_source = {str(node.get("$source")): node}
            for source, leaf in by_source.items():
                time_s = parse_utc_s(get_member(leaf, "timestamp"))
                age_s = math.inf if time_s is None else abs(utc_s - time_s)
                yield Update(context, source, {path: get_member(leaf, "value")}, age_s)


def _iterate_leaves(node: object, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(node, dict) and "value" in node:
        yield path, node
    elif isinstance(node, dict):
        for key, child in node.items():
            if key != "meta":
                yield from _iterate_leaves(child, f"{path}.{key}" if path else key)


def get_member(value: object, key: str) -> Any:
    """Return `value[key]`, or None if `value` is not an object that has `key`."""
    return value.get(key) if isinstance(value, dict) else None


def _get_list(value: object, key: str) -> list[Any]:
    return member if isinstance(member := get_member(value, key), list) else []


def parse_number(value: Any, factor: float = 1) -> float | None:
    """Return `value` times `factor`, or None if it is not a finite number."""
    is_valid = type(value) in (int, float) and abs(value) < _MAX_MAGNITUDE
    return value * factor if is_valid else None


def parse_angle_deg(radians: object) -> float | None:
    """Return the signed angle in degrees, or None if it is beyond one turn."""
    angle_deg = parse_number(radians, 180 / math.pi)
    return angle_deg if angle_deg is not None and abs(angle_deg) <= 360.01 else None


def parse_bearing_deg(radians: object) -> float | None:
    angle_deg = parse_angle_deg(radians)
    return None if angle_deg is None else angle_deg % 360


def parse_speed_kn(metres_per_second: object) -> float | None:
    speed_kn = parse_number(metres_per_second, KNOTS_PER_M_S)
    return speed_kn if speed_kn is not None and speed_kn >= 0 else None


def parse_position(value: object) -> tuple[float, float] | None:
    latitude, longitude = (parse_number(get_member(value, k)) for k in ("latitude", "longitude"))
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    return latitude, longitude


def parse_utc_s(text: Any) -> float | None:
    """Return the Unix time of the ISO 8601 `text`, or None if it is malformed."""
    try:
        time = datetime.fromisoformat(text)
    except TypeError, ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if 1970 < time.year < 2200 else None


def build_delta(context: str, source: str, values: dict[str, Any]) -> dict[str, Any]:
    """Return a delta with no timestamp, so that the server stamps it by its own clock."""
    items = [{"path": path, "value": value} for path, value in values.items()]
    return {"context": context, "updates": [{"$source": source, "values": items}]}
