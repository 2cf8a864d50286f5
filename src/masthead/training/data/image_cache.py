"""An in-memory cache of decoded training images, with a size limit."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.datasets.detection_dataset import LabelledImage
from masthead.datasets.hull_types import get_allowed_types
from masthead.inference.backend import count_cores
from masthead.sources.images import read_image

MAX_CACHE_BYTES = 6e9
MAX_SIDE_PX = 2048


@dataclass(frozen=True)
class Example:
    image: ImageArray
    boxes: Array  # x1 y1 x2 y2 in pixels
    types: Array  # box, type: whether the label allows it


def list_negatives(paths: Sequence[Path]) -> list[LabelledImage]:
    """Return the images at `paths`, labelled as holding no vessel."""
    return [LabelledImage(path, np.zeros((0, 4)), ()) for path in paths]


class ImageCache:
    """Caches the images of `datasets` within `MAX_CACHE_BYTES`.

    Images are downscaled to fit, but their longer side not below `min_side_px`. Those that still do
    not fit are read from disk on each use. With `is_balanced` all datasets are sampled equally
    often, and otherwise by the square root of their size.
    """

    def __init__(
        self,
        datasets: Sequence[Sequence[LabelledImage]],
        types: Sequence[str],
        min_side_px: int,
        *,
        is_balanced: bool = False,
    ) -> None:
        self.datasets, self.types = [images for images in datasets if images], types
        # The square root keeps a large dataset from dominating a small one.
        weights = [1 if is_balanced else len(images) ** 0.5 for images in self.datasets]
        self._cumulative_weights = np.cumsum(weights)
        entries = list({entry.path: entry for images in self.datasets for entry in images}.values())
        self._max_side_px = MAX_SIDE_PX
        while True:
            image_bytes = self._estimate_image_bytes(entries)
            if image_bytes * len(entries) <= MAX_CACHE_BYTES or self._max_side_px <= min_side_px:
                break
            self._max_side_px = max(min_side_px, self._max_side_px * 2 // 3)
        capacity = int(MAX_CACHE_BYTES / image_bytes)
        with ThreadPoolExecutor(count_cores()) as pool:
            examples = pool.map(self._load_example, entries[:capacity])
            self._examples = dict(zip((entry.path for entry in entries), examples, strict=False))
            # Read the uncached images too, to detect a corrupt file before training starts.
            for _ in pool.map(lambda entry: self._load_example(entry).boxes, entries[capacity:]):
                pass

    def sample_example(self, rng: Generator) -> Example:
        """Return a random example from a random dataset."""
        weights = self._cumulative_weights
        images = self.datasets[weights.searchsorted(rng.random() * weights[-1])]
        return self[images[int(rng.integers(len(images)))]]

    def __getitem__(self, labelled_image: LabelledImage) -> Example:
        return self._examples.get(labelled_image.path) or self._load_example(labelled_image)

    def _estimate_image_bytes(self, entries: Sequence[LabelledImage]) -> float:
        """Return the mean decoded size of up to 40 of `entries`, at the current size limit."""
        sample = entries[:: 1 + len(entries) // 40]
        return float(np.mean([self._load_example(entry).image.nbytes for entry in sample]))

    def _load_example(self, labelled_image: LabelledImage) -> Example:
        image = read_image(labelled_image.path)
        scale = self._max_side_px / max(image.shape)
        if scale < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        allowed = [
            [name in get_allowed_types(label) for name in self.types]
            for label in labelled_image.labels
        ]
        return Example(
            image,
            labelled_image.boxes * np.tile(image.shape[1::-1], 2),
            np.array(allowed, bool).reshape(-1, len(self.types)),
        )
