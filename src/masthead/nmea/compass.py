"""Own ship's true heading, and the variation that converts magnetic directions to true."""

from masthead.config.settings import NmeaSettings
from masthead.geometry import wrap_deg
from masthead.nmea.channel import AngleChannel, SensorChannel, Source
from masthead.nmea.gnss import classify_mode
from masthead.nmea.sentences import Sentence

ANGLE_TIMEOUT_S, VARIATION_TIMEOUT_S = 3.0, 3600.0
# A reading of exactly 0 is real only if the previous reading was within this angle of 0.
_NEAR_NORTH_DEG, _NEAR_ZERO_VARIATION_DEG = 15.0, 1.0


class Compass:
    def __init__(self) -> None:
        self.heading = AngleChannel(ANGLE_TIMEOUT_S)
        self.lacks_variation = False  # a magnetic heading arrives and cannot be converted
        self.is_artificial = False  # THS marks its heading as simulated, manual or estimated
        self._variation = SensorChannel[float](VARIATION_TIMEOUT_S)
        self._vhw_headings_deg: dict[tuple[str, int], float] = {}  # by sender and field index

    def receive_sentence(self, time_s: float, sentence: Sentence, settings: NmeaSettings) -> None:
        """Update from `sentence`, if its type has a heading. Rank 1 is for attitude sensors."""
        sender, number = sentence.sender, sentence.parse_number
        match sentence.type:
            case "HDT" | "THS":
                validity = classify_mode(sentence.get_field(2))
                if sentence.type == "THS":
                    self.is_artificial = validity == "artificial"
                if validity == "valid":
                    self.heading.add_sample(time_s, Source(0, sender), number(1))
            case "OSD" if sentence.get_field(2) == "A":
                self.heading.add_sample(time_s, Source(2, sender), number(1))
            case "HDG":
                variation_deg = sentence.parse_signed(4)
                # A compass with no configured variation may send 0, so that ranks last.
                self._variation.add_sample(
                    time_s, Source(1 if variation_deg else 2, sender), variation_deg
                )
                if (sensor_deg := number(1)) is not None:
                    magnetic_deg = sensor_deg + (sentence.parse_signed(2) or 0)
                    self._add_magnetic_heading(time_s, Source(3, sender), magnetic_deg, settings)
            case "HDM":
                self._add_magnetic_heading(time_s, Source(4, sender), number(1), settings)
            case "VHW":
                self._receive_vhw(time_s, sentence, settings)

    def add_gps_variation(self, time_s: float, sender: str, variation_deg: float | None) -> None:
        """Offer RMC's variation. Many receivers send 0 for "unknown"."""
        current_deg = self._variation.get_value(time_s)
        is_crossing_zero = current_deg is not None and abs(current_deg) < _NEAR_ZERO_VARIATION_DEG
        if variation_deg or (is_crossing_zero and self._variation.source.sender == sender):
            self._variation.add_sample(time_s, Source(0, sender), variation_deg)

    def select_true_deg(
        self,
        time_s: float,
        true_deg: float | None,
        magnetic_deg: float | None,
        settings: NmeaSettings,
    ) -> float | None:
        """Return `true_deg`, or else `magnetic_deg` plus the variation, if that is known."""
        if true_deg is not None or magnetic_deg is None:
            return true_deg
        variation_deg = settings.variation_deg
        if variation_deg is None:
            variation_deg = self._variation.get_value(time_s)
        return None if variation_deg is None else magnetic_deg + variation_deg

    def _add_magnetic_heading(
        self, time_s: float, source: Source, magnetic_deg: float | None, settings: NmeaSettings
    ) -> None:
        if magnetic_deg is not None:
            true_deg = self.select_true_deg(time_s, None, magnetic_deg, settings)
            self.lacks_variation = true_deg is None
            self.heading.add_sample(time_s, source, true_deg)

    def _receive_vhw(self, time_s: float, sentence: Sentence, settings: NmeaSettings) -> None:
        """Read a speed log's headings, which are placeholders if it has no compass input."""
        true_deg, magnetic_deg = (self._parse_vhw_heading(sentence, index) for index in (1, 3))
        if true_deg is not None and magnetic_deg is None and sentence.parse_number(3) == 0:
            variation_deg = self.select_true_deg(time_s, None, 0, settings)
            if variation_deg is not None and abs(wrap_deg(true_deg - variation_deg)) <= 0.5:
                return  # the true heading was computed from the magnetic placeholder
        self.heading.add_sample(time_s, Source(5, sentence.sender), true_deg)
        self._add_magnetic_heading(time_s, Source(6, sentence.sender), magnetic_deg, settings)

    def _parse_vhw_heading(self, sentence: Sentence, index: int) -> float | None:
        heading_deg, key = sentence.parse_number(index), (sentence.sender, index)
        if heading_deg:
            self._vhw_headings_deg[key] = heading_deg
            return heading_deg
        is_near_north = abs(wrap_deg(self._vhw_headings_deg.get(key, 180.0))) <= _NEAR_NORTH_DEG
        return heading_deg if is_near_north else None
