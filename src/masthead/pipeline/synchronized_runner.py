"""Runs one video for each camera, in step, through one session."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import itemgetter

from masthead.errors import InputError
from masthead.pipeline.file_runner import decode_file
from masthead.pipeline.frame_clock import FrameClock
from masthead.pipeline.runner import FrameTask, RunOptions, SourceRunner
from masthead.sources.frame import Frame


class SynchronizedRunner(SourceRunner):
    """The videos in `files`, by camera name, start together. If one fails, the rest go on."""

    can_read_ahead = True

    def __init__(self, files: Mapping[str, str], options: RunOptions) -> None:
        super().__init__(options)
        self._files, self._session = files, options.create_session()

    def read_tasks(self) -> Iterator[FrameTask | InputError]:
        log = self._options.log
        for _, item in heapq.merge(*map(self._read_video, self._files), key=itemgetter(0)):
            yield FrameTask(item, self._session, log) if isinstance(item, Frame) else item

    def _read_video(self, name: str) -> Iterator[tuple[float, Frame | InputError]]:
        """Yield each frame of the camera `name`, then any error, with its time from the start."""
        file, clock = self._files[name], FrameClock()
        rate_hz = self._session.settings.select_camera(name).camera.rate_hz
        try:
            for frame in decode_file(file, rate_hz, self._options.decoder, require_timing=True):
                clock.advance_to_frame(frame)
                time_s = round(clock.elapsed_s, 6)
                yield time_s, replace(frame, camera=name, time_s=time_s, follows_leap=False)
        except InputError as error:
            yield clock.elapsed_s, error
