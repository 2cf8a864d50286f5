"""Derives passages and line crossings from the fused tracks of a session."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count

from masthead.config.settings import Line
from masthead.fusion.fused_track import FusedTrack, TrackSource
from masthead.pipeline.passage_summary import PassageSummary
from masthead.report import Contact, CrossingDirection, CrossingEvent, TrackEvent
from masthead.tracking.line_crossing import CrossingDetector
from masthead.tracking.tracker import TRACK_TIMEOUT_S

START_DELAY_S = 2.0  # for which a confirmed vessel must have been tracked
# A hull with this score needs only this long, so that a fast boat in a narrow view is logged.
STRONG_HULL_SCORE, STRONG_HULL_DELAY_S = 0.6, 0.1
SPLIT_DELAY_S = 10.0  # for which a track must stay apart from the vessel that it was fused with
MAX_GAP_S = 5.0  # between sightings; after a longer gap, the track may follow another vessel


@dataclass(eq=False, slots=True)
class _PassageState:
    summary: PassageSummary
    # The source that the passage follows if its sources separate: AIS, else radar, else camera.
    owner: TrackSource
    earliest_start_s: float
    id: int | None = None  # None until it has started
    exit_contact: Contact | None = None  # its last sighting, if that was at the image's side
    unverified_until_s: float = -math.inf
    sources: set[TrackSource] = field(default_factory=set)
    # By line name and direction. They wait here until the passage has started.
    crossings: list[tuple[str, CrossingDirection]] = field(default_factory=list)


class PassageMonitor:
    """Keeps one passage for each vessel, through dropouts and changes of its contact id."""

    def __init__(self) -> None:
        self._ids = count(1)
        self._passages: dict[_PassageState, None] = {}  # an ordered set
        self._passage_by_source: dict[TrackSource, _PassageState] = {}
        self._detectors: dict[TrackSource, dict[Line, CrossingDetector]] = {}
        self._events: list[TrackEvent | CrossingEvent] = []

    def update_passages(
        self,
        time_s: float,
        contacts: dict[FusedTrack, Contact],
        lines: Sequence[Line],
        size_px: tuple[int, int],
    ) -> list[TrackEvent | CrossingEvent]:
        """Set `passage` and `passage_unverified` on `contacts`, and return this frame's events."""
        present = {source for track in contacts for source in track.sources}
        for track, contact in contacts.items():
            passage = self._resolve_passage(time_s, track, contact.mmsi, present)
            if contact.seen_by and not contact.unseen_s:
                if time_s - passage.summary.last_seen_s > MAX_GAP_S:
                    if _is_new_entry(passage, contact):
                        self._discard_passage(time_s, passage)
                        passage = self._resolve_passage(time_s, track, contact.mmsi, present)
                    else:
                        passage.unverified_until_s = time_s + START_DELAY_S
                passage.exit_contact = contact if _is_at_side(contact, size_px[0]) else None
                passage.summary.add_contact(time_s, contact)
                if lines:
                    self._detect_crossings(passage, track, lines, size_px)
                self._emit_events(time_s, passage, track, contact)
            contact.passage = passage.id
            contact.passage_unverified = bool(passage.id) and time_s < passage.unverified_until_s
        for passage in list(self._passages):
            # While it is coasted, as for an alarm, its track can still be detected again.
            is_expired = time_s - passage.summary.last_seen_s > TRACK_TIMEOUT_S
            if is_expired and present.isdisjoint(passage.sources):
                self._discard_passage(time_s, passage)
        events, self._events = self._events, []
        return events

    def _discard_passage(self, time_s: float, passage: _PassageState) -> None:
        """End `passage`, and release its sources."""
        self._end_passage(time_s, passage)
        for source in passage.sources:
            del self._passage_by_source[source]
            self._detectors.pop(source, None)

    def _resolve_passage(
        self, time_s: float, track: FusedTrack, mmsi: int | None, present: Collection[TrackSource]
    ) -> _PassageState:
        """Return the passage of `track`: a new one, or the merger of those of its sources."""
        sources = [*track.sources, *track.absent_sources]
        known = dict.fromkeys(filter(None, map(self._passage_by_source.get, sources)))
        matching = [
            passage
            for passage in known
            if passage.owner in track.sources
            or (
                passage.owner not in present
                and (mmsi is None or passage.summary.mmsi in (None, mmsi))
            )
        ]
        owner = min(track.sources, key=_rank_source)
        if matching:
            passage, *others = sorted(matching, key=lambda item: (item.id is None, item.id or 0))
            for other in others:
                self._merge_passages(time_s, passage, other)
            if _rank_source(owner) < _rank_source(passage.owner) or passage.owner not in present:
                passage.owner = owner
        else:
            is_split = bool(known) and mmsi is None
            delay_s = SPLIT_DELAY_S if is_split else 0
            passage = _PassageState(PassageSummary(time_s), owner, time_s + delay_s)
            self._passages[passage] = None
        for source in track.sources:
            self._assign_source(source, passage)
        return passage

    def _assign_source(self, source: TrackSource, passage: _PassageState) -> None:
        if (previous := self._passage_by_source.get(source)) is not passage:
            if previous:
                previous.sources.remove(source)
            passage.sources.add(source)
            self._passage_by_source[source] = passage

    def _merge_passages(self, time_s: float, passage: _PassageState, other: _PassageState) -> None:
        passage.summary.merge_summary(other.summary)
        passage.crossings += other.crossings
        for source in list(other.sources):
            self._assign_source(source, passage)
        self._end_passage(time_s, other, merged_into=passage.id)

    def _end_passage(
        self, time_s: float, passage: _PassageState, merged_into: int | None = None
    ) -> None:
        del self._passages[passage]
        if passage.id:
            summary = passage.summary.to_passage(passage.id, time_s)
            event = TrackEvent(event="track_ended", passage=summary, merged_into=merged_into)
            self._events.append(event)

    def _detect_crossings(
        self,
        passage: _PassageState,
        track: FusedTrack,
        lines: Sequence[Line],
        size_px: tuple[int, int],
    ) -> None:
        source = track.frame_source
        if not (source and (detection := source.state.detection) and (foot := source.state.foot)):
            return
        left, top, right, bottom = detection.box
        box_size = (right - left) / size_px[0], (bottom - top) / size_px[1]
        previous = self._detectors.get(source, {})
        detectors = self._detectors[source] = {
            line: previous.get(line) or CrossingDetector(line.points) for line in lines
        }
        for line, detector in detectors.items():
            direction = detector.add_position(foot, box_size)
            if direction and track.state.appearance.kind == "vessel":
                passage.crossings.append((line.name, direction))

    def _emit_events(
        self, time_s: float, passage: _PassageState, track: FusedTrack, contact: Contact
    ) -> None:
        """Start `passage` if it is due, and then emit the crossings that it holds."""
        if not passage.id:
            state = track.state
            is_vessel = state.is_confirmed and state.appearance.kind == "vessel"
            is_strong = contact.seen_by == ["hull"] and contact.score >= STRONG_HULL_SCORE
            delay_s = STRONG_HULL_DELAY_S if is_strong else START_DELAY_S
            tracked_s = min(state.tracked_s, time_s - passage.summary.first_seen_s)
            is_due = tracked_s >= delay_s and time_s >= passage.earliest_start_s
            if not (is_vessel and (is_due or passage.crossings)):
                return
            passage.id = next(self._ids)
            summary = passage.summary.to_passage(passage.id, time_s)
            self._events.append(TrackEvent(event="track_started", passage=summary))
        for name, direction in passage.crossings:
            summary = passage.summary.to_passage(passage.id, time_s)
            self._events.append(CrossingEvent(passage=summary, line=name, direction=direction))
        passage.crossings.clear()


def _is_at_side(contact: Contact, width_px: int) -> bool:
    """Return whether `contact` is within its own width of the image's left or right edge."""
    if not contact.box:
        return False
    left, _, right, _ = contact.box
    return min(left, width_px - right) < right - left


def _is_new_entry(passage: _PassageState, contact: Contact) -> bool:
    """Return whether `contact`, after a gap, enters the image that the vessel of `passage` left.

    The tracker keeps the id, so that no alarm restarts. A compass, AIS or radar would confirm it.
    """
    previous = passage.exit_contact
    return (
        previous is not None
        and previous.camera == contact.camera
        and previous.compass_bearing_deg is None
        and passage.owner.sensor_track is None
    )


def _rank_source(source: TrackSource) -> int:
    return ("ais", "radar").index(source.sensor_track.sensor) if source.sensor_track else 2
