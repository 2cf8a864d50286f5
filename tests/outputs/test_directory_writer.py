import json
import shutil
from contextlib import closing
from fractions import Fraction

import av
import pytest

from masthead import Report, Sighting
from masthead.outputs import directory_writer
from masthead.outputs.directory_writer import DirectoryWriter
from masthead.sources.frame import Frame


@pytest.fixture
def write_frames(port_side):
    def write_frames(writer, indices):
        for index in indices:
            frame = Frame("rtsp://camera", None, index, index / 5, Fraction(5), live=True)
            fields = {"width": 480, "height": 320, "lights": [], "contacts": []}
            report = Report(source=frame.source, frame=index, time_s=frame.time_s, **fields)
            writer.write(Sighting(frame, port_side, report))

    return write_frames


def read_indices(directory):
    lines = (directory / "reports.jsonl").read_text().splitlines()
    return [json.loads(line)["frame"] for line in lines]


@pytest.mark.parametrize(("is_live", "expected"), [(True, [0, 1, 4, 5]), (False, [0, 1])])
def test_only_live_output_resumes_after_a_full_disk(
    write_frames, limit_file_size, tmp_path, monkeypatch, is_live, expected
):
    monkeypatch.setattr(directory_writer, "RETRY_S", 0)
    errors = []
    with closing(DirectoryWriter(tmp_path, errors.append, is_live=is_live)) as writer:
        write_frames(writer, [0, 1])
        with limit_file_size(1):
            write_frames(writer, [2, 3])
        assert writer.fault == "File too large"
        write_frames(writer, [4, 5])
        assert (writer.fault is None) == is_live
    assert (read_indices(tmp_path), len(errors)) == (expected, 1)
    if is_live:
        with av.open(str(tmp_path / "camera-2.annotated.mp4")) as video:
            assert len(list(video.decode(video=0))) == 2


def test_live_output_resumes_after_its_directory_is_deleted(write_frames, tmp_path):
    with closing(DirectoryWriter(tmp_path / "out", pytest.fail, is_live=True)) as writer:
        write_frames(writer, [0, 1])
        shutil.rmtree(tmp_path / "out")
        write_frames(writer, [2, 3])
    assert read_indices(tmp_path / "out") == [2, 3]
