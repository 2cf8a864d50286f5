"""Mosaic augmentation: crops from all datasets, at many scales, packed edge to edge."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.detection.boxes import MARGIN_GREY
from masthead.training.data.image_cache import Example
from masthead.training.data.weather import augment_appearance

MIN_TILE_PX = 40


def build_mosaic(
    sample_example: Callable[[Generator], Example],
    height: int,
    width: int,
    rng: Generator,
    *,
    preserve_lights: bool = False,
    augmentation_probability: float = 1.0,
) -> Example:
    """Return a `height` x `width` mosaic of crops from `sample_example`.

    Each crop gets `augment_appearance` with `augmentation_probability`. With `preserve_lights` no
    crop is mirrored or recoloured, because either would change what the lights mean.
    """
    canvas = np.full((height, width, 3), MARGIN_GREY, np.uint8)
    boxes, types = [], []
    free_regions = [(0, 0, width, height)]
    while free_regions:
        left, top, region_w, region_h = free_regions.pop()
        if min(region_w, region_h) < MIN_TILE_PX:
            continue
        region_size, frame_size = np.array([region_w, region_h]), np.array([width, height])
        tile = _sample_tile(
            sample_example(rng), region_size, frame_size, rng, preserve_lights=preserve_lights
        )
        tile_h, tile_w = tile.image.shape[:2]
        # A random corner, so that position in the frame carries no information.
        at_right, at_bottom = rng.integers(2, size=2)
        x, y = left + at_right * (region_w - tile_w), top + at_bottom * (region_h - tile_h)
        should_augment = not preserve_lights and rng.random() < augmentation_probability
        canvas[y : y + tile_h, x : x + tile_w] = (
            augment_appearance(tile.image, rng) if should_augment else tile.image
        )
        boxes.append(tile.boxes + np.array([x, y, x, y]))
        types.append(tile.types)
        free_x, free_y = left + (1 - at_right) * tile_w, top + (1 - at_bottom) * tile_h
        free_w, free_h = region_w - tile_w, region_h - tile_h
        if free_w * region_h > free_h * region_w:
            free_regions += [(free_x, top, free_w, region_h), (x, free_y, tile_w, free_h)]
        else:
            free_regions += [(left, free_y, region_w, free_h), (free_x, y, free_w, tile_h)]
    return Example(canvas, np.concatenate(boxes).astype(np.float32), np.concatenate(types))


def build_full_frame(
    example: Example,
    height: int,
    width: int,
    rng: Generator,
    *,
    preserve_lights: bool = False,
    augmentation_probability: float = 1.0,
) -> Example:
    """Return most or all of `example`, augmented and padded to `height` x `width` as at inference.

    Mosaic tiles are centred on boxes, so they under-represent the background of a real frame. The
    keywords are those of `build_mosaic`.
    """
    image_size, frame_size = np.array(example.image.shape[1::-1]), np.array([width, height])
    scale = (
        1.0 if preserve_lights else min(frame_size / image_size) * np.exp(rng.uniform(-0.15, 0.6))
    )
    tile_size = np.clip(image_size * scale, 1, frame_size).astype(int)
    window_size = np.clip((tile_size / scale).astype(int), 1, image_size)
    corner = (rng.random(2) * (image_size - window_size)).astype(int)
    tile = extract_window(
        example, corner, window_size, tile_size, rng, preserve_lights=preserve_lights
    )
    image = np.full((height, width, 3), MARGIN_GREY, np.uint8)
    should_augment = not preserve_lights and rng.random() < augmentation_probability
    image[: tile_size[1], : tile_size[0]] = (
        augment_appearance(tile.image, rng) if should_augment else tile.image
    )
    return Example(image, tile.boxes, tile.types)


def _sample_tile(
    example: Example,
    region_size: Array,
    frame_size: Array,
    rng: Generator,
    *,
    preserve_lights: bool,
) -> Example:
    """Return a scaled crop of `example` within `region_size`, usually around one of its boxes."""
    image_size = np.array(example.image.shape[1::-1])
    fit_scale = min(frame_size / image_size)
    if rng.random() < 0.6:
        fit_scale = min(fit_scale, 0.9)  # upscaling costs time and adds no detail
    if preserve_lights:
        scale = 1.0 if rng.random() < 0.6 else rng.uniform(0.7, 1.5)
    elif rng.random() < 0.55:
        scale = fit_scale * rng.uniform(0.7, 1.25)
    else:
        scale = np.exp(rng.uniform(np.log(0.2 * fit_scale), np.log(max(1.2 * fit_scale, 1.3))))
    focus_box = np.tile(rng.random(2) * image_size, 2)
    if len(example.boxes) and rng.random() < 0.85:
        focus_box = example.boxes[rng.integers(len(example.boxes))]
        extent = np.maximum(focus_box[2:] - focus_box[:2], 1)
        scale = scale if preserve_lights else max(scale, 9 / extent.max())
        scale = min(scale, min(region_size / extent) * rng.uniform(0.75, 1.15))
    stretch = np.exp(rng.normal(0, 0.06 * (not preserve_lights), 2))
    scales = max(scale, MIN_TILE_PX / image_size.min()) * stretch

    margin = rng.uniform(100, 300, 2) if preserve_lights else rng.uniform(30, 200, 2)
    target_size = (focus_box[2:] - focus_box[:2]) * scales * rng.uniform(1.1, 2, 2) + margin
    target_size = np.where(
        (target_size > region_size - MIN_TILE_PX) | (rng.random() < 0.2), region_size, target_size
    )
    tile_size = np.minimum(target_size, image_size * scales).astype(int)
    window_size = np.clip((tile_size / scales).astype(int), 1, image_size)
    corner = focus_box[:2] + rng.uniform(-0.1, 1.1, 2) * (
        focus_box[2:] - window_size - focus_box[:2]
    )
    corner = np.clip(corner, 0, image_size - window_size).astype(int)
    return extract_window(
        example, corner, window_size, tile_size, rng, preserve_lights=preserve_lights
    )


def extract_window(
    example: Example,
    corner: Array,
    window_size: Array,
    tile_size: Array,
    rng: Generator,
    *,
    preserve_lights: bool = False,
) -> Example:
    """Return the window at `corner`, resized from `window_size` to `tile_size`.

    Unless `preserve_lights` is set, it is randomly mirrored and rotated. Boxes that are mostly
    outside the window are dropped.
    """
    x, y = corner
    image = example.image[y : y + window_size[1], x : x + window_size[0]]
    # Repeated halving is as smooth as INTER_AREA, and several times as fast.
    while image.shape[1] > tile_size[0] * rng.uniform(1.9, 3) and min(image.shape[:2]) > 1:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    image = cv2.resize(image, tuple(tile_size))
    centres = ((example.boxes[:, :2] + example.boxes[:, 2:]) / 2 - corner) * tile_size / window_size
    half_sizes = (example.boxes[:, 2:] - example.boxes[:, :2]) / 2 * tile_size / window_size
    if rng.random() < 0.5 and not preserve_lights:
        image = cv2.flip(image, 1)
        centres[:, 0] = tile_size[0] - centres[:, 0]
    if rng.random() < 0.2 and not preserve_lights:
        rotation = cv2.getRotationMatrix2D(tuple(tile_size / 2), rng.normal(0, 4), 1)
        image = cv2.warpAffine(image, rotation, tuple(tile_size), borderMode=cv2.BORDER_REPLICATE)
        centres = centres @ rotation[:, :2].T + rotation[:, 2]
        # A hull does not fill the corners of its box, so rotate the inscribed ellipse.
        half_sizes = np.sqrt(half_sizes**2 @ (rotation[:, :2] ** 2).T)

    boxes = np.clip(
        np.hstack([centres - half_sizes, centres + half_sizes]), 0, np.tile(tile_size, 2)
    )
    visible_sizes = boxes[:, 2:] - boxes[:, :2]
    visible_fractions = visible_sizes / np.maximum(2 * half_sizes, 1e-3)
    keep_mask = (
        (visible_fractions[:, 0] > 0.15)
        & (visible_fractions[:, 1] > 0.35)
        & (visible_sizes.min(1) > 1.5)
        & (visible_sizes.max(1) > 3)
    )
    # A mostly cropped vessel keeps its box but loses its type. A type that depends on lights needs
    # all of them visible.
    types = (
        example.types & (visible_fractions.prod(1) > (0.9 if preserve_lights else 0.35))[:, None]
    )
    return Example(image, boxes[keep_mask], types[keep_mask])
