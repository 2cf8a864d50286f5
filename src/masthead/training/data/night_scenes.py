"""Training scenes for the night networks: renders, drawings, and composited photographs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.colregs import Color
from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.detection.pyramid import Pyramid
from masthead.simulation.compositing import add_lights_to_photograph
from masthead.simulation.drawing import render_drawing
from masthead.simulation.fleet import SceneSpec, choose_option, sample_log_uniform
from masthead.simulation.ground_truth import TrueLight
from masthead.simulation.night import render_night
from masthead.simulation.scene import Scene
from masthead.sources.images import read_image
from masthead.training.data.lamp_styles import DiscLens, extract_lamp_cutouts, sample_lens
from masthead.training.data.open_water import render_open_water
from masthead.training.data.overlays import add_overlays

SCENES_PER_CHUNK = 50
_OVERLAY_PROBABILITY = 0.25
_NO_BOXES = np.zeros((0, 4))
read_image_cached = lru_cache(256)(read_image)


class NightScene(NamedTuple):
    scene: Scene
    # Real vessels at night, masts included. Their lights are unlabelled: as negatives, they would
    # train the network to reject real lights.
    unlabelled_boxes_px: Array = _NO_BOXES
    has_discs: bool = False  # its lamps are flat discs, like a drawing's

    def is_unlabelled(self, xy: Array) -> Array:
        """Return whether each point of `xy` lies inside `unlabelled_boxes_px`."""
        return _is_inside(xy, self.unlabelled_boxes_px)


def _is_inside(xy: Array, boxes: Array) -> Array:
    """Return whether each point of `xy` lies inside any of `boxes`."""
    return np.asarray(
        ((xy[..., None, :] > boxes[:, :2]) & (xy[..., None, :] < boxes[:, 2:])).all(-1).any(-1)
    )


@dataclass(frozen=True)
class NightSceneSampler:
    """Samples training scenes, using whichever kinds of photograph are available."""

    night_images: Sequence[LabelledImage] = ()
    day_images: Sequence[LabelledImage] = ()
    shore_paths: Sequence[Path] = ()
    light_images: Sequence[LabelledImage] = ()  # whose boxes are on lights
    lamp_cutouts: Sequence[Array] = ()

    @classmethod
    def from_datasets(
        cls, datasets: Sequence[DetectionDataset], shore_paths: Sequence[Path]
    ) -> Self:
        """Return a sampler with the images of `datasets` sorted into night, day and light sets."""
        night: list[LabelledImage] = []
        day: list[LabelledImage] = []
        lights: list[LabelledImage] = []
        for dataset in datasets:
            for photograph in dataset.images:
                if dataset.is_light_dataset:
                    lights.append(photograph)
                else:
                    is_night = Pyramid(read_image(photograph.path)).is_night
                    (night if is_night else day).append(photograph)
        paths = [*shore_paths, *(photograph.path for photograph in night)]
        cutouts = [cutout for path in paths for cutout in extract_lamp_cutouts(read_image(path))]
        return cls(night, day, shore_paths, lights, cutouts)

    def sample_scene(self, rng: Generator) -> NightScene:
        """Return a random scene. Whether it has overlays is independent of its contents."""
        night_scene = self._sample_basic_scene(rng)
        scene = night_scene.scene
        if scene.is_drawing or rng.random() >= _OVERLAY_PROBABILITY:
            return night_scene
        image, overlay_boxes_px = add_overlays(rng, scene.image)
        for light in scene.lights:
            light.visible &= not _is_inside(np.array([light.x, light.y]), overlay_boxes_px)
        return night_scene._replace(scene=replace(scene, image=image))

    def _sample_basic_scene(self, rng: Generator) -> NightScene:
        if self.light_images and rng.random() < 0.4:
            return NightScene(_load_labelled_scene(choose_option(rng, self.light_images)))
        selector = rng.random()
        if selector < 0.09 and self.night_images:
            image, boxes = _augment_photograph(rng, choose_option(rng, self.night_images))
            boxes_with_masts = boxes - np.outer(boxes[:, 3] - boxes[:, 1], (0, 1, 0, 0))
            night_scene = self._composite_lights(rng, image, boxes, 0.7)
            return night_scene._replace(unlabelled_boxes_px=boxes_with_masts)
        if 0.09 <= selector < 0.18 and self.day_images:
            image, boxes = _augment_photograph(rng, choose_option(rng, self.day_images))
            return self._composite_lights(rng, image, boxes, 0.22, dim=True)
        if 0.18 <= selector < 0.26 and self.shore_paths:
            return self._composite_lights(rng, self._sample_shore(rng), _NO_BOXES, 0.5)
        if 0.26 <= selector < 0.39:
            width = int(sample_log_uniform(rng, 180, 1100))
            return NightScene(
                render_drawing(rng, width, int(width * rng.uniform(0.35, 1)), SceneSpec())
            )
        width = int(
            sample_log_uniform(rng, 480, 900) if rng.random() < 0.93 else rng.uniform(900, 1920)
        )
        height, is_open_water = int(width * rng.uniform(0.4, 0.6)), 0.39 <= selector < 0.55
        lens = sample_lens(rng, width, self.lamp_cutouts, 0.7 if is_open_water else 0.2)
        if is_open_water:
            scene = render_open_water(rng, width, height, lens)
        else:
            backgrounds = [self._sample_shore(rng)] if self.shore_paths else []
            spec = SceneSpec(vessel_count=0 if rng.random() < 0.04 else None)
            scene = render_night(rng, width, height, spec, backgrounds, lens)
        return NightScene(scene, has_discs=isinstance(lens, DiscLens))

    def _composite_lights(
        self,
        rng: Generator,
        image: ImageArray,
        boxes_px: Array,
        probability: float,
        *,
        dim: bool = False,
    ) -> NightScene:
        """Return `image`, with lights in `boxes_px` and street lamps added with `probability`."""
        if rng.random() >= probability:
            return NightScene(Scene(image, [], []))
        lens = sample_lens(rng, image.shape[1], self.lamp_cutouts, 0.5)
        scene = add_lights_to_photograph(rng, image, boxes_px, dim=dim, lens=lens)
        return NightScene(scene, has_discs=isinstance(lens, DiscLens))

    def _sample_shore(self, rng: Generator) -> ImageArray:
        """Return a shore background: a shore photograph, or the skyline of a vessel photograph.

        Shore photographs are few and easily memorized, so every background is heavily augmented.
        """
        selector = rng.random()
        photographs = (
            self.night_images if selector < 0.55 else self.day_images if selector < 0.7 else ()
        )
        image = _crop_skyline(rng, choose_option(rng, photographs)) if photographs else None
        if image is None:
            image, _ = _augment_photograph(
                rng, LabelledImage(choose_option(rng, self.shore_paths), _NO_BOXES, ())
            )
        elif photographs is self.day_images:
            image = cv2.convertScaleAbs(image, alpha=rng.uniform(0.4, 0.9))
        if rng.random() < 0.5:
            hue_rotation = cv2.Rodrigues(np.full(3, rng.normal(0, 0.5)))[0]
            image = cv2.transform(image, (hue_rotation - 1 / 3) * rng.uniform(0.6, 1.8) + 1 / 3)
        # A high gamma imitates a short exposure, which leaves isolated lamps on a dark background.
        gamma_table = 255 * np.linspace(0, 1, 256) ** sample_log_uniform(rng, 0.8, 3)
        return cv2.LUT(image, gamma_table.astype(np.uint8))


def _crop_skyline(rng: Generator, photograph: LabelledImage) -> ImageArray | None:
    """Return the region above the photograph's vessels, or None if it is 100 px high or less."""
    image, boxes = _augment_photograph(rng, photograph)
    skyline_height_px = int((1.3 * boxes[:, 1] - 0.3 * boxes[:, 3]).min(initial=len(image)))
    return image[:skyline_height_px] if skyline_height_px > 100 else None


def _load_labelled_scene(photograph: LabelledImage) -> Scene:
    """Return a scene with a light for each box of `photograph`, whose labels are colours."""
    image = read_image(photograph.path)
    lights = [
        TrueLight(
            x=(left + right) / 2,
            y=(top + bottom) / 2,
            radius_px=max((right - left + bottom - top) / 6, 0.7),  # a box includes halo
            color=Color(label.lower()),
            visible=True,
        )
        for label, (left, top, right, bottom) in zip(
            photograph.labels, photograph.boxes * np.tile(image.shape[1::-1], 2), strict=True
        )
    ]
    return Scene(image, [], lights)


def _augment_photograph(rng: Generator, photograph: LabelledImage) -> tuple[ImageArray, Array]:
    """Return the image and its boxes in pixels, at a random size, exposure and white balance.

    It may be mirrored, which is safe because lights are added afterwards.
    """
    image, boxes = read_image_cached(photograph.path), photograph.boxes
    if rng.random() < 0.5:
        image, boxes = (
            cv2.flip(image, 1),
            boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0),
        )
    scale = min(sample_log_uniform(rng, 0.6, 1.6), 1000 / max(image.shape))
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    image = cv2.transform(image, np.diag(rng.lognormal(0, 0.07, 3) * rng.uniform(0.8, 1.2)))
    return image, boxes * np.tile(image.shape[1::-1], 2)
