"""Classifies a vessel by the lights paper's method: 23 indicators, the view, then the class."""

import os
from dataclasses import replace

import numpy as np

from masthead.arrays import Array
from masthead.classification.identifier import Identifier
from masthead.classification.indicators import MAX_COUNTS, compute_indicators
from masthead.classification.results import (
    ASPECT_BINS,
    BIN_DEG,
    LENGTHS,
    STATUSES,
    VIEWS,
    WAYS,
    ClassProbabilities,
    LightClassification,
)
from masthead.colregs import Color, View
from masthead.colregs.lamps import ABAFT_BEAM_DEG, BOW_OVERLAP_DEG, EDGE_FADE_DEG
from masthead.colregs.paper_classes import CLASSES, STERN_GROUPS
from masthead.colregs.vessels import STATUSES_SHOWING_WAY
from masthead.detection.light_detections import LightDetections
from masthead.inference.backend import InferenceBackend, Network
from masthead.report import PaperClass

NETWORK = "vaa-vtd"
# The output's shape for a vessel that is outside the 36 classes, or has a light of unknown colour.
OUTSIDE_SHAPE = (len(STATUSES), len(VIEWS), len(LENGTHS))


def compute_inputs(lights: LightDetections) -> list[int]:
    """Return the network's input: the indicators of `lights`, then the count of unknown colours."""
    unknown_count = sum(light.classify_color() is Color.UNKNOWN for light in lights.to_points())
    return [*compute_indicators(lights), min(unknown_count, MAX_COUNTS)]


def _build_view_aspects() -> Array:
    """Return a row for each of VIEWS: a uniform distribution over the aspect bins of that view."""
    centres_deg = (np.arange(ASPECT_BINS) + 0.5) * BIN_DEG - 180
    is_forward = abs(centres_deg) < ABAFT_BEAM_DEG + EDGE_FADE_DEG
    arcs = {
        View.AHEAD: abs(centres_deg) < BOW_OVERLAP_DEG + BIN_DEG / 2,
        View.PORT: is_forward & (centres_deg < 0),
        View.STARBOARD: is_forward & (centres_deg > 0),
        View.ASTERN: abs(centres_deg) > ABAFT_BEAM_DEG - EDGE_FADE_DEG,
        None: abs(centres_deg) < 180,
    }
    return np.array([arcs[view] / arcs[view].sum() for view in VIEWS])


_VIEW_ASPECTS = _build_view_aspects()
# The status, length and making-way distributions of each paper class, one row for each class.
_CLASS_STATUSES = np.array(
    [[paper_class.status is status for status in STATUSES] for paper_class in CLASSES], float
)
_CLASS_LENGTHS = np.array(
    [(paper_class.lengths_m[0] < 50, paper_class.lengths_m[1] > 50) for paper_class in CLASSES],
    float,
)
_CLASS_LENGTHS /= _CLASS_LENGTHS.sum(1, keepdims=True)
_CLASS_WAYS = np.eye(len(WAYS))[
    [
        WAYS.index(paper_class.making_way if paper_class.status in STATUSES_SHOWING_WAY else None)
        for paper_class in CLASSES
    ]
]
_IS_STOPPED = np.array([not paper_class.making_way for paper_class in CLASSES])


class TwoStageIdentifier:
    """The paper's classifier. It assumes one vessel, so `Identifier` first groups the lights."""

    def __init__(
        self, model: str | os.PathLike[str] = NETWORK, *, backend: InferenceBackend | None = None
    ) -> None:
        self._network = Network(model, "identifier", backend=backend)
        self._grouping_identifier = Identifier(backend=backend)

    def __call__(self, lights: LightDetections, span_px: int) -> list[LightClassification]:
        """Return a classification for each vessel in `lights`. `span_px` is the longer side."""
        classifications = []
        for group in self._grouping_identifier(lights, span_px):
            result = self.classify_vessel(lights[group.lights])
            classifications.append(
                replace(group, probabilities=result.probabilities, paper=result.paper)
            )
        return classifications

    def classify_vessel(self, lights: LightDetections) -> LightClassification:
        """Return the classification of `lights`, all of which are assumed to be on one vessel."""
        inputs = compute_inputs(lights)
        views, classes, outside = (
            output[0] for output in self._network(np.array([inputs], np.float32))
        )
        inside = outside[-1] * views[:, None] * classes
        view = tuple(View)[views.argmax()]
        class_probabilities = classes[views.argmax()]
        # From astern several classes show the same lights, so a label is a group of classes.
        labels = STERN_GROUPS if view is View.ASTERN else list(zip(CLASSES))
        best_label = max(
            labels, key=lambda label: sum(class_probabilities[item.number - 1] for item in label)
        )
        best_indices = [paper_class.number - 1 for paper_class in best_label]
        paper = PaperClass(
            indicators=inputs[:-1],
            view=view,
            classes=[paper_class.number for paper_class in best_label],
            names=[paper_class.name for paper_class in best_label],
            probability=round(float(inside[:, best_indices].sum()), 3),
        )
        return LightClassification(
            lights=np.arange(len(lights)),
            roles=[None] * len(lights),
            score=float(lights.scores.max(initial=0)),
            probabilities=_to_class_probabilities(inside, outside[:-1].reshape(OUTSIDE_SHAPE)),
            paper=paper,
        )


def _to_class_probabilities(inside: Array, outside: Array) -> ClassProbabilities:
    """Return the distributions for two joint probability tables, which together sum to one.

    `inside` is by view and paper class. `outside` is for other vessels, with OUTSIDE_SHAPE.
    """
    classes = inside.sum(0)
    # The paper also gives a stopped vessel a view, although its all-round lights indicate none.
    views = np.vstack([inside * ~_IS_STOPPED, classes * _IS_STOPPED]).T
    views = _CLASS_STATUSES.T @ views + outside.sum(2)
    lengths = (_CLASS_STATUSES.T * classes) @ _CLASS_LENGTHS + outside.sum(1)
    ways = (_CLASS_STATUSES.T * classes) @ _CLASS_WAYS
    ways[:, WAYS.index(None)] += outside.sum((1, 2))
    statuses = views.sum(1)
    totals = np.maximum(statuses, np.finfo(np.float32).tiny)[:, None]
    return ClassProbabilities(
        statuses, views.sum(0) @ _VIEW_ASPECTS, views / totals, lengths / totals, ways / totals
    )
