"""Associates camera tracks with the vessels that AIS or radar reports.

Bearing is the main cue, and all camera bearings share one unknown bias: the compass error plus the
mounting error. Each track is therefore scored under the bias that the other tracks imply. Scores
are log likelihood ratios against the hypothesis that no sensor reports the track.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.fusion.ais_radar import SensorVessel
from masthead.fusion.bearing_rate import BearingRateEstimator, find_ambiguous_tracks
from masthead.fusion.likelihood import compute_log_likelihood_ratio
from masthead.geometry import wrap_deg
from masthead.tracking.state import TrackState

BIAS_STD_DEG, BIAS_JITTER_DEG, MIN_BEARING_ERROR_DEG = 3.0, 0.8, 0.25
# The clutter density: one unreported vessel in this much of the horizon.
UNREPORTED_SPACING_DEG = 60.0
# A constant bearing difference is one observation however long it lasts, so scores are averaged
# rather than summed, with these time constants.
PAIR_TIME_CONSTANT_S, AMBIGUOUS_PAIR_TIME_CONSTANT_S = 3.0, 1.0
BIAS_TIME_CONSTANT_S, EXPIRED_BIAS_TIME_CONSTANT_S = 60.0, 900.0
MIN_BIAS_OBSERVATION_S = 20.0  # for an expired track's bias estimate to be retained
MIN_SCORE = -5.0
# The probabilities needed to start an association and to keep it.
START_PROBABILITY, KEEP_PROBABILITY = 0.85, 0.5
TRACK_TIMEOUT_S = 30.0

_BIASES_DEG = np.linspace(-10, 10, 81)
_JITTER = np.exp(-0.5 * ((_BIASES_DEG[:, None] - _BIASES_DEG) / BIAS_JITTER_DEG) ** 2)
_JITTER /= _JITTER.sum(0).max()


class AssociationResult(NamedTuple):
    vessel_id: int | None
    no_ais_probability: float


@dataclass
class _TrackHistory:
    """The association state of one camera track."""

    last_seen_s: float = 0.0
    update_count: int = 0
    bearing_rate: BearingRateEstimator = field(default_factory=BearingRateEstimator)
    bias_scores: Array = field(default_factory=lambda: np.zeros(len(_BIASES_DEG)))
    pair_scores: dict[int, tuple[float, int]] = field(default_factory=dict)  # mean, sample count
    vessel_id: int | None = None

    def smooth_scores(
        self, scores: Array, vessels: Sequence[SensorVessel], step_s: float
    ) -> list[float]:
        """Add this update's `scores` for `vessels`, and return their running means."""
        time_constant_s = AMBIGUOUS_PAIR_TIME_CONSTANT_S + self.bearing_rate.unambiguous_s / 2
        gain = step_s / min(time_constant_s, PAIR_TIME_CONSTANT_S)
        previous, self.pair_scores = self.pair_scores, {}
        for vessel, score in zip(vessels, np.maximum(scores, MIN_SCORE).tolist(), strict=True):
            mean, count = previous.get(vessel.id, (0, 0))
            mean += min(max(1 / (count + 1), gain), 1) * (score - mean)
            self.pair_scores[vessel.id] = mean, count + 1
        return [mean for mean, _ in self.pair_scores.values()]


class Associator:
    def __init__(self) -> None:
        self._histories: dict[int, _TrackHistory] = {}
        self._expired_bias_scores = np.zeros(len(_BIASES_DEG))

    def associate_tracks(
        self,
        time_s: float,
        step_s: float,
        camera_states: Mapping[int, TrackState],
        vessels: Sequence[SensorVessel],
    ) -> dict[int, AssociationResult]:
        """Return a result for each id of `camera_states`, which must all have compass bearings."""
        self._expire_histories(time_s, step_s)
        track_ids, states = list(camera_states), list(camera_states.values())
        histories = [self._histories.setdefault(i, _TrackHistory()) for i in track_ids]
        ambiguous = find_ambiguous_tracks(states)
        for history, state, is_ambiguous in zip(histories, states, ambiguous, strict=True):
            history.last_seen_s, history.update_count = time_s, history.update_count + 1
            history.bearing_rate.add_sample(time_s, state.kinematics, is_ambiguous=is_ambiguous)
        probabilities = np.zeros((len(states), len(vessels)))
        if probabilities.size:
            scores = self._score_pairs(step_s, states, vessels, histories)
            rows = zip(histories, scores, strict=True)
            means = np.array([history.smooth_scores(row, vessels, step_s) for history, row in rows])
            # A pair that clearly disagrees now is rejected, however long it agreed.
            probabilities = _compute_marginals(np.exp(np.minimum(means, scores - MIN_SCORE)))
        has_ais = np.array([vessel.ais is not None for vessel in vessels], bool)
        results, assigned = {}, set()
        for row in np.argsort(-probabilities.max(1, initial=0)).tolist():
            history, vessel_id = histories[row], None
            if vessels:
                column = int(probabilities[row].argmax())
                is_current = vessels[column].id == history.vessel_id
                threshold = KEEP_PROBABILITY if is_current else START_PROBABILITY
                if probabilities[row, column] > threshold and column not in assigned:
                    vessel_id = vessels[column].id
                    assigned.add(column)
            history.vessel_id = vessel_id
            no_ais_probability = 1 - float(probabilities[row] @ has_ais)
            results[track_ids[row]] = AssociationResult(vessel_id, no_ais_probability)
        return results

    def _expire_histories(self, time_s: float, step_s: float) -> None:
        self._expired_bias_scores *= math.exp(-step_s / EXPIRED_BIAS_TIME_CONSTANT_S)
        for track_id, history in list(self._histories.items()):
            if time_s - history.last_seen_s > TRACK_TIMEOUT_S:
                del self._histories[track_id]
                observed_s = history.update_count * step_s
                if history.vessel_id is not None and observed_s > MIN_BIAS_OBSERVATION_S:
                    self._expired_bias_scores *= 0.7
                    self._expired_bias_scores += history.bias_scores

    def _score_pairs(
        self,
        step_s: float,
        states: Sequence[TrackState],
        vessels: Sequence[SensorVessel],
        histories: Sequence[_TrackHistory],
    ) -> Array:
        """Return this frame's scores, with a row for each state and a column for each vessel."""
        tracks = [vessel.tracks[0] for vessel in vessels]
        bearings_deg = np.array([state.kinematics.compass_bearing_deg for state in states])
        residuals_deg = wrap_deg(bearings_deg[:, None] - [track.bearing_deg for track in tracks])
        camera_errors_deg = np.array([state.kinematics.bearing_error_deg or 0 for state in states])
        errors_deg = np.hypot(camera_errors_deg[:, None], [track.error_deg for track in tracks])
        # A radar shares the compass error, so the bias says little about its bearings.
        floors = [MIN_BEARING_ERROR_DEG if t.sensor == "ais" else BIAS_STD_DEG / 2 for t in tracks]
        errors_deg = np.hypot(errors_deg, floors)
        # AIS gives the antenna's position, which without dimensions can be at either end.
        is_unsized = [track.sensor == "ais" and track.size_m is None for track in tracks]
        errors_deg = np.hypot(errors_deg, np.outer([s.width_deg for s in states], is_unsized) / 3)
        rows, columns = np.nonzero(np.abs(residuals_deg) < _BIASES_DEG[-1] + 3 * errors_deg)
        appearance_scores = [
            compute_log_likelihood_ratio(
                states[row], tracks[column], histories[row].bearing_rate.drift_deg_min
            )
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        ]
        pair_errors_deg = errors_deg[rows, columns, None]
        normalized = (residuals_deg[rows, columns, None] - _BIASES_DEG) / pair_errors_deg
        ratios = np.exp(np.array(appearance_scores)[:, None] - normalized**2 / 2)
        ratios *= UNREPORTED_SPACING_DEG / (math.sqrt(math.tau) * pair_errors_deg)

        bias_ratios = np.ones((len(states), len(_BIASES_DEG)))
        np.add.at(bias_ratios, rows, ratios)
        bias_probabilities = self._estimate_biases(step_s, bias_ratios, histories)
        scores = np.full(residuals_deg.shape, 3 * MIN_SCORE)
        marginal_ratios = (ratios * bias_probabilities[rows]).sum(1)
        scores[rows, columns] = np.log(marginal_ratios + math.exp(3 * MIN_SCORE))
        return scores

    def _estimate_biases(
        self, step_s: float, bias_ratios: Array, histories: Sequence[_TrackHistory]
    ) -> Array:
        """Return, for each track, the distribution of the bias given all the other tracks."""
        for history, scores in zip(histories, np.log(bias_ratios @ _JITTER + 1e-3), strict=True):
            gain = max(1 / history.update_count, step_s / BIAS_TIME_CONSTANT_S)
            history.bias_scores += gain * (scores - history.bias_scores)
        means = np.array([history.bias_scores for history in histories])
        current = np.log(bias_ratios)
        prior = self._expired_bias_scores - 0.5 * (_BIASES_DEG / BIAS_STD_DEG) ** 2
        long_term = _normalize_scores(prior + means.sum(0) - means)
        return _normalize_scores(np.log(long_term @ _JITTER + 1e-12) + current.sum(0) - current)


def _normalize_scores(scores: Array) -> Array:
    """Return the softmax of each row of `scores`."""
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def _compute_marginals(ratios: Array) -> Array:
    """Return each pair's probability under one-to-one assignment, by belief propagation."""
    to_tracks = np.ones_like(ratios)
    for _ in range(12):
        to_vessels = ratios / (1 + (ratios * to_tracks).sum(1, keepdims=True) - ratios * to_tracks)
        to_tracks = 1 / (1 + to_vessels.sum(0) - to_vessels)
    return ratios * to_tracks / (1 + (ratios * to_tracks).sum(1, keepdims=True))
