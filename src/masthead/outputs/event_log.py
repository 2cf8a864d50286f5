"""The sink that keeps the event log."""

import logging
import math
import time
from pathlib import Path

from masthead.errors import InputError
from masthead.outputs.event_collector import EventCollector
from masthead.pipeline.sink import Sighting
from masthead.storage.event_rows import EventBatch
from masthead.storage.event_writer import EventWriter

COMMIT_INTERVAL_S = 0.5  # a report with events is committed at once
RETRY_INTERVAL_S = 5.0
MAX_UNWRITTEN_ROW_COUNT = 5000
_logger = logging.getLogger(__name__)


class EventLogSink:
    """Writes passages, alarms and crossings to the event log at `path`, within `budget_gb`.

    A failure raises InputError. If `is_live`, it sets `fault` instead, and the rows stay in memory
    until a retry succeeds. The first `write` opens the file.
    """

    name = "the event log"

    def __init__(self, path: Path, budget_gb: float = 1.0, *, is_live: bool = False) -> None:
        self.fault: str | None = None
        self._path, self._budget_gb, self._is_live = path, budget_gb, is_live
        self._writer: EventWriter | None = None
        self._collector: EventCollector | None = None
        self._source, self._next_commit_s = "", -math.inf
        self._run_id: int | None = None

    def write(self, sighting: Sighting) -> None:
        report = sighting.report
        if not self._collector or (report.is_first and not self._is_live):
            self._finish_run()
            self._collector, self._run_id = EventCollector(), None
            names = list(report.camera_health or ())
            self._source = ", ".join(names) if len(names) > 1 else report.source or ""
        self._collector.add_sighting(sighting)
        if (report.events and not self.fault) or time.monotonic() >= self._next_commit_s:
            self._commit_batch(self._collector)

    def close(self) -> None:
        try:
            self._finish_run()
        finally:
            self._close_writer()

    def _finish_run(self) -> None:
        collector, self._collector = self._collector, None
        if collector:
            collector.finish_run()
            self._commit_batch(collector)

    def _commit_batch(self, collector: EventCollector) -> None:
        collector.flush_passages()
        try:
            self._writer = self._writer or EventWriter(self._path, self._budget_gb)
            if not collector.batch.is_empty:
                self._run_id = self._run_id or self._writer.create_run(self._source)
                self._writer.write_batch(self._run_id, collector.batch)
        except InputError as error:
            self._close_writer()
            if not self._is_live:
                raise
            if not self.fault:
                _logger.error("the event log is not being kept: %s", error)
            self.fault = self.fault or error.cause
            self._next_commit_s = time.monotonic() + RETRY_INTERVAL_S
            _drop_oldest_rows(collector.batch)
        else:
            collector.batch, self.fault = EventBatch(), None
            self._next_commit_s = time.monotonic() + COMMIT_INTERVAL_S

    def _close_writer(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None


def _drop_oldest_rows(batch: EventBatch) -> None:
    for number in sorted(batch.rows)[:-MAX_UNWRITTEN_ROW_COUNT]:
        del batch.rows[number]
        batch.thumbnails.pop(number, None)
