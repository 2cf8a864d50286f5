"""Formats values as the fields of NMEA sentences."""

from masthead.nmea.sentences import compose_sentence

_TALKER_SUFFIXES = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class TalkerTable:
    """Gives each source its own talker id, so that the NMEA trackers keep the sources apart."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._talkers: dict[str, str] = {}

    def get_talker(self, source: str) -> str:
        """Return the id of `source`. Those beyond the size of the table share the last id."""
        if source not in self._talkers and len(self._talkers) < len(_TALKER_SUFFIXES) - 1:
            self._talkers[source] = self._prefix + _TALKER_SUFFIXES[len(self._talkers)]
        return self._talkers.get(source, self._prefix + _TALKER_SUFFIXES[-1])


def format_sentence(*fields: object) -> str:
    """Return a sentence of `fields`, with each float in fixed notation."""
    return compose_sentence(*(f"{f:.4f}" if isinstance(f, float) else f for f in fields))


def format_position(position: tuple[float, float]) -> list[str]:
    """Return the four fields of a latitude and longitude, in degrees and minutes."""
    fields = []
    for angle_deg, width, letters in zip(position, (2, 3), ("NS", "EW"), strict=True):
        degrees, minutes = divmod(round(abs(angle_deg) * 60, 5), 60)
        fields += [f"{degrees:0{width}.0f}{minutes:08.5f}", letters[angle_deg < 0]]
    return fields
