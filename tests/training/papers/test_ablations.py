from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

from masthead.inference.metadata import ModelMetadata
from masthead.training import trainer
from masthead.training.papers import ablations, curves
from masthead.training.papers.ablations import TABLES, format_mean_and_spread
from masthead.training.papers.curves import plot_curves
from masthead.training.runner import resolve_options, run_training
from masthead.training.tasks.boxes import BoxTask
from masthead.training.validation_curves import read_curve

pytestmark = pytest.mark.filterwarnings("ignore")


def test_rows_with_same_name_have_same_options_in_every_table():
    """Tables with the same --out reuse runs by row name."""
    options_by_row = {}
    for table in TABLES.values():
        for row in table.rows:
            options = resolve_options(row.network, {}, row.switches)
            assert options_by_row.setdefault((table.job, row.name), options) == options


@pytest.mark.parametrize("table", TABLES)
def test_command_accepts_every_table(run_command, tmp_path, table):
    arguments = ["--data", tmp_path, "--out", tmp_path, "--only", "unknown"]
    assert "the rows are" in run_command("paper", "compare", table, *arguments).stderr


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(BoxTask, "recipe", replace(BoxTask.recipe, batch_size=2, frame_px=(64, 96)))


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("job", ["hull", "lights"])
def test_every_row_trains_each_parameter_and_differs_within_its_table(
    yolo_directory, set_class_names, tmp_path, monkeypatch, job
):
    """The rows share a seed and a batch, so equal losses mean that a switch has no effect."""
    set_class_names("red, white")
    monkeypatch.setattr(trainer, "train_task", lambda task, *_, **__: task)
    tables = [table for table in TABLES.values() if table.job == job]
    rows = list({row.name: row for table in tables for row in table.rows}.values())
    results = {}
    for _, name, config in ablations.iter_runs(tables[0], rows, range(1), data=(yolo_directory,)):
        task = run_training(config, tmp_path / name)
        loss = sum(task.compute_losses(task.sample_batch(np.random.default_rng(0))).values())
        loss.backward()
        gradients = [parameter.grad for parameter in task.network.parameters()]
        assert all(item is not None and item.isfinite().all() for item in gradients), name
        # Weights that scale a batch norm's inputs equally hardly change the loss.
        results[name] = len(gradients), loss.item()
    for table in tables:
        assert len({results[row.name] for row in table.rows}) == len(table.rows), results


def test_every_row_gets_one_seed_before_any_gets_the_next():
    table = TABLES["aff-1"]
    runs = ablations.iter_runs(table, table.rows, range(3, 5))
    assert [(name, config.seed) for _, name, config in runs] == [
        ("yolov8n", 3),
        ("aff-lightnet", 3),
        ("yolov8n-seed-4", 4),
        ("aff-lightnet-seed-4", 4),
    ]


def test_only_the_direct_classifier_keeps_colors():
    """A mirrored image would show its sidelights on the wrong sides."""
    configs = {
        name: next(ablations.iter_runs(t, t.rows, range(1)))[2] for name, t in TABLES.items()
    }
    assert [name for name, config in configs.items() if config.keep_colors] == ["lights-12"]


def test_results_have_the_mean_and_spread_over_seeds(tmp_path, monkeypatch):
    monkeypatch.setattr(ablations, "_measure_frame_rates_hz", lambda *_: {"yolov8n": 30})
    paths = [tmp_path / f"{seed}.onnx" for seed in range(3)]
    for path, score in zip(paths, (78, 80, 82), strict=True):
        fields = {"parameters": 1, "training_s": 1, "scores": {"mAP50": score}}
        metadata = ModelMetadata(job="hull", network="yolov8n", classes=[], inputs={}, **fields)
        metadata.save_sidecar(path)
    results = ablations.format_results(TABLES["aff-1"], {"yolov8n": paths}, by_class=False)
    assert "| 80.0 ± 2.0 |" in results


@pytest.mark.parametrize(
    ("values", "expected"), [([], ""), ([80.04], "80.0"), ([78, 80, 82], "80.0 ± 2.0")]
)
def test_mean_and_spread(values, expected):
    assert format_mean_and_spread(values) == expected


def test_plot_has_each_rows_mean_and_range_over_seeds():
    seeds = [{1: {"mAP50": 10}, 2: {"mAP50": 30}}, {1: {"mAP50": 20}, 2: {"mAP50": 50}}]
    axes = plot_curves({"row": seeds}).axes[2]
    (line,), (band,) = axes.lines, axes.collections
    assert set(map(tuple, band.get_paths()[0].vertices)) == {(1, 10), (1, 20), (2, 30), (2, 50)}
    assert (line.get_label(), line.get_xydata().tolist()) == ("row", [[1, 15], [2, 40]])


@pytest.mark.usefixtures("small_batches")
def test_comparison_with_two_seeds_resumes_after_its_data_has_moved(
    run_command, yolo_directory, set_class_names, tmp_path, monkeypatch
):
    set_class_names("red, white")
    runs = tmp_path / "runs"
    compare = ["paper", "compare", "lights-10", "--out", runs, "--only", "bifpn", "--epochs", 2]
    trained = run_command(*compare, "--data", yolo_directory, "--seeds", 2, "--train-only")
    assert trained.exit_code == 0
    curve = read_curve(runs / "bifpn")
    assert list(curve) == list(read_curve(runs / "bifpn-seed-1")) == [1, 2]

    moved = yolo_directory.rename(tmp_path / "moved")
    monkeypatch.delattr(trainer, "train_task")
    # An export is slow, so both seeds share the first one's.
    export_model = partial(ablations.ensure_exported, runs / "bifpn/lights.safetensors")
    monkeypatch.setattr(ablations, "ensure_exported", lambda _, data_path: export_model(data_path))
    monkeypatch.setattr(curves, "plot_curves", plot_spy := Mock(wraps=plot_curves))
    lines = run_command(*compare, "--data", moved, "--seeds", 2).stdout.splitlines()
    assert [list(item) for item in plot_spy.call_args.args[0]["bifpn"]] == [[1, 2], [1, 2]]
    header, _, row = ([cell.strip() for cell in line.split("|")] for line in lines[-3:])
    cells = dict(zip(header, row, strict=True))
    for name in ("P", "R", "F1", "mAP50", "mAP50-95", "AP50 red", "AP50 white"):
        assert 0 <= float(cells[name].removesuffix(" ± 0.0")) <= 100
    assert (cells["Variant"], cells["mAP50"][-5:]) == ("bifpn", "± 0.0")
    assert (runs / "lights-10.png").read_bytes().startswith(b"\x89PNG")

    assert "other settings" in run_command(*compare, "--data", moved, "--batch", 3).stderr
    (moved / "labels/train/0.txt").write_text("1 .5 .5 .4 .2\n")
    assert "other settings" in run_command(*compare, "--data", moved).stderr
