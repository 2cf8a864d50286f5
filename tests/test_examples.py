import runpy
import sys
from pathlib import Path

import numpy as np
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"


def run_example(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_opencv_loop_prints_alarm_for_red_sidelight(
    monkeypatch, capsys, draw_lights, write_video, tmp_path
):
    images = [
        draw_lights([("W", 330 - size, 200 - size), ("R", 330, 200)]) for size in range(30, 90, 3)
    ]
    video = write_video(tmp_path / "near.mp4", images, range(0, 10_000, 500))
    run_example(monkeypatch, "opencv_capture.py", video)
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("7.0 s: Risk of collision: contact 1")
    assert "Give way (Rule 15)" in line


def test_supervision_conversion_keeps_boxes_and_ids(monkeypatch, lookout, image_file, tmp_path):
    example = run_example(monkeypatch, "to_supervision.py", image_file, tmp_path / "out.png")
    (contact,), detections = lookout.look(image_file).contacts, example["detections"]
    assert detections.xyxy.tolist() == [list(contact.box)]
    assert (detections.tracker_id.tolist(), detections["class_name"].tolist()) == ([1], ["vessel"])
    assert not np.array_equal(Image.open(tmp_path / "out.png"), Image.open(image_file))
    assert len(example["to_detections"](lookout.look(np.zeros((64, 64), np.uint8)))) == 0
