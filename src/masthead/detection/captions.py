"""Finds the lines of text that a camera draws over its image, such as a clock or a name."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.detection.hulls import Hull
from masthead.detection.light_detections import LightDetections
from masthead.sources.health import OVERLAY_FRACTION

# Grey levels above the band's median. The higher separates the glyphs of bright, bold text.
_CONTRASTS = (70, 170)
_MIN_GLYPH_HEIGHT_PX = 7
# A glyph is made of strokes, so it fills at most this much of its convex hull. A lamp, a window
# and a straight streak all fill theirs.
_MAX_SOLIDITY = 0.8
_MIN_GLYPH_COUNT = 3
# In line heights: the widest gap inside a line, and how far a line's symbols lie from its text.
_MAX_GAP, _SYMBOL_DISTANCE = 2.0, 1.5
_MIN_SYMBOL_RADIUS = 0.25


class _Shape(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int
    contour_index: int


def remove_captions(
    image: ImageArray, hulls: Sequence[Hull], lights: LightDetections
) -> tuple[list[Hull], LightDetections]:
    """Return the `hulls` and `lights` that are not part of a caption in the dark RGB `image`.

    Captions are searched for in the top and bottom bands, and only if something is detected there.
    """
    hull_boxes = np.reshape([hull.box for hull in hulls], (-1, 4))
    light_boxes = np.hstack([lights.xy + sign * lights.radii_px[:, None] for sign in (-1, 1)])
    boxes = np.concatenate([hull_boxes, light_boxes])
    (x, y), heights = (boxes[:, :2] + boxes[:, 2:]).T / 2, boxes[:, 3] - boxes[:, 1]
    is_caption, band_px = np.zeros(len(boxes), bool), round(OVERLAY_FRACTION * len(image))
    for start in (0, len(image) - band_px):
        if not ((y > start) & (y < start + band_px)).any():
            continue
        for left, top, right, bottom in _iter_text_lines(image[start : start + band_px]):
            line_px = bottom - top
            # A recording dot is beside the text, and of a similar size.
            is_symbol = heights > 2 * _MIN_SYMBOL_RADIUS * line_px
            margin_px = np.where(is_symbol, _SYMBOL_DISTANCE * line_px, 0)
            is_in_line = (y > start + top) & (y < start + bottom) & (heights < 3 * line_px)
            is_caption |= is_in_line & (x > left - margin_px) & (x < right + margin_px)
    hulls_outside = [hull for index, hull in enumerate(hulls) if not is_caption[index]]
    return hulls_outside, lights[~is_caption[len(hulls) :]]


def _iter_text_lines(band: ImageArray) -> Iterator[tuple[int, int, int, int]]:
    """Yield the left, top, right and bottom of each line of text in `band`."""
    values = reduce(cv2.max, cv2.split(band))
    background = int(np.median(values[::8, ::8]))
    for contrast in _CONTRASTS:
        yield from _iter_aligned_glyphs((values > background + contrast).view(np.uint8))


def _iter_aligned_glyphs(mask: Array) -> Iterator[tuple[int, int, int, int]]:
    """Yield the bounds of each row of glyphs on a common baseline in the binary `mask`."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    shapes = sorted(
        _Shape(left, top, left + width, top + height, index)
        for index, contour in enumerate(contours)
        for left, top, width, height in [cv2.boundingRect(contour)]
        # The band's edges would give the shapes that they cut a common baseline.
        if height >= _MIN_GLYPH_HEIGHT_PX and top > 0 and top + height < len(mask)
    )
    while shapes:
        (first, *candidates), shapes = shapes, []
        line, right, height = [first], first.right, first.bottom - first.top
        for shape in candidates:
            is_similar = 0.6 < (shape.bottom - shape.top) / height < 1.6
            is_near = shape.left - right < _MAX_GAP * height
            if is_similar and is_near and abs(shape.bottom - first.bottom) <= 1:
                line.append(shape)
                right = max(right, shape.right)
            else:
                shapes.append(shape)
        if len(line) < _MIN_GLYPH_COUNT:
            continue
        tops = sorted(shape.top for shape in line if _is_glyph(mask, contours[shape.contour_index]))
        # Several glyphs of a font also have their tops in one row.
        if any(
            low - high <= 1 for high, low in zip(tops, tops[_MIN_GLYPH_COUNT - 1 :], strict=False)
        ):
            yield first.left, min(shape.top for shape in line), right, first.bottom


def _is_glyph(mask: Array, contour: Array) -> bool:
    """Return whether the shape that `contour` outlines in `mask` is made of strokes."""
    left, top, width, height = cv2.boundingRect(contour)
    convex = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(convex, cv2.convexHull(contour) - (left, top), (1,))
    solidity = mask[top : top + height, left : left + width][convex > 0].mean()
    return bool(solidity < _MAX_SOLIDITY)
