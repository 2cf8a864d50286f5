"""AIS message decoding, with every "not available" code converted to None."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from masthead.nmea.sentences import Sentence

STATUSES = {
    0: "under_way_using_engine",
    1: "at_anchor",
    2: "not_under_command",
    3: "restricted_manoeuvrability",
    4: "constrained_by_draught",
    5: "moored",
    6: "aground",
    7: "fishing",
    8: "sailing",
    11: "towing_astern",
    12: "pushing_or_towing_alongside",
    14: "distress_beacon",
}
FRAGMENT_TIMEOUT_S = 5.0
_MAX_PARTIAL_MESSAGE_COUNT = 64
_AIRCRAFT, _AID_TO_NAVIGATION, _LONG_RANGE = 9, 21, 27
# For each message type that is read, the bit count that includes the last field used.
_MIN_BITS = {1: 143, 2: 143, 3: 143, 5: 270, 9: 134, 14: 40}
_MIN_BITS |= {18: 139, 19: 301, 21: 270, 24: 160, 27: 94}
# The code for "speed not available" is the first value above this limit.
_SPEED_LIMITS_KN = {_AIRCRAFT: 1022.5, _LONG_RANGE: 62.5}

type StationKind = Literal["vessel", "mark", "aircraft", "beacon"]


@dataclass(frozen=True, kw_only=True)
class PositionReport:
    position: tuple[float, float] | None
    course_deg: float | None = None
    speed_kn: float | None = None
    heading_deg: float | None = None
    status: str | None = None
    second: int | None = None  # of the UTC minute in which the fix was taken
    is_coarse: bool = False  # rounded to 0.1 nm
    is_artificial: bool = False  # entered by hand, or by dead reckoning
    kind: StationKind = "vessel"
    is_virtual: bool = False  # an aid to navigation with no physical mark


class AisMessage(NamedTuple):
    mmsi: int
    report: PositionReport | None
    name: str | None
    # The distances from the antenna to the bow, the stern, port and starboard.
    dimensions_m: tuple[int, int, int, int] | None
    safety_text: str | None


class AisDecoder:
    def __init__(self) -> None:
        # The first fragment's time and the payloads so far, by sender, count, id and channel.
        self._partial: dict[tuple[str, ...], tuple[float, list[str]]] = {}

    def decode_sentence(self, time_s: float, sentence: Sentence) -> AisMessage | None:
        """Return the message, or None for a fragment or a message type that is not read.

        Raise ValueError if `sentence` is malformed or an earlier fragment is missing.
        """
        get_field = sentence.get_field
        count, index = int(get_field(1)), int(get_field(2))
        if count <= 1:
            return _decode_payload(get_field(5))
        key = sentence.sender, get_field(1), get_field(3), get_field(4)
        first_s, payloads = self._partial.pop(key, (time_s, []))
        if index == 1:
            first_s, payloads = time_s, []
        if index != len(payloads) + 1 or time_s - first_s > FRAGMENT_TIMEOUT_S or count > 9:
            raise ValueError(f"fragment {index} of {count} is out of sequence")
        payloads.append(get_field(5))
        if index == count:
            return _decode_payload("".join(payloads))
        self._partial[key] = first_s, payloads
        if len(self._partial) > _MAX_PARTIAL_MESSAGE_COUNT:
            del self._partial[next(iter(self._partial))]
        return None


def _decode_payload(payload: str) -> AisMessage | None:
    if not payload:
        raise ValueError("payload is empty")
    min_bits = _MIN_BITS.get(ord(payload[0]) - ord("0"))
    if min_bits is None:
        return None
    if 6 * len(payload) < min_bits:
        raise ValueError(f"payload has {6 * len(payload)} bits, and needs {min_bits}")
    from pyais import decode
    from pyais.exceptions import AISBaseException

    try:
        # A new envelope, since receivers fill the other fields in ways that pyais rejects.
        fields: dict[str, Any] = decode(f"!AIVDM,1,1,,A,{payload},0*00").asdict()
    except AISBaseException as error:
        raise ValueError("payload is not an AIS message") from error
    if not 0 < fields["mmsi"] < 10**9:
        raise ValueError(f"MMSI {fields['mmsi']} is out of range")
    bow, stern, port, starboard = (
        fields.get(f"to_{side}") or 0 for side in ("bow", "stern", "port", "starboard")
    )
    name = "".join(fields.get(key) or "" for key in ("shipname", "name", "name_ext"))
    return AisMessage(
        fields["mmsi"],
        _build_report(fields) if "lat" in fields else None,
        name.partition("@")[0].strip() or None,
        (bow, stern, port, starboard) if bow + stern else None,
        fields.get("text"),
    )


def _build_report(fields: dict[str, Any]) -> PositionReport:
    def get_below(name: str, limit: float) -> Any:
        value = fields.get(name)
        return value if value is not None and value < limit else None

    message_type, position = fields["msg_type"], (fields["lat"], fields["lon"])
    is_valid = abs(position[0]) <= 90 and abs(position[1]) <= 180 and any(position)
    is_mark = message_type == _AID_TO_NAVIGATION
    return PositionReport(
        position=position if is_valid else None,
        course_deg=get_below("course", 360),
        speed_kn=0 if is_mark else get_below("speed", _SPEED_LIMITS_KN.get(message_type, 102.25)),
        heading_deg=get_below("heading", 360),
        status=STATUSES.get(fields.get("status", 15)),
        second=get_below("second", 60),
        is_coarse=message_type == _LONG_RANGE,
        is_artificial=fields.get("second") in (61, 62),
        kind="mark" if is_mark else "aircraft" if message_type == _AIRCRAFT else "vessel",
        is_virtual=bool(fields.get("virtual_aid")),
    )
