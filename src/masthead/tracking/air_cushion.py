"""Detects an air-cushion vessel's flashing yellow light among its steady lights."""

from collections import deque

import numpy as np

# Rule 21(f) requires 120 flashes a minute or more.
_FREQUENCIES_HZ = np.arange(1.85, 4, 0.05)
MIN_SPAN_S, WINDOW_S, HOLD_S, SEARCH_INTERVAL_S = 1.8, 4.0, 10.0, 0.2
MIN_FRAMES = 12
MIN_EXPLAINED_VARIANCE = 0.45  # a clean flash gives 0.8
MIN_YELLOW_COUNT = 0.2


class AirCushionDetector:
    """Searches the count of lights for a frequency, since the yellow is often misclassified."""

    def __init__(self) -> None:
        self.period_s: float | None = None
        self._samples: deque[tuple[float, float, float]] = deque()
        self._last_yellow_s = self._last_search_s = self._last_detection_s = -np.inf

    def add_sample(self, time_s: float, light_count: float, yellow_count: float) -> None:
        """Add one frame. `yellow_count` is the sum of the lights' probabilities of yellow."""
        self._samples.append((time_s, light_count, yellow_count))
        while self._samples[0][0] < time_s - WINDOW_S:
            self._samples.popleft()
        if yellow_count > MIN_YELLOW_COUNT:
            self._last_yellow_s = time_s
        if time_s - self._last_yellow_s < 1 and time_s - self._last_search_s >= SEARCH_INTERVAL_S:
            self._last_search_s = time_s
            if period_s := self._find_period():
                self.period_s, self._last_detection_s = period_s, time_s
        if time_s - self._last_detection_s > HOLD_S:
            self.period_s = None

    def _find_period(self) -> float | None:
        times_s, counts, yellow_counts = np.array(self._samples).T
        span_s = times_s[-1] - times_s[0]
        frequencies_hz = _FREQUENCIES_HZ[2 * span_s * _FREQUENCIES_HZ < len(times_s) - 1]
        if span_s < MIN_SPAN_S or len(times_s) < MIN_FRAMES or not len(frequencies_hz):
            return None
        basis = np.exp(2j * np.pi * np.outer(frequencies_hz, times_s - times_s[0]))
        spectrum = basis @ (counts - counts.mean()) / len(counts)
        best = int(np.abs(spectrum).argmax())
        if 2 * abs(spectrum[best]) ** 2 <= MIN_EXPLAINED_VARIANCE * max(counts.var(), 0.1):
            return None
        is_lit = (basis[best] * spectrum[best].conjugate()).real > 0
        has_steady_light = counts[~is_lit].mean() > 0.6  # a buoy has none
        is_yellow = yellow_counts[is_lit].mean() - yellow_counts[~is_lit].mean() > MIN_YELLOW_COUNT
        return float(1 / frequencies_hz[best]) if has_steady_light and is_yellow else None
