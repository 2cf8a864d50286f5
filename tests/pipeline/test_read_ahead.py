from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from masthead import Lookout
from masthead.pipeline import execution, file_runner
from masthead.sources.frame import Frame


@pytest.mark.parametrize(
    ("size_px", "expected_count"), [((640, 360), 28), ((1920, 1080), 28), ((3840, 2160), 7)]
)
def test_fewer_large_frames_are_held_in_memory(tmp_path, monkeypatch, size_px, expected_count):
    image = np.full((90, 160, 3), 180, np.uint8)
    frame = Frame("video", lambda: image, rate_hz=Fraction(30), pixel_count=np.prod(size_px))
    decoded_indices = []

    def read_frames(*_, **__):
        for index in range(100):
            decoded_indices.append(index)
            yield replace(frame, index=index, time_s=index / 30)

    monkeypatch.setattr(file_runner, "read_frames", read_frames)
    monkeypatch.setattr(execution, "count_workers", lambda: 2)
    (path := tmp_path / "video.mp4").touch()
    reports = Lookout().watch(path)
    next(reports)
    reports.close()
    assert decoded_indices[-1] == expected_count
