"""Writes one run as a series of segments. Every call may block on the disk."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from masthead.config.settings import Settings
from masthead.sources.capture import Packet
from masthead.storage import segments
from masthead.storage.events import AcknowledgementEvent, FrameEntry, FrameEvent, SettingsEvent
from masthead.storage.retention import reclaim_space
from masthead.storage.segment_writer import SegmentWriter

# A segment ends at this fraction of the budget, and space is freed for twice that.
SEGMENT_BUDGET_FRACTION = 0.05
_MIN_EXPECTED_SEGMENT_BYTES = 50e6
_PACKET_TIMEOUT_S = 1.0
_MAX_LOCATABLE_VIDEOS = 1000
_logger = logging.getLogger(__name__)


class FrameData(NamedTuple):
    """What is written for one frame. It holds no image, so that it is cheap to queue."""

    entry: FrameEntry  # without the image's location
    timestamp_ms: int | None  # of the image's packet; None if the camera is lost
    utc: str | None
    source: str | None
    camera: str | None
    settings: Settings
    min_score: float
    acknowledgements: list[AcknowledgementEvent]
    nmea_lines: list[str]
    report_json: str
    has_alarm: bool


class RunWriter:
    """Writes a new run in `directory`, in segments of about `segment_s` seconds.

    `now_s` is always the time on the run's clock, which was zero at the Unix time `start_utc_s`.
    After a call raises, call `abandon_segment`; the next write then starts a new segment.
    """

    def __init__(
        self, directory: Path, budget_bytes: float, start_utc_s: float, segment_s: float
    ) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.run_directory = segments.choose_run_directory(directory, start_utc_s)
        self._start_utc_s, self._segment_s = start_utc_s, segment_s
        self._budget_bytes = budget_bytes
        self._max_segment_bytes = SEGMENT_BUDGET_FRACTION * budget_bytes
        self._segment: SegmentWriter | None = None
        self._previous: SegmentWriter | None = None
        # The first timestamp and the name of each video since the last gap, newest first. Video is
        # written on arrival, so a report that was slow to analyze can be several segments behind.
        self._video_starts: deque[tuple[int, str]] = deque(maxlen=_MAX_LOCATABLE_VIDEOS)
        self._latest: SegmentWriter | None = None  # open or not
        self._last_packet_s = -math.inf

    def write_packets(self, packets: Sequence[Packet], now_s: float) -> None:
        """Append `packets` to the video. A segment's video starts only at a key frame."""
        self._abandon_deleted_segment()
        for packet in packets:
            first_packet = self._segment and self._segment.first_packet
            is_continuation = first_packet and first_packet.connection is packet.connection
            is_new_connection = first_packet and not is_continuation
            if packet.is_keyframe and (is_new_connection or self._should_start_segment(now_s)):
                self._start_segment(now_s)
            if self._segment and (is_continuation or packet.is_keyframe):
                if not self._segment.first_packet:
                    self._video_starts.appendleft((packet.timestamp_ms, self._segment.stem.name))
                self._segment.write_packet(packet)
                self._last_packet_s = now_s

    def write_frame(self, data: FrameData, now_s: float) -> None:
        """Append one frame's NMEA lines, report and events."""
        self._abandon_deleted_segment()
        # A camera that is lost, or that sends few key frames, must not keep a segment open. But a
        # cut loses video until the next key frame, and packets precede the first decoded frame.
        is_idle = data.timestamp_ms is None and now_s - self._last_packet_s > _PACKET_TIMEOUT_S
        if self._should_start_segment(now_s, 1 if is_idle else 2):
            self._start_segment(now_s)
        segment = self._segment
        assert segment
        if data.has_alarm:
            self.mark_alarm()
        lines = [event.to_json() for event in data.acknowledgements]
        if data.settings is not segment.settings:
            segment.settings = data.settings
            event = SettingsEvent(
                utc=data.utc,
                settings=data.settings,
                min_score=data.min_score,
                start_utc_s=self._start_utc_s,
                source=data.source,
                camera=data.camera,
            )
            lines.append(event.to_json())
        entry = data.entry.model_copy(update=self._locate_image(data.timestamp_ms))
        lines.append(FrameEvent(utc=data.utc, frame=entry).to_json())
        segment.write_lines(segments.NMEA, data.nmea_lines)
        segment.write_lines(segments.REPORTS, [data.report_json])
        segment.write_lines(segments.EVENTS, lines)

    def mark_alarm(self) -> None:
        """Protect the latest segment, and those around it, from retention."""
        if self._latest:
            self._latest.get_path(segments.ALARM).touch()

    def sync_files(self) -> None:
        """Flush the last two segments to the storage device. Any thread may call this."""
        for segment in (self._previous, self._latest):
            if segment:
                segment.sync_files()

    def abandon_segment(self) -> None:
        """Close the open segment, because what is written next does not continue it."""
        self._close_segment()
        self._video_starts.clear()

    def _close_segment(self) -> None:
        if self._segment:
            self._segment.close()
        self._segment = self._previous = None

    def _abandon_deleted_segment(self) -> None:
        if self._segment and self._segment.is_deleted():
            _logger.warning(
                "%s was removed; recording continues in a new segment", self._segment.stem
            )
            self.abandon_segment()

    def _locate_image(self, timestamp_ms: int | None) -> dict[str, Any]:
        """Return the `FrameEntry` fields for the packet at `timestamp_ms`, even before a cut."""
        if timestamp_ms is not None:
            for start_ms, name in self._video_starts:
                if timestamp_ms >= start_ms:
                    return {"video": name, "ms": timestamp_ms - start_ms}
        return {"lost": timestamp_ms is None}

    def _should_start_segment(self, now_s: float, limit_factor: int = 1) -> bool:
        """Return whether no segment is open, or it has reached `limit_factor` times a limit."""
        return (
            self._segment is None
            or now_s - self._segment.start_s >= limit_factor * self._segment_s
            or self._segment.size_bytes >= limit_factor * self._max_segment_bytes
        )

    def _start_segment(self, now_s: float) -> None:
        previous = self._segment
        self._close_segment()
        expected_bytes = max(previous.size_bytes if previous else 0, _MIN_EXPECTED_SEGMENT_BYTES)
        needed_bytes = 2 * min(self._max_segment_bytes, expected_bytes)
        self.run_directory.parent.mkdir(parents=True, exist_ok=True)
        reclaim_space(self.run_directory.parent, self._budget_bytes, needed_bytes)
        self.run_directory.mkdir(exist_ok=True)
        # Two segments that start in the same millisecond still need distinct names.
        start_s = max(now_s, round(self._latest.start_s + 0.001, 3) if self._latest else 0)
        name = segments.format_timestamp(round(self._start_utc_s + start_s, 3))
        self._segment = self._latest = SegmentWriter(self.run_directory / name, start_s)
        self._previous = previous
