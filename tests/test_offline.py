"""A watch over local files makes no network connection."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

WATCH_SCRIPT = """
import sys
from masthead.cli.main import app
try:
    app()
finally:
    assert "torch" not in sys.modules
    assert sys.modules["openvino_telemetry"] is None
"""


def trace_network_calls(tmp_path, *arguments):
    """Return the IP socket calls of Python with `arguments`, native code and children included."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    log, home = tmp_path / "calls.log", tmp_path / "home"
    home.mkdir()
    # Telemetry disables itself when CI is set, which would hide a regression.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    environment |= {name: os.environ.get(name, "") for name in ("PYTHONPATH", "XDG_CACHE_HOME")}
    strace = ["strace", "-f", "-e", "trace=socket,connect", "-o", log]
    subprocess.run([*strace, sys.executable, *arguments], env=environment, check=True)
    assert not any(home.iterdir())
    return [line for line in log.read_text().splitlines() if "AF_INET" in line]


def test_strace_detects_socket_call(tmp_path):
    assert trace_network_calls(tmp_path, "-c", "import socket; socket.socket()")


def test_watch_opens_no_socket(tmp_path, image_file, write_video, port_side):
    video = write_video(tmp_path / "a.mp4", [port_side] * 3)
    assert not trace_network_calls(
        tmp_path, "-c", WATCH_SCRIPT, "watch", image_file, video, "--out", tmp_path / "out"
    )


def test_local_playlist_cannot_open_a_connection(run_command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = tmp_path / "a.m3u8"
        playlist.write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        assert run_command("watch", playlist).exit_code == 1
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
