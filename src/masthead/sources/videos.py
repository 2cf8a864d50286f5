"""Reads video files frame by frame."""

import logging
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from masthead.errors import InputError
from masthead.sources.frame import DEFAULT_RATE_HZ, Frame
from masthead.sources.frame_conversion import (
    DECODER_OPTIONS,
    OVERSIZED_MESSAGE,
    is_mirrored,
    is_oversized,
    to_display_image,
    to_display_luma,
)
from masthead.sources.hardware_decoding import create_accelerator, to_planar_frame

# The whitelist stops a playlist from making FFmpeg open a connection.
_OPTIONS = DECODER_OPTIONS | {"protocol_whitelist": "file"}
_RAW_FORMATS = ("mpjpeg", "mjpeg", "h264", "hevc", "vvc", "image2")
_TOLERANCE_S = 0.2
# A leap is a step that exceeds both this time and this multiple of the preceding step.
MIN_LEAP_S, MIN_LEAP_RATIO = 60.0, 20
# A camera whose clock was never set counts from 1904, 1970 or 2000.
_MIN_CREATION_YEAR, _MAX_CREATION_YEAR = 2001, 2100
_logger = logging.getLogger(__name__)


def _open_video(path: Path, device: str | None = None) -> InputContainer:
    with path.open("rb") as file:
        header = file.read(8)
    if not header:
        raise InputError(path, "the file is empty")
    try:
        container = av.open(f"file:{path}", options=_OPTIONS, hwaccel=create_accelerator(device))
    except (av.InvalidDataError, av.EOFError) as error:
        if header.endswith(b"ftyp"):
            raise InputError(path, "cut short or damaged: the video has no index") from error
        raise InputError(path, "not a picture or video, or a damaged one") from error
    # FFmpeg's tty demuxer would render a text file as video.
    if not _list_video_streams(container) or container.format.name == "tty":
        container.close()
        raise InputError(path, "holds no picture or video")
    return container


def _list_video_streams(container: InputContainer) -> list[VideoStream]:
    """Return the decodable streams other than cover art, largest first: some are previews."""
    streams = [
        stream
        for stream in container.streams.video
        if stream.codec_context and not stream.disposition & Disposition.attached_pic
    ]
    return sorted(streams, key=_count_pixels, reverse=True)


def _count_pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def read_frame_count(path: Path) -> int | None:
    """Return the frame count that the header of `path` implies, or None if it is unreadable."""
    try:
        with _open_video(path) as container:
            stream = _list_video_streams(container)[0]
            duration_s = (container.duration or 0) / av.time_base
            return stream.frames or round(duration_s * (stream.average_rate or 0)) or None
    except InputError, OSError, av.FFmpegError:
        return None


def has_timestamps(container: InputContainer) -> bool:
    """Return False for a raw stream, whose timestamps FFmpeg omits or makes up."""
    format_name = container.format.name
    return format_name not in _RAW_FORMATS and not format_name.endswith("_pipe")


def read_video(
    path: Path,
    source: str,
    raw_rate_hz: float | None = None,
    *,
    require_timing: bool = False,
    device: str | None = None,
) -> Iterator[Frame]:
    """Yield every decodable frame of `path`, named `source`. Then raise InputError if damaged.

    A raw stream is timed at `raw_rate_hz`, or else at the rate that it declares. With neither,
    `time_s` is None, or InputError is raised if `require_timing`. `device` is a hardware decoder.
    """
    frame_count, mirrored = 0, False
    try:
        with _open_video(path, device) as container:
            decoder = _VideoDecoder(container, raw_rate_hz)
            stream = decoder.stream
            if is_oversized(stream.cctx.width, stream.cctx.height, decoder.pixel_aspect):
                raise InputError(path, OVERSIZED_MESSAGE)
            if not decoder.is_timed:
                _report_unknown_rate(path, is_fatal=require_timing)
            timeline, start_utc_s = _Timeline(decoder.rate_hz), _read_creation_time_s(container)
            for decoded in decoder.decode_frames():
                if is_oversized(decoded.width, decoded.height, decoder.pixel_aspect):
                    raise InputError(path, OVERSIZED_MESSAGE)
                mirrored = mirrored if frame_count else is_mirrored(decoded)
                time_s, is_leap = timeline.add_timestamp(decoder.get_time_s(decoded, frame_count))
                aspect = decoder.pixel_aspect
                yield Frame(
                    source,
                    partial(to_display_image, decoded, aspect, mirrored=mirrored),
                    frame_count,
                    time_s,
                    decoder.rate_hz,
                    utc_s=None if start_utc_s is None or time_s is None else start_utc_s + time_s,
                    follows_leap=is_leap,
                    load_luma=partial(to_display_luma, decoded, aspect, mirrored=mirrored),
                    pixel_count=decoded.width * decoded.height,
                )
                frame_count += 1
            is_damaged = decoder.is_damaged or decoder.is_truncated()
    except (OSError, av.FFmpegError) as error:
        raise InputError(path, error) from error
    if not frame_count:
        raise InputError(path, "no frame could be decoded")
    if is_damaged:
        raise InputError(path, f"damaged or cut short: {frame_count} frames could be read")


def _report_unknown_rate(path: Path, *, is_fatal: bool) -> None:
    cause, remedy = "a raw stream with no frame rate", "give --frame-rate or camera.rate_hz"
    if is_fatal:
        raise InputError(path, f"{cause} cannot be timed against NMEA: {remedy}")
    _logger.warning("%s: %s, so %d a second is assumed: %s", path, cause, DEFAULT_RATE_HZ, remedy)


def _read_creation_time_s(container: InputContainer) -> float | None:
    """Return the `creation_time` tag as Unix time, or None if it is absent or implausible."""
    try:
        created = datetime.fromisoformat(container.metadata.get("creation_time", ""))
    except ValueError:
        return None
    if not _MIN_CREATION_YEAR <= created.year <= _MAX_CREATION_YEAR:
        return None
    return created.replace(tzinfo=created.tzinfo or UTC).timestamp()


class _VideoDecoder:
    """Decodes the largest stream of `container`, continuing past errors and noting them."""

    def __init__(self, container: InputContainer, raw_rate_hz: float | None) -> None:
        self._container, self._is_raw = container, not has_timestamps(container)
        stream = self.stream = _list_video_streams(container)[0]
        rate_hz = Fraction(1) * (stream.guessed_rate or stream.average_rate or 0)
        if self._is_raw:  # FFmpeg's guess would be its default
            rate_hz = Fraction(raw_rate_hz or Fraction(1) * (stream.codec_context.framerate or 0))
        self.is_timed = bool(rate_hz) or not self._is_raw
        self.rate_hz = rate_hz or Fraction(DEFAULT_RATE_HZ)
        # The container may override the bitstream's ratio. Matroska otherwise stores it rounded.
        aspect, coded_aspect = stream.sample_aspect_ratio, stream.codec_context.sample_aspect_ratio
        is_override = aspect and not math.isclose(aspect, coded_aspect or 1, rel_tol=0.005)
        self._container_aspect = aspect if is_override else None
        self.is_damaged = False
        self._packet_count = 0
        self._end_s_by_stream: dict[int, float] = {}
        # Frame threading stays off: with it, a damaged file loses frames and can pass as intact.
        # A later frame may be larger than the header declares.
        stream.codec_context.options = dict(DECODER_OPTIONS)

    @property
    def pixel_aspect(self) -> Fraction:
        """A pixel's width over its height, in the frames most recently decoded."""
        aspect = self._container_aspect or self.stream.codec_context.sample_aspect_ratio
        return Fraction(1) * (aspect or 1)

    def get_time_s(self, frame: av.VideoFrame, index: int) -> float | None:
        """Return the timestamp of `frame`, the `index`th decoded, or None if it has none."""
        if self._is_raw:
            return float(index / self.rate_hz) if self.is_timed else None
        if frame.best_effort_timestamp is None or not frame.time_base:
            return None
        return float(frame.best_effort_timestamp * frame.time_base)

    def decode_frames(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux():
                timestamp, index = packet.pts or packet.dts or 0, packet.stream_index
                end_s = float((timestamp + (packet.duration or 0)) * (packet.time_base or 0))
                self._end_s_by_stream[index] = max(end_s, self._end_s_by_stream.get(index, end_s))
                if index == self.stream.index and packet.size:
                    self._packet_count += 1
                    self.is_damaged |= packet.is_corrupt
                    yield from self._decode_packet(packet)
        except av.InvalidDataError, av.EOFError:
            self.is_damaged = True
        yield from self._decode_packet(None)

    def _decode_packet(self, packet: av.Packet[Any] | None) -> list[av.VideoFrame]:
        try:
            frames = self.stream.decode(packet)
        except av.FFmpegError:
            self.is_damaged = True
            return []
        self.is_damaged |= any(frame.decode_error_flags for frame in frames)
        return [*map(to_planar_frame, frames)] if self.stream.cctx.is_hwaccel else frames

    def is_truncated(self) -> bool:
        """Return whether the packets ended before the duration that the header declares.

        Durations are compared, because a trimmed file has fewer packets than it declares.
        """
        stream, format_name = self.stream, self._container.format.name
        end_s = self._end_s_by_stream.get(stream.index, 0)
        if format_name == "mpegts":  # it declares no duration, but has fixed-size packets
            return all((self._container.size or 0) % size for size in (188, 192, 204))
        if format_name.startswith(("matroska", "flv", "asf")):
            # These declare one duration, which may be that of the audio.
            declared_s = (self._container.duration or 0) / av.time_base
            end_s = max(self._end_s_by_stream.values(), default=0)
        elif self._packet_count < stream.frames:
            ticks = stream.frames if format_name == "avi" else stream.duration or 0
            declared_s = float((ticks + (stream.start_time or 0)) * (stream.time_base or 0))
        else:
            return False
        return bool(end_s + 1 / self.rate_hz + _TOLERANCE_S < declared_s)


class _Timeline:
    """Converts timestamps to seconds since the first frame."""

    def __init__(self, rate_hz: Fraction) -> None:
        self._interval_s = self._step_s = float(1 / rate_hz)
        self._origin_s: float | None = None
        self._time_s = 0.0

    def add_timestamp(self, timestamp_s: float | None) -> tuple[float | None, bool]:
        """Return the next frame's time, and whether it leaps forward from the previous frame's.

        Where timestamps restart, as in concatenated clips, time continues after one interval.
        """
        if timestamp_s is None:
            return None, False
        if self._origin_s is None:
            self._origin_s = timestamp_s
        elif timestamp_s - self._origin_s < self._time_s - _TOLERANCE_S:
            self._origin_s = timestamp_s - self._time_s - self._interval_s
        step_s = max(timestamp_s - self._origin_s - self._time_s, 0)
        is_leap = step_s > max(MIN_LEAP_S, MIN_LEAP_RATIO * max(self._step_s, self._interval_s))
        self._time_s, self._step_s = self._time_s + step_s, step_s
        return round(self._time_s, 6), is_leap
