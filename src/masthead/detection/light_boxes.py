"""Detects lights by the lights paper's method: as bounding boxes whose class is the colour."""

from itertools import product

import numpy as np

from masthead.colregs import Color
from masthead.detection.boxes import (
    TILE_OVERLAP_PX,
    compute_tile_offsets,
    detect_in_full_image,
    detect_in_tiles,
    get_input_size,
    merge_detections,
)
from masthead.detection.light_detections import COLORS, LightDetections
from masthead.detection.pyramid import Pyramid
from masthead.inference.backend import Network

BOX_MARGIN_PX = 2  # by which a box extends beyond the light's radius
MAX_IMAGE_SIDE_PX = 2048  # a larger image is halved until it fits
_MIN_CHROMA = 12  # an image with less is monochrome


def detect_light_boxes(network: Network, pyramid: Pyramid, min_score: float) -> LightDetections:
    """Return the lights that `network` detects in `pyramid` with at least `min_score`."""
    height, width = get_input_size(network)
    level = ((max(pyramid.width, pyramid.height) - 1) // MAX_IMAGE_SIDE_PX).bit_length()
    image = pyramid[level]
    # The image is tiled, because downscaling it to the network's input would erase distant lights.
    lefts = compute_tile_offsets(image.shape[1], width)
    origins = [*product(lefts, compute_tile_offsets(image.shape[0], height))]
    detections = detect_in_tiles(network, image, origins, min_score)
    detections = detections._replace(boxes=detections.boxes * 2**level)
    if len(origins) > 1:
        untiled = detect_in_full_image(network, pyramid, min_score)[0]
        is_large = untiled.boxes[:, 2] - untiled.boxes[:, 0] > 0.8 * TILE_OVERLAP_PX * 2**level
        detections = merge_detections([detections, untiled.select_rows(is_large)])
    boxes, scores, class_probabilities = detections

    colors = np.zeros((len(boxes), len(COLORS)))
    color_indices = [COLORS.index(Color(name.lower())) for name in network.metadata.classes]
    colors[:, color_indices] = class_probabilities
    # The paper has no class for an unknown colour, and would classify a grey sidelight as white.
    chroma = np.abs(image[::2, ::2, ::2].astype(np.int16) - image[::2, ::2, 1:2]).max()
    if chroma < _MIN_CHROMA:
        colors[:] = [color is Color.UNKNOWN for color in COLORS]
    radii_px = ((boxes[:, 2:] - boxes[:, :2]).mean(1) / 2 - BOX_MARGIN_PX).clip(0.5)
    # Nor does it separate drawn discs from lamps. A noise-free background indicates a drawing.
    is_drawn = (image[::8, 1:] == image[::8, :-1]).mean() > 0.85
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return LightDetections.from_arrays(
        centres, colors, radii_px=radii_px, scores=scores, drawn_probabilities=is_drawn
    )
