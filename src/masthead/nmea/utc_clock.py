"""UTC from RMC and ZDA, corrected for GPS week-number rollover."""

import logging
from datetime import UTC, datetime

from masthead.nmea.channel import SensorChannel, Source
from masthead.nmea.sentences import Sentence

_DAY_S = 86400
# GPS counts weeks modulo 1,024, so an old receiver's date falls behind by a multiple of this.
_ROLLOVER_S = 1024 * 7 * _DAY_S
# Without a second clock, an earlier date is taken to have rolled over. This is a constant, not
# today's date, so that a log always gives the same result.
_EARLIEST_UTC_S = datetime(2009, 1, 1, tzinfo=UTC).timestamp()
# A computer with no battery may be months behind, and still show which rollover period it is.
_REFERENCE_TOLERANCE_S = 365 * _DAY_S
_SENDER_TIMEOUT_S, _MAX_SENDER_COUNT = 10.0, 32
_logger = logging.getLogger(__name__)


class UtcClock:
    def __init__(self) -> None:
        # UTC minus the time scale of `time_s`. It stays valid after its sender stops.
        self.offset_s: float | None = None
        # A logger's or this computer's Unix time, used only to resolve a rollover.
        self.reference_utc_s: float | None = None
        self._channel = SensorChannel[float](_SENDER_TIMEOUT_S)
        self._reported_utc_s: dict[str, float] = {}  # by sender
        self._has_warned = False

    def receive_sentence(self, time_s: float, sentence: Sentence) -> None:
        """Update `offset_s` from a valid RMC or ZDA `sentence` that arrived at `time_s`."""
        reported_s = _parse_utc_s(sentence)
        previous_s = self._reported_utc_s.get(sentence.sender)
        if reported_s is None or reported_s == previous_s:  # a stuck clock must not hold ours back
            return
        if len(self._reported_utc_s) >= _MAX_SENDER_COUNT:
            self._reported_utc_s.clear()
        self._reported_utc_s[sentence.sender] = reported_s
        utc_s = self._correct_rollover(reported_s)
        if utc_s != reported_s and not self._has_warned:
            self._has_warned = True
            _logger.warning(
                "the date in %s is %s, which is taken for %s (GPS week rollover)",
                sentence.fields[0],
                *(datetime.fromtimestamp(value_s, UTC).date() for value_s in (reported_s, utc_s)),
            )
        # Prefer a sender whose clock is known to run, then one that needs no correction.
        rank = 2 * (previous_s is None) + (utc_s != reported_s)
        if self.offset_s is not None and utc_s - time_s - self.offset_s > _ROLLOVER_S / 2:
            self._channel = SensorChannel(_SENDER_TIMEOUT_S)  # its sender had rolled over
        self._channel.add_sample(time_s, Source(rank, sentence.sender), utc_s - time_s)
        self.offset_s = self._channel.get_value(time_s)

    def _correct_rollover(self, reported_s: float) -> float:
        """Return `reported_s` plus the rollover periods that another clock shows to be missing."""
        for reference_s in (max(self._reported_utc_s.values()), self.reference_utc_s):
            if reference_s is not None and reference_s >= _EARLIEST_UTC_S:
                shift_s = round((reference_s - reported_s) / _ROLLOVER_S) * _ROLLOVER_S
                if shift_s > 0 and abs(reference_s - reported_s - shift_s) < _REFERENCE_TOLERANCE_S:
                    return reported_s + shift_s
        if abs(reported_s - (self.reference_utc_s or 0)) < _DAY_S:  # a log that really is old
            return reported_s
        while reported_s < _EARLIEST_UTC_S:
            reported_s += _ROLLOVER_S
        return reported_s


def _parse_utc_s(sentence: Sentence) -> float | None:
    time_of_day_s = sentence.parse_time_of_day_s(1)
    if sentence.type == "RMC":
        date_text, date_format = sentence.get_field(9), "%d%m%y"
    else:
        date_text, date_format = " ".join(map(sentence.get_field, (2, 3, 4))), "%d %m %Y"
    try:
        midnight = datetime.strptime(date_text, date_format).replace(tzinfo=UTC)
    except ValueError:
        return None
    if time_of_day_s is None or not 1980 <= midnight.year < 2200:
        return None
    return midnight.timestamp() + time_of_day_s
