"""The training task for distant craft, on real and rendered strips with pasted boats."""

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.datasets.provenance import get_data_source
from masthead.detection.distant import MAX_SIZE_PX, TILE_PX
from masthead.geometry import compute_iou
from masthead.simulation.daylight import render_strip
from masthead.simulation.fleet import choose_option, sample_log_uniform
from masthead.training.data import sprites
from masthead.training.data.image_cache import Example
from masthead.training.data.mosaic import build_mosaic, extract_window
from masthead.training.data.overlays import draw_caption
from masthead.training.data.weather import augment_appearance
from masthead.training.recipes import Recipe
from masthead.training.tasks.base import TaskContext
from masthead.training.tasks.boxes import BoxTask

_MAX_SPRITE_SOURCE_IMAGES = 4000


class DistantTask(BoxTask):
    recipe = Recipe(5e-3, 64, steps=12_000, frame_px=(128, 320), int8_fraction=0.25)

    def __init__(self, context: TaskContext) -> None:
        super().__init__(context)
        self.metadata.inputs = {"pictures": [1, *TILE_PX, 3]}
        self.metadata.data.append(get_data_source("rendered"))
        rng = np.random.default_rng(0)
        examples = (
            self.image_cache.sample_example(rng)
            for _ in range(min(self.image_count, _MAX_SPRITE_SOURCE_IMAGES))
        )
        extracted = [
            sprites.extract_sprite(example.image, box)
            for example in examples
            for box in example.boxes
        ]
        real_sprites = [sprite for sprite in extracted if sprite is not None]
        self._sprites = real_sprites + [
            sprites.draw_sprite(rng) for _ in range(max(2 * len(real_sprites), 50))
        ]

    def sample_example(self, rng: Generator) -> Example:
        samplers = self._sample_mosaic_strip, self._sample_real_strip, self._sample_rendered_strip
        strip = samplers[rng.choice(len(samplers), p=(0.2, 0.58, 0.22))](rng)
        image = strip.image
        if rng.random() < 0.5:
            image = cv2.GaussianBlur(image, (3, 3), rng.uniform(0.3, 0.75))
        image = augment_appearance(image, rng)
        if rng.random() < 0.1:
            draw_caption(image, rng)
        # Larger vessels are left to the hull network, so their parts must count as negatives.
        is_small = (strip.boxes[:, 2:] - strip.boxes[:, :2]).max(1) < 1.3 * MAX_SIZE_PX
        boxes = strip.boxes[is_small]
        return Example(image, boxes, np.zeros((len(boxes), 1), bool))

    def _sample_mosaic_strip(self, rng: Generator) -> Example:
        """Return a mosaic at half scale, in which the boats of ordinary photographs are small."""
        height, width = self.recipe.frame_px
        mosaic = build_mosaic(
            self.image_cache.sample_example, 2 * height, 2 * width, rng, augmentation_probability=0
        )
        image = cv2.resize(mosaic.image, (width, height), interpolation=cv2.INTER_AREA)
        return Example(image, mosaic.boxes / 2, mosaic.types)

    def _extract_strip(
        self, example: Example, centre: Array, scale: float, rng: Generator
    ) -> Example:
        """Return a strip of `recipe.frame_px` around `centre`, magnified by about `scale`."""
        frame_size = np.array(self.recipe.frame_px[::-1])
        image_size = np.array(example.image.shape[1::-1])
        window_size = (
            np.clip(frame_size / scale, 1, frame_size * min(image_size / frame_size))
            .astype(int)
            .clip(1)
        )
        corner = np.clip(
            centre - window_size * rng.uniform(0.05, 0.95, 2), 0, image_size - window_size
        )
        return extract_window(example, corner.astype(int), window_size, frame_size, rng)

    def _sample_real_strip(self, rng: Generator) -> Example:
        example = self.image_cache.sample_example(rng)
        # A close-up cannot be downscaled enough, so it mostly provides negatives.
        while example.image.shape[1] < 1000 and rng.random() < 0.8:
            example = self.image_cache.sample_example(rng)
        centre, scale = (
            rng.random(2) * example.image.shape[1::-1],
            sample_log_uniform(rng, 0.3, 1.3),
        )
        if len(example.boxes) and rng.random() < 0.7:
            box = choose_option(rng, list(example.boxes))
            centre = np.array([(box[0] + box[2]) / 2, box[3]])
            scale = max(scale, 5 / max(*(box[2:] - box[:2]), 4))
            if rng.random() < 0.25:
                centre[0] = rng.random() * example.image.shape[1]
        strip = self._extract_strip(example, centre, scale, rng)
        if not len(strip.boxes) or rng.random() < 0.5:
            return strip
        # Only the area below a labelled boat is known to be water, so paste where it looks similar.
        left, _, right, bottom = choose_option(rng, list(strip.boxes))
        water = _get_patch(strip.image, (left + right) / 2, bottom + 3)
        boat_count, width = rng.integers(1, 7), strip.image.shape[1]
        positions = zip(
            width * rng.random(boat_count), bottom + rng.exponential(12, boat_count), strict=True
        )
        water_positions = [
            (x, y)
            for x, y in positions
            if (patch := _get_patch(strip.image, x, y)).size
            and water.size
            and np.abs(patch - water.mean((0, 1))).mean() < 14
        ]
        return self._paste_boats(strip.image, list(strip.boxes), water_positions, rng)

    def _sample_rendered_strip(self, rng: Generator) -> Example:
        land, sea = (self._sample_texture(rng, is_water=is_water) for is_water in (False, True))
        height, width = self.recipe.frame_px
        image, water_px = render_strip(rng, height, width, land, sea)
        boat_count = int(sample_log_uniform(rng, 1, 20)) * (rng.random() < 0.85)
        xs = rng.uniform(0, width - 1, boat_count)
        ys = water_px[xs.astype(int)] + rng.exponential(sample_log_uniform(rng, 1, 30), boat_count)
        return self._paste_boats(image, [], list(zip(xs, ys, strict=True)), rng)

    def _sample_texture(self, rng: Generator, *, is_water: bool) -> ImageArray | None:
        """Return a real texture without vessels, or None if the sampled image has none.

        With `is_water` it comes from below a vessel, and otherwise from above all vessels.
        """
        example = self.image_cache.sample_example(rng)
        if not len(example.boxes) or rng.random() < 0.3:
            return None
        left, _, right, bottom = example.boxes[example.boxes[:, 3].argmax()].astype(int).clip(0)
        if is_water:
            crop = example.image[bottom + 4 : bottom + 90, max(left - 150, 0) : right + 150]
        else:
            crop = example.image[: max(int(example.boxes[:, 1].min()), 0)][-200:, :600]
        if crop.shape[0] < 20 or (is_water and crop[::4, ::4].std((0, 1)).max() > 28):
            return None
        scale = rng.uniform(0.3, 1)
        crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = self.recipe.frame_px
        return cv2.copyMakeBorder(crop[-height:, :width], height, 0, 0, width, cv2.BORDER_REFLECT)[
            -height:, :width
        ].copy()

    def _paste_boats(
        self,
        image: ImageArray,
        boxes: list[Array],
        positions: list[tuple[float, float]],
        rng: Generator,
    ) -> Example:
        """Paste a sprite into `image` at each free position, and return it with all its boxes."""
        typical_size_px = sample_log_uniform(rng, 5, 30)
        for x, y in sorted(positions, key=lambda position: position[1]):
            size_px = np.clip(typical_size_px * rng.lognormal(0, 0.45), 3, MAX_SIZE_PX)
            candidate_box = np.array([x - size_px / 2, y - size_px, x + size_px / 2, y])
            if not boxes or compute_iou(candidate_box, np.array(boxes)).max() < 0.1:
                box = sprites.paste_sprite(
                    image, choose_option(rng, self._sprites), x, y, size_px, rng
                )
                boxes += [] if box is None else [box]
        return Example(image, np.array(boxes).reshape(-1, 4), np.zeros((len(boxes), 1), bool))


def _get_patch(image: ImageArray, x: float, y: float) -> Array:
    return image[int(y) : int(y) + 4, max(int(x) - 8, 0) : int(x) + 8]
