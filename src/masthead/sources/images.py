"""Reads image files of the supported formats, within a size limit."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pillow_heif
from PIL import Image, ImageFile, UnidentifiedImageError

from masthead.arrays import ImageArray
from masthead.errors import InputError

MAX_MEGAPIXELS = 210  # the largest phone cameras have 200
_IMAGE_EXTENSIONS = "avif bmp gif heic heif hif jfif jp2 jpe jpeg jpg pgm png ppm tif tiff webp"
IMAGE_SUFFIXES = frozenset(f".{extension}" for extension in _IMAGE_EXTENSIONS.split())
# Pillow supports more formats, including PostScript, which it would run in an external program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "HEIF", "TIFF", "WEBP", "AVIF", "JPEG2000")
# Most of these are TIFF files whose first image is a thumbnail.
_RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2")
_DECODE_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error)


def is_image(path: Path) -> bool:
    """Return whether `path` has the suffix of a supported image format."""
    return path.suffix.lower() in IMAGE_SUFFIXES


def has_image_content(path: Path) -> bool:
    """Return whether the file at `path` has an image header, or is a camera's raw file."""
    _configure_pillow()
    if path.suffix.lower() in _RAW_SUFFIXES:
        return True
    try:
        with Image.open(path, formats=_FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except _DECODE_ERRORS:
        return False


@cache
def _configure_pillow() -> None:
    pillow_heif.register_heif_opener()
    # Pillow warns about a 108 megapixel photograph, and its limit can only be set process-wide.
    if Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_MEGAPIXELS * 10**6)
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@contextmanager
def open_image(path: Path, max_megapixels: float = MAX_MEGAPIXELS) -> Iterator[ImageFile.ImageFile]:
    """Yield the image at `path` with only its header read.

    Raise InputError if it exceeds `max_megapixels`, or if decoding fails within the context.
    """
    _configure_pillow()
    if path.suffix.lower() in _RAW_SUFFIXES:
        raise InputError(path, "a camera's raw file: export it as JPEG or TIFF")
    size_message = f"over {max_megapixels} megapixels, which is the limit for a picture"
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > max_megapixels * 1e6:
                raise InputError(path, size_message)
            yield image
    except UnidentifiedImageError as error:
        is_empty = path.stat().st_size == 0
        cause = "the file is empty" if is_empty else "not a picture, or a damaged one"
        raise InputError(path, cause) from error
    except Image.DecompressionBombError as error:
        raise InputError(path, size_message) from error
    except MemoryError as error:
        raise InputError(path, "too large for this computer's memory") from error
    except _DECODE_ERRORS as error:
        raise InputError(path, error) from error


def read_image(path: Path, max_megapixels: float = MAX_MEGAPIXELS) -> ImageArray:
    """Return the image at `path` as upright uint8 sRGB. Raise InputError as `open_image` does."""
    from masthead.sources.color_conversion import read_16_bit_color, to_upright_srgb

    with open_image(path, max_megapixels) as image:
        return to_upright_srgb(image, read_16_bit_color(image, path))
