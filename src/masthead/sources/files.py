"""Expands paths into media files, and reads those files as frames."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from masthead.errors import InputError
from masthead.sources.camera_urls import redact_source
from masthead.sources.directories import list_files_recursively
from masthead.sources.frame import Frame
from masthead.sources.images import has_image_content, is_image, read_image

_VIDEO_EXTENSIONS = (
    "264 265 3gp asf avi dav flv h264 h265 hevc m2ts m4v mjpeg mjpg mkv mov mp4 mpeg mpg mts ogv"
    " ts webm wmv"
)
VIDEO_SUFFIXES = frozenset(f".{extension}" for extension in _VIDEO_EXTENSIONS.split())
# Ends the stem of each output file, so that a later run on the same directory skips it.
ANNOTATED_SUFFIX = ".annotated"


def list_files(source: str | os.PathLike[str]) -> list[str]:
    """Return the images and videos below the directory `source`, or else `source` unchanged."""
    name = os.fspath(source)
    if "://" in name:
        cause = "only files and folders can be read here, not streams"
        raise InputError(redact_source(name), cause)
    if not name:
        raise InputError("''", "the name is empty")
    if not os.path.isdir(name):  # noqa: PTH112, as this never raises
        return [name]
    # An unreadable directory is returned as an entry, so that reading it reports the error.
    errors: list[InputError] = []
    files = [
        str(path)
        for path in list_files_recursively(Path(name), errors.append)
        if (is_image(path) or _is_video(path)) and not path.stem.endswith(ANNOTATED_SUFFIX)
    ]
    if not files and not errors:
        raise InputError(name, "no pictures or videos in this folder")
    return files + [error.source for error in errors]


def read_frames(
    file: str,
    raw_rate_hz: float | None = None,
    *,
    require_timing: bool = False,
    device: str | None = None,
) -> Iterator[Frame]:
    """Yield the single frame of an image file, or every frame of a video as `read_video` does."""
    path = Path(file)
    if _is_pipe_or_device(path):
        raise InputError(file, "a pipe or a device, and not a file")
    if _is_still_image(path):
        yield Frame(file, partial(read_image, path))
    else:
        from masthead.sources.videos import read_video

        yield from read_video(path, file, raw_rate_hz, require_timing=require_timing, device=device)


def estimate_frame_count(file: str) -> int | None:
    """Return the number of frames that the header of `file` declares, or None if it has none."""
    from masthead.sources.videos import read_frame_count

    path = Path(file)
    return 1 if _is_pipe_or_device(path) or _is_still_image(path) else read_frame_count(path)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _is_still_image(path: Path) -> bool:
    return is_image(path) or (not _is_video(path) and has_image_content(path))


def _is_pipe_or_device(path: Path) -> bool:
    """Return whether `path` may have no end of file, which Pillow would wait for."""
    with suppress(OSError):
        return path.is_fifo() or path.is_char_device()
    return False
