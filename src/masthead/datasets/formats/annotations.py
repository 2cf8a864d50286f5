"""Validates the boxes of a label file, and converts them to fractions of the upright image."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from masthead.arrays import Array
from masthead.datasets.detection_dataset import LabelledImage
from masthead.errors import InputError
from masthead.sources.images import open_image

type Size = tuple[float, float]  # width, height


class Annotation(NamedTuple):
    """One labelled object, in the units of its label file."""

    location: object  # formats as the file and line, for error messages
    label: str
    box: Sequence[float]  # x1 y1 x2 y2
    difficult: bool = False
    crowd: bool = False
    rotation_deg: float = 0  # of `box` about its centre, in pixel coordinates


def compute_bounding_box(polygon: Sequence[float]) -> list[float]:
    """Return x1 y1 x2 y2 around `polygon`, a flat list of alternating x and y."""
    points = np.reshape(polygon, (-1, 2))
    return [*points.min(0), *points.max(0)]


def convert_fraction_annotations(path: Path, annotations: Sequence[Annotation]) -> LabelledImage:
    """Return the image at `path` with `annotations`, whose boxes are fractions of its size."""
    boxes = _compute_enclosing_boxes(annotations)
    boxes = _normalize_boxes(
        annotations, boxes, (1, 1), "coordinates must be fractions from 0 to 1"
    )
    return _build_image(path, annotations, boxes)


def convert_pixel_annotations(
    path: Path, annotations: Sequence[Annotation], labelled_size_px: Size, location: object
) -> LabelledImage:
    """Return the image at `path` with `annotations`, whose boxes are in pixels.

    Some tools label a photograph as it is stored, ignoring its EXIF orientation.
    `labelled_size_px`, the size that the label file states at `location`, shows whether this one
    did. Where that size is 0, the extent of the boxes decides.
    """
    if not annotations:
        return convert_fraction_annotations(path, annotations)
    upright_size_px, orientation = _read_upright_size(path)
    stored_size_px = upright_size_px[::-1] if orientation > 4 else upright_size_px
    boxes_px = _compute_enclosing_boxes(annotations)
    extent_px = boxes_px[:, 2:].max(0)
    if not min(labelled_size_px) > 0:
        fits_only_stored = (extent_px <= stored_size_px).all() and (
            extent_px > upright_size_px
        ).any()
        labelled_size_px = stored_size_px if fits_only_stored else upright_size_px
    size_text = _format_size(labelled_size_px)
    if _has_same_aspect_ratio(labelled_size_px, upright_size_px):
        orientation = 1
    elif not _has_same_aspect_ratio(labelled_size_px, stored_size_px):
        raise InputError(
            location,
            f"labels an image of {size_text}, but {path.name} is {_format_size(upright_size_px)}",
        )
    if 0 < extent_px.max() <= 1:
        raise InputError(annotations[0].location, "coordinates must be pixels, not fractions")
    outside_message = f"the box lies outside the image of {size_text}"
    boxes = _normalize_boxes(annotations, boxes_px, labelled_size_px, outside_message)
    return _build_image(path, annotations, _apply_orientation(boxes, orientation))


def _compute_enclosing_boxes(annotations: Sequence[Annotation]) -> Array:
    return np.reshape([_compute_enclosing_box(annotation) for annotation in annotations], (-1, 4))


def _compute_enclosing_box(annotation: Annotation) -> Sequence[float]:
    """Return the axis-aligned box around `annotation.box` after its rotation."""
    x1, y1, x2, y2 = annotation.box
    if x1 > x2 or y1 > y2:
        raise InputError(annotation.location, "the box has a negative width or height")
    if not annotation.rotation_deg:
        return annotation.box
    if not math.isfinite(annotation.rotation_deg):
        message = f"rotation must be a finite number of degrees, not {annotation.rotation_deg}"
        raise InputError(annotation.location, message)
    angle_rad = math.radians(annotation.rotation_deg)
    cosine, sine = abs(math.cos(angle_rad)), abs(math.sin(angle_rad))
    half_width = ((x2 - x1) * cosine + (y2 - y1) * sine) / 2
    half_height = ((x2 - x1) * sine + (y2 - y1) * cosine) / 2
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


def _normalize_boxes(
    annotations: Sequence[Annotation], boxes: Array, size: Size, outside_message: str
) -> Array:
    """Return `boxes` as fractions of `size`, clipped to the image.

    Raise InputError with `outside_message` for a box that does not overlap the image, or that
    overhangs it by more than the image's own size.
    """
    for annotation, box in zip(annotations, boxes.tolist(), strict=True):
        for low, high, length in zip(box[:2], box[2:], size, strict=True):
            if not (-length <= low <= length and 0 <= high <= 2 * length):
                raise InputError(annotation.location, outside_message)
    return (boxes / [*size, *size]).clip(0, 1)


def _build_image(path: Path, annotations: Sequence[Annotation], boxes: Array) -> LabelledImage:
    objects = [annotation for annotation in annotations if not annotation.crowd]
    return LabelledImage(
        path,
        boxes[[not annotation.crowd for annotation in annotations]].astype(np.float32),
        tuple(annotation.label for annotation in objects),
        tuple(index for index, annotation in enumerate(objects) if annotation.difficult),
        tuple(
            (annotation.label, box)
            for annotation, box in zip(annotations, boxes, strict=True)
            if annotation.crowd
        ),
    )


def _read_upright_size(path: Path) -> tuple[Size, int]:
    """Return the upright size and the EXIF orientation of an image, reading only its header."""
    with open_image(path) as image:
        exif = Image.Image.getexif(image)  # PNG's override decodes the pixels
        tag = image.info.get("original_orientation") or exif.get(ExifTags.Base.Orientation)
        orientation = int(tag) if tag in range(1, 9) else 1  # type: ignore[arg-type]
        is_transposed = orientation > 4 and image.format not in ("TIFF", "HEIF")  # open upright
        return (image.size[::-1] if is_transposed else image.size), orientation


def _apply_orientation(boxes: Array, orientation: int) -> Array:
    """Return fractional `boxes` of the stored image in the upright one, for orientations 5 to 8."""
    if orientation > 4:
        boxes = boxes[:, [1, 0, 3, 2]]
    if orientation in (6, 7):
        boxes[:, [0, 2]] = 1 - boxes[:, [2, 0]]
    if orientation in (7, 8):
        boxes[:, [1, 3]] = 1 - boxes[:, [3, 1]]
    return boxes


def _has_same_aspect_ratio(first: Size, second: Size) -> bool:
    """Compare aspect ratios and not sizes, since images are often resized after labelling."""
    return math.isclose(first[0] * second[1], first[1] * second[0], rel_tol=0.02)


def _format_size(size_px: Size) -> str:
    return f"{size_px[0]:g} x {size_px[1]:g} px"
