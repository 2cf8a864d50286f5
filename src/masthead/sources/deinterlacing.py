"""Removes combing from an interlaced frame, using that frame alone.

A live watch skips frames that its replay decodes, so a filter that used neighbouring frames (as
FFmpeg's yadif does) would give the two different pixels.
"""

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane

from masthead.arrays import Array

COMB_THRESHOLD = 3  # in 8-bit levels
# In rows and columns: the margin that covers the faint edge of a combed light.
_MARGIN_KERNEL = np.ones((3, 5), np.uint8)


def deinterlace_frame(frame: av.VideoFrame) -> av.VideoFrame:
    """Return a copy of `frame` whose bottom field is interpolated wherever the fields disagree.

    Stationary regions keep both fields, and so their full vertical resolution.
    """
    result = av.VideoFrame(frame.width, frame.height, frame.format.name)
    result.colorspace, result.color_range = frame.colorspace, frame.color_range
    bit_depth = max(frame.format.components[0].bits, 8)
    # Each plane is filtered before upsampling, because 4:2:0 chroma rows alternate fields too.
    for source_plane, result_plane in zip(frame.planes, result.planes, strict=True):
        source, target = (view_samples(plane, bit_depth) for plane in (source_plane, result_plane))
        width = min(source.shape[1], target.shape[1])
        target[:, :width] = source[:, :width]
        _interpolate_combed_rows(target[:, :width], COMB_THRESHOLD << (bit_depth - 8))
    return result


def view_samples(plane: VideoPlane, bit_depth: int) -> Array:
    """Return the rows of `plane`, with their padding, as a view."""
    dtype = np.uint8 if bit_depth == 8 else np.uint16
    return np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)


def _interpolate_combed_rows(samples: Array, threshold: int) -> None:
    """In place, replace odd-row `samples` near combing with the mean of the adjacent rows."""
    if len(samples) < 4:
        return
    above, center, below = samples[:-2], samples[1:-1], samples[2:]
    peaks = cv2.subtract(center, cv2.max(above, below))
    troughs = cv2.subtract(cv2.min(above, below), center)
    # Combing is a peak directly above or below a trough. A thin horizontal line is only one.
    zigzags = cv2.max(cv2.min(peaks[:-1], troughs[1:]), cv2.min(troughs[:-1], peaks[1:]))
    # Rows 2i - 1 and 2i of `zigzags` both involve row 2i + 1 of `samples`.
    zigzags = np.pad(zigzags, ((1, 2 - len(samples) % 2), (0, 0)))
    even_rows, odd_rows = samples[::2], samples[1::2]
    strengths = cv2.max(zigzags[::2], zigzags[1::2])[: len(odd_rows)]
    is_combed = cv2.dilate(strengths, _MARGIN_KERNEL) > threshold
    next_rows = np.vstack([even_rows[1:], even_rows[-1:]])[: len(odd_rows)]
    means = cv2.addWeighted(even_rows[: len(odd_rows)], 0.5, next_rows, 0.5, 0)
    np.copyto(odd_rows, means, where=is_combed)
