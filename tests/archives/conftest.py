import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest


@pytest.fixture(scope="session")
def clip(tmp_path_factory, write_video, draw_lights):
    """2.5 s of a vessel's lights, which cross the middle of the image from left to right."""
    images = [
        draw_lights([("W", 100 + 10 * i, 110), ("R", 130 + 10 * i, 150)], radius=4)
        for i in range(25)
    ]
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mkv", images)


@pytest.fixture
def create_archive(tmp_path, clip):
    def create_archive(video_count):
        (directory := tmp_path / "archive").mkdir()
        for index in range(video_count):
            shutil.copy(clip, directory / f"{index}.mkv")
        return directory

    return create_archive


@pytest.fixture
def start_scan():
    with ExitStack() as stack:

        def start_scan(*arguments):
            command = [sys.executable, "-c", "from masthead.cli.main import app; app()", "scan"]
            process = subprocess.Popen(
                [*command, *map(str, arguments)], stderr=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start_scan


@pytest.fixture(scope="session")
def wait_for_reader():
    """A function that returns the first of `list_processes()` to open a file in `directory`."""

    def wait_for_reader(list_processes, directory):
        deadline_s = time.monotonic() + 90
        while time.monotonic() < deadline_s:
            for process in list_processes():
                with suppress(psutil.Error):
                    if any(file.path.startswith(f"{directory}/") for file in process.open_files()):
                        return process
            time.sleep(0.02)
        pytest.fail(f"no process opened a file in {directory}")

    return wait_for_reader
