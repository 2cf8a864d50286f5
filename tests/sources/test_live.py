import io
import time
from contextlib import closing
from itertools import count, pairwise
from queue import SimpleQueue

import pytest
from PIL import Image

from masthead.sources.capture import Clock
from masthead.sources.live import LiveCamera


def encode_jpeg(side_px):
    """Return a small JPEG whose header declares `side_px` by `side_px` pixels."""
    Image.new("L", (64, 64), 90).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue().replace(b"\x08\0\x40\0\x40", b"\x08" + 2 * side_px.to_bytes(2))


@pytest.mark.usefixtures("fast_reconnect")
@pytest.mark.parametrize("sides_px", [[8_000], [15_000], [64] * 20 + [15_000] * 500])
def test_oversized_frames_leave_the_camera_lost_and_name_the_limit(serve_jpegs, caplog, sides_px):
    jpegs = {side_px: encode_jpeg(side_px) for side_px in set(sides_px)}
    if 8_000 in jpegs:  # this size is within FFmpeg's limit, so it needs real data
        Image.new("L", (8_000, 8_000)).save(buffer := io.BytesIO(), "JPEG")
        jpegs[8_000] = buffer.getvalue()
    server = serve_jpegs([jpegs[side_px] for side_px in sides_px])
    deadline_s = time.monotonic() + 30
    with closing(LiveCamera(f"http://127.0.0.1:{server.server_port}/", Clock())) as camera:
        for frame in camera.iter_frames():
            assert frame.lost or frame.load().shape == (64, 64, 3)
            assert time.monotonic() < deadline_s
            if frame.lost and "over 50 megapixels" in caplog.text:
                break


@pytest.mark.usefixtures("fast_reconnect")
def test_packets_are_delivered_in_order_while_no_frame_is_requested(serve_jpegs):
    """A stalled analysis must not hold video back from the recorder."""
    server, batches = serve_jpegs([encode_jpeg(64)]), SimpleQueue()

    def receive_packets(packets):
        batches.put(packets)
        if next(packet_numbers) == 3:
            raise ConnectionResetError  # makes the capture thread reconnect

    packet_numbers = count(1)
    with closing(LiveCamera(f"http://127.0.0.1:{server.server_port}/", Clock(), receive_packets)):
        packets = [packet for _ in range(5) for packet in batches.get(timeout=30)]
    assert packets[0].connection is not packets[-1].connection
    assert all(a.timestamp_ms < b.timestamp_ms for a, b in pairwise(packets))
