"""Estimates a flashing light's period from its rising and falling edges."""

from bisect import bisect_left
from collections import deque
from itertools import pairwise

MAX_PERIOD_S = 20.0
# A dropout shorter than this is a missed detection, not an eclipse.
MIN_DARK_S = 0.12
# A faint steady light also blinks, in step with the video's key frames. A real flash scores more.
CONFIDENT_SCORE = 0.6
_MAX_EDGES = 64


class FlashPeriodEstimator:
    """Accepts only periodic edges, since swell and missed detections also make a light blink.

    `start_s` is the time of the source's first frame, when the light may already have been lit.
    """

    def __init__(self, start_s: float) -> None:
        self.period_s: float | None = None
        self._start_s = self._time_s = start_s
        self._edges: deque[tuple[float, bool]] = deque(maxlen=_MAX_EDGES)  # time, is rising
        self._is_lit: bool | None = None
        self._step_s = self._mean_score = self._valid_until_s = 0.0

    def add_sample(self, time_s: float, step_s: float, score: float) -> None:
        """Add a frame that is `step_s` after the previous frame. A `score` of 0 means dark."""
        is_lit = score > 0
        if self._is_lit is None:
            self._is_lit = is_lit and time_s == self._start_s
        self._time_s, self._step_s = time_s, max(step_s, 0.9 * self._step_s + 0.1 * step_s)
        if is_lit:
            self._mean_score += (score - self._mean_score) * (0.2 if self._mean_score else 1)
        has_changed = is_lit != self._is_lit
        if has_changed:
            edge_s = time_s - step_s / 2
            if is_lit and self._edges and edge_s - self._edges[-1][0] < MIN_DARK_S:
                self._edges.pop()
            else:
                self._edges.append((edge_s, is_lit))
            self._is_lit = is_lit
        if len(self._edges) >= 3 and (has_changed or time_s >= self._valid_until_s):
            self._update_period()

    def _update_period(self) -> None:
        result = self._find_period() if self._mean_score >= CONFIDENT_SCORE else None
        if result:
            self.period_s, period_count = result
            # A well-established period survives a flash that a wave hides.
            self._valid_until_s = self._time_s + (4 * self.period_s if period_count >= 4 else 0)
        elif self._time_s >= self._valid_until_s:
            self.period_s, self._valid_until_s = None, self._time_s + 0.1

    def _find_period(self) -> tuple[float, float] | None:
        """Return the shortest period that fits all recent edges, and how many were observed."""
        rising = [time_s for time_s, is_rising in self._edges if is_rising]
        falling = [time_s for time_s, is_rising in self._edges if not is_rising]
        if not (rising and falling):
            return None
        edges = rising if self._is_lit else falling
        darks_s = [on_s - falling[i - 1] for on_s in rising if (i := bisect_left(falling, on_s))]
        start_s, starts_rising = self._edges[0]
        if len(self._edges) < _MAX_EDGES:  # the light was dark for a while before its first flash
            start_s = max(self._start_s, start_s - max(darks_s, default=0) if starts_rising else 0)
        for previous_s in reversed(edges[:-1]):
            period_s = edges[-1] - previous_s
            tolerance_s = 1.1 * self._step_s + 0.01 * period_s
            if period_s > MAX_PERIOD_S or self._time_s - start_s < 2 * (period_s - tolerance_s):
                break
            if period_s < 1.9 * self._step_s:
                continue
            # Short periods fit by chance more often, so more repetitions are required.
            since_s = max(start_s, self._time_s - max(5 * period_s, 4))
            rising_gaps_s = self._match_repetitions(rising, period_s, tolerance_s, since_s)
            falling_gaps_s = self._match_repetitions(falling, period_s, tolerance_s, since_s)
            if not rising_gaps_s and starts_rising and len(rising) > 2:
                # The first flash may have been detected late.
                second_s = max(since_s, rising[1])
                rising_gaps_s = self._match_repetitions(rising, period_s, tolerance_s, second_s)
            gaps_s = rising_gaps_s + falling_gaps_s
            if (
                rising_gaps_s
                and falling_gaps_s
                and len(gaps_s) >= self._get_min_repetitions(period_s, darks_s)
            ):
                return sum(gaps_s) / len(gaps_s), (self._time_s - since_s) / period_s
        return None

    def _get_min_repetitions(self, period_s: float, darks_s: list[float]) -> int:
        """Return more for phases of a frame or two, which resemble a steady light's dropouts."""
        times_s = [time_s for time_s, _ in self._edges][-4:]
        min_phase_s = min(end_s - start_s for start_s, end_s in pairwise(times_s))
        if min(min_phase_s, max(darks_s, default=0)) < 1.5 * self._step_s:
            return 8
        return 6 if period_s < 7 * self._step_s else 2

    def _match_repetitions(
        self, edges_s: list[float], period_s: float, tolerance_s: float, since_s: float
    ) -> list[float]:
        """Return the gap from each edge after `since_s` to its repetition; [] if one is missing."""
        gaps_s = []
        for edge_s in edges_s[bisect_left(edges_s, since_s) :]:
            for due_s in (edge_s - period_s, edge_s + period_s):
                index = bisect_left(edges_s, due_s - tolerance_s)
                if index < len(edges_s) and edges_s[index] <= due_s + tolerance_s:
                    gaps_s += [edges_s[index] - edge_s] * (due_s > edge_s)
                elif since_s + tolerance_s < due_s < self._time_s - tolerance_s:
                    return []
        return gaps_s
