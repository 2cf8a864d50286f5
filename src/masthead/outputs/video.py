"""Writes fragmented MP4, which stays playable if the process is killed."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.file_io import attach_path_to_errors

_TIME_BASE = Fraction(1, 90_000)
# One-second fragments, each with its own index.
_MUXER_OPTIONS = {"movflags": "delay_moov", "frag_duration": "1000000", "flush_packets": "1"}
# Half the CPU time of "superfast". The two parameters keep the file at a similar size.
_FAST_ENCODER_OPTIONS = {"preset": "ultrafast", "x264-params": "cabac=1:deblock=1"}
# From RGB and a constant to U and V, for BT.601 in limited range.
_CHROMA_MATRIX = np.array([[-0.1482, -0.2910, 0.4392, 128], [0.4392, -0.3678, -0.0714, 128]])


class VideoWriter:
    """Encodes images to `path` as H.264, at a variable frame rate that is nominally `rate_hz`.

    With `is_fast`, encoding takes less time and keeps less detail.
    """

    def __init__(
        self,
        path: Path,
        width: int,
        height: int,
        rate_hz: Fraction,
        crf: int = 23,
        *,
        is_fast: bool = False,
    ) -> None:
        self._path, self._is_fast = path, is_fast
        self._container = av.open(f"file:{path}", "w", options=_MUXER_OPTIONS)
        options = _FAST_ENCODER_OPTIONS if is_fast else {"preset": "superfast"}
        self._stream = self._container.add_stream(
            "libx264", rate_hz.limit_denominator(1001), options | {"crf": str(crf)}
        )
        encoder = self._stream.codec_context
        # 4:2:0, which every player supports, needs even dimensions.
        encoder.width, encoder.height = width + width % 2, height + height % 2
        encoder.pix_fmt = "yuv420p"
        encoder.time_base = _TIME_BASE
        # Players would otherwise guess the matrix from the size, and shift the lights' colours.
        encoder.colorspace = 6  # BT.601, which the conversion uses
        self._frame_duration = round(1 / rate_hz / _TIME_BASE)
        self._pts = -self._frame_duration

    def write(self, image: ImageArray, time_s: float | None) -> None:
        """Append `image` at `time_s`, or one frame later if that is None or does not increase."""
        pts = -1 if time_s is None else round(time_s / _TIME_BASE)
        self._pts = pts if pts > max(self._pts, -1) else self._pts + self._frame_duration
        encoder = self._stream.codec_context
        if self._is_fast and image.shape[:2] == (encoder.height, encoder.width):
            frame = _convert_to_yuv420(image)
        else:  # the encoder converts it, and scales it if necessary
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
        frame.pts, frame.time_base = self._pts, _TIME_BASE
        with attach_path_to_errors(self._path):
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with attach_path_to_errors(self._path), self._container:
            self._container.mux(self._stream.encode())


def _convert_to_yuv420(image: ImageArray) -> av.VideoFrame:
    """Return `image`, whose sides are even, as a 4:2:0 frame. FFmpeg takes twice as long."""
    height, width = image.shape[:2]
    planes: Array = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
    # That takes the chroma of one pixel in four, so a thin line could lose its color.
    halved = cv2.resize(image, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    planes[height:] = np.reshape(cv2.split(cv2.transform(halved, _CHROMA_MATRIX)), (-1, width))
    return av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
