"""Writes the files of one segment."""

import io
import os
from collections.abc import Buffer, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import av

from masthead.config.settings import Settings
from masthead.sources.capture import Packet
from masthead.sources.live import to_av_packet
from masthead.storage import segments

_MATROSKA_OPTIONS = {
    "flush_packets": "1",
    "cluster_time_limit": "500",
    "avoid_negative_ts": "disabled",
}


class _VideoFile(io.FileIO):
    """The muxer's output. It stores a write error in `error`, since FFmpeg's callback cannot raise.

    Python's file I/O releases the GIL. PyAV holds it while FFmpeg opens or finalizes a file by
    name, so a hung disk would then block every thread.
    """

    error: OSError | None = None

    def write(self, data: Buffer, /) -> int:
        remaining = view = memoryview(data)
        try:
            while remaining and not self.error:
                remaining = remaining[super().write(remaining) :]
        except OSError as error:
            self.error = error
        return len(view)


class SegmentWriter:
    """The open files of the segment at `stem`, which began at `start_s` on the run's clock."""

    def __init__(self, stem: Path, start_s: float) -> None:
        self.stem, self.start_s, self.size_bytes = stem, start_s, 0
        self.first_packet: Packet | None = None
        self.settings: Settings | None = None  # the last that were written
        self._video: tuple[av.container.OutputContainer, _VideoFile] | None = None
        self._text_files: dict[str, BinaryIO] = {}
        self._exit_stack = ExitStack()

    def get_path(self, suffix: str) -> Path:
        return Path(f"{self.stem}{suffix}")

    def is_deleted(self) -> bool:
        """Return whether a file that is open for writing has been removed or moved away."""
        suffixes = [*self._text_files, *([segments.VIDEO] if self._video else [])]
        return not all(self.get_path(suffix).exists() for suffix in suffixes)

    def write_lines(self, suffix: str, lines: Sequence[str]) -> None:
        """Append `lines` to the file with `suffix` as Latin-1, and flush it."""
        if suffix not in self._text_files:
            file = self._exit_stack.enter_context(self.get_path(suffix).open("xb"))
            self._text_files[suffix] = file
        data = "".join(f"{line}\n" for line in lines).encode("latin-1")
        self._text_files[suffix].write(data)
        self._text_files[suffix].flush()
        self.size_bytes += len(data)

    def write_packet(self, packet: Packet) -> None:
        """Append `packet` to the video without re-encoding. The first must be a key frame."""
        if not (self._video and self.first_packet):
            file = self._exit_stack.enter_context(_VideoFile(self.get_path(segments.VIDEO), "x"))
            container = av.open(file, "w", "matroska", options=_MATROSKA_OPTIONS)
            self._exit_stack.enter_context(container)
            container.add_stream_from_template(packet.connection.template, True)
            self._video, self.first_packet = (container, file), packet
        container, file = self._video
        av_packet = to_av_packet(packet)
        # Matroska stores no decoding timestamp, but FFmpeg requires one that never decreases.
        av_packet.pts, av_packet.dts = packet.timestamp_ms - self.first_packet.timestamp_ms, 0
        if av_packet.pts >= 0:
            av_packet.stream = container.streams.video[0]
            container.mux_one(av_packet)
            self.size_bytes += len(packet.data)
        if file.error:
            raise file.error

    def sync_files(self) -> None:
        """Flush the segment's files to the storage device. Any thread may call this."""
        for suffix in segments.SUFFIXES:
            with suppress(OSError), self.get_path(suffix).open("rb") as file:
                os.fsync(file.fileno())

    def close(self) -> None:
        with suppress(OSError, av.FFmpegError):  # on a full disk, what was written stays readable
            self._exit_stack.close()
