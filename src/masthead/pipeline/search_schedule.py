"""Decides from timestamps alone which frames are searched in full."""

import math

from masthead.sources.frame import Frame

# Between frames this far apart, objects move too far to be followed.
MAX_STEP_S = 0.2
_JITTER_FRACTION = 0.1  # of a frame's duration, by which timestamps may be rounded or irregular


def is_independent(frame: Frame, interval_s: float) -> bool:
    """Return whether every frame of `frame`'s source is searched in full, as an image file's is."""
    if frame.rate_hz is None:
        return not interval_s or frame.source is not None
    return not interval_s or frame.frame_interval_s >= MAX_STEP_S


class SearchSchedule:
    def __init__(self) -> None:
        self._time_s = self._search_s = -math.inf

    def add_frame(self, frame: Frame, interval_s: float) -> float | None:
        """Return the time since the previous frame, or None if `frame` is due for a search.

        It is due if the frame after it would be over `interval_s` later than the last search.
        """
        time_s = frame.index * frame.frame_interval_s if frame.time_s is None else frame.time_s
        step_s, self._time_s = time_s - self._time_s, time_s
        duration_s = step_s / ((frame.dropped or 0) + 1)
        jitter_s = _JITTER_FRACTION * duration_s
        is_due = time_s + duration_s - jitter_s - self._search_s > interval_s
        if is_due or not 0 < step_s < MAX_STEP_S - jitter_s:
            self._search_s = time_s
            return None
        return step_s
