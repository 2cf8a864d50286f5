"""The steering rules (Rules 2 and 12 to 19), for a known status, bearing and aspect."""

from enum import Enum, StrEnum, auto
from math import cos, radians
from typing import Literal, NamedTuple

from masthead.colregs.lamps import ABAFT_BEAM_DEG
from masthead.colregs.vessels import TUGS, Status
from masthead.geometry import METRES_PER_NM, wrap_deg

HEAD_ON_DEG = 6.0
MINE_CLEARANCE_NM = 1000 / METRES_PER_NM  # Rule 27(f)
# A vessel within this angle of dead astern is on neither side.
DEAD_ASTERN_DEG = 2.5
# With the wind within this angle of the bow or stern, the course does not determine the tack.
TACK_UNCERTAINTY_DEG = 15.0
IMMOBILE = (Status.ANCHORED, Status.AGROUND)
TOWS = (*TUGS, Status.TOWED)

Waters = Literal["open", "narrow_channel", "traffic_lane"]


class Duty(StrEnum):
    GIVE_WAY = "give_way"
    STAND_ON = "stand_on"
    BOTH_TURN_STARBOARD = "both_turn_starboard"
    AVOID = "avoid"  # no right of way is established
    MONITOR = "monitor"


class Manoeuvre(StrEnum):
    HOLD = "hold"
    TURN_STARBOARD = "turn_starboard"
    TURN_PORT = "turn_port"
    SLOW = "slow"


class Ruling(NamedTuple):
    role: Duty
    rule: int | None
    reason: str  # a clause that can follow "if"
    manoeuvres: tuple[Manoeuvre, ...]  # for a stand-on vessel, once it has to act
    # Those that the Rules forbid. Others are permitted if a trial shows that they open the CPA.
    forbidden: tuple[Manoeuvre, ...] = ()
    discouraged: tuple[Manoeuvre, ...] = ()  # permitted only as a last resort
    is_between_power_driven: bool = False  # head-on or crossing


class Situation(NamedTuple):
    """The inputs of the rules, apart from the other vessel's status, bearing and aspect."""

    own: Status
    restricted_visibility: bool = False
    waters: Waters = "open"
    wind_deg: float | None = None  # the direction it comes from, off own bow
    overtaking: Literal["own", "other"] | None = None  # the established overtaker
    head_on_deg: float = HEAD_ON_DEG


class _Rank(Enum):
    """Rule 18: each keeps clear of those after it."""

    POWER = auto()
    SAIL = auto()
    FISHING = auto()
    HAMPERED = auto()


_RANKS = {
    Status.SAILING: _Rank.SAIL,
    Status.TRAWLING: _Rank.FISHING,
    Status.FISHING: _Rank.FISHING,
    Status.NOT_UNDER_COMMAND: _Rank.HAMPERED,
    Status.RESTRICTED: _Rank.HAMPERED,
    Status.RESTRICTED_TOWING: _Rank.HAMPERED,
    Status.DREDGING: _Rank.HAMPERED,
    Status.MINE_CLEARANCE: _Rank.HAMPERED,
}
_RANK_TEXTS = {
    _Rank.POWER: "under power",
    _Rank.SAIL: "under sail",
    _Rank.FISHING: "fishing",
    _Rank.HAMPERED: "not able to manoeuvre freely",
}
_STARBOARD, _PORT, _SLOW = Manoeuvre.TURN_STARBOARD, Manoeuvre.TURN_PORT, Manoeuvre.SLOW
NO_RISK = Ruling(Duty.MONITOR, None, "she is passing clear", ())


def get_equivalent_status(status: Status) -> Status:
    """Return one representative of the statuses that the steering rules treat as `status`."""
    if status in (Status.TOWED, Status.CONSTRAINED_BY_DRAUGHT):
        return status
    if status in IMMOBILE:
        return IMMOBILE[0]
    equivalents = (other for other, rank in _RANKS.items() if rank is _RANKS.get(status))
    return next(equivalents, Status.POWER_DRIVEN)


def apply_steering_rules(
    situation: Situation, other: Status, bearing_deg: float, aspect_deg: float
) -> Ruling:
    """Return the ruling toward a vessel with status `other`, given a risk of collision."""
    bearing_deg, aspect_deg = wrap_deg(bearing_deg), wrap_deg(aspect_deg)
    ruling = _apply_open_water_rules(situation, other, bearing_deg, aspect_deg)
    if ruling.role is not Duty.STAND_ON:
        return ruling
    own_rank = _RANKS.get(situation.own, _Rank.POWER)
    draught_status = Status.CONSTRAINED_BY_DRAUGHT
    if (
        other is draught_status
        and situation.own is not draught_status
        and own_rank is not _Rank.HAMPERED
    ):
        reason = "she is constrained by her draught, and you must not impede her"
        return ruling._replace(role=Duty.AVOID, rule=18, reason=reason)
    if situation.waters != "open":
        waterway = "channel (Rule 9)" if situation.waters == "narrow_channel" else "lane (Rule 10)"
        reason = f"{ruling.reason}, but you may have to leave her room in the {waterway}"
        return ruling._replace(role=Duty.AVOID, reason=reason)
    return ruling


def _apply_open_water_rules(
    situation: Situation, other: Status, bearing_deg: float, aspect_deg: float
) -> Ruling:
    own = situation.own
    if own in IMMOBILE:
        return Ruling(Duty.AVOID, 2, "you are not under way, so warn her by light or sound", ())
    if other in IMMOBILE:
        reason = "she is at anchor or aground"
        if situation.restricted_visibility:
            return _relax_ruling(_create_cautious_ruling(Duty.AVOID, 2, reason, bearing_deg))
        return Ruling(Duty.AVOID, 2, reason, _list_free_manoeuvres(bearing_deg))
    if situation.restricted_visibility:
        reason = "visibility is restricted, so nobody stands on"
        ruling = _create_cautious_ruling(Duty.AVOID, 19, reason, bearing_deg)
        is_overtaking = abs(aspect_deg) > ABAFT_BEAM_DEG and abs(bearing_deg) < 90
        return _relax_ruling(ruling) if is_overtaking else ruling
    overtaker = situation.overtaking
    if overtaker == "own" or (overtaker is None and abs(aspect_deg) > ABAFT_BEAM_DEG):
        return Ruling(
            Duty.GIVE_WAY, 13, "you are overtaking her", _list_free_manoeuvres(bearing_deg)
        )
    if overtaker == "other" or abs(bearing_deg) > ABAFT_BEAM_DEG:
        away = _PORT if bearing_deg > 0 else _STARBOARD
        return Ruling(Duty.STAND_ON, 13, "she is overtaking you", (away,))
    if own is Status.TOWED:
        return Ruling(Duty.AVOID, 2, "you are under tow, so warn your tug", ())
    if other is Status.TOWED:
        # A tow has its tug's rights, and the tug may or may not be restricted.
        tug_ruling = _apply_open_water_rules(situation, Status.TOWING, bearing_deg, aspect_deg)
        if tug_ruling.role is Duty.GIVE_WAY:
            return tug_ruling
        return _create_cautious_ruling(Duty.AVOID, 2, "she is under tow", bearing_deg)

    own_rank, other_rank = (_RANKS.get(status, _Rank.POWER) for status in (own, other))
    if own_rank is not other_rank:
        reason = f"she is {_RANK_TEXTS[other_rank]}"
        if own_rank.value < other_rank.value:
            return Ruling(Duty.GIVE_WAY, 18, reason, (_STARBOARD, _PORT, _SLOW))
        return _create_cautious_ruling(
            Duty.STAND_ON, 18, f"{reason} and you are {_RANK_TEXTS[own_rank]}", bearing_deg
        )
    if own_rank is _Rank.POWER:
        return _apply_power_rules(bearing_deg, aspect_deg, situation.head_on_deg)
    if own_rank is _Rank.SAIL:
        return _apply_sailing_rules(bearing_deg, aspect_deg, situation.wind_deg)
    return _create_cautious_ruling(
        Duty.AVOID, 2, f"you are both {_RANK_TEXTS[own_rank]}", bearing_deg
    )


def _apply_power_rules(bearing_deg: float, aspect_deg: float, head_on_deg: float) -> Ruling:
    if max(abs(bearing_deg), abs(aspect_deg)) <= head_on_deg:
        role, rule, situation = Duty.BOTH_TURN_STARBOARD, 14, "head-on"
    elif bearing_deg > 0 and aspect_deg > head_on_deg:
        # Without a trial, a turn to starboard would risk crossing the other vessel's bow.
        reason = "she is under power, green to green"
        return Ruling(Duty.GIVE_WAY, 15, reason, (_SLOW,), is_between_power_driven=True)
    elif bearing_deg > 0 or (bearing_deg == 0 and aspect_deg < 0):
        role, rule, situation = Duty.GIVE_WAY, 15, "crossing from starboard"
    elif aspect_deg >= 0:
        role, rule, situation = Duty.STAND_ON, 15, "crossing from port"
    else:
        role, rule, situation = Duty.AVOID, 2, "red to red"
    # Rules 14 and 17(c) forbid a turn to port, and under Rule 15 it would cross ahead.
    reason = f"she is under power, {situation}"
    return Ruling(role, rule, reason, (_STARBOARD, _SLOW), (_PORT,), is_between_power_driven=True)


def _apply_sailing_rules(bearing_deg: float, aspect_deg: float, wind_deg: float | None) -> Ruling:
    free = (_STARBOARD, _PORT, _SLOW)
    if wind_deg is not None and (own_tack := _get_tack(wind_deg)):
        other_tack = _get_tack(wind_deg - (bearing_deg + 180 - aspect_deg))
        is_to_windward = cos(radians(bearing_deg - wind_deg)) > 1e-9
        if other_tack and other_tack != own_tack:
            role = Duty.GIVE_WAY if own_tack == "port" else Duty.STAND_ON
            return Ruling(
                role, 12, f"she is sailing on {other_tack} tack and you are on {own_tack}", free
            )
        if other_tack and is_to_windward:
            return Ruling(Duty.STAND_ON, 12, "she is sailing on your tack, to windward", free)
        if other_tack:
            return Ruling(Duty.GIVE_WAY, 12, "she is sailing on your tack, to leeward", free)
        if own_tack == "port" and is_to_windward:
            reason = "she is sailing to windward on an unclear tack, and you are on port"
            return Ruling(Duty.GIVE_WAY, 12, reason, free)
    return Ruling(Duty.AVOID, 12, "she is sailing too, and the tacks are not known", free)


def _get_tack(wind_deg: float) -> str | None:
    wind_deg = wrap_deg(wind_deg)
    if not TACK_UNCERTAINTY_DEG <= abs(wind_deg) <= 180 - TACK_UNCERTAINTY_DEG:
        return None
    return "starboard" if wind_deg > 0 else "port"


def _list_free_manoeuvres(bearing_deg: float) -> tuple[Manoeuvre, ...]:
    return (_PORT, _STARBOARD, _SLOW) if bearing_deg > 0 else (_STARBOARD, _PORT, _SLOW)


def _create_cautious_ruling(role: Duty, rule: int, reason: str, bearing_deg: float) -> Ruling:
    """Return a ruling with the turns of Rule 19(d).

    That forbids a turn to port for a vessel forward of the beam, and a turn toward any other.
    """
    if abs(bearing_deg) >= 180 - DEAD_ASTERN_DEG:
        return Ruling(role, rule, reason, (_STARBOARD, _PORT, _SLOW))
    turn, forbidden = (_PORT, _STARBOARD) if bearing_deg >= 90 else (_STARBOARD, _PORT)
    return Ruling(role, rule, reason, (turn, _SLOW), (forbidden,))


def _relax_ruling(ruling: Ruling) -> Ruling:
    """Return `ruling` for a vessel that Rule 19(d)(i) exempts: one overtaken, or not under way."""
    return ruling._replace(forbidden=(), discouraged=ruling.forbidden)
