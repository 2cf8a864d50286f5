"""Runs images, videos and directories of them, with a new session for each file."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from masthead.errors import InputError
from masthead.pipeline.runner import FrameTask, RunOptions, SourceRunner
from masthead.sources.files import list_files, read_frames
from masthead.sources.frame import Frame

type Source = str | os.PathLike[str] | Iterable[Frame]
_DECODED_AHEAD_COUNT = 8


class FileRunner(SourceRunner):
    can_read_ahead = True

    def __init__(self, sources: Sequence[Source], options: RunOptions) -> None:
        super().__init__(options)
        self._sources, self._is_log_used = sources, False

    def read_tasks(self) -> Iterator[FrameTask | InputError]:
        for source in self._sources:
            if not isinstance(source, str | os.PathLike):
                yield from self._read_sequence(source)
                continue
            try:
                files = list_files(source)
            except InputError as error:
                yield error
                continue
            for file in files:
                has_log = self._options.log is not None
                frames = decode_file(
                    file, self._options.raw_rate_hz, self._options.decoder, require_timing=has_log
                )
                yield from self._read_sequence(frames)

    def _read_sequence(self, frames: Iterable[Frame]) -> Iterator[FrameTask | InputError]:
        session, log, camera = None, self._options.log, self._options.camera
        try:
            for frame in frames:
                if not isinstance(frame, Frame):
                    raise TypeError(
                        f"a source is a path or a camera's address, not {type(frame).__name__}"
                        " items: for your own frames, use create_session().process_frame()"
                    )
                if not session:
                    if log and self._is_log_used:
                        raise InputError(frame.source, "an NMEA log goes with one video only")
                    session, self._is_log_used = self._options.create_session(), True
                yield FrameTask(replace(frame, camera=camera) if camera else frame, session, log)
        except InputError as error:
            yield error


def _decode_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Yield `frames`. A video's are decoded on another thread, as that is half of the work."""
    if not (frame := next(frames, None)):
        return
    if frame.rate_hz is None:
        yield frame
        return
    ahead_count = frame.limit_buffered_count(_DECODED_AHEAD_COUNT)
    with ThreadPoolExecutor(1, "decoder") as pool:
        futures = deque(pool.submit(next, frames, None) for _ in range(ahead_count))
        while frame:
            yield frame
            futures.append(pool.submit(next, frames, None))
            frame = futures.popleft().result()


def decode_file(
    file: str, raw_rate_hz: float | None, device: str | None, *, require_timing: bool
) -> Iterator[Frame]:
    """Yield the frames of `read_frames`, raising any decoder exception as an InputError."""
    try:
        yield from _decode_ahead(
            read_frames(file, raw_rate_hz, require_timing=require_timing, device=device)
        )
    except InputError:
        raise
    except Exception as error:
        raise InputError(file, f"decoding failed: {error!r}") from error
