"""Yields a live camera's newest frame, or a placeholder while the camera is lost."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import count
from typing import Any

import av
import numpy as np

from masthead.arrays import ImageArray
from masthead.sources.capture import Capture, Clock, Connection, Packet
from masthead.sources.frame import Frame
from masthead.sources.frame_conversion import (
    OVERSIZED_MESSAGE,
    is_oversized,
    to_display_image,
    to_display_luma,
)
from masthead.sources.hardware_decoding import to_planar_frame

# The timeout after which a camera is lost, and the interval between placeholder frames.
LOST_TIMEOUT_S, LOST_FRAME_INTERVAL_S = 5.0, 1.0
# After a flush, a decoder with B-frames needs several packets before it outputs a frame.
_MIN_SKIPPED_PACKETS = 9
_logger = logging.getLogger(__name__)


def create_blank_image() -> ImageArray:
    """Return the black image of a frame whose camera is lost."""
    return np.zeros((360, 640, 3), np.uint8)


class LiveCamera:
    """Decodes `source` on demand. `on_packets` receives every packet on arrival, as in Capture."""

    def __init__(
        self,
        source: str,
        clock: Clock,
        on_packets: Callable[[Sequence[Packet]], None] | None = None,
        certificate_sha256: str | None = None,
        device: str | None = None,
    ) -> None:
        self._capture = Capture(source, clock, certificate_sha256, device, on_packets)
        self._clock = clock
        self.name = self._capture.name
        self.timestamp_ms: int | None = None  # the packet timestamp of the last frame yielded
        self._connection: Connection | None = None
        self._received_count = 0
        self._pixel_aspect: Fraction | None = None
        self._undecodable_since_s: float | None = None
        self._has_warned = False

    def iter_frames(self) -> Iterator[Frame]:
        """Yield the newest frame on each request, without end."""
        deadline_s, time_s, previous_count = self._clock() + LOST_TIMEOUT_S, -1.0, 0
        for index in count():
            decoded, dropped_count = self._wait_for_frame(deadline_s), 0
            if decoded and self._connection:
                self.timestamp_ms = decoded.pts or 0
                capture_s = min(self.timestamp_ms / 1000 + self._connection.offset_s, self._clock())
                deadline_s = self._clock() + LOST_TIMEOUT_S
                packet_count = self._received_count + self._capture.overflow_count
                dropped_count = max(packet_count - previous_count - 1, 0)
                previous_count = packet_count
            else:
                self.timestamp_ms, capture_s = None, self._clock()
                deadline_s = capture_s + LOST_FRAME_INTERVAL_S
            time_s = round(max(capture_s, time_s + 0.001, 0), 3)
            yield Frame(
                self.name,
                partial(to_display_image, decoded, self._pixel_aspect)
                if decoded
                else create_blank_image,
                index,
                time_s,
                self._connection.rate_hz if self._connection else Fraction(1),
                live=True,
                lost=not decoded,
                utc_s=round(self._clock.start_utc_s + time_s, 3),
                dropped=dropped_count,
                load_luma=decoded and partial(to_display_luma, decoded, self._pixel_aspect),
            )

    def _wait_for_frame(self, deadline_s: float) -> av.VideoFrame | None:
        while True:
            packets = self._capture.pop_packets(max(deadline_s - self._clock(), 0))
            self._received_count += len(packets)
            decoded = self._decode_newest_frame(packets)
            if decoded:
                self._undecodable_since_s, self._has_warned = None, False
            elif any(packet.is_keyframe for packet in packets):
                self._warn_if_undecodable()
            if decoded or self._clock() >= deadline_s:
                return decoded

    def _warn_if_undecodable(self) -> None:
        """Log the cause once, when key frames have given no image for `LOST_TIMEOUT_S`."""
        if self._undecodable_since_s is None:
            self._undecodable_since_s = self._clock()
        if self._clock() - self._undecodable_since_s >= LOST_TIMEOUT_S and not self._has_warned:
            self._has_warned = True
            _logger.warning("%s: its frames are damaged, or %s", self.name, OVERSIZED_MESSAGE)

    def _decode_newest_frame(self, packets: list[Packet]) -> av.VideoFrame | None:
        """Return the last frame in `packets`, decoding from the last key frame to bound the lag."""
        if not packets:
            return None
        connection = packets[-1].connection
        packets = [packet for packet in packets if packet.connection is connection]
        start = max(
            (index for index, packet in enumerate(packets) if packet.is_keyframe), default=0
        )
        if connection.decoder.has_b_frames and start < _MIN_SKIPPED_PACKETS:
            start = 0
        if start:
            connection.decoder.flush_buffers()
        self._connection, newest = connection, None
        for packet in packets[start:]:
            # If no packet decodes, whatever the exception, the camera becomes lost.
            with suppress(Exception):
                for decoded in connection.decoder.decode(to_av_packet(packet)):
                    aspect = Fraction(1) * (connection.decoder.sample_aspect_ratio or 1)
                    if not is_oversized(decoded.width, decoded.height, aspect):
                        newest, self._pixel_aspect = decoded, aspect
        return to_planar_frame(newest) if newest and connection.decoder.is_hwaccel else newest

    def close(self) -> None:
        self._capture.close()


def to_av_packet(packet: Packet) -> av.Packet[Any]:
    """Return a copy of `packet` for FFmpeg, with a time base of one millisecond."""
    av_packet = av.Packet(len(packet.data))  # this allocates the padding that decoders require
    av_packet.update(packet.data)
    av_packet.pts, av_packet.time_base = packet.timestamp_ms, Fraction(1, 1000)
    av_packet.is_keyframe = packet.is_keyframe
    return av_packet
