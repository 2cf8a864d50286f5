"""The identifier's results, and their conversion into a report's candidates and aspect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.colregs import Role, Status, View
from masthead.geometry import wrap_deg
from masthead.report import Candidate, Length, PaperClass

STATUSES = tuple(Status)
ROLES = tuple(Role)
VIEWS = (*View, None)
LENGTHS: tuple[Length, ...] = ("under_50m", "50m_or_more")
WAYS = (True, False, None)
ASPECT_BINS = 144
BIN_DEG = 360 / ASPECT_BINS
ASPECT_BIN_CENTERS_DEG = (np.arange(ASPECT_BINS) + 0.5) * BIN_DEG - 180

COVERAGE = 0.97  # the total probability that the listed candidates must reach
ASPECT_COVERAGE = 0.975
MAX_ASPECT_WIDTH_DEG = 270
MIN_CONFIDENCE = 0.8
MIN_LENGTH_CONFIDENCE = 0.9


class ClassProbabilities(NamedTuple):
    """One vessel's distributions over STATUSES, aspect bins, VIEWS, LENGTHS and WAYS.

    `views`, `lengths` and `ways` are conditional on status, with one row for each status.
    """

    statuses: Array
    aspects: Array
    views: Array
    lengths: Array
    ways: Array


@dataclass(frozen=True)
class LightClassification:
    """The lights that belong to one vessel, and that vessel's class probabilities."""

    lights: Array  # indices into the image's LightDetections
    roles: list[Role | None]
    score: float
    probabilities: ClassProbabilities
    paper: PaperClass | None = None
    is_irregular: bool = False  # no vessel in the catalogue shows these lights
    is_cluttered: bool = (
        False  # cabin lights or a lit shore may have added to these, or hidden some
    )

    @property
    def candidates(self) -> list[Candidate]:
        statuses, _, views, lengths, ways = self.probabilities
        return list_candidates(statuses, views, lengths, ways)

    @property
    def aspect_deg(self) -> tuple[float, float] | None:
        return compute_aspect_interval(self.probabilities.aspects)


def select_if_confident[T](
    options: Sequence[T], probabilities: Array, min_probability: float = MIN_CONFIDENCE
) -> T | None:
    """Return the most probable of `options`, or None if it is below `min_probability`."""
    values = probabilities.tolist()  # faster than NumPy on a few numbers
    maximum = max(values)
    return options[values.index(maximum)] if maximum >= min_probability * sum(values) else None


def list_candidates(statuses: Array, views: Array, lengths: Array, ways: Array) -> list[Candidate]:
    """Return the fewest statuses whose probabilities sum to COVERAGE, most probable first.

    The parameters are the fields of `ClassProbabilities`.
    """
    order = np.argsort(-statuses)
    count = np.searchsorted(statuses[order].cumsum(), COVERAGE) + 1
    return [
        Candidate(
            status=STATUSES[index],
            probability=round(float(statuses[index]), 3),
            view=select_if_confident(VIEWS, views[index]),
            length=select_if_confident(LENGTHS, lengths[index], MIN_LENGTH_CONFIDENCE),
            making_way=select_if_confident(WAYS, ways[index]),
        )
        for index in order[:count]
    ]


def to_aspect_bin(aspect_deg: float) -> int:
    """Return the index of the bin that contains `aspect_deg`. Bin 0 starts at -180."""
    return int((wrap_deg(aspect_deg) + 180) / BIN_DEG) % ASPECT_BINS


def compute_aspect_interval(probabilities: Array) -> tuple[float, float] | None:
    """Return the start and end, clockwise in degrees, of the narrowest arc with ASPECT_COVERAGE.

    `probabilities` has one value for each aspect bin. Return None beyond MAX_ASPECT_WIDTH_DEG.
    """
    # Unlisted statuses add a uniform floor, which is removed so that it does not widen the arc.
    probabilities = probabilities - min(probabilities.min(), (1 - COVERAGE) / ASPECT_BINS)
    cumulative = np.concatenate([[0], np.tile(probabilities, 2).cumsum()])
    starts = np.arange(ASPECT_BINS)
    ends = np.searchsorted(cumulative, cumulative[starts] + ASPECT_COVERAGE * probabilities.sum())
    start = int((ends - starts - (cumulative[ends] - cumulative[starts])).argmin())
    width_deg = int(ends[start] - start) * BIN_DEG
    if width_deg > MAX_ASPECT_WIDTH_DEG:
        return None
    start_deg = start * BIN_DEG - 180
    return start_deg, wrap_deg(start_deg + width_deg)
