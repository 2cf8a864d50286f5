import io
import threading
import time
from contextlib import ExitStack, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

import av
import numpy as np
import pytest

from masthead.sources import capture, live


@pytest.fixture
def fast_reconnect(monkeypatch):
    monkeypatch.setattr(live, "LOST_TIMEOUT_S", 1.0)
    monkeypatch.setattr(live, "LOST_FRAME_INTERVAL_S", 0.1)
    monkeypatch.setattr(capture, "RETRY_INTERVAL_S", 0.1)


@pytest.fixture
def serve_camera():
    with ExitStack() as stack:

        def start_server(chunks, content_type="video/mp2t", tls_context=None):
            """Return a loopback server that streams `chunks` in a loop, and lists its requests."""

            class Handler(BaseHTTPRequestHandler):
                def do_GET(self):
                    server.paths.append(self.path)
                    with suppress(OSError):
                        self.send_response(200)
                        self.send_header("Content-Type", content_type)
                        self.end_headers()
                        for chunk in cycle(chunks):
                            self.wfile.write(chunk)
                            time.sleep(0.04)

            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.paths = []
            if tls_context:
                server.socket = tls_context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start_server


@pytest.fixture
def serve_jpegs(serve_camera):
    def start_server(jpegs, tls_context=None):
        parts = [b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg for jpeg in jpegs]
        return serve_camera(parts, "multipart/x-mixed-replace; boundary=frame", tls_context)

    return start_server


@pytest.fixture(scope="session")
def encode_interlaced():
    def encode_fields(fields, pixel_aspect=None, pixel_format="yuv420p"):
        """Return MPEG-TS with one interlaced frame for each two full-height RGB `fields`."""
        with av.open(buffer := io.BytesIO(), "w", "mpegts") as container:
            options = {"flags": "+ildct+ilme", "crf": "18", "g": "5", "bf": "0"}
            stream = container.add_stream("libx264", 25, options)
            stream.cctx.height, stream.cctx.width = fields[0].shape[:2]
            stream.cctx.pix_fmt = pixel_format
            if pixel_aspect:
                stream.cctx.sample_aspect_ratio = Fraction(pixel_aspect)
            for index in range(0, len(fields), 2):
                frame = weave_fields(fields[index : index + 2], pixel_format)
                frame.pts = index // 2
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return buffer.getvalue()

    return encode_fields


def weave_fields(images, pixel_format):
    """Return a frame whose rows alternate between two `images`, in the chroma planes too."""
    frame = av.VideoFrame(*images[0].shape[1::-1], pixel_format)
    for parity, image in enumerate(images):
        field = av.VideoFrame.from_ndarray(image[parity::2].copy(), "rgb24")
        for source, target in zip(
            field.reformat(format=pixel_format).planes, frame.planes, strict=True
        ):
            rows, woven = (
                np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
                for plane in (source, target)
            )
            width = min(rows.shape[1], woven.shape[1])
            woven[parity::2, :width] = rows[:, :width]
    return frame
