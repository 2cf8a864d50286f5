"""Decides when a track has enough detections to be reported, and to raise an alarm."""

import math

from masthead.report import DEFAULT_MIN_SCORE
from masthead.tracking.flash_detection import CONFIDENT_SCORE, MAX_PERIOD_S

# A track is confirmed after this many detections, if its running mean score is high enough.
MIN_DETECTIONS = 4
MIN_PRESENCE, PRESENCE_GAIN = 0.3, 0.05
# Evidence is the time integral of the score's excess over the default min_score. Frames that are
# further apart than MAX_EVIDENCE_STEP_S are no more independent, and count for no more.
MIN_EVIDENCE_S, MAX_EVIDENCE_STEP_S, EVIDENCE_TIME_CONSTANT_S = 0.1, 0.1, 1.0
# A confirmed track is reported after this time, whatever its evidence. No collision alarm is
# pending before then, so none is delayed.
MAX_REPORT_DELAY_S = 5.0
# So is an unconfirmed track that flickers, if it is detected in this fraction of its frames.
MIN_DETECTED_FRACTION = 0.2
# If frames are this far apart, an object may be in only one, so its first detection is reported.
SPARSE_STEP_S = 1.0
SCORE_TIME_CONSTANT_S = 3.0


class TrackConfirmation:
    """`is_reported` and `is_confirmed` never revert to False."""

    def __init__(self, time_s: float, source_start_s: float) -> None:
        self.is_reported = time_s == source_start_s  # a single image, or a source's first frame
        self.is_confirmed = False
        self.detection_count = 0
        self.last_seen_s = time_s
        self.tracked_s = 0.0  # excludes gaps that are longer than any light's eclipse
        self.mean_score = 0.0  # over the recent detections
        self._frame_count = self._confident_count = self._independent_count = 0
        self._presence = self._evidence_s = 0.0

    def add_detection(
        self, time_s: float, step_s: float, score: float, *, is_followed: bool = False
    ) -> None:
        """Add a frame, `step_s` after the previous frame, with a detection of `score`.

        With `is_followed`, the score repeats an earlier search's, so a weak one confirms nothing.
        """
        gap_s, self.last_seen_s = time_s - self.last_seen_s, time_s
        if gap_s <= max(MAX_PERIOD_S, 1.5 * step_s):
            self.tracked_s += gap_s
        self.mean_score = self.predict_mean_score(step_s, score)
        self.detection_count += 1
        self._confident_count += score >= CONFIDENT_SCORE
        if score >= CONFIDENT_SCORE or not is_followed:
            self._independent_count += 1
            self._update_presence(min(score / CONFIDENT_SCORE, 1))
        self._evidence_s *= math.exp(-gap_s / EVIDENCE_TIME_CONSTANT_S)
        self._evidence_s += max(score - DEFAULT_MIN_SCORE, 0) * min(step_s, MAX_EVIDENCE_STEP_S)
        self.is_confirmed |= (
            self._independent_count >= MIN_DETECTIONS and self._presence >= MIN_PRESENCE
        )
        is_recurrent = self._independent_count >= max(
            MIN_DETECTED_FRACTION * self._frame_count, MIN_DETECTIONS
        )
        is_persistent = self.is_confirmed or is_recurrent
        self.is_reported |= (
            step_s >= SPARSE_STEP_S
            or self._confident_count >= 2
            or self._evidence_s >= MIN_EVIDENCE_S
            or (is_persistent and self.tracked_s >= MAX_REPORT_DELAY_S)
        )

    def add_miss(self) -> None:
        self._update_presence(0)

    def add_flash(self) -> None:
        """Record that the track's light has a rhythm, which explains its missed frames."""
        self.is_reported = True
        self.is_confirmed |= self.detection_count >= MIN_DETECTIONS

    def predict_mean_score(self, step_s: float, score: float) -> float:
        """Return `mean_score` as it would be after a detection of `score`."""
        gain = max(-math.expm1(-step_s / SCORE_TIME_CONSTANT_S), 1 / (self.detection_count + 1))
        return self.mean_score + gain * (score - self.mean_score)

    def _update_presence(self, presence: float) -> None:
        self._frame_count += 1
        self._presence += (presence - self._presence) * max(PRESENCE_GAIN, 1 / self._frame_count)
