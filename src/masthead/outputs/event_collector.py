"""Turns the sightings of one run into rows of the event log. It does no I/O."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any

from masthead.outputs.camera_views import CameraViews, find_contact
from masthead.outputs.event_images import create_clip_frame, create_thumbnail, score_view
from masthead.pipeline.passage_summary import PassageSummary
from masthead.pipeline.sink import Sighting
from masthead.report import AlarmEvent, Contact, CrossingEvent, Passage, TrackEvent
from masthead.storage.event_rows import CLIP_MARGIN_S, ClipFrame, EventBatch, EventKind, EventRow

CLIP_INTERVAL_S = 0.5
MIN_VIEW_GAIN = 1.1  # by which a view must beat the thumbnail to replace it
MAX_CLOCK_DRIFT_S = 2.0  # beyond this the clock has been set, and open rows are dated anew


@dataclass
class _OpenPassage:
    row: EventRow
    summary: PassageSummary
    view_score: float = 0.0
    thumbnail: bytes | None = None


@dataclass
class _ClipBuffer:
    frames: deque[ClipFrame] = field(default_factory=deque)
    next_frame_s: float = -math.inf
    end_s: float = -math.inf  # of the last alarm's clip


class EventCollector:
    """Accumulates changes in `batch`, which the caller replaces after writing it."""

    def __init__(self) -> None:
        self.batch = EventBatch()
        self._numbers = count(1)
        self._passages: dict[int, _OpenPassage] = {}  # by passage id
        self._changed_passage_ids: set[int] = set()
        self._alarms: dict[int, EventRow] = {}  # by alarm id
        self._time_s = 0.0
        self._utc_offset_s: float | None = None  # the Unix time at which `_time_s` was 0
        self._views = CameraViews()
        # By the alarms' camera. Those that have none are shown with the first camera's frames.
        self._clips: defaultdict[str | None, _ClipBuffer] = defaultdict(_ClipBuffer)

    def add_sighting(self, sighting: Sighting) -> None:
        report = sighting.report
        self._views.add_sighting(sighting)
        self._advance_clock(sighting)
        for event in report.events:
            match event:
                case TrackEvent(event="track_started"):
                    self._start_passage(event.passage)
                case TrackEvent():
                    self._end_passage(event.passage, event.merged_into)
                case CrossingEvent():
                    self._add_crossing(event, sighting)
        for contact in report.contacts:
            if contact.passage in self._passages and contact.seen_by and not contact.unseen_s:
                self._update_passage(contact.passage, contact, sighting)
        for event in report.events:
            if isinstance(event, AlarmEvent):
                self._apply_alarm_event(event, sighting)
        for alarm in report.alarms:
            if row := self._alarms.get(alarm.id):
                row.end_s = self._time_s
                self._link_contact(row, find_contact(sighting, alarm.contact))
                self._queue_row(row)
        self._record_clip(sighting)

    def flush_passages(self) -> None:
        """Add the current state of the passages that have changed to `batch`."""
        for passage_id in self._changed_passage_ids & self._passages.keys():
            passage = self._passages[passage_id]
            self._queue_passage(passage.row, passage.summary.to_passage(passage_id, self._time_s))
        self._changed_passage_ids.clear()

    def finish_run(self) -> None:
        """End the passages and alarms that are still open."""
        for passage_id, passage in list(self._passages.items()):
            summary = passage.summary.to_passage(passage_id, self._time_s)
            self._end_passage(summary, end_reason="source_ended")
        for row in self._alarms.values():
            row.end_reason = "source_ended"
            self._queue_row(row)
        self._alarms.clear()

    def _advance_clock(self, sighting: Sighting) -> None:
        frame, report = sighting.frame, sighting.report
        time_s = frame.index * frame.frame_interval_s if report.time_s is None else report.time_s
        # One camera's frames may lag another's.
        self._time_s = max(round(time_s, 3), self._time_s if report.camera else -math.inf)
        if report.utc:
            offset_s = datetime.fromisoformat(report.utc).timestamp() - round(time_s, 3)
            if self._utc_offset_s is None or abs(offset_s - self._utc_offset_s) > MAX_CLOCK_DRIFT_S:
                self._utc_offset_s = offset_s

    def _create_row(self, kind: EventKind, **values: Any) -> EventRow:
        number, time_s = next(self._numbers), self._time_s
        return EventRow(number=number, kind=kind, start_s=time_s, end_s=time_s, **values)

    def _queue_row(self, row: EventRow) -> None:
        if self._utc_offset_s is not None:
            for name in ("start", "end", "escalated", "acknowledged"):
                if (time_s := getattr(row, f"{name}_s")) is not None:
                    setattr(row, f"{name}_utc", round(self._utc_offset_s + time_s, 3))
        self.batch.rows[row.number] = row

    def _queue_passage(self, row: EventRow, passage: Passage) -> None:
        row.end_s = round(self._time_s - passage.unseen_s, 3)
        row.start_s = max(round(row.end_s - passage.duration_s, 3), 0.0)
        row.contact, row.seen_by = passage.contact, " ".join(passage.seen_by)
        row.type = "mark" if passage.kind == "mark" else passage.type
        row.status, row.closest_nm = passage.status, passage.closest_nm
        row.mmsi, row.name = passage.mmsi, passage.name
        self._queue_row(row)

    def _queue_thumbnail(self, row: EventRow, contact: Contact | None, sighting: Sighting) -> None:
        if contact and contact.box:
            self.batch.thumbnails[row.number] = create_thumbnail(sighting.picture, contact.box)

    def _start_passage(self, passage: Passage) -> None:
        summary = PassageSummary(self._time_s - passage.duration_s)
        self._passages[passage.id] = _OpenPassage(self._create_row("track"), summary)
        self._queue_passage(self._passages[passage.id].row, passage)

    def _update_passage(self, passage_id: int, contact: Contact, sighting: Sighting) -> None:
        passage = self._passages[passage_id]
        passage.summary.add_contact(self._time_s, contact)
        passage.row.camera = passage.row.camera or contact.camera
        self._changed_passage_ids.add(passage_id)
        width, height = sighting.report.width or 0, sighting.report.height or 0
        score = score_view(contact, (width, height))
        is_replaceable = not (passage.thumbnail and contact.passage_unverified)
        if is_replaceable and score > MIN_VIEW_GAIN * passage.view_score:
            self._queue_thumbnail(passage.row, contact, sighting)
            passage.view_score, passage.thumbnail = score, self.batch.thumbnails[passage.row.number]
            passage.row.camera = sighting.report.camera

    def _end_passage(
        self, passage: Passage, merged_into: int | None = None, end_reason: str = "timed_out"
    ) -> None:
        """Close the row of `passage`. Remove it if it was merged, or has proved to be a mark."""
        if not (ended := self._passages.pop(passage.id, None)):
            return
        number, successor = ended.row.number, self._passages.get(merged_into or 0)
        if successor:
            successor.summary.merge_summary(ended.summary)
            if ended.thumbnail and ended.view_score > successor.view_score:
                successor.view_score, successor.thumbnail = ended.view_score, ended.thumbnail
                self.batch.thumbnails[successor.row.number] = ended.thumbnail
        if successor or passage.kind == "mark":
            self.batch.removals[number] = successor.row.number if successor else None
            for row in self._alarms.values():
                if row.passage == number:
                    row.passage = self.batch.removals[number]
        else:
            ended.row.end_reason = end_reason
            self._queue_passage(ended.row, passage)

    def _add_crossing(self, event: CrossingEvent, sighting: Sighting) -> None:
        row = self._create_row("crossing", line=event.line, direction=event.direction)
        row.contact, row.camera = event.passage.contact, sighting.report.camera
        if passage := self._passages.get(event.passage.id):
            row.passage = passage.row.number
        self._queue_thumbnail(row, find_contact(sighting, row.contact), sighting)
        self._queue_row(row)

    def _apply_alarm_event(self, event: AlarmEvent, sighting: Sighting) -> None:
        alarm, contact = event.alarm, find_contact(sighting, event.alarm.contact)
        if event.event == "alarm_raised":
            row = self._create_row("alarm", cause=alarm.cause, zone=alarm.zone, camera=alarm.camera)
            self._alarms[alarm.id] = row
            self._clips[alarm.camera].end_s = self._time_s + CLIP_MARGIN_S
        elif alarm.id not in self._alarms:
            return
        row = self._alarms[alarm.id]
        if event.event == "alarm_acknowledged":
            row.acknowledged_s = self._time_s
        elif event.event == "alarm_cleared":
            row.end_reason = event.reason
            del self._alarms[alarm.id]
        else:
            if event.event == "alarm_escalated":  # it sounds again, until acknowledged again
                row.escalated_s = self._time_s
            row.level, row.title, row.text = alarm.level, alarm.title, alarm.text
            if contact and contact.advice:
                row.advice = contact.advice.text
            view = self._views.select_view(sighting, alarm.camera)
            self._queue_thumbnail(row, find_contact(view, alarm.contact), view)
        row.end_s = self._time_s
        self._link_contact(row, contact)
        self._queue_row(row)

    def _link_contact(self, row: EventRow, contact: Contact | None) -> None:
        if contact:
            row.contact = contact.id
            row.mmsi, row.name = contact.mmsi or row.mmsi, contact.name or row.name
            if passage := self._passages.get(contact.passage or 0):
                row.passage = passage.row.number

    def _record_clip(self, sighting: Sighting) -> None:
        """Keep the last CLIP_MARGIN_S of frames, and move them to `batch` around an alarm."""
        time_s, report = self._time_s, sighting.report
        own_clip = self._clips[report.camera]
        if time_s >= own_clip.next_frame_s and report.width:
            frame = create_clip_frame(time_s, sighting.picture, report)
            own_clip.frames.append(frame._replace(camera=report.camera or ""))
            own_clip.next_frame_s = (time_s // CLIP_INTERVAL_S + 1) * CLIP_INTERVAL_S
            if report.camera_health and report.camera == next(iter(report.camera_health)):
                self._clips[None].frames.append(frame)
        for clip in self._clips.values():
            while clip.frames and clip.frames[0].time_s < time_s - CLIP_MARGIN_S:
                clip.frames.popleft()
            while clip.frames and time_s <= clip.end_s:
                self.batch.add_frame(clip.frames.popleft())
