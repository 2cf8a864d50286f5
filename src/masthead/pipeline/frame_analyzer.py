"""Detects and classifies everything in one image. It keeps no state between images."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.classification.factory import load_identifier
from masthead.config.settings import Polygon
from masthead.detection.captions import remove_captions
from masthead.detection.distant import DistantDetector
from masthead.detection.glints import separate_glints
from masthead.detection.horizon import Horizon, find_horizon
from masthead.detection.hull_search import HullSearch
from masthead.detection.hulls import Hull, HullDetector
from masthead.detection.light_detections import LightDetections
from masthead.detection.light_proposals import Circles
from masthead.detection.lights import LightDetector
from masthead.detection.patches import ProposalContext
from masthead.detection.pyramid import Pyramid
from masthead.detection.regions import apply_masks
from masthead.detection.sky import find_isolated_sky_lights, measure_sky_height_px
from masthead.detection.verifier import HullVerifier
from masthead.inference.backend import InferenceBackend
from masthead.pipeline.detection_merging import describe_hulls, merge_detections, select_weak_hulls
from masthead.pipeline.light_clutter import StructureMap
from masthead.report import DEFAULT_MIN_SCORE
from masthead.sources.health import compute_image_statistics
from masthead.tracking.detections import FrameDetections

type Model = str | os.PathLike[str]  # a shipped model's name, or a path


@dataclass(frozen=True, kw_only=True)
class AnalyzerConfig:
    hull_model: Model = "hull"
    distant_model: Model | None = "distant"
    verifier_model: Model | None = "verifier"
    spot_model: Model = "spots"
    light_model: Model = "lights"
    identifier: Model = "identifier"
    backend: InferenceBackend | None = None  # OpenVINO by default


class Scene(NamedTuple):
    """One image's `detections`, with what a later frame needs in order to update them."""

    detections: FrameDetections
    hulls: list[Hull]
    lights: LightDetections  # including glints
    is_dark: bool  # whether lights were searched for
    context: ProposalContext | None  # None if the light model cannot search a part of an image


class FrameAnalyzer:
    """It is thread-safe, and pickles as its `config`: the receiver loads the models again."""

    def __init__(self, config: AnalyzerConfig) -> None:
        self.config, backend = config, config.backend
        distant, verifier = config.distant_model, config.verifier_model
        self._search_hulls = HullSearch(
            HullDetector(config.hull_model, backend=backend),
            DistantDetector(distant, backend=backend) if distant else None,
            HullVerifier(verifier, backend=backend) if verifier else None,
        )
        self._light_detector = LightDetector(config.light_model, config.spot_model, backend=backend)
        self._classify_lights = load_identifier(config.identifier, backend=backend)

    def __reduce__(self) -> tuple[type[Self], tuple[AnalyzerConfig]]:
        return type(self), (self.config,)

    def analyze_image(
        self, image: ImageArray, masks: Sequence[Polygon] = (), min_score: float = DEFAULT_MIN_SCORE
    ) -> FrameDetections:
        """Return what the RGB `image` shows outside `masks`, from `min_score` up."""
        return self.search_image(image, masks, min_score).detections

    def search_image(self, image: ImageArray, masks: Sequence[Polygon], min_score: float) -> Scene:
        """Return the scene whose detections `analyze_image` returns."""
        pyramid = Pyramid(image)
        horizon = find_horizon(pyramid)
        # A hull below min_score may still carry lights that reach it.
        hulls = self._search_hulls(pyramid, horizon, min(min_score, DEFAULT_MIN_SCORE))
        lights, unread_count, context = self._light_detector.search_image(pyramid)
        scene = self._describe_scene(pyramid, horizon, hulls, lights, masks, min_score)
        detections = scene.detections._replace(
            statistics=compute_image_statistics(image, pyramid.thumbnail),
            unread_light_count=unread_count,
        )
        return scene._replace(detections=detections, context=context)

    def search_circles(
        self, image: ImageArray, masks: Sequence[Polygon], scene: Scene, circles: Circles
    ) -> Scene:
        """Return `scene`, whose positions are those in `image`, with `circles` searched again."""
        pyramid, previous = Pyramid(image), scene.detections
        assert scene.context
        assert previous.horizon
        lights = self._light_detector.search_circles(pyramid, circles, scene.context, scene.lights)
        updated = self._describe_scene(
            pyramid, previous.horizon, scene.hulls, lights, masks, previous.min_score
        )
        detections = updated.detections._replace(
            statistics=previous.statistics, unread_light_count=previous.unread_light_count
        )
        return updated._replace(detections=detections, context=scene.context)

    def _describe_scene(
        self,
        pyramid: Pyramid,
        horizon: Horizon,
        hulls: list[Hull],
        lights: LightDetections,
        masks: Sequence[Polygon],
        min_score: float,
    ) -> Scene:
        """Return the scene of the located `hulls` and `lights`, filtered and classified."""
        image, size_px = pyramid[0], (pyramid.width, pyramid.height)
        hulls, lights = apply_masks(masks, hulls, lights, size_px)
        sky_height_px, is_isolated = 0.0, None
        if pyramid.is_night and (hulls or len(lights)):
            hulls, lights = remove_captions(image, hulls, lights)
            sky_height_px = measure_sky_height_px(pyramid, horizon)
        all_lights = lights
        lights, glints = separate_glints(lights)
        if sky_height_px:
            is_isolated = find_isolated_sky_lights(lights.xy, horizon, sky_height_px, pyramid.width)
        result = self.analyze_lights(
            lights, size_px, min_score, hulls, is_isolated, StructureMap(pyramid)
        )
        result = result._replace(
            detections=describe_hulls(result.detections, image),
            weak_hulls=select_weak_hulls(hulls, lights, min_score),
            glints=glints,
            sky_height_px=sky_height_px,
            horizon=horizon,
        )
        return Scene(result, hulls, all_lights, pyramid.is_dark, None)

    def analyze_lights(
        self,
        lights: LightDetections,
        size_px: tuple[int, int],
        min_score: float = DEFAULT_MIN_SCORE,
        hulls: Sequence[Hull] = (),
        is_isolated: Array | None = None,
        structure: StructureMap | None = None,
    ) -> FrameDetections:
        """Return the detections for `lights` and `hulls` that are already located.

        The lights in the mask `is_isolated` are never grouped with the others.
        """
        parts = [np.arange(len(lights))]
        if is_isolated is not None and is_isolated.any():
            parts = [np.flatnonzero(~is_isolated), np.flatnonzero(is_isolated)]
        classifications = [
            replace(group, lights=rows[group.lights])
            for rows in parts
            for group in self._classify_lights(lights[rows], max(size_px))
        ]
        detections = merge_detections(hulls, lights, classifications, min_score, size_px, structure)
        return FrameDetections(size_px, detections, lights, min_score=min_score)
