"""Translates own ship's instrument values to NMEA sentences."""

from collections.abc import Iterator
from datetime import UTC, datetime

from masthead.config.settings import NmeaSettings
from masthead.integrations.signalk.deltas import (
    Update,
    ValueStore,
    get_member,
    parse_angle_deg,
    parse_bearing_deg,
    parse_position,
    parse_speed_kn,
    parse_utc_s,
)
from masthead.integrations.signalk.sentence_fields import (
    TalkerTable,
    format_position,
    format_sentence,
)
from masthead.nmea.own_ship import FIX_TIMEOUT_S

# Two values that belong in one sentence may come in separate updates, this far apart.
PAIRING_TIMEOUT_S = 3.0
_POSITION, _QUALITY = "navigation.position", "navigation.gnss.methodQuality"
_COURSE, _SPEED = "navigation.courseOverGroundTrue", "navigation.speedOverGround"
_MAGNETIC_COURSE = "navigation.courseOverGroundMagnetic"
_VARIATION = "navigation.magneticVariation"
_WIND_ANGLE, _WIND_SPEED = "environment.wind.angleApparent", "environment.wind.speedApparent"
_STORED_PATHS = {_COURSE, _SPEED, _MAGNETIC_COURSE, _VARIATION, _WIND_ANGLE, _WIND_SPEED}
_MODES = {"no GPS": "N", "Error": "N", "Estimated (DR) mode": "E"}
_MODES |= {"Manual input": "M", "Simulator mode": "S"}


class OwnShipTranslator:
    def __init__(self, settings: NmeaSettings) -> None:
        self._settings, self._talkers, self._store = settings, TalkerTable("S"), ValueStore()
        self._modes: dict[str, tuple[float, str]] = {}  # by talker, with the time of arrival
        self._fix: tuple[float, tuple[float, float]] | None = None

    def get_position(self, time_s: float) -> tuple[float, float] | None:
        """Return the last measured position, if it is recent at `time_s`."""
        return self._fix[1] if self._fix and time_s - self._fix[0] <= PAIRING_TIMEOUT_S else None

    def translate_update(self, time_s: float, update: Update) -> list[str]:
        """Return the sentences for `update`, which arrived at `time_s`."""
        values = update.values
        if update.cached_age_s is not None:  # only the variation stays true for long
            self._store.add_values(time_s, {p: v for p, v in values.items() if p == _VARIATION})
            return []
        self._store.add_values(time_s, {p: v for p, v in values.items() if p in _STORED_PATHS})
        if _QUALITY in values:
            mode = _MODES.get(str(values[_QUALITY]), "A")
            self._modes[self._talkers.get_talker(update.source)] = time_s, mode
        sentences = [
            *self._list_gnss_fields(time_s, update),
            *self._list_orientation_fields(update),
            *self._list_wind_fields(update),
        ]
        return [
            format_sentence(f"{self._talkers.get_talker(update.source)}{sentence_type}", *fields)
            for sentence_type, *fields in sentences
        ]

    def _list_gnss_fields(self, time_s: float, update: Update) -> Iterator[list[object]]:
        values, position = update.values, parse_position(update.values.get(_POSITION))
        if values.keys() & {_COURSE, _MAGNETIC_COURSE, _SPEED}:
            true_deg = parse_bearing_deg(self._get_paired_value(_COURSE))
            magnetic_deg = parse_bearing_deg(self._get_paired_value(_MAGNETIC_COURSE))
            speed_kn = parse_speed_kn(self._get_paired_value(_SPEED))
            mode = self._get_mode(time_s, update.source)
            yield ["VTG", true_deg, "T", magnetic_deg, "M", speed_kn, "N", None, "K", mode]
        if position:
            if (mode := self._get_mode(time_s, update.source)) == "A" and any(position):
                self._fix = time_s, position
            yield ["GLL", *format_position(position), None, "A", mode]
        if utc_s := parse_utc_s(values.get("navigation.datetime")):
            utc = datetime.fromtimestamp(utc_s, UTC)
            yield ["ZDA", f"{utc:%H%M%S.%f}"[:10], *f"{utc:%d %m %Y}".split(), "00", "00"]

    def _list_orientation_fields(self, update: Update) -> Iterator[list[object]]:
        values, settings = update.values, self._settings
        if (true_deg := parse_bearing_deg(values.get("navigation.headingTrue"))) is not None:
            yield ["HDT", true_deg, "T"]
        if (sensor_deg := parse_bearing_deg(values.get("navigation.headingMagnetic"))) is not None:
            variation: list[object] = [None, None]
            if (variation_deg := parse_angle_deg(self._store.get_value(_VARIATION))) is not None:
                variation = [abs(variation_deg), "EW"[variation_deg < 0]]
            yield ["HDG", sensor_deg, None, None, *variation]
        # Signal K fixes the signs, so this cancels those that are set for an NMEA sensor.
        for key, names, sign in (
            ("roll", settings.roll_names, settings.roll_sign),
            ("pitch", settings.pitch_names, settings.pitch_sign),
        ):
            angle_deg = parse_angle_deg(get_member(values.get("navigation.attitude"), key))
            if angle_deg is not None and names:
                yield ["XDR", "A", sign * angle_deg, "D", names[0]]

    def _list_wind_fields(self, update: Update) -> Iterator[list[object]]:
        values = update.values
        if (water_kn := parse_speed_kn(values.get("navigation.speedThroughWater"))) is not None:
            yield ["VHW", None, "T", None, "M", water_kn, "N", None, "K"]
        for path in ("environment.wind.angleTrueWater", "environment.wind.angleTrueGround"):
            if (angle_deg := parse_bearing_deg(values.get(path))) is not None:
                yield ["MWV", angle_deg, "T", None, "N", "A"]
                break
        if (
            from_deg := parse_bearing_deg(values.get("environment.wind.directionTrue"))
        ) is not None:
            yield ["MWD", from_deg, "T", None, "M", None, "N", None, "M"]
        if values.keys() & {_WIND_ANGLE, _WIND_SPEED}:
            angle_deg = parse_bearing_deg(self._get_paired_value(_WIND_ANGLE))
            speed_kn = parse_speed_kn(self._get_paired_value(_WIND_SPEED))
            yield ["MWV", angle_deg, "R", speed_kn, "N", "A"]

    def _get_paired_value(self, path: str) -> object:
        return self._store.get_value(path, PAIRING_TIMEOUT_S)

    def _get_mode(self, time_s: float, source: str) -> str:
        """Return the NMEA mode indicator for the fix quality that `source` last stated."""
        mode_s, mode = self._modes.get(self._talkers.get_talker(source), (time_s, "A"))
        return mode if time_s - mode_s <= FIX_TIMEOUT_S else "A"
