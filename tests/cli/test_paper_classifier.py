import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from masthead.detection.hulls import Hull
from masthead.training.papers.vaa_vtd import direct


@pytest.fixture
def run_paper(run_command):
    return lambda *arguments: run_command("paper", *arguments)


def test_documented_appendix_matches_command_output(run_paper):
    table = run_paper("appendix").stdout
    assert table.count("\n") == 38
    assert table in (Path(__file__).parents[2] / "docs/appendix.md").read_text("utf-8")


def test_appendix_csv_has_a_row_per_class_and_view(run_paper):
    rows = list(csv.DictReader(run_paper("appendix", "--csv").stdout.splitlines()))
    assert len(rows) == 144
    [row] = [row for row in rows if (row["class"], row["view"]) == ("2", "port")]
    assert [name for name, value in row.items() if value == "1"] == ["M1", "M4"]


def test_classifier_tables_read_generated_datasets(run_paper, tmp_path):
    assert run_paper("indicator-sets", "--out", tmp_path).exit_code == 0
    row_counts = {path.stem: path.read_text().count("\n") - 1 for path in tmp_path.iterdir()}
    assert row_counts == {"mixed": 2260, "ahead": 500, "port": 500, "starboard": 500, "astern": 500}
    assert "exists already" in run_paper("indicator-sets", "--out", tmp_path).stderr
    tables = run_paper("classifier-tables", "--data", tmp_path, "--seeds", 1, "--steps", 3).stdout
    assert tables.startswith("### Tables 1 to 6")
    assert tables.count("| VAA-VTD |") == 2
    assert "452 test rows" in tables


def test_identifiers_are_scored_on_the_same_vessels(run_paper, image_file):
    (image_file.parent / "answers.csv").write_text("file,status\nboat.png,power_driven\n")
    rows = run_paper("identifiers", image_file.parent, "--scenes", 2).stdout.splitlines()[2:]
    assert len(rows) == 8
    assert "| default | 1 |  | 100.0 |" in rows[0]
    assert "| VAA-VTD | 1 |  | 100.0 |" in rows[1]
    assert rows[4].startswith("| rendered, 36 classes | VAA-VTD, true grouping |")
    assert len({row.split("|")[3] for row in rows[5:]}) == 1  # the same vessels


class StubPilotDetector:
    types = ("N36",)

    def __init__(self, model):
        pass

    def __call__(self, pyramid, min_score):
        return [Hull(np.array([0, 0, 9, 9]), 0.5, {"N36": 1.0})]


def test_table_12_scores_both_methods_on_the_same_images(
    run_paper, tmp_path, draw_lights, monkeypatch
):
    assert run_paper("light-sets", "--out", tmp_path, "--train", 1, "--val", 1).exit_code == 0
    root = tmp_path / "rendered-classes"
    stack = [("R", 240, 100), ("W", 240, 140), ("R", 240, 180)]
    for name, (number, lights) in enumerate([(24, stack), (24, stack), (24, stack), (36, [])]):
        Image.fromarray(draw_lights(lights)).save(root / f"images/val/{name:05}.jpg", quality=95)
        (root / f"labels/val/{name:05}.txt").write_text(f"{number - 1} .5 .5 .2 .5")
    arguments = ["direct-or-lights", "--data", root, "--direct", "hull", "--light-model", "lights"]
    assert "its classes must be from N1 to N36" in run_paper(*arguments).stderr

    monkeypatch.setattr(direct, "HullDetector", StubPilotDetector)
    rows = run_paper(*arguments).stdout.splitlines()
    assert rows[2].startswith("| Direct | 12.5 | 50.0 | 25.0 | 25.0 | 0.0 |")
    assert rows[3].startswith("| Lights, grouped, then VAA-VTD | 50.0 | 50.0 | 75.0 | 75.0 | 25.0")
