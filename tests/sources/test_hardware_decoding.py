import socket
from contextlib import closing

import av
import numpy as np
import pytest

from masthead.config.settings import Settings
from masthead.sources import capture, videos
from masthead.sources.frame_conversion import to_display_image
from masthead.sources.hardware_decoding import to_planar_frame


def test_device_frame_gives_the_software_decoders_image(port_side, write_video, tmp_path):
    video = write_video(tmp_path / "a.mp4", [port_side] * 2, rotation_deg=90)
    with av.open(video) as container:
        *_, expected = container.decode(video=0)
    frame = to_planar_frame(expected.reformat(format="nv12"))
    assert np.array_equal(to_display_image(frame), to_display_image(expected))
    assert frame.best_effort_timestamp == expected.best_effort_timestamp > 0


def test_absent_decoder_is_a_usage_error(run_command, image_file):
    result = run_command("watch", image_file, "--decoder", "abacus")
    assert result.exit_code == 2
    assert "no hardware decoder 'abacus'; those present are: " in result.stderr


@pytest.fixture
def requested_devices(monkeypatch):
    """The decoder that each source is opened with. The CPU then decodes."""
    devices = []
    for module in (capture, videos):
        monkeypatch.setattr(module, "create_accelerator", devices.append)
    return devices


def test_decoder_is_requested_for_a_video(
    lookout, port_side, write_video, tmp_path, requested_devices
):
    watcher = lookout.with_settings(Settings().with_changes(video={"decoder": "cuda"}))
    assert len(list(watcher.watch(write_video(tmp_path / "a.mp4", [port_side])))) == 1
    assert requested_devices == ["cuda"]


def test_decoder_is_requested_for_a_camera(lookout, requested_devices, monkeypatch):
    monkeypatch.setattr("masthead.sources.live.LOST_TIMEOUT_S", 0.3)
    watcher = lookout.with_settings(Settings().with_changes(video={"decoder": "cuda"}))
    with socket.socket() as port:  # bound but not listening, so the connection is refused
        port.bind(("127.0.0.1", 0))
        with closing(watcher.watch(f"rtsp://127.0.0.1:{port.getsockname()[1]}")) as reports:
            assert next(reports).health == "lost"
    assert set(requested_devices) == {"cuda"}
