"""Converts an image of any mode, bit depth, colour space and orientation to upright 8-bit sRGB."""

import io
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile

from masthead.arrays import Array, ImageArray
from masthead.sources.bit_depth import to_uint8

_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def to_rgb_image(pixels: Array | Image.Image) -> ImageArray:
    """Return `pixels` as uint8 RGB, converted as a file with the same content would be.

    Raise ValueError unless an array is uint8 or uint16, and grey, RGB or RGBA.
    """
    if isinstance(pixels, Image.Image):
        return to_upright_srgb(pixels)
    array = np.asarray(pixels)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    has_image_shape = array.ndim >= 2 and array.shape[2:] in ((), (3,), (4,)) and array.size
    # Floats and wider integers have no defined white level.
    if not has_image_shape or array.dtype not in (np.uint8, np.uint16):
        raise ValueError(
            "expected a uint8 array (or uint16) of height, width and RGB (or RGBA, or grey),"
            f" got {array.dtype} {array.shape}"
        )
    if array.dtype == np.uint8 and array.shape[2:] == (3,):
        return np.ascontiguousarray(array)
    image = Image.fromarray(array) if array.dtype == np.uint8 else _to_8_bit_image(array)
    return to_upright_srgb(image)


def read_16_bit_color(image: ImageFile.ImageFile, path: Path) -> Array | None:
    """Return the uint16 RGB or RGBA samples of `image`, opened from `path`, or None if it has none.

    Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data nearly black.
    """
    raw_mode = str(image.tile[0].args) if image.tile else ""
    if image.mode not in ("RGB", "RGBA") or not any(f";16{order}" in raw_mode for order in "BLN"):
        return None
    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None or samples.dtype != np.uint16 or samples.ndim != 3:
        return None
    return samples[..., [2, 1, 0, 3][: len(image.mode)]]


def to_upright_srgb(image: Image.Image, wide_samples: Array | None = None) -> ImageArray:
    """Return `image` as a viewer shows it. `wide_samples`, if given, replace its 8-bit pixels."""
    image.load()  # this applies a TIFF's orientation and removes the tag
    transpose = _TRANSPOSE_BY_ORIENTATION.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        wide_samples = np.asarray(image)
    if wide_samples is not None:
        display_referred = bool(profile) or "srgb" in image.info
        image = _to_8_bit_image(wide_samples, display_referred=display_referred)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if alpha or image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode == "LA" else "RGB")
    image = _convert_to_srgb(image, profile)
    if alpha:  # drawings of lights are made for a black background
        image = Image.composite(image, Image.new("RGB", image.size), alpha)
    return np.asarray(image if transpose is None else image.transpose(transpose))


def _to_8_bit_image(samples: Array, *, display_referred: bool = False) -> Image.Image:
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    has_alpha = samples.shape[2:] == (4,)
    color_samples = np.ascontiguousarray(samples[..., :3] if has_alpha else samples)
    image = Image.fromarray(to_uint8(color_samples, display_referred=display_referred))
    if has_alpha:
        image.putalpha(Image.fromarray(to_uint8(samples[..., 3], display_referred=True)))
    return image


def _convert_to_srgb(image: Image.Image, icc_profile: bytes | None) -> Image.Image:
    """Return `image` in sRGB. Wide-gamut values of a red light would read as yellow or white."""
    if icc_profile:
        with suppress(OSError, ImageCms.PyCMSError):  # viewers also ignore a corrupt profile
            source = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
            if not ImageCms.getProfileDescription(source).startswith("sRGB IEC61966"):
                target = ImageCms.createProfile("sRGB")
                image = ImageCms.profileToProfile(image, source, target, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")
