"""A monotonic time for each frame of one source, whatever its timestamps do."""

from masthead.sources.frame import Frame


class FrameClock:
    """`elapsed_s` is 0 at the first frame."""

    def __init__(self) -> None:
        self.frame_count, self.elapsed_s, self.step_s = 0, 0.0, 0.0
        self.last_timestamp_s: float | None = None

    def advance_to_frame(self, frame: Frame) -> None:
        """Step to `frame`: by its nominal interval, if timestamps fall or leap."""
        if frame.live and frame.time_s == self.last_timestamp_s:
            self.step_s = 0.0  # a second attempt at the same frame
            return
        last_s, self.last_timestamp_s = self.last_timestamp_s, frame.time_s
        last_s = None if frame.follows_leap else last_s
        if frame.time_s is not None and last_s is not None and frame.time_s > last_s:
            self.step_s = frame.time_s - last_s
        else:
            self.step_s = frame.frame_interval_s if self.frame_count else 0.0
        self.frame_count += 1
        self.elapsed_s += self.step_s
