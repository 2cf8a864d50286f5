"""Turns lines of NMEA, live or from a log, into a snapshot of the sensors at a given time."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from masthead.config.settings import Settings
from masthead.nmea.ais import AisDecoder, PositionReport
from masthead.nmea.ais_tracker import AIS_TIMEOUT_S, MAX_REPORT_INTERVAL_S, AisTracker
from masthead.nmea.channel import Source
from masthead.nmea.links import SILENCE_TIMEOUT_S, LinkMonitor, split_link_tag
from masthead.nmea.logs import parse_timestamp_s
from masthead.nmea.own_ship import Instruments
from masthead.nmea.radar import RadarTracker
from masthead.nmea.sensor_tracks import SensorTrack
from masthead.nmea.sentences import Sentence, parse_sentences, parse_unchecked_sentence
from masthead.nmea.signalk_link import SIGNALK_LINK, STATE_SENTENCE_TYPE, SignalKState
from masthead.report import LinkContent, NmeaLinkStatus, NmeaStatus, OwnShip, OwnStatus

# All AIS stations are scanned at this interval, and only the relevant stations in between.
FULL_SCAN_INTERVAL_S = 2.0
# A distant vessel that turns away stays listed until its alarm has ended, or it would seem lost.
RELEVANCE_TIMEOUT_S = 150.0
_MAX_UNSCANNED_COUNT = 500
# After this long every AIS vessel has reported, even one that is anchored or slow.
AIS_WARM_UP_S = MAX_REPORT_INTERVAL_S + 20
# Own AIS transponder is the last resort for own position, motion and heading.
_TRANSPONDER = Source(9, "VDO")
_HEADING_TYPES = {"HDT", "THS", "HDG", "HDM", "OSD", "HPR", "PASHR", "PSAT", "PFEC"}
_POSITION_TYPES = {"RMC", "GGA", "GNS", "GLL"}
_OTHER_INSTRUMENT_TYPES = {"VTG", "ZDA", "VHW", "VBW", "XDR", "MWV", "MWD", "VWR", "VWT"}
_CONTENTS: dict[str, LinkContent] = {"VDM": "ais", "VDO": "ais", "TTM": "radar", "TLL": "radar"}
_CONTENTS |= dict.fromkeys(
    _HEADING_TYPES | _POSITION_TYPES | _OTHER_INSTRUMENT_TYPES, "instruments"
)
# A truncated line has no checksum either, so a sender must lack one for this long.
_MIN_UNCHECKED_S = 2.0


class SensorSnapshot(NamedTuple):
    own: OwnShip
    tracks: list[SensorTrack]
    status: NmeaStatus | None = None
    utc_s: float | None = None
    receives_ais: bool = False  # for long enough that a vessel with no AIS track has no AIS
    # The MMSI and `distress` of each active beacon that lacks its own position, or ours.
    unlocated_beacons: tuple[tuple[int, str], ...] = ()
    own_status: OwnStatus | None = None  # if set, it replaces `own.status` of the settings


@dataclass
class _UncheckedSender:
    sentence: Sentence
    first_s: float
    last_s: float


class NmeaReceiver:
    """Every `time_s` is in seconds, on any one scale that does not run backward."""

    def __init__(self) -> None:
        self._instruments, self._radar = Instruments(), RadarTracker()
        self._decoder, self._ais = AisDecoder(), AisTracker()
        self.sentence_count = self.rejected_count = self._dropped_count = 0
        self._signalk = SignalKState()
        self._links: dict[int, LinkMonitor] = {}
        self._checked_senders: set[str] = set()
        self._unchecked_senders: dict[str, _UncheckedSender] = {}
        self._field_counts: dict[str, int] = {}  # of each sender's last unchecked sentence
        self._own_mmsi: int | None = None
        self._ais_start_s = self._last_ais_s = self._full_scan_s = self._dropped_s = -math.inf
        self._relevant_mmsis: list[int] = []
        self._relevant_s: dict[Hashable, float] = {}  # by track key: when it was last relevant
        self._received_quantities: set[str] = set()
        self._first_snapshot_s = math.inf

    def receive_line(self, time_s: float, line: str, settings: Settings) -> None:
        """Update from `line`, which arrived at `time_s`. A malformed line is only counted."""
        number, label, dropped_count, text = split_link_tag(line)
        link = self._links.get(number) or self._links.setdefault(number, LinkMonitor(time_s))
        match label:
            case "closed" | "connected" | "listening":
                link.set_connection(time_s, label)
                self._update_reference_time(line)
                return
            case "dropped":
                self._dropped_count += dropped_count
                self._dropped_s = self._ais_start_s = time_s
                return
        allow_unchecked = label == "unchecked" or settings.nmea.checksum == "optional"
        sentences = self._parse_sentences(time_s, text, number, allow_unchecked=allow_unchecked)
        if not sentences:
            self.rejected_count += 1
            link.count_rejected_line(time_s)
        for sentence in sentences:
            link.count_sentence(time_s, sentence.type, _get_content(sentence))
            if sentence.type in ("RMC", "ZDA"):
                self._update_reference_time(line)
            try:
                self._receive_sentence(time_s, sentence, settings)
            except ValueError:
                self.rejected_count += 1
            else:
                self.sentence_count += 1

    def get_own_ship(self, time_s: float, settings: Settings) -> OwnShip:
        own = self._instruments.get_own_ship(time_s)
        return settings.shore.to_own_ship(own.position) if settings.shore else own

    def get_snapshot(self, time_s: float, settings: Settings) -> SensorSnapshot:
        """Return the state for a frame that arrived at `time_s`, `camera.delay_s` after capture."""
        capture_s = time_s - settings.camera.delay_s
        own, utc_offset_s = self.get_own_ship(capture_s, settings), self._instruments.clock.offset_s
        status = self._build_status(time_s, own, settings)
        is_ais_live = time_s - self._last_ais_s < AIS_TIMEOUT_S and own.position is not None
        own_status = None
        if link := next((link for link in status.links if link.protocol == "signalk"), None):
            own_status = self._signalk.resolve_status(time_s, own, settings, is_lost=link.is_lost)
        return SensorSnapshot(
            own,
            self._get_ais_tracks(capture_s, own, settings) + self._radar.get_tracks(capture_s),
            status,
            None if utc_offset_s is None else time_s + utc_offset_s,
            is_ais_live and time_s - self._ais_start_s >= AIS_WARM_UP_S,
            self._ais.list_unlocated_beacons(capture_s, own),
            own_status,
        )

    def _parse_sentences(
        self, time_s: float, text: str, link: int, *, allow_unchecked: bool
    ) -> list[Sentence]:
        """Return the acceptable sentences in `text`, and note senders that omit the checksum."""
        if sentences := parse_sentences(text, link):
            self._checked_senders.update(s.sender for s in sentences if _get_content(s))
            return sentences
        sentence = parse_unchecked_sentence(text, link)
        # From a sender that has checksums, a line without one has been cut short.
        if sentence is None or sentence.sender in self._checked_senders:
            return []
        if _get_content(sentence) is None:
            return [sentence] if allow_unchecked else []
        if allow_unchecked:
            # Only a missing field can show that it was cut short. XDR's field count varies.
            previous_count = self._field_counts.get(sentence.sender, 0)
            self._field_counts[sentence.sender] = len(sentence.fields)
            is_complete = len(sentence.fields) >= previous_count or sentence.type == "XDR"
            return [sentence] if is_complete else []
        new_sender = _UncheckedSender(sentence, time_s, time_s)
        self._unchecked_senders.setdefault(sentence.sender, new_sender).last_s = time_s
        return []

    def _update_reference_time(self, line: str) -> None:
        if (utc_s := parse_timestamp_s(line)) is not None:
            self._instruments.clock.reference_utc_s = utc_s

    def _receive_sentence(self, time_s: float, sentence: Sentence, settings: Settings) -> None:
        match _get_content(sentence):
            case "ais":
                self._receive_ais(time_s, sentence)
            case "radar":
                self._radar.receive_sentence(time_s, sentence, self.get_own_ship(time_s, settings))
            case "instruments":
                self._instruments.receive_sentence(time_s, sentence, settings.nmea)
            case None if (sentence.link, sentence.type) == (SIGNALK_LINK, STATE_SENTENCE_TYPE):
                self._signalk.receive_sentence(sentence)

    def _receive_ais(self, time_s: float, sentence: Sentence) -> None:
        if time_s - self._last_ais_s > AIS_TIMEOUT_S:
            self._ais_start_s = time_s
        self._last_ais_s = time_s
        if not (message := self._decoder.decode_sentence(time_s, sentence)):
            return
        if sentence.type == "VDM":
            if message.mmsi not in self._ais:
                self._relevant_mmsis.append(message.mmsi)
                del self._relevant_mmsis[:-_MAX_UNSCANNED_COUNT]
            self._ais.receive_message(time_s, message, self._compute_age_s(time_s, message.report))
            return
        self._own_mmsi = message.mmsi
        if (report := message.report) and report.kind == "vessel":
            self._instruments.compass.heading.add_sample(time_s, _TRANSPONDER, report.heading_deg)
            if not (report.is_artificial or self._instruments.has_artificial_fix(time_s)):
                self._instruments.add_motion(
                    time_s, _TRANSPONDER, report.course_deg, report.speed_kn
                )
                self._instruments.add_position(time_s, _TRANSPONDER, report.position)

    def _compute_age_s(self, time_s: float, report: PositionReport | None) -> float:
        """Return how long before `time_s` the fix in `report` was taken, by its UTC second."""
        utc_offset_s = self._instruments.clock.offset_s
        if utc_offset_s is None or report is None or report.second is None:
            return 0
        age_s = (time_s + utc_offset_s - report.second) % 60
        return age_s if age_s < 45 else 0  # or else the sender's clock is slightly ahead of ours

    def _get_ais_tracks(self, time_s: float, own: OwnShip, settings: Settings) -> list[SensorTrack]:
        own_mmsis = {settings.nmea.own_mmsi, self._own_mmsi} - {None}
        is_full_scan = bool(own.position) and time_s - self._full_scan_s >= FULL_SCAN_INTERVAL_S
        candidates = self._ais.get_tracks(
            time_s,
            own,
            None if is_full_scan else self._relevant_mmsis,
            may_include_own=not (own_mmsis or settings.shore),
        )
        tracks, previous_s, self._relevant_s = [], self._relevant_s, {}
        for track in candidates:
            relevant_s = previous_s.get(track.key, -math.inf)
            if track.distress or _is_relevant(track, settings):
                relevant_s = time_s
            is_own = track.number in own_mmsis and not track.distress
            if time_s - relevant_s <= RELEVANCE_TIMEOUT_S and not is_own:
                tracks.append(track)
                self._relevant_s[track.key] = relevant_s
        if own.position:
            self._relevant_mmsis = [track.number for track in tracks]
        if is_full_scan:
            self._full_scan_s = time_s
        return tracks

    def _build_status(self, time_s: float, own: OwnShip, settings: Settings) -> NmeaStatus:
        self._first_snapshot_s = min(self._first_snapshot_s, time_s)
        values = {"heading": own.heading_deg, "position": own.position, "speed": own.speed_kn}
        available = {name for name, value in values.items() if value is not None}
        self._received_quantities |= available
        links = self._links or {0: LinkMonitor(self._first_snapshot_s)}
        # Afloat, a quiet AIS receiver is not enough: some input must give own position.
        expects_data = not settings.shore and all(
            not link.contents if number == SIGNALK_LINK else link.last_sentence_s is None
            for number, link in links.items()
        )
        statuses = [
            NmeaLinkStatus(
                number=number or 1,
                state=link.get_state(time_s, expects_data=expects_data),
                carries=sorted(link.contents),
                protocol="signalk" if number == SIGNALK_LINK else "nmea",
                note=self._signalk.access_message if number == SIGNALK_LINK else None,
            )
            for number, link in sorted(links.items())
        ]
        if any(status.is_lost and "ais" in status.carries for status in statuses):
            self._ais_start_s = time_s
        return NmeaStatus(
            health="lost" if any(status.is_lost for status in statuses) else "ok",
            lost=sorted(self._received_quantities - available),
            sentences=self.sentence_count,
            rejected=self.rejected_count,
            note=self._explain_unused_data(time_s, available),
            dropped=self._dropped_count,
            links=statuses,
        )

    def _explain_unused_data(self, time_s: float, available: set[str]) -> str | None:
        """Return why data that arrives is of no use. `available` names own ship's known values."""
        if time_s - self._dropped_s <= SILENCE_TIMEOUT_S:
            return "lines arrive faster than they can be read, and some are lost"
        for sender, unchecked in self._unchecked_senders.items():
            sentence, content = unchecked.sentence, _get_content(unchecked.sentence)
            timeout_s = SILENCE_TIMEOUT_S if content == "instruments" else AIS_TIMEOUT_S
            is_needed = (
                content != "instruments"
                or (sentence.type in _HEADING_TYPES and "heading" not in available)
                or (sentence.type in _POSITION_TYPES and "position" not in available)
            )
            if (
                is_needed
                and sender not in self._checked_senders
                and unchecked.last_s - unchecked.first_s >= _MIN_UNCHECKED_S
                and time_s - unchecked.last_s <= timeout_s
            ):
                remedy = 'set nmea.checksum = "optional"'
                if sentence.link:
                    remedy = f"add checksum=optional to the address of input {sentence.link}"
                return f"{sentence.fields[0]} has no checksum: to accept it, {remedy}"
        instruments = self._instruments
        if "position" not in available and instruments.has_artificial_fix(time_s):
            return "the GPS's position is simulated, manual or estimated"
        if "heading" not in available and instruments.compass.is_artificial:
            return "the heading is simulated, manual or estimated"
        if time_s - self._first_snapshot_s < SILENCE_TIMEOUT_S:  # what is missing may yet arrive
            return None
        if "position" not in self._received_quantities and len(self._ais):
            return "AIS vessels cannot be placed without a GPS, or shore.position"
        if "position" not in self._received_quantities and self._radar.lacks_own_position:
            return "the radar's TLL targets cannot be placed without a GPS, or shore.position"
        if "heading" not in self._received_quantities and instruments.compass.lacks_variation:
            return "the heading is magnetic: set nmea.variation_deg"
        return None


def _get_content(sentence: Sentence) -> LinkContent | None:
    # Furuno's AIS transponders send other PFEC sentences, at long intervals.
    if sentence.type == "PFEC" and sentence.get_field(1) != "GPatt":
        return None
    return _CONTENTS.get(sentence.type)


def _is_relevant(track: SensorTrack, settings: Settings) -> bool:
    """Return whether `track` is within `nmea.traffic_nm`, or will soon pass close."""
    if abs(track.offset_nm) <= settings.nmea.traffic_nm:
        return True
    cpa_nm, tcpa_min = track.approach or (math.inf, math.inf)
    return cpa_nm < 2 * settings.limits.cpa_nm and 0 < tcpa_min < 2 * settings.limits.tcpa_min
