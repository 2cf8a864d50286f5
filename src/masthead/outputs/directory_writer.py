"""Writes annotated images and videos, and reports.jsonl, into one directory."""

import io
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import av
from PIL import Image

from masthead.errors import InputError
from masthead.file_io import AtomicLineWriter, BackupDirectory, write_atomic
from masthead.outputs.annotate import annotate_image
from masthead.outputs.video import VideoWriter
from masthead.pipeline.sink import Sighting
from masthead.sources.files import ANNOTATED_SUFFIX

RETRY_S = 10.0
_REPORTS_NAME = "reports.jsonl"
_MAX_STEM_BYTES = 230  # a file's name may have 255


class DirectoryWriter:
    """Touches no file before there is a report to write.

    A write error is passed to `on_error`, and stops this sink but not the watch. With `is_live`,
    writing resumes after RETRY_S, in a new video file.
    """

    name = "the --out directory"

    def __init__(
        self,
        output_directory: Path,
        on_error: Callable[[InputError], None],
        *,
        is_live: bool = False,
    ) -> None:
        output_directory.mkdir(parents=True, exist_ok=True)
        self._output_directory, self._on_error, self._is_live = output_directory, on_error, is_live
        self._backup = BackupDirectory(output_directory)
        self.fault: str | None = None
        self._retry_s = -math.inf
        self._names: set[str] = set()
        self._name_counts: Counter[str] = Counter()
        self._reports: AtomicLineWriter | None = None
        self._videos: dict[str | None, VideoWriter] = {}  # by camera
        self._source = Path()

    def write(self, sighting: Sighting) -> None:
        if time.monotonic() >= self._retry_s:
            with self._handle_errors():
                self._write_files(sighting)
                self.fault = None

    def _write_files(self, sighting: Sighting) -> None:
        frame, report = sighting.frame, sighting.report
        # Files that were deleted, or on a disk that was replaced, would still accept writes.
        if (
            self._is_live
            and self._reports
            and not (self._output_directory / _REPORTS_NAME).exists()
        ):
            with suppress(OSError, av.FFmpegError):
                self._close_videos()
            self.close()
        if self._reports is None:
            self._output_directory.mkdir(exist_ok=True)
            self._reports = AtomicLineWriter(self._backup.move_to_backup(_REPORTS_NAME))
        self._reports.write(report.to_json())
        annotated = annotate_image(sighting.picture, report)
        self._source = Path(frame.camera or ("camera" if frame.live else frame.source or "picture"))
        if report.is_first:
            self._close_videos()
        if frame.index == 0 and frame.rate_hz is None:
            # Full chroma, or a small light would lose its colour.
            Image.fromarray(annotated).save(jpeg := io.BytesIO(), "JPEG", quality=92, subsampling=0)
            write_atomic(self._reserve_path(".jpg"), jpeg.getvalue())
        # A stream that is lost from the start has not yet shown its size.
        if frame.rate_hz and report.width and report.height and frame.camera not in self._videos:
            path = self._reserve_path(".mp4")
            size_px = report.width, report.height
            self._videos[frame.camera] = VideoWriter(path, *size_px, frame.rate_hz, is_fast=True)
        if video := self._videos.get(frame.camera):
            video.write(annotated, frame.time_s)

    def _reserve_path(self, suffix: str) -> Path:
        """Return an unused output path, so that sources with the same name do not collide."""
        stem = os.fsencode(self._source.stem)[:_MAX_STEM_BYTES].decode(errors="ignore")
        name = stem + ANNOTATED_SUFFIX + suffix
        while name.casefold() in self._names:
            self._name_counts[stem + suffix] += 1
            name = f"{stem}-{self._name_counts[stem + suffix] + 1}{ANNOTATED_SUFFIX}{suffix}"
        self._names.add(name.casefold())
        return self._backup.move_to_backup(name)

    def _close_videos(self) -> None:
        videos, self._videos = self._videos, {}
        with ExitStack() as stack:  # so that one failure leaves no other open
            for video in videos.values():
                stack.callback(video.close)

    @contextmanager
    def _handle_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            previous_fault, self.fault = self.fault, error.strerror or str(error)
            self._retry_s = time.monotonic() + RETRY_S if self._is_live else math.inf
            with suppress(OSError, av.FFmpegError):
                self._close_videos()
            if not previous_fault:
                effect = "nothing is saved for now" if self._is_live else "nothing more is saved"
                path = error.filename or self._output_directory
                self._on_error(InputError(path, f"{self.fault}, so {effect}"))

    def close(self) -> None:
        with self._handle_errors():
            self._close_videos()
        reports, self._reports = self._reports, None
        if reports:
            reports.close()
