"""Training examples for the shipped two-stage classifier, from all vessel statuses."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.classification.results import STATUSES, VIEWS
from masthead.classification.two_stage import OUTSIDE_SHAPE, compute_inputs
from masthead.colregs import Status, View
from masthead.colregs.paper_classes import get_paper_class
from masthead.detection.light_detections import LightDetections
from masthead.evaluation.papers.indicator_sets import select_vessel_lights
from masthead.simulation.detections import sample_detections
from masthead.simulation.fleet import PlacedVessel

SCENES_PER_CHUNK = 2000
INSIDE_LABEL = int(np.prod(OUTSIDE_SHAPE))
_MERGE_TOW_PROBABILITY = 0.25  # that the tows' lights are grouped with their tug's


def iter_vessel_lights(
    rng: Generator, scene_count: int
) -> Iterator[tuple[LightDetections, PlacedVessel]]:
    """Yield (lights, vessel) for each vessel with a detected light in `scene_count` scenes."""
    for _ in range(scene_count):
        scene = sample_detections(rng)
        for index, placed_vessel in enumerate(scene.fleet):
            vessel_indices = [index]
            tow_count = len(placed_vessel.rig.vessel.create_tows(1))
            if tow_count and rng.random() < _MERGE_TOW_PROBABILITY:
                vessel_indices += [
                    tow_index
                    for tow_index, tow in enumerate(scene.fleet[index + 1 :][:tow_count], index + 1)
                    if tow.rig.vessel.status is Status.TOWED
                ]
            if len(lights := select_vessel_lights(scene, vessel_indices)):
                yield lights, placed_vessel


def generate_indicator_rows(rng: Generator) -> Array:
    """Return rows of inputs followed by the view, zero-based class and `outside` labels.

    The view and class are -1 for a row that the 36 classes do not cover.
    """
    rows = []
    for lights, placed_vessel in iter_vessel_lights(rng, SCENES_PER_CHUNK):
        inputs, vessel = compute_inputs(lights), placed_vessel.rig.vessel
        if (paper_class := get_paper_class(vessel)) and not inputs[-1]:
            # The paper assigns a view even if the lights show none, so sample one uniformly.
            view = (
                VIEWS.index(placed_vessel.view) if placed_vessel.view else rng.integers(len(View))
            )
            rows.append([*inputs, int(view), paper_class.number - 1, INSIDE_LABEL])
        else:
            outside_label = (
                STATUSES.index(vessel.status),
                VIEWS.index(placed_vessel.view),
                vessel.length_m >= 50,
            )
            rows.append([*inputs, -1, -1, int(np.ravel_multi_index(outside_label, OUTSIDE_SHAPE))])
    return np.array(rows, np.int16)
