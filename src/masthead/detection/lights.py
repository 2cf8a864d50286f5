"""Detects navigation lights, at the image's full resolution."""

import os

import numpy as np

from masthead.arrays import Array
from masthead.detection.lanterns import split_combined_lanterns
from masthead.detection.light_boxes import detect_light_boxes
from masthead.detection.light_detections import LightDetections
from masthead.detection.light_proposals import Circles, ProposalDetector, Proposals
from masthead.detection.neighbours import find_neighbour_pairs
from masthead.detection.patches import ProposalContext, extract_patches
from masthead.detection.pyramid import Pyramid
from masthead.inference.backend import InferenceBackend, Network

MIN_LIGHT_SCORE = 0.1
_DUPLICATE_DISTANCE_PX = 1.8
_SMALL_BATCH_SIZE, _BATCH_SIZE = 8, 32


class LightDetector:
    """Detects lights by classifying the proposals of `proposal_model` with `model`.

    If `model` is a box detector, as the lights paper's is, it runs alone.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "lights",
        proposal_model: str | os.PathLike[str] = "spots",
        *,
        backend: InferenceBackend | None = None,
    ) -> None:
        self._network = Network(model, "lights", _SMALL_BATCH_SIZE, _BATCH_SIZE, backend=backend)
        self._proposal_detector = None
        if not self._network.metadata.is_box_detector:
            self._proposal_detector = ProposalDetector(proposal_model, backend=backend)

    def detect_lights(self, pyramid: Pyramid) -> tuple[LightDetections, int]:
        """Return the lights, highest score first, and the count of unclassified proposals."""
        return self.search_image(pyramid)[:2]

    def search_image(self, pyramid: Pyramid) -> tuple[LightDetections, int, ProposalContext | None]:
        """Return as `detect_lights` does, and the context for `search_circles` if that can run."""
        lights, dropped_count, context = LightDetections.create_empty(), 0, None
        if self._proposal_detector:
            proposals, context = self._proposal_detector(pyramid), ProposalContext()
            dropped_count = proposals.dropped_count
            if len(proposals.xy):
                inputs = extract_patches(pyramid, proposals)
                lights = self._classify_proposals(pyramid, proposals, inputs)
                context = ProposalContext.from_features(proposals, inputs[1])
        elif pyramid.is_dark:
            lights = detect_light_boxes(self._network, pyramid, MIN_LIGHT_SCORE)
        return _resolve_overlaps(pyramid, lights), dropped_count, context

    def search_circles(
        self, pyramid: Pyramid, circles: Circles, context: ProposalContext, known: LightDetections
    ) -> LightDetections:
        """Return the lights inside `circles`, with those of `known` outside them."""
        assert self._proposal_detector
        proposals = self._proposal_detector(pyramid, circles)
        parts = [known[~circles.contains_points(known.xy)]]
        if len(proposals.xy):
            inputs = extract_patches(pyramid, proposals, context)
            parts.append(self._classify_proposals(pyramid, proposals, inputs))
        return _resolve_overlaps(pyramid, LightDetections.concatenate(parts))

    def _classify_proposals(
        self, pyramid: Pyramid, proposals: Proposals, inputs: tuple[Array, Array]
    ) -> LightDetections:
        """Return the lights among `proposals` that reach MIN_LIGHT_SCORE."""
        count = len(proposals.xy)
        batches = [
            self._network(*(array[start : start + _BATCH_SIZE] for array in inputs))
            for start in range(0, count, _BATCH_SIZE)
        ]
        scores, drawn, colors, shapes = (
            np.concatenate(output)[:count] for output in zip(*batches, strict=True)
        )
        stride_px = 2.0 ** proposals.levels[:, None]
        xy = (proposals.xy + shapes[:, :2] * stride_px).clip(0, (pyramid.width, pyramid.height))
        radii_px = np.exp(shapes[:, 2]) * stride_px[:, 0]
        lights = LightDetections.from_arrays(
            xy, colors, radii_px=radii_px, scores=scores, drawn_probabilities=drawn
        )
        return lights[scores >= MIN_LIGHT_SCORE]


def _resolve_overlaps(pyramid: Pyramid, lights: LightDetections) -> LightDetections:
    """Return `lights` without duplicates, and with each combined lantern as two."""
    unique = _suppress_duplicates(lights) if len(lights) > 1 else lights
    return split_combined_lanterns(pyramid[0], unique)


def _suppress_duplicates(lights: LightDetections) -> LightDetections:
    """Return `lights`, highest score first, without those that duplicate a higher-scoring one."""
    lights = lights[np.argsort(-lights.scores)]
    radii_px, colors = lights.radii_px, lights.color_probabilities.argmax(1)
    first, second, distances_px = find_neighbour_pairs(
        lights.xy, np.maximum(radii_px, _DUPLICATE_DISTANCE_PX)
    )
    # The red and green of a combined lantern overlap, and are still two lights.
    is_concentric = distances_px < np.maximum(radii_px[first] / 2, _DUPLICATE_DISTANCE_PX)
    is_duplicate = (colors[first] == colors[second]) | is_concentric
    return lights[np.delete(np.arange(len(lights)), np.maximum(first, second)[is_duplicate])]
