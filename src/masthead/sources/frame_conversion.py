"""Converts decoded video frames to RGB images or luma planes, as a player displays them."""

import math
import struct
import threading
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from masthead.arrays import Array, ImageArray
from masthead.sources import hdr
from masthead.sources.deinterlacing import deinterlace_frame, view_samples
from masthead.sources.frame import Luma

MAX_MEGAPIXELS = 50  # 8K has 35
OVERSIZED_MESSAGE = f"over {MAX_MEGAPIXELS} megapixels, the limit for video"
# FFmpeg decodes a frame on opening a source, and hides the size of one that exceeds this option.
# So it is set higher than the limit, and `is_oversized` gives the precise message.
DECODER_OPTIONS = {"max_pixels": str(2 * MAX_MEGAPIXELS * 10**6)}
_UNSPECIFIED_COLORSPACE = 2
_LUMA_PLANE_FORMATS = frozenset(
    f"yuv{kind}{layout}p" for kind in ("", "j") for layout in (420, 422, 444)
)
_thread_state = threading.local()


def is_mirrored(frame: av.VideoFrame) -> bool:
    """Return whether the display matrix of `frame` includes a reflection."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix is not None else (0,) * 5
    return a * d < b * c


def to_display_image(
    frame: av.VideoFrame, pixel_aspect: Fraction | None = None, *, mirrored: bool = False
) -> ImageArray:
    """Return `frame` as progressive, upright uint8 sRGB with square pixels.

    `pixel_aspect` is a stored pixel's width over its height. None or 0 means square.
    """
    if not hasattr(_thread_state, "reformatter"):
        _thread_state.reformatter = VideoReformatter()
    progressive = deinterlace_frame(frame) if frame.interlaced_frame else frame
    image = _thread_state.reformatter.reformat(
        progressive, format="rgb24", src_colorspace=_infer_colorspace(frame), threads=1
    ).to_ndarray()
    if frame.color_trc in hdr.LINEAR_LUT_BY_TRANSFER:
        image = hdr.convert_to_sdr(image, frame.color_trc)
    return np.ascontiguousarray(_apply_display_geometry(image, frame, pixel_aspect, mirrored))


def to_display_luma(
    frame: av.VideoFrame, pixel_aspect: Fraction | None = None, *, mirrored: bool = False
) -> Luma:
    """Return the luma of `to_display_image`: for most video, a view of the decoder's own plane."""
    format_name = frame.format.name
    if format_name not in _LUMA_PLANE_FORMATS or frame.color_trc in hdr.LINEAR_LUT_BY_TRANSFER:
        return Luma.from_image(to_display_image(frame, pixel_aspect, mirrored=mirrored))
    progressive = deinterlace_frame(frame) if frame.interlaced_frame else frame
    plane, _, chroma = (view_samples(item, 8)[:, : item.width] for item in progressive.planes)
    chroma = _apply_display_geometry(chroma, frame, None, mirrored)
    plane = _apply_display_geometry(plane, frame, pixel_aspect, mirrored)
    if plane.strides[0] < 0 or plane.strides[1] != 1:  # OpenCV would copy it on every call
        plane = np.ascontiguousarray(plane)
    is_full_range = format_name.startswith("yuvj") or frame.color_range == ColorRange.JPEG
    return Luma(plane, chroma) if is_full_range else Luma(plane, chroma, 16, 235)


def _apply_display_geometry(
    image: Array, frame: av.VideoFrame, pixel_aspect: Fraction | None, mirrored: bool
) -> Array:
    """Return `image`, which holds the pixels of `frame`, upright and with square pixels."""
    size_px = compute_display_size(frame.width, frame.height, pixel_aspect)
    if size_px != (frame.width, frame.height):
        image = cv2.resize(image, size_px, interpolation=cv2.INTER_CUBIC)
    # FFmpeg expresses any reflection as a vertical flip followed by a rotation.
    image = image[::-1] if mirrored else image
    return np.rot90(image, round(frame.rotation / 90))


def compute_display_size(width: int, height: int, pixel_aspect: Fraction | None) -> tuple[int, int]:
    """Return the size with square pixels. One side is stretched, so that no detail is lost."""
    aspect = pixel_aspect or 1
    return max(width, round(width * aspect)), max(height, round(height / aspect))


def is_oversized(width: int, height: int, pixel_aspect: Fraction | None) -> bool:
    """Return whether a frame exceeds `MAX_MEGAPIXELS` once its pixels are square."""
    return math.prod(compute_display_size(width, height, pixel_aspect)) > MAX_MEGAPIXELS * 1e6


def _infer_colorspace(frame: av.VideoFrame) -> Colorspace | None:
    """Return BT.709 for untagged HD, as players assume. None leaves the tag, or else BT.601."""
    is_hd = frame.width >= 1280 or frame.height >= 720
    return Colorspace.ITU709 if is_hd and frame.colorspace == _UNSPECIFIED_COLORSPACE else None
