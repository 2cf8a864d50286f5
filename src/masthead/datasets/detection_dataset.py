"""Images with labelled boxes, independent of the format that they were read from."""

from dataclasses import dataclass
from pathlib import Path

from masthead.arrays import Array

LIGHT_COLORS = frozenset({"white", "red", "green", "yellow"})


@dataclass(frozen=True)
class LabelledImage:
    """An image file and its ground truth, with one entry in `labels` for each row of `boxes`."""

    path: Path
    boxes: Array  # x1 y1 x2 y2, as fractions of the upright image's size
    labels: tuple[str, ...]
    # Evaluation counts these as neither false negatives nor false positives.
    difficult: tuple[int, ...] = ()  # indices into `boxes`
    crowds: tuple[tuple[str, Array], ...] = ()  # a label, and one box around many objects


@dataclass(frozen=True)
class DetectionDataset:
    """One split of a dataset. `labels` holds every class name, including those with no object."""

    name: str
    labels: tuple[str, ...]
    images: tuple[LabelledImage, ...]

    @property
    def is_light_dataset(self) -> bool:
        """Whether the boxes mark lights, which is so if every class name is a light's colour."""
        return bool(self.labels) and {label.lower() for label in self.labels} <= LIGHT_COLORS
