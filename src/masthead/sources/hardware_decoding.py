"""Selects a hardware video decoder, and makes its frames equal to the software decoder's."""

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

# A device returns interleaved chroma, which FFmpeg converts to RGB with different rounding.
_PLANAR_FORMATS = {"nv12": "yuv420p", "p010le": "yuv420p10le"}


def create_accelerator(device: str | None) -> HWAccel | None:
    """Return `av.open`'s `hwaccel` for `device`. A codec that it lacks is decoded in software."""
    return HWAccel(device, allow_software_fallback=True) if device else None


def validate_decoder(device: str) -> None:
    """Raise ValueError unless `device` is present, and FFmpeg can decode H.264 or H.265 on it."""
    if not _is_present(device):
        present = ", ".join(filter(_is_present, hwdevices_available())) or "none"
        raise ValueError(f"there is no hardware decoder '{device}'; those present are: {present}")


def _is_present(device: str) -> bool:
    try:
        return any(
            av.CodecContext.create(codec, "r", create_accelerator(device)).is_hwaccel
            for codec in ("h264", "hevc")
        )
    except ValueError, OSError, av.FFmpegError:
        return False


def to_planar_frame(frame: av.VideoFrame) -> av.VideoFrame:
    """Return the samples of `frame` in the layout that a software decoder gives."""
    if format_name := _PLANAR_FORMATS.get(frame.format.name):
        return frame.reformat(format=format_name, threads=1)
    return frame
