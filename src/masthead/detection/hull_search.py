"""Runs the networks that find hulls, and combines their results."""

from dataclasses import dataclass

from masthead.detection.distant import DistantDetector
from masthead.detection.horizon import Horizon
from masthead.detection.hulls import Hull, HullDetector
from masthead.detection.pyramid import Pyramid
from masthead.detection.verifier import HullVerifier

MIN_WEAK_HULL_SCORE = 0.1  # enough to continue a track, or to be verified


@dataclass(frozen=True)
class HullSearch:
    hull_detector: HullDetector
    distant_detector: DistantDetector | None = None
    verifier: HullVerifier | None = None

    def __call__(self, pyramid: Pyramid, horizon: Horizon, min_score: float) -> list[Hull]:
        """Return the hulls that reach `min_score`, and weaker ones, highest score first."""
        min_candidate_score = min(min_score, MIN_WEAK_HULL_SCORE)
        hulls = self.hull_detector(pyramid, min_candidate_score)
        if detector := self.distant_detector:
            hulls = detector.merge_with_hulls(hulls, pyramid, horizon, min_candidate_score)
        return self.verifier(pyramid, hulls, min_score) if self.verifier else hulls
