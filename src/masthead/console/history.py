"""The HTTP routes of the event log."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi import Path as PathParameter
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime

from masthead.errors import InputError
from masthead.outputs.event_formats import iter_csv_chunks
from masthead.report import format_utc
from masthead.storage.event_reader import COLUMNS, EventFilter, EventReader
from masthead.storage.event_rows import EventKind

MAX_PAGE_SIZE = 1000
_MAX_INTEGER = 2**53
Id = Annotated[int, PathParameter(ge=0, le=_MAX_INTEGER)]


def _parse_filter(
    kind: EventKind | None = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    type: Annotated[str | None, Query(description="A hull type or a status.")] = None,
    mmsi: Annotated[int | None, Query(ge=0, le=2**30)] = None,
    undated: Annotated[bool, Query(description="Only rows whose video has no date.")] = False,
) -> EventFilter:
    since_utc, until_utc = _to_unix_time(since), _to_unix_time(until)
    return EventFilter(
        kind=kind, since=since_utc, until=until_utc, type=type, mmsi=mmsi, undated=undated
    )


def _to_unix_time(time: datetime | None) -> float | None:
    return time.timestamp() if time else None


Selection = Annotated[EventFilter, Depends(_parse_filter)]


def create_history_router(log_path: Path | None) -> APIRouter:
    """Return the routes that read the event log at `log_path`. Each request opens it."""
    router = APIRouter(prefix="/events", tags=["history"])

    def open_reader() -> Iterator[EventReader]:
        if log_path is None:
            raise HTTPException(404, "No event log is kept. Start Masthead with --db FILE.")
        try:
            with closing(EventReader(log_path)) as reader:
                yield reader
        except InputError as error:
            raise HTTPException(503, f"The event log cannot be read: {error.cause}.") from error

    Reader = Annotated[EventReader, Depends(open_reader)]  # noqa: N806 (a type alias)

    @router.get("")
    def list_events(
        reader: Reader,
        selection: Selection,
        limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = 100,
        offset: Annotated[int, Query(ge=0, le=_MAX_INTEGER)] = 0,
    ) -> list[dict[str, Any]]:
        """Return the matching passages, alarms and crossings, newest first."""
        return list(reader.iter_rows(selection, newest_first=True, limit=limit, offset=offset))

    @router.get(".csv", response_class=Response)
    def export_events(reader: Reader, selection: Selection) -> Response:
        """Return all the matching rows as CSV, oldest first."""
        headers = {"content-disposition": 'attachment; filename="events.csv"'}
        chunks = iter_csv_chunks(reader.iter_rows(selection), COLUMNS)
        return StreamingResponse(chunks, headers=headers, media_type="text/csv")

    @router.get("/range")
    def get_range(reader: Reader) -> dict[str, Any]:
        """Return the log's time span, and whether it has undated rows, or over 1000 rows."""
        first_utc, last_utc = (time and format_utc(time) for time in reader.get_time_range())
        has_undated = any(reader.iter_rows(EventFilter(undated=True), limit=1))
        return {
            "first_utc": first_utc,
            "last_utc": last_utc,
            "has_undated": has_undated,
            "is_large": reader.has_more_rows(MAX_PAGE_SIZE),
        }

    @router.get("/counts")
    def count_events(
        reader: Reader,
        selection: Selection,
        interval_s: Annotated[int, Query(ge=1, le=10**8)] = 3600,
        origin: Annotated[AwareDatetime | None, Query(description="An interval's start.")] = None,
    ) -> list[dict[str, Any]]:
        """Return how many matching rows start in each interval, by kind, line and direction."""
        return reader.count_rows(selection, interval_s, _to_unix_time(origin) or 0)

    @router.get("/{run}/{number}/thumbnail.jpg", response_class=Response)
    def get_thumbnail(reader: Reader, run: Id, number: Id) -> Response:
        """Return the thumbnail of a row that has one."""
        return _create_image_response(reader.read_thumbnail(run, number))

    @router.get("/{run}/{number}/clip")
    def get_clip(reader: Reader, run: Id, number: Id) -> list[dict[str, Any]]:
        """Return the frames from 30 s before an alarm to 30 s after it that are still kept."""
        return reader.list_clip_frames(run, number)

    @router.get("/frames/{frame_id}.jpg", response_class=Response)
    def get_clip_frame(reader: Reader, frame_id: Id) -> Response:
        """Return the image of a clip's frame, without annotations."""
        return _create_image_response(reader.read_clip_frame(frame_id))

    return router


def _create_image_response(jpeg: bytes | None) -> Response:
    if jpeg is None:
        raise HTTPException(404, "The event log has no such picture.")
    return Response(jpeg, headers={"cache-control": "private, max-age=10"}, media_type="image/jpeg")
