import json
import os
import resource
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from masthead import Lookout
from masthead.cli.main import app
from masthead.config.settings import Settings
from masthead.report import Report
from masthead.sources.capture import Connection, Packet
from masthead.sources.frame import Frame
from masthead.storage.recorder import Recorder
from masthead.storage.segments import FrameRecord

LIGHT_COLORS = {"W": (255, 255, 255), "R": (255, 30, 30), "G": (20, 230, 70), "Y": (255, 215, 0)}


def list_releases():
    directory = os.environ.get("MASTHEAD_RELEASED")
    return sorted(path for path in Path(directory).iterdir() if path.is_dir()) if directory else []


@pytest.fixture(scope="session", params=list_releases(), ids=lambda path: path.name)
def released(request):
    """A read-only directory of files that one released version stored."""
    return request.param


def redirect_user_data(tmp_path_factory):
    """Keep a live watch's event log out of the real one. Subprocesses inherit the variables."""
    directory = tmp_path_factory.mktemp("user-data")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            patch.setenv(name, str(directory))
        yield directory


@pytest.fixture(scope="session", autouse=True)
def shared_user_data_directory(tmp_path_factory):
    yield from redirect_user_data(tmp_path_factory)


@pytest.fixture(scope="session", autouse=True)
def redirect_model_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def user_data_directory(tmp_path_factory):
    """Each test has its own, so that it never reads an earlier test's event log."""
    yield from redirect_user_data(tmp_path_factory)


@pytest.fixture(scope="session")
def data_directory():
    directory = os.environ.get("MASTHEAD_DATA")
    if not directory:
        pytest.skip("MASTHEAD_DATA does not name the directory of real data")
    return Path(directory)


@pytest.fixture(scope="session")
def lookout():
    return Lookout()


@pytest.fixture(scope="session")
def draw_lights():
    """Draws lights without the simulator, so that the two cannot share a mistake."""

    def draw_lights(lights, size=(480, 320), radius=6, glow=False):
        image = np.zeros((size[1], size[0], 3), np.uint8)
        for color, x, y in lights:
            cv2.circle(image, (x, y), radius, LIGHT_COLORS[color], cv2.FILLED, cv2.LINE_AA)
        if glow:
            halo = cv2.GaussianBlur(image.astype(float), (0, 0), radius * 1.5) * 2
            noise = np.random.default_rng(0).normal((8, 10, 18), 2, image.shape)
            image = (cv2.GaussianBlur(image, (0, 0), 1) + halo + noise).clip(0, 255)
        return image.astype(np.uint8)

    return draw_lights


@pytest.fixture
def port_side(draw_lights):
    """The lights paper's worked example: a white light above and to one side of a red one."""
    return draw_lights([("W", 210, 110), ("R", 270, 190)])


@pytest.fixture
def image_file(tmp_path, port_side):
    path = tmp_path / "boat.png"
    Image.fromarray(port_side).save(path)
    return path


@pytest.fixture(scope="session")
def write_video():
    def write_video(path, images, times_ms=None, rotation_deg=0, options=None):
        with av.open(str(path), "w", options=options) as container:
            stream = container.add_stream("libx264", 10, {"crf": "18"})
            stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
            stream.codec_context.time_base = Fraction(1, 1000)
            if rotation_deg:
                stream.set_display_rotation(rotation_deg)
            for number, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
                frame.pts = times_ms[number] if times_ms else 100 * number
                frame.time_base = Fraction(1, 1000)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write_video


@pytest.fixture(scope="session")
def run_command():
    def run_command(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        lines = result.stdout.splitlines()
        result.rows = [json.loads(line) for line in lines if line.startswith("{")]
        return result

    return run_command


@pytest.fixture
def limit_file_size(monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # Python would keep half a .pyc file

    @contextmanager
    def limit_file_size(max_bytes):
        """No file can grow past this size."""
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limit_file_size


@pytest.fixture
def yolo_directory(tmp_path):
    """A small YOLO set of pale blocks on blue water."""
    root = tmp_path / "blocks"
    rng = np.random.default_rng(0)
    for split in ("train", "val"):
        (root / "images" / split).mkdir(parents=True)
        (root / "labels" / split).mkdir(parents=True)
        for number in range(3):
            image = rng.normal((40, 80, 130), 6, (120, 200, 3)).astype(np.uint8)
            image[48:72, 60:140] = 220
            Image.fromarray(image).save(root / "images" / split / f"{number}.png")
            (root / "labels" / split / f"{number}.txt").write_text(f"{number % 2} .5 .5 .4 .2\n")
    (root / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [barge, tug]\n")
    return root


@pytest.fixture(scope="session")
def record_clip():
    def record_clip(directory, clip, lines=(), budget_gb=1):
        """Passes a video and a log through the recorder, as if they were live, but at once."""

        def clock():
            return now_s

        clock.start_utc_s, now_s, waiting, settings = 1773525600, 0, list(lines), Settings()
        with av.open(clip) as video, closing(Recorder(directory, budget_gb, clock)) as recorder:
            stream = video.streams.video[0]
            connection = Connection(stream.cctx, stream, Fraction(5))
            for index, packet in enumerate(packet for packet in video.demux() if packet.size):
                now_s = packet.pts / 1000
                recorder.record_packets(
                    [Packet(connection, bytes(packet), packet.pts, packet.is_keyframe)]
                )
                due_lines = [line for line in waiting if line.time_s <= now_s]
                del waiting[: len(due_lines)]
                frame = Frame("camera", None, index, now_s)
                size = {"width": 1, "height": 1, "lights": [], "contacts": []}
                report = Report(source="camera", frame=index, time_s=now_s, **size)
                recorder.record_frame(
                    FrameRecord(frame, due_lines, [], settings, 0.3), packet.pts, report
                )
        return recorder

    return record_clip
