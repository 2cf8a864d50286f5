"""Tone-maps HDR video, which phones record by default, to sRGB."""

import cv2
import numpy as np
from av.video.reformatter import ColorTrc

from masthead.arrays import Array, ImageArray

_SIGNAL_LEVELS = np.arange(256) / 255
# The conversion of primaries given in ITU-R BT.2407.
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_REFERENCE_WHITE = 4096  # in quantized linear light
_KNEE = 0.8


def _decode_hlg(signal: Array) -> Array:
    """Return the linear scene light for an HLG `signal` (ITU-R BT.2100)."""
    highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, highlights)


def _decode_pq(signal: Array) -> Array:
    """Return the linear display light for a PQ `signal` (ITU-R BT.2100)."""
    root = signal ** (1 / 78.84375)
    return (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)


def _encode_srgb(linear: Array) -> Array:
    """Return the sRGB signal for `linear`, with values above `_KNEE` compressed, not clipped."""
    headroom, excess = 1 - _KNEE, np.maximum(linear - _KNEE, 0)
    linear = np.minimum(linear, _KNEE) + headroom * excess / (headroom + excess)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


# Reference white is 75% of the signal in HLG and 58% in PQ (ITU-R BT.2408).
LINEAR_LUT_BY_TRANSFER: dict[int, Array] = {
    transfer: (decode(_SIGNAL_LEVELS) / decode(np.array(white))).astype(np.float32)
    for transfer, decode, white in (
        (ColorTrc.ARIB_STD_B67, _decode_hlg, 0.75),
        (ColorTrc.SMPTE2084, _decode_pq, 0.58),
    )
}
_SRGB_LUT = (255 * _encode_srgb(np.arange(2**16) / _REFERENCE_WHITE)).round().astype(np.uint8)


def convert_to_sdr(image: ImageArray, transfer: int) -> ImageArray:
    """Return `image`, encoded with the HDR `transfer` characteristic, as sRGB.

    Without this, a red light looks orange and a green one desaturated.
    """
    linear = cv2.LUT(image, LINEAR_LUT_BY_TRANSFER[transfer])
    linear = cv2.transform(linear, _BT2020_TO_BT709 * _REFERENCE_WHITE)
    return _SRGB_LUT.take(linear.clip(0, 2**16 - 1, out=linear).astype(np.uint16))
