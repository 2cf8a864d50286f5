"""Own ship's position, motion, attitude and wind, from instrument sentences."""

import cmath
import math
from typing import NamedTuple

from masthead.config.settings import NmeaSettings
from masthead.geometry import compute_offset_nm, from_polar, offset_position, wrap_deg
from masthead.nmea.channel import AngleChannel, SensorChannel, Source
from masthead.nmea.compass import ANGLE_TIMEOUT_S, Compass
from masthead.nmea.gnss import LAYOUTS, MAX_SPEED_KN, classify_fix, classify_quality
from masthead.nmea.motion import STOPPED_KN, VelocityEstimator
from masthead.nmea.sentences import KNOTS_PER_UNIT, Sentence
from masthead.nmea.utc_clock import UtcClock
from masthead.report import OwnShip

FIX_TIMEOUT_S = 10.0
GPS_NOISE_M = 1.0
# Any reported course and speed is preferred to one derived from positions.
_DERIVED = Source(10, "positions")
_MAX_WIND_SPEED = 400


class _Motion(NamedTuple):
    course_deg: float | None  # None when stopped
    speed_kn: float


class Instruments:
    def __init__(self) -> None:
        self.compass, self.clock = Compass(), UtcClock()
        self._roll, self._pitch = AngleChannel(ANGLE_TIMEOUT_S), AngleChannel(ANGLE_TIMEOUT_S)
        self._position = SensorChannel[tuple[float, float]](FIX_TIMEOUT_S)
        self._motion = SensorChannel[_Motion](FIX_TIMEOUT_S)
        self._wind_deg = SensorChannel[float](FIX_TIMEOUT_S)
        self._water_speed_kn = SensorChannel[float](FIX_TIMEOUT_S)
        self._estimator, self._travelled_nm = VelocityEstimator(GPS_NOISE_M), 0j
        # When each (link, talker, type) last marked its fix as simulated, manual or estimated.
        self._artificial_s: dict[tuple[int, str, str], float] = {}

    def receive_sentence(self, time_s: float, sentence: Sentence, settings: NmeaSettings) -> None:
        """Update from `sentence`, which arrived at `time_s`. Unknown types are ignored."""
        self.compass.receive_sentence(time_s, sentence, settings)
        sender, number = sentence.sender, sentence.parse_number
        match sentence.type, sentence.get_field(1):
            case (("RMC" | "GGA" | "GNS" | "GLL" | "VTG" | "ZDA"), _):
                if self._validate_fix(time_s, sentence):
                    self._receive_gnss(time_s, sentence, settings)
            case "OSD", _:
                self._receive_osd(time_s, sentence)
            case "VBW", _:
                self._receive_vbw(time_s, sentence)
            case "VHW", _:
                speed_kn = _parse_speed_kn(sentence, {5: "N", 7: "K"}, MAX_SPEED_KN)
                self._water_speed_kn.add_sample(time_s, Source(0, sender), speed_kn)
            case "XDR", _:
                self._receive_xdr(time_s, sentence, settings)
            case "HPR", _ if classify_quality(number(5, 0, 9)) == "valid" or not sentence.get_field(
                5
            ):
                self._receive_attitude(time_s, sentence, settings, heading=2, pitch=3, roll=4)
            case (("PSAT" | "PASHR"), "HPR"):
                self._receive_attitude(time_s, sentence, settings, heading=3, pitch=4, roll=5)
            case "PASHR", _ if sentence.get_field(3) == "T":
                self._receive_attitude(time_s, sentence, settings, heading=2, pitch=5, roll=4)
            case "PFEC", "GPatt":
                self._receive_attitude(time_s, sentence, settings, heading=2, pitch=3, roll=4)
            case (("MWV" | "VWR" | "VWT" | "MWD"), _):
                self._receive_wind(time_s, sentence, settings)

    def get_own_ship(self, time_s: float) -> OwnShip:
        """Return own ship's state at `time_s`, with None for each stale or unknown value."""
        course_deg, speed_kn = self._motion.get_value(time_s) or (None, None)
        position = None
        if fix := self._position.get_sample(time_s):
            run_nm = 0 if course_deg is None else (speed_kn or 0) * (time_s - fix.time_s) / 3600
            position = offset_position(fix.value, course_deg or 0, run_nm)
        heading_deg = self.compass.heading.interpolate_deg(time_s)
        wind_deg = self._wind_deg.get_value(time_s)
        return OwnShip(
            heading_deg=None if heading_deg is None else round(heading_deg % 360, 2) % 360,
            roll_deg=_round_angle(self._roll.interpolate_deg(time_s)),
            pitch_deg=_round_angle(self._pitch.interpolate_deg(time_s)),
            course_deg=course_deg,
            speed_kn=speed_kn,
            wind_deg=None if wind_deg is None else round(wrap_deg(wind_deg), 1),
            position=position,
        )

    def has_artificial_fix(self, time_s: float) -> bool:
        """Return whether a receiver is sending a simulated, manual or estimated fix."""
        return any(time_s - marked_s <= FIX_TIMEOUT_S for marked_s in self._artificial_s.values())

    def add_motion(
        self, time_s: float, source: Source, course_deg: float | None, speed_kn: float | None
    ) -> None:
        """Offer a course and speed over the ground. A course is needed unless stopped."""
        if speed_kn is not None and (course_deg is not None or speed_kn < STOPPED_KN):
            motion = _Motion(None if course_deg is None else course_deg % 360, speed_kn)
            self._motion.add_sample(time_s, source, motion)

    def add_position(
        self,
        time_s: float,
        source: Source,
        position: tuple[float, float] | None,
        resolution_nm: float = 0,
    ) -> None:
        """Offer a `position`, and derive the motion from it if no instrument reports one."""
        if position is None or not self._position.accepts_source(time_s, source):
            return
        previous = self._position.get_value(time_s)
        if previous and source == self._position.source:
            self._travelled_nm += compute_offset_nm(previous, position)
        else:  # two antennas are some metres apart
            self._estimator = VelocityEstimator(GPS_NOISE_M)
        self._position.add_sample(time_s, source, position)
        self._estimator.add_position(time_s, self._travelled_nm, resolution_nm)
        if self._motion.accepts_source(time_s, _DERIVED):
            self._add_velocity(time_s, _DERIVED, self._estimator.estimate_velocity_kn())

    def _add_velocity(self, time_s: float, source: Source, velocity_kn: complex | None) -> None:
        if velocity_kn is not None and abs(velocity_kn) <= MAX_SPEED_KN:
            course_deg = round(math.degrees(cmath.phase(velocity_kn)) % 360, 1)
            speed_kn = round(abs(velocity_kn), 2)
            self.add_motion(time_s, source, course_deg if speed_kn else None, speed_kn)

    def _validate_fix(self, time_s: float, sentence: Sentence) -> bool:
        """Return whether `sentence` is a measurement.

        Some types have no mode field, so one artificial fix disqualifies its talker's other types.
        """
        validity, talker = classify_fix(sentence), (sentence.link, sentence.talker)
        self._artificial_s = {
            key: marked_s
            for key, marked_s in self._artificial_s.items()
            if time_s - marked_s <= FIX_TIMEOUT_S and key != (*talker, sentence.type)
        }
        if validity == "artificial":
            self._artificial_s[*talker, sentence.type] = time_s
        return validity == "valid" and all(key[:2] != talker for key in self._artificial_s)

    def _receive_gnss(self, time_s: float, sentence: Sentence, settings: NmeaSettings) -> None:
        sender, number = sentence.sender, sentence.parse_number
        if sentence.type == "VTG":
            if len(sentence.fields) > 5:
                magnetic_deg, speed_fields = number(3), {5: "N", 7: "K"}
            else:  # the old form is four numbers with no units
                magnetic_deg, speed_fields = number(2), {3: "N", 4: "K"}
            course_deg = self.compass.select_true_deg(time_s, number(1), magnetic_deg, settings)
            speed_kn = _parse_speed_kn(sentence, speed_fields, MAX_SPEED_KN)
            self.add_motion(time_s, Source(1, sender), course_deg, speed_kn)
            return
        if sentence.type == "RMC":
            self.add_motion(time_s, Source(0, sender), number(8), number(7, 0, MAX_SPEED_KN))
            self.compass.add_gps_variation(time_s, sender, sentence.parse_signed(10))
        if sentence.type in ("RMC", "ZDA"):
            self.clock.receive_sentence(time_s, sentence)
        if index := LAYOUTS[sentence.type].position:
            source = Source(list(LAYOUTS).index(sentence.type), sender)
            position = sentence.parse_position(index)
            self.add_position(time_s, source, position, sentence.get_resolution_nm(index))

    def _receive_osd(self, time_s: float, sentence: Sentence) -> None:
        """Read a radar's own-ship motion, unless its reference is M (entered by hand)."""
        speed_kn = _parse_speed_kn(sentence, {5: sentence.get_field(9)}, MAX_SPEED_KN)
        references = {sentence.get_field(4), sentence.get_field(6)}
        if references <= {"B", "P", "R"}:  # bottom log, positioning system, fixed radar target
            self.add_motion(time_s, Source(2, sentence.sender), sentence.parse_number(3), speed_kn)
        elif sentence.get_field(6) == "W":
            self._water_speed_kn.add_sample(time_s, Source(2, sentence.sender), speed_kn)

    def _receive_vbw(self, time_s: float, sentence: Sentence) -> None:
        """Read a log's speeds ahead and to starboard, through the water and over the ground."""
        water_kn, ahead_kn, starboard_kn = (
            sentence.parse_number(index, -MAX_SPEED_KN, MAX_SPEED_KN) for index in (1, 4, 5)
        )
        if sentence.get_field(3) == "A":
            self._water_speed_kn.add_sample(time_s, Source(1, sentence.sender), water_kn)
        heading_deg = self.compass.heading.interpolate_deg(time_s)
        if sentence.get_field(6) == "A" and ahead_kn is not None and heading_deg is not None:
            velocity_kn = complex(ahead_kn, starboard_kn or 0) * from_polar(1, heading_deg)
            self._add_velocity(time_s, Source(3, sentence.sender), velocity_kn)

    def _receive_attitude(
        self,
        time_s: float,
        sentence: Sentence,
        settings: NmeaSettings,
        *,
        heading: int,
        pitch: int,
        roll: int,
    ) -> None:
        """Read the fields whose indices are `heading`, `pitch` and `roll`."""
        source = Source(1, sentence.sender)
        heading_deg = sentence.parse_number(heading)
        pitch_deg, roll_deg = (sentence.parse_number(index, -90, 90) for index in (pitch, roll))
        if not (heading_deg or pitch_deg or roll_deg):  # zeros, from a sensor with no solution
            return
        self.compass.heading.add_sample(time_s, source, heading_deg)
        self._pitch.add_sample(time_s, source, pitch_deg and pitch_deg * settings.pitch_sign)
        self._roll.add_sample(time_s, source, roll_deg and roll_deg * settings.roll_sign)

    def _receive_xdr(self, time_s: float, sentence: Sentence, settings: NmeaSettings) -> None:
        """Find roll and pitch by name, since some senders misalign their groups of four fields."""
        get_field = sentence.get_field
        for index in range(4, len(sentence.fields)):
            if get_field(index - 3) == "A" and get_field(index - 1) in ("D", ""):
                angle_deg = sentence.parse_number(index - 2, -90, 90)
                name = get_field(index).upper()
                for channel, names, sign in (
                    (self._roll, settings.roll_names, settings.roll_sign),
                    (self._pitch, settings.pitch_names, settings.pitch_sign),
                ):
                    if angle_deg is not None and name in map(str.upper, names):
                        source = Source(0, sentence.sender + name)
                        channel.add_sample(time_s, source, sign * angle_deg)

    def _receive_wind(self, time_s: float, sentence: Sentence, settings: NmeaSettings) -> None:
        """Update the true wind's angle from the bow."""
        get_field, number = sentence.get_field, sentence.parse_number
        rank, angle_deg = 2, None
        match sentence.type:
            case "MWV" if get_field(5) == "A" and get_field(2) == "T":
                rank, angle_deg = 0, number(1)
            case "VWT":
                rank, angle_deg = 0, sentence.parse_signed(1, "RL")
            case "MWD":
                from_deg = self.compass.select_true_deg(time_s, number(1), number(3), settings)
                heading_deg = self.compass.heading.interpolate_deg(time_s)
                if from_deg is not None and heading_deg is not None:
                    rank, angle_deg = 1, from_deg - heading_deg
            case "MWV" if get_field(5) == "A":
                speed_kn = _parse_speed_kn(sentence, {3: get_field(4)}, _MAX_WIND_SPEED)
                angle_deg = self._compute_true_wind_deg(time_s, number(1), speed_kn)
            case "VWR":
                speed_kn = _parse_speed_kn(sentence, {3: "N", 5: "M", 7: "K"}, _MAX_WIND_SPEED)
                apparent_deg = sentence.parse_signed(1, "RL")
                angle_deg = self._compute_true_wind_deg(time_s, apparent_deg, speed_kn)
        self._wind_deg.add_sample(time_s, Source(rank, sentence.sender), angle_deg)

    def _compute_true_wind_deg(
        self, time_s: float, apparent_deg: float | None, apparent_kn: float | None
    ) -> float | None:
        own_speed_kn = self._water_speed_kn.get_value(time_s)
        if own_speed_kn is None and (motion := self._motion.get_value(time_s)):
            own_speed_kn = motion.speed_kn
        if apparent_deg is None or apparent_kn is None or own_speed_kn is None:
            return None
        return math.degrees(cmath.phase(from_polar(apparent_kn, apparent_deg) - own_speed_kn))


def _parse_speed_kn(sentence: Sentence, units: dict[int, str], max_kn: float) -> float | None:
    """Return the first speed present. `units` maps each field's index to its unit letter."""
    for index, unit in units.items():
        if factor := KNOTS_PER_UNIT.get(unit):
            speed = sentence.parse_number(index, 0, max_kn / factor)
            if speed is not None:
                return round(speed * factor, 3)
    return None


def _round_angle(angle_deg: float | None) -> float | None:
    return None if angle_deg is None else round(angle_deg, 2)
