import json
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image


def test_tables_are_printed_and_plots_saved(run_command, yolo_directory, tmp_path):
    result = run_command("evaluate", yolo_directory, yolo_directory, "--out", tmp_path / "out")
    assert ["barge", "2"] in [line.split()[:2] for line in result.stdout.splitlines()]
    for directory in ("blocks", "blocks-2"):
        for name in ("pr_curves", "f1_curves", "confusion_matrix"):
            with Image.open(tmp_path / "out" / directory / f"{name}.png") as image:
                assert np.ptp(image.convert("L")) > 200


def test_json_has_the_released_keys(run_command, yolo_directory):
    (row,) = run_command("evaluate", yolo_directory, "--json").rows
    assert list(row) == [
        *("set", "pictures", "any-vessel AP50", "precision", "recall", "mAP50", "mAP50-95"),
        *("mean precision", "mean recall", "mean F1", "AP50 barge", "AP50 tug"),
        *("type named", "named type right", "best score", "any vessel", "classes", "sizes"),
    ]
    columns = ["objects", "precision", "recall", "F1"]
    assert list(row["any vessel"]["all"]) == [*columns, "AP50", "AP50-95"]
    assert list(row["classes"]["tug"]) == [*columns, "AP50", "AP50-95"]
    assert list(row["sizes"]["all"]) == [*columns, "mAP50", "mAP50-95"]
    assert (row["classes"]["tug"]["objects"], list(row["sizes"])) == (1, ["all", "medium"])


def test_custom_model_is_scored_only_on_the_val_split(run_command, yolo_directory):
    (yolo_directory / "data.yaml").write_text("train: images/train\nnames: [barge, tug]\n")
    model_path = files("masthead.inference") / "weights/hull.onnx"
    assert run_command("evaluate", yolo_directory, "--json").rows[0]["pictures"] == 3
    assert (
        run_command("evaluate", yolo_directory, "--json", "--hull-model", model_path).rows[0][
            "pictures"
        ]
        == 1
    )


@pytest.mark.parametrize("label_format", ["rotated coco", "yolo with score"])
def test_label_of_the_reported_box_scores_100(
    run_command, lookout, draw_lights, tmp_path, label_format
):
    image = draw_lights([("R", 240, 100), ("W", 240, 140), ("R", 240, 180)], size=(480, 320))
    Image.fromarray(image).save(tmp_path / "0.png")
    x1, y1, x2, y2 = lookout.look(image).contacts[0].box
    x, y, width, height = (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1
    assert height > 2 * width  # so that a box whose rotation is ignored cannot match
    if label_format == "rotated coco":
        bbox = [x - height / 2, y - width / 2, height, width]
        annotation = {"image_id": 1, "category_id": 1, "bbox": bbox}
        document = {
            "images": [{"id": 1, "file_name": "0.png", "width": 480, "height": 320}],
            "categories": [{"id": 1, "name": "vessel"}],
            "annotations": [annotation | {"attributes": {"rotation": 90.0}}],
        }
        (tmp_path / "instances_default.json").write_text(json.dumps(document))
    else:
        (tmp_path / "classes.txt").write_text("vessel\n")
        (tmp_path / "0.txt").write_text(f"0 {x / 480} {y / 320} {width / 480} {height / 320} 0.87")
    assert run_command("evaluate", tmp_path, "--json").rows[0]["any-vessel AP50"] == 100
