"""An IP camera for tests and benchmarks: MediaMTX on loopback, fed a looping clip."""

import io
import json
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import count
from pathlib import Path

import av

from masthead.arrays import ImageArray

PASSWORD = "s3cr#t@sea"


def encode_clip(
    images: Iterable[ImageArray], rate_hz: int, codec: str = "libx264", b_frames: int = 0
) -> bytes:
    """Return `images` as a Matroska video, with a key frame every second."""
    codec_parameters = f"keyint={rate_hz}:bframes={b_frames}:scenecut=0:open-gop=0"
    log_parameter = ":log-level=none" if codec == "libx265" else ""
    options = {
        "preset": "ultrafast",
        "crf": "20",
        f"{codec[3:]}-params": codec_parameters + log_parameter,
    }
    with av.open(clip := io.BytesIO(), "w", "matroska") as container:
        stream = container.add_stream(codec, rate_hz, options)
        for index, image in enumerate(images):
            if not index:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
                stream.cctx.colorspace = 6  # BT.601, which the conversion from RGB uses
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return clip.getvalue()


class RtspCamera:
    """Serves `clip`, from `encode`, at `url` until it is closed. Its config goes in `directory`."""

    def __init__(
        self, directory: Path, clip: bytes, rate_hz: int, **server_settings: object
    ) -> None:
        self._directory, self._clip, self._rate_hz = directory, clip, rate_hz
        self.loop_frame_count: int | None = None  # while set, only that many frames are looped
        # Bound but not listening, so that the port stays reserved while the server is down.
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._port.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._port.getsockname()[1]}"
        self.url = f"rtsp://admin:{PASSWORD}@{self.address}/bow"
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspAddress": self.address,
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"bow": {}},
        }
        (directory / "mediamtx.yml").write_text(json.dumps(settings | server_settings))
        self.start()

    def start(self) -> None:
        """Start the server and the publisher, and wait for the first packet."""
        self._server = subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=self._directory)
        self._is_publishing = threading.Event()
        self._publisher = threading.Thread(target=self._publish_with_retries, daemon=True)
        self._publisher.start()
        if not self._is_publishing.wait(30):
            self.kill_server()
            raise TimeoutError("MediaMTX did not start")

    def suspend_server(self) -> None:
        """Suspend the server, so that its connections stay open and carry no data."""
        self._server.send_signal(signal.SIGSTOP)

    def kill_server(self) -> None:
        """Kill the server, which drops its connections. `start` restarts it on the same port."""
        self._server.kill()
        self._server.wait()
        self._publisher.join()

    def close(self) -> None:
        self.kill_server()
        self._port.close()

    def _publish_with_retries(self) -> None:
        while self._server.poll() is None:
            with suppress(OSError, av.FFmpegError):
                self._publish_clip()
            time.sleep(0.05)

    def _publish_clip(self) -> None:
        address, options = f"rtsp://{self.address}/bow", {"rtsp_transport": "tcp"}
        with (
            av.open(io.BytesIO(self._clip)) as clip,
            av.open(address, "w", "rtsp", options) as output,
        ):
            stream = output.add_stream_from_template(clip.streams.video[0], True)
            packets = [packet for packet in clip.demux() if packet.size]
            self.start_time_s = start_time_s = time.monotonic()
            index = -1
            for packet_count in count():
                index = index + 1 if index + 1 < (self.loop_frame_count or len(packets)) else 0
                packet = av.Packet(bytes(packets[index]))
                clip_pts = round(packets[index].pts * self._rate_hz / 1000)
                packet.pts = packet_count - index + clip_pts
                packet.dts, packet.time_base = packet_count - 3, Fraction(1, self._rate_hz)
                packet.is_keyframe, packet.stream = packets[index].is_keyframe, stream
                time.sleep(max(start_time_s + packet_count / self._rate_hz - time.monotonic(), 0))
                output.mux_one(packet)
                self._is_publishing.set()
