"""A time series of one measured quantity, which several senders may offer."""

from collections import deque
from typing import NamedTuple

from masthead.geometry import wrap_deg


class Source(NamedTuple):
    rank: int  # the lowest is preferred
    sender: str


class Sample[Value](NamedTuple):
    time_s: float
    value: Value


class SensorChannel[Value]:
    """Follows the best-ranked source that is still sending, since no two agree exactly.

    A sample is stale after `timeout_s`. Another source takes over after two thirds of that.
    """

    def __init__(self, timeout_s: float) -> None:
        self.source = Source(0, "")
        self._timeout_s = timeout_s
        self._samples: deque[Sample[Value]] = deque(maxlen=400)

    def accepts_source(self, time_s: float, source: Source) -> bool:
        """Return whether a sample from `source` at `time_s` would be stored."""
        if source == self.source or source.rank < self.source.rank or not self._samples:
            return True
        return time_s - self._samples[-1].time_s >= self._timeout_s * 2 / 3

    def add_sample(self, time_s: float, source: Source, value: Value | None) -> None:
        """Store `value`, unless it is None or a source at least as good is still sending."""
        if value is not None and self.accepts_source(time_s, source):
            self.source = source
            self._samples.append(Sample(time_s, value))

    def get_sample(self, time_s: float) -> Sample[Value] | None:
        """Return the latest sample, or None if it is stale at `time_s`."""
        is_current = self._samples and time_s - self._samples[-1].time_s <= self._timeout_s
        return self._samples[-1] if is_current else None

    def get_value(self, time_s: float) -> Value | None:
        """Return the latest value, or None if it is stale at `time_s`."""
        sample = self.get_sample(time_s)
        return sample.value if sample else None


class AngleChannel(SensorChannel[float]):
    def interpolate_deg(self, time_s: float) -> float | None:
        """Return the angle at `time_s`, which for a video frame precedes the latest sample."""
        later = None
        for sample in reversed(self._samples):
            if sample.time_s <= time_s:
                if later and later.time_s - sample.time_s <= self._timeout_s:
                    fraction = (time_s - sample.time_s) / (later.time_s - sample.time_s)
                    return sample.value + fraction * wrap_deg(later.value - sample.value)
                if time_s - sample.time_s <= self._timeout_s:
                    return sample.value
                break
            later = sample
        return later.value if later and later.time_s - time_s <= self._timeout_s / 3 else None
