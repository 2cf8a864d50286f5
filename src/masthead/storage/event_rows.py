"""The rows of the event log, and the batches in which they are written."""

from collections import deque
from dataclasses import dataclass, field, fields
from typing import Literal, NamedTuple

type EventKind = Literal["track", "alarm", "crossing"]

# Of the clip frames in one batch, which grows while the log cannot be written.
MAX_BATCH_CLIP_BYTES = 64_000_000
CLIP_MARGIN_S = 30.0  # an alarm's clip runs from this long before it to this long after


@dataclass(slots=True, kw_only=True)
class EventRow:
    """One passage, alarm or crossing. docs/events.md defines each field."""

    number: int  # unique within its run
    kind: EventKind
    start_utc: float | None = None  # Unix time
    end_utc: float | None = None
    start_s: float  # on the source's clock
    end_s: float
    contact: int | None = None
    passage: int | None = None  # the number of the track row, for an alarm or a crossing
    type: str | None = None
    status: str | None = None
    mmsi: int | None = None
    name: str | None = None
    closest_nm: float | None = None
    seen_by: str | None = None
    line: str | None = None
    direction: str | None = None
    cause: str | None = None
    level: str | None = None
    zone: str | None = None
    title: str | None = None
    text: str | None = None
    advice: str | None = None
    escalated_utc: float | None = None
    acknowledged_utc: float | None = None
    escalated_s: float | None = None
    acknowledged_s: float | None = None
    end_reason: str | None = None
    camera: str | None = None


ROW_FIELDS = tuple(item.name for item in fields(EventRow))


class ClipFrame(NamedTuple):
    time_s: float
    jpeg: bytes
    overlay: str  # JSON: the boxes and alarms to draw over it
    camera: str = ""  # of the alarms whose clips have it


@dataclass
class EventBatch:
    """The changes to one run that have not been written. Each dict is keyed by row number."""

    rows: dict[int, EventRow] = field(default_factory=dict)
    thumbnails: dict[int, bytes] = field(default_factory=dict)
    # Track rows to delete, with the row that takes over their alarms and crossings, if any.
    removals: dict[int, int | None] = field(default_factory=dict)
    frames: deque[ClipFrame] = field(default_factory=deque)
    _frame_bytes: int = 0

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.thumbnails or self.removals or self.frames)

    def add_frame(self, frame: ClipFrame) -> None:
        """Add `frame`, and drop the oldest frames beyond MAX_BATCH_CLIP_BYTES."""
        self.frames.append(frame)
        self._frame_bytes += len(frame.jpeg)
        while self._frame_bytes > MAX_BATCH_CLIP_BYTES:
            self._frame_bytes -= len(self.frames.popleft().jpeg)
