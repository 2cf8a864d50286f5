"""The field layouts and validity flags of a satellite receiver's sentences."""

from typing import Literal, NamedTuple

from masthead.nmea.sentences import Sentence

MAX_SPEED_KN = 100
# "artificial" covers simulated, manual and estimated (dead reckoning) data.
type Validity = Literal["valid", "invalid", "artificial"]


class _Layout(NamedTuple):
    """Field indices."""

    time: int
    position: int | None


# In order of preference.
LAYOUTS = {
    "RMC": _Layout(1, 3),
    "GGA": _Layout(1, 2),
    "GNS": _Layout(1, 2),
    "GLL": _Layout(5, 1),
    "ZDA": _Layout(1, None),
}


def classify_mode(mode: str) -> Validity:
    """Return what the mode indicator `mode` says. Sentences older than NMEA 2.3 have none."""
    return "artificial" if mode in ("S", "M", "E") else "invalid" if mode in ("N", "V") else "valid"


def classify_fix(sentence: Sentence) -> Validity:
    """Return the validity that the status fields of a sentence in LAYOUTS, or of VTG, state."""
    get_field = sentence.get_field
    match sentence.type:
        case "RMC":
            validity, has_fix = classify_mode(get_field(12)), get_field(2) == "A"
        case "GLL":
            validity, has_fix = classify_mode(get_field(7)), get_field(6) != "V"
        case "VTG":
            return classify_mode(get_field(9))
        case "GGA":
            return classify_quality(sentence.parse_number(6, 0, 9))
        case "GNS":  # one mode for each constellation
            modes = {classify_mode(mode) for mode in get_field(6)}
            if "valid" in modes:
                return "valid"
            return "artificial" if "artificial" in modes else "invalid"
        case _:
            return "valid"
    return validity if has_fix or validity == "artificial" else "invalid"


def classify_quality(quality: float | None) -> Validity:
    """Return what GGA's quality indicator `quality` says."""
    return "invalid" if not quality else "artificial" if quality in (6, 7, 8) else "valid"
