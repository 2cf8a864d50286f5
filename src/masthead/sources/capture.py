"""Keeps a camera connected and queues its compressed packets. Nothing here decodes."""

import errno
import io
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from masthead.errors import InputError
from masthead.sources.camera_urls import redact_source, to_ffmpeg_input, validate_camera_url
from masthead.sources.frame_conversion import DECODER_OPTIONS, OVERSIZED_MESSAGE, is_oversized
from masthead.sources.hardware_decoding import create_accelerator
from masthead.sources.tls import (
    diagnose_certificate,
    get_tls_options,
    is_tls_url,
    open_pinned_tunnel,
)
from masthead.sources.videos import has_timestamps

RETRY_INTERVAL_S = 1.0
# The largest fraction by which a camera's clock may run slow.
MAX_CLOCK_DRIFT = 0.01
# Packets that stay this late are queued in the network, and only reconnecting discards them.
MAX_LATENCY_S = 3.0
MAX_QUEUE_BYTES = 100_000_000
OPEN_TIMEOUT_S, READ_TIMEOUT_S = 10.0, 5.0
_NETWORK_OPTIONS = DECODER_OPTIONS | {
    "rtsp_transport": "tcp",  # lost UDP packets would corrupt the image
    "allowed_media_types": "video",
    "protocol_whitelist": "http,https,tcp,tls,crypto,rtp",  # a playlist must not open a file
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
_logger = logging.getLogger(__name__)


class Clock:
    """Returns monotonic seconds since its creation, rounded to the millisecond."""

    def __init__(self) -> None:
        self.start_utc_s, self._start_s = round(time.time(), 3), time.monotonic()

    def __call__(self) -> float:
        return round(time.monotonic() - self._start_s, 3)


@dataclass(eq=False)
class Connection:
    """The state needed to decode and record a connection's packets, even after it closes."""

    decoder: av.VideoCodecContext
    template: VideoStream
    rate_hz: Fraction
    # From packet timestamps to the `Clock`: the minimum delay observed, which excludes jitter.
    offset_s: float = math.inf


class Packet(NamedTuple):
    """One compressed frame."""

    connection: Connection
    data: bytes
    timestamp_ms: int  # on the camera's clock, but continuing across connections
    is_keyframe: bool


class Capture:
    """Reads `source` on a background thread, and reconnects until it is closed.

    With `certificate_sha256`, a TLS camera must have that certificate, whoever signed it.
    `device` is the hardware decoder that each connection is set up for. `on_packets` receives
    every packet on arrival, on the background thread, and must not block.
    """

    def __init__(
        self,
        source: str,
        clock: Clock,
        certificate_sha256: str | None = None,
        device: str | None = None,
        on_packets: Callable[[Sequence[Packet]], None] | None = None,
    ) -> None:
        validate_camera_url(source)
        self._on_packets, self._max_timestamp_ms = on_packets, -1
        self._certificate_sha256, self._device = certificate_sha256, device
        self.name, self._source, self._clock = redact_source(source), source, clock
        self.overflow_count = 0
        self._packets: deque[Packet] = deque()
        self._queued_bytes = 0
        self._condition = threading.Condition()
        self._closed = threading.Event()
        self._fatal_error: InputError | None = None
        self._thread = threading.Thread(target=self._run_connection_loop, daemon=True)
        self._thread.start()

    def pop_packets(self, timeout_s: float) -> list[Packet]:
        """Return all queued packets, waiting up to `timeout_s` for the first.

        Raise InputError if the source has a fault that reconnecting cannot fix.
        """
        with self._condition:
            self._condition.wait_for(lambda: self._packets or self._fatal_error, timeout_s)
            if self._fatal_error:
                raise self._fatal_error
            packets, self._queued_bytes = list(self._packets), 0
            self._packets.clear()
        return packets

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)

    def _run_connection_loop(self) -> None:
        previous_cause = None
        while not self._closed.is_set():
            try:
                with _open_camera(
                    self._source, self._certificate_sha256, self._device
                ) as container:
                    cause = self._read_packets(container)
            except av.ExitError, TimeoutError:
                cause = "no answer"
            except (OSError, av.FFmpegError) as error:
                cause = error.strerror or "failed"  # str(error) contains the URL's password
            except ValueError:
                cause = "its video is of an unknown kind"
            except InputError as error:
                with self._condition:
                    self._fatal_error = error
                    self._condition.notify()
                return
            if cause != previous_cause and not self._closed.is_set():
                _logger.warning("%s: %s; trying again", self.name, cause)
            previous_cause = cause
            self._closed.wait(RETRY_INTERVAL_S)

    def _read_packets(self, container: InputContainer) -> str:
        """Queue the packets of `container`, and return the reason why reading stopped."""
        if not container.streams.video:
            return "sends no video"
        stream, format_name = container.streams.video[0], container.format.name
        is_finite = (container.duration or 0) > av.time_base and format_name not in ("hls", "rtsp")
        if is_finite and (container.size or 0) > 0:
            raise InputError(self.name, "this is a video file, not a live camera: download it")
        if is_oversized(stream.cctx.width, stream.cctx.height, None):
            return f"its frames are {OVERSIZED_MESSAGE}"
        # A later frame may be larger than the first.
        stream.codec_context.options = dict(DECODER_OPTIONS)
        template = av.open(io.BytesIO(), "w", "matroska").add_stream_from_template(stream, True)
        rate_hz = Fraction(1) * (stream.average_rate or stream.guessed_rate or 25)
        connection = Connection(stream.codec_context, template, min(rate_hz, Fraction(60)))
        normalizer = _TimestampNormalizer(is_timed=has_timestamps(container))
        previous_s = last_punctual_s = self._clock()
        first_timestamp_ms = self._max_timestamp_ms + 1
        for packet in container.demux(stream):
            if self._closed.is_set():
                break
            if not packet.size:
                continue
            now_s = self._clock()
            timestamp_ms = first_timestamp_ms + normalizer.compute_timestamp_ms(packet, now_s)
            self._max_timestamp_ms = max(self._max_timestamp_ms, timestamp_ms)
            delay_s = now_s - timestamp_ms / 1000
            drift_s = MAX_CLOCK_DRIFT * (now_s - previous_s)
            connection.offset_s = min(connection.offset_s + drift_s, delay_s)
            previous_s = now_s
            if delay_s - connection.offset_s < MAX_LATENCY_S:
                last_punctual_s = now_s
            elif now_s - last_punctual_s > MAX_LATENCY_S and format_name != "hls":
                return "its frames arrive too late"
            self._queue_packet(Packet(connection, bytes(packet), timestamp_ms, packet.is_keyframe))
        return "the stream ended"

    def _queue_packet(self, packet: Packet) -> None:
        if self._on_packets:  # first, so that a packet is recorded before its frame's report
            self._on_packets([packet])
        with self._condition:
            self._packets.append(packet)
            self._queued_bytes += len(packet.data)
            while self._queued_bytes > MAX_QUEUE_BYTES:  # the consumer has stalled
                self._queued_bytes -= len(self._packets.popleft().data)
                self.overflow_count += 1
            self._condition.notify()


@contextmanager
def _open_camera(
    source: str, certificate_sha256: str | None, device: str | None
) -> Iterator[InputContainer]:
    address, device_options = to_ffmpeg_input(source)
    open_input = partial(av.open, mode="r", hwaccel=create_accelerator(device))
    with ExitStack() as stack:
        if device_options is not None:
            yield stack.enter_context(open_input(address, format="v4l2", options=device_options))
            return
        if certificate_sha256 and is_tls_url(address):
            address = stack.enter_context(open_pinned_tunnel(address, certificate_sha256))
        timeouts_s = OPEN_TIMEOUT_S, READ_TIMEOUT_S
        try:
            container = open_input(
                address, options=_NETWORK_OPTIONS | get_tls_options(), timeout=timeouts_s
            )
        except OSError as error:
            # FFmpeg reports every TLS failure as an input/output error.
            is_tls_failure = error.errno == errno.EIO and is_tls_url(address)
            if is_tls_failure and (cause := diagnose_certificate(address)):
                raise OSError(errno.EPROTO, cause) from error
            raise
        yield stack.enter_context(container)


class _TimestampNormalizer:
    """Removes jumps from a camera's timestamps, and uses arrival times where there are none."""

    def __init__(self, *, is_timed: bool) -> None:
        self._is_timed = is_timed
        self._shift_ms: int | None = None
        self._last_timestamp_ms, self._last_arrival_s = -1, math.nan

    def compute_timestamp_ms(self, packet: av.Packet[VideoStream], now_s: float) -> int:
        """Return the timestamp of `packet`, which arrived at `now_s`. The first is 0."""
        elapsed_s = now_s - self._last_arrival_s
        elapsed_ms = 0 if math.isnan(elapsed_s) else round(1000 * elapsed_s)
        timestamp_ms = self._last_timestamp_ms + max(elapsed_ms, 1)
        if self._is_timed and packet.pts is not None and packet.time_base:
            reported_ms = round(1000 * packet.pts * packet.time_base)
            step_ms = reported_ms + (self._shift_ms or 0) - self._last_timestamp_ms
            # B-frames arrive slightly out of presentation order.
            if self._shift_ms is None or not step_ms or not -1000 < step_ms < elapsed_ms + 5000:
                self._shift_ms = timestamp_ms - reported_ms
            timestamp_ms = reported_ms + self._shift_ms
        elif self._last_timestamp_ms < 0:
            # FFmpeg counts RTP time from the first packet, but gives that packet no pts.
            self._shift_ms = 0
        self._last_timestamp_ms = max(timestamp_ms, self._last_timestamp_ms)
        self._last_arrival_s = now_s
        return timestamp_ms
