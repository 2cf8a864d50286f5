"""Keeps recordings within their budget and the disk's free space, sparing those near an alarm."""

import io
import logging
import shutil
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from compression import zstd
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from masthead.file_io import write_atomic
from masthead.storage import segments

# A replay needs the minutes before an alarm in order to raise it again.
BEFORE_ALARM_S, AFTER_ALARM_S = 360, 120
RESERVED_BYTES = 200_000_000  # of the disk, left free for other programs
# Reports that exceed this fraction of their segment are compressed before any video is deleted.
MAX_REPORTS_FRACTION = 0.2
_logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _Segment:
    stem: Path
    sizes: dict[str, int]  # of its files in bytes, by suffix
    is_near_alarm: bool
    is_recent: bool  # it would be near an alarm that was raised now

    @property
    def size_bytes(self) -> int:
        return sum(self.sizes.values())

    def get_path(self, suffix: str) -> Path:
        return Path(f"{self.stem}{suffix}")


def reclaim_space(directory: Path, budget_bytes: float, needed_bytes: float) -> None:
    """Compress and delete segments in `directory`, so that `needed_bytes` more will fit.

    Segments near an alarm are deleted last, and only to keep within `budget_bytes`: never because
    the disk is full. Raise OSError, having deleted nothing, if no permitted deletion would leave
    RESERVED_BYTES free.
    """
    stored = list(_scan_segments(directory))
    used_bytes = sum(segment.size_bytes for segment in stored)
    # The bytes to release for the budget, and for the disk's reserve. Either may be negative.
    excess_bytes = used_bytes + needed_bytes - budget_bytes
    shortfall_bytes = RESERVED_BYTES - shutil.disk_usage(directory).free

    with suppress(OSError):  # the disk may have no space even for a compressed copy
        for segment in stored:
            is_disk_low = shortfall_bytes + needed_bytes > 0
            if excess_bytes > 0 or (is_disk_low and not segment.is_near_alarm):
                saved_bytes = _compress_reports(segment)
                excess_bytes -= saved_bytes
                shortfall_bytes -= saved_bytes

    by_priority = sorted(stored, key=lambda segment: segment.is_near_alarm or segment.is_recent)
    over_budget = _select_leading(by_priority, excess_bytes)
    shortfall_bytes -= sum(segment.size_bytes for segment in over_budget)
    expendable = [item for item in by_priority[len(over_budget) :] if not item.is_near_alarm]
    expendable_bytes = sum(segment.size_bytes for segment in expendable)
    if shortfall_bytes > expendable_bytes:
        raise OSError("the disk is full")
    if shortfall_bytes + needed_bytes <= expendable_bytes:  # otherwise restore only the reserve
        shortfall_bytes += int(needed_bytes)
    for segment in over_budget:
        _delete_segment(segment, "to keep within recorder.budget_gb")
    for segment in _select_leading(expendable, shortfall_bytes):
        _delete_segment(segment, "because the disk is nearly full")


def _scan_segments(directory: Path) -> Iterator[_Segment]:
    """Yield every segment in `directory`, oldest first. Times compare only within one run."""
    runs = segments.list_runs(directory)
    for run in runs:
        sizes_by_name = {
            name: {path.name.removeprefix(name): path.stat().st_size for path in paths}
            for name, paths in segments.list_segments(run).items()
        }
        starts_s = {name: segments.parse_timestamp(name) for name in sizes_by_name}
        alarms_s = [starts_s[name] for name in starts_s if segments.ALARM in sizes_by_name[name]]
        last_start_s = max(starts_s.values(), default=0)
        for name, start_s in starts_s.items():
            index = bisect_left(alarms_s, start_s - AFTER_ALARM_S)
            is_near_alarm = index < len(alarms_s) and alarms_s[index] <= start_s + BEFORE_ALARM_S
            is_recent = run == runs[-1] and last_start_s - start_s < BEFORE_ALARM_S
            yield _Segment(run / name, sizes_by_name[name], is_near_alarm, is_recent)


def _select_leading(candidates: Sequence[_Segment], size_bytes: float) -> list[_Segment]:
    """Return the shortest prefix of `candidates` that holds `size_bytes`, or else all of them."""
    selected = []
    for segment in candidates:
        if size_bytes <= 0:
            break
        selected.append(segment)
        size_bytes -= segment.size_bytes
    return selected


def _compress_reports(segment: _Segment) -> int:
    """Compress `segment`'s reports if they exceed MAX_REPORTS_FRACTION. Return the bytes saved."""
    size_before = segment.size_bytes
    if segment.sizes.get(segments.REPORTS, 0) <= MAX_REPORTS_FRACTION * size_before:
        return 0
    path, compressed = segment.get_path(segments.REPORTS), io.BytesIO()
    with path.open("rb") as source, zstd.open(compressed, "wb") as destination:
        shutil.copyfileobj(source, destination)
    write_atomic(segment.get_path(segments.COMPRESSED_REPORTS), compressed.getvalue())
    path.unlink()
    del segment.sizes[segments.REPORTS]
    segment.sizes[segments.COMPRESSED_REPORTS] = compressed.tell()
    return size_before - segment.size_bytes


def _delete_segment(segment: _Segment, reason: str) -> None:
    for suffix in segment.sizes:
        segment.get_path(suffix).unlink(missing_ok=True)
    kind = "alarm recording" if segment.is_near_alarm else "recording"
    _logger.warning(
        "deleted %s %s (%.1f MB) %s", kind, segment.stem, segment.size_bytes / 1e6, reason
    )
    with suppress(OSError):
        segment.stem.parent.rmdir()  # succeeds only if it is empty
