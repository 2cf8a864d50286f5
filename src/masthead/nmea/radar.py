"""Radar targets, from TTM and TLL sentences."""

import cmath
import math
from dataclasses import dataclass, field, replace
from itertools import count

from masthead.geometry import compute_offset_nm, from_polar, wrap_deg
from masthead.nmea.motion import VelocityEstimator
from masthead.nmea.sensor_tracks import (
    MIN_STEERAGE_KN,
    POSITION_ERROR_NM,
    UNKNOWN_SPEED_KN,
    SensorTrack,
    compute_approach,
    to_velocity_kn,
)
from masthead.nmea.sentences import KNOTS_PER_UNIT, Sentence
from masthead.report import OwnShip

RADAR_TIMEOUT_S = 30.0
BEARING_ERROR_DEG, SPEED_ERROR_KN, DERIVED_SPEED_ERROR_KN = 1.0, 0.5, 1.0
# The TTM sentences that Masthead sends have this name prefix, and a multiplexer may echo them.
OWN_TARGET_PREFIX = "CAM"
MAX_TARGET_COUNT = 5000
_MAX_TARGETS_PER_NUMBER = 4
# TTM has the radar's own vector, so TLL is ignored while TTM comes at least this often.
_TTM_PRECEDENCE_S = 10.0
_RADAR_NOISE_M = 3.0
# The gate between two positions of one target allows for errors in position and in velocity,
# and, for bearings from the bow, for own ship's turn.
_GATE_NM, _GATE_RANGE_FRACTION, _GATE_SPEED_KN, _GATE_TURN_DEG_S = 0.1, 0.1, 40.0, 15.0
# A velocity below this is what rounding leaves of a relative vector that cancels own ship's.
_ROUNDING_KN = 0.1


@dataclass(kw_only=True)
class _Target:
    track: SensorTrack  # at `time_s`
    time_s: float
    ttm_time_s: float = -math.inf
    # Set if its number moved to another target and then came back: two radars share a talker id.
    is_interleaved: bool = False
    # TTM's positions are relative to own ship, and TLL's to `origin`, the first of them.
    ttm_estimator: VelocityEstimator = field(
        default_factory=lambda: VelocityEstimator(_RADAR_NOISE_M)
    )
    tll_estimator: VelocityEstimator = field(
        default_factory=lambda: VelocityEstimator(_RADAR_NOISE_M)
    )
    origin: tuple[float, float] | None = None

    def extrapolate_track(self, time_s: float) -> SensorTrack:
        track, age_s = self.track, time_s - self.time_s
        is_known = track.relative_velocity_kn is not None
        speed_error_kn = track.speed_error_kn if is_known else UNKNOWN_SPEED_KN
        return replace(
            track,
            offset_nm=track.offset_nm + (track.relative_velocity_kn or 0) * age_s / 3600,
            error_nm=math.hypot(track.error_nm, speed_error_kn * age_s / 3600),
            approach=track.approach and (track.approach[0], track.approach[1] - age_s / 60),
        )

    def compute_gate_ratio(self, time_s: float, offset_nm: complex, *, north_up: bool) -> float:
        """Return the distance from the predicted offset to `offset_nm`, over the gate's radius."""
        velocity_kn, elapsed_s = self.track.relative_velocity_kn, abs(time_s - self.time_s)
        predicted_nm = self.track.offset_nm + (velocity_kn or 0) * elapsed_s / 3600
        if not (north_up and self.track.north_up):
            angle_deg = wrap_deg(math.degrees(cmath.phase(offset_nm) - cmath.phase(predicted_nm)))
            max_deg = _GATE_TURN_DEG_S * elapsed_s if north_up == self.track.north_up else 180
            predicted_nm *= from_polar(1, min(max(angle_deg, -max_deg), max_deg))
        speed_kn = _GATE_SPEED_KN * (2 if velocity_kn is None else 1)
        gate_nm = _GATE_NM + _GATE_RANGE_FRACTION * abs(offset_nm) + speed_kn * elapsed_s / 3600
        return abs(offset_nm - predicted_nm) / gate_nm


class RadarTracker:
    def __init__(self) -> None:
        self.lacks_own_position = False  # TLL arrives and cannot be converted to an offset
        # By link, talker and number, the targets that have had that number, the current one last.
        self._targets: dict[tuple[int, str, int], list[_Target]] = {}
        self._serials = count(1)

    def receive_sentence(self, time_s: float, sentence: Sentence, own: OwnShip) -> None:
        """Update from a TTM or TLL `sentence`. Raise ValueError if it is malformed."""
        is_ttm, number = sentence.type == "TTM", sentence.parse_number(1, 0, 10**9)
        if number is None or (is_ttm and (sentence.get_field(10) or "N") not in KNOTS_PER_UNIT):
            raise ValueError("the target number or the unit is invalid")
        name, status = map(sentence.get_field, (11, 12) if is_ttm else (6, 8))
        if name == f"{OWN_TARGET_PREFIX}{int(number):02}":
            return
        key = sentence.link, sentence.talker, int(number)
        targets = _select_unexpired(self._targets.pop(key, []), time_s)
        offset_nm, north_up = _parse_offset_nm(sentence, own)
        if not is_ttm:
            self.lacks_own_position = own.position is None
        # A TTM with no range cancels its target, unless TLL is what positions that target.
        has_ttm = bool(targets) and time_s - targets[-1].ttm_time_s <= _TTM_PRECEDENCE_S
        if status == "L" or (is_ttm and offset_nm is None and has_ttm):
            lost = offset_nm and _find_target(targets, time_s, offset_nm, north_up=north_up)
            targets = [t for t in targets if lost and t is not lost and t.is_interleaved]
        elif offset_nm is not None and (is_ttm or not has_ttm):
            target = self._associate_offset(targets, key[2], time_s, offset_nm, north_up=north_up)
            update_motion = _update_from_ttm if is_ttm else _update_from_tll
            update_motion(target, sentence, own)
        if targets:
            self._targets[key] = targets
        if len(self._targets) > MAX_TARGET_COUNT:
            del self._targets[next(iter(self._targets))]

    def _associate_offset(
        self,
        targets: list[_Target],
        number: int,
        time_s: float,
        offset_nm: complex,
        *,
        north_up: bool,
    ) -> _Target:
        """Return the target at `offset_nm`, with no motion yet, and put it last in `targets`."""
        target = _find_target(targets, time_s, offset_nm, north_up=north_up)
        track = SensorTrack(
            sensor="radar",
            number=number,
            serial=target.track.serial if target else next(self._serials),
            offset_nm=offset_nm,
            error_nm=POSITION_ERROR_NM + abs(offset_nm) * math.radians(BEARING_ERROR_DEG),
            velocity_kn=None,
            relative_velocity_kn=None,
            speed_error_kn=SPEED_ERROR_KN,
            north_up=north_up,
        )
        if target:
            target.is_interleaved |= target is not targets[-1]
            target.track, target.time_s = track, time_s
        else:
            target = _Target(track=track, time_s=time_s)
        others = [other for other in targets if other is not target]
        targets[:] = [*others, target][-_MAX_TARGETS_PER_NUMBER:]
        return target

    def get_tracks(self, time_s: float) -> list[SensorTrack]:
        """Return every current target, extrapolated to `time_s`, in order of acquisition."""
        self._targets = {
            key: unexpired
            for key, targets in self._targets.items()
            if (unexpired := _select_unexpired(targets, time_s))
        }
        tracks = [
            target.extrapolate_track(time_s)
            for targets in self._targets.values()
            for target in targets
            if target is targets[-1] or target.is_interleaved
        ]
        return sorted(tracks, key=lambda track: track.serial)


def _select_unexpired(targets: list[_Target], time_s: float) -> list[_Target]:
    return [target for target in targets if time_s - target.time_s <= RADAR_TIMEOUT_S]


def _find_target(
    targets: list[_Target], time_s: float, offset_nm: complex, *, north_up: bool
) -> _Target | None:
    """Return the nearest of `targets` that could be at `offset_nm` at `time_s`."""
    ratios = [target.compute_gate_ratio(time_s, offset_nm, north_up=north_up) for target in targets]
    return targets[ratios.index(min(ratios))] if ratios and min(ratios) <= 1 else None


def _get_unit_factor(sentence: Sentence) -> float:
    return KNOTS_PER_UNIT[sentence.get_field(10) or "N"]


def _parse_offset_nm(sentence: Sentence, own: OwnShip) -> tuple[complex | None, bool]:
    """Return the target's offset from own ship, and whether its angle is from north."""
    if sentence.type == "TLL":
        position = sentence.parse_position(2)
        return compute_offset_nm(
            own.position, position
        ) if own.position and position else None, True
    distance, bearing_deg = sentence.parse_number(2, 0, 400), sentence.parse_number(3, -180, 360)
    if not distance or bearing_deg is None:
        return None, True
    is_relative = sentence.get_field(4) == "R"
    bearing_deg += is_relative * (own.heading_deg or 0)
    north_up = not is_relative or own.heading_deg is not None
    return from_polar(distance * _get_unit_factor(sentence), bearing_deg), north_up


def _update_from_ttm(target: _Target, sentence: Sentence, own: OwnShip) -> None:
    track, factor = target.track, _get_unit_factor(sentence)
    target.ttm_time_s = target.time_s
    if track.north_up:
        target.ttm_estimator.add_position(target.time_s, track.offset_nm)
    # While the radar is acquiring a target, its vector and CPA have not settled.
    is_tracking = sentence.get_field(12) != "Q"
    vector = to_velocity_kn(sentence.parse_number(6), sentence.parse_number(5, 0, 400))
    vector_kn = vector * factor if is_tracking and vector is not None else None
    if vector_kn is not None and sentence.get_field(7) == "R":
        if sentence.get_field(4) == "R" and own.heading_deg is not None:
            vector_kn = _resolve_reference(target, vector_kn, own.heading_deg)
        _set_motion(track, own, relative_velocity_kn=vector_kn)
    elif vector_kn is not None and sentence.get_field(7) == "T" and track.north_up:
        _set_motion(track, own, velocity_kn=vector_kn)
    if track.relative_velocity_kn is None and track.north_up:
        derived_kn = target.ttm_estimator.estimate_velocity_kn()
        _set_motion(track, own, velocity_kn=track.velocity_kn, relative_velocity_kn=derived_kn)
        track.speed_error_kn = SPEED_ERROR_KN if derived_kn is None else DERIVED_SPEED_ERROR_KN
    cpa, tcpa_min = sentence.parse_number(8, -400, 400), sentence.parse_number(9, -1e4, 1e4)
    # The radar's own CPA takes precedence. Some radars send zeros when they have none.
    if is_tracking and cpa is not None and tcpa_min:
        track.approach = abs(cpa) * factor, tcpa_min


def _resolve_reference(target: _Target, vector_kn: complex, heading_deg: float) -> complex:
    """Return a relative vector that came with a relative bearing, with its angle from north.

    Its course is taken to be from the bow too, unless the target's positions contradict that.
    """
    rotated_kn = vector_kn * from_polar(1, heading_deg)
    observed_kn = target.ttm_estimator.estimate_velocity_kn()
    if observed_kn is not None and 2 * abs(observed_kn - vector_kn) < abs(observed_kn - rotated_kn):
        return vector_kn
    return rotated_kn


def _update_from_tll(target: _Target, sentence: Sentence, own: OwnShip) -> None:
    position = sentence.parse_position(2)
    assert position
    target.origin = target.origin or position
    position_nm = compute_offset_nm(target.origin, position)
    target.tll_estimator.add_position(target.time_s, position_nm, sentence.get_resolution_nm(2))
    target.track.speed_error_kn = DERIVED_SPEED_ERROR_KN
    _set_motion(target.track, own, velocity_kn=target.tll_estimator.estimate_velocity_kn())


def _set_motion(
    track: SensorTrack,
    own: OwnShip,
    *,
    velocity_kn: complex | None = None,
    relative_velocity_kn: complex | None = None,
) -> None:
    """Set the motion of `track`, computing either velocity from the other and own ship's."""
    own_velocity_kn = to_velocity_kn(own.course_deg, own.speed_kn) if track.north_up else None
    if own_velocity_kn is not None and velocity_kn is not None:
        relative_velocity_kn = velocity_kn - own_velocity_kn
    elif own_velocity_kn is not None and relative_velocity_kn is not None:
        velocity_kn = relative_velocity_kn + own_velocity_kn
        velocity_kn = velocity_kn if abs(velocity_kn) >= _ROUNDING_KN else 0j
    track.velocity_kn, track.relative_velocity_kn = velocity_kn, relative_velocity_kn
    track.approach = compute_approach(track.offset_nm, relative_velocity_kn)
    if velocity_kn is not None and abs(velocity_kn) > MIN_STEERAGE_KN:
        track.heading_deg = math.degrees(cmath.phase(velocity_kn)) % 360
