"""Output files survive a second run, a kill and a full disk."""

import json
import subprocess
import sys
from contextlib import suppress

import av
import numpy as np
import pytest

from masthead.file_io import write_atomic

MASTHEAD = [sys.executable, "-c", "from masthead.cli.main import app; app()"]


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def read_reports(directory):
    return [json.loads(line) for line in (directory / "reports.jsonl").read_text().splitlines()]


def count_frames(path):
    """Return the number of frames in `path` before the first truncated one, as a player would."""
    frames = []
    with av.open(str(path)) as video, suppress(av.InvalidDataError):
        frames.extend(video.decode())
    return len(frames)


@pytest.fixture
def clip(tmp_path, write_video):
    noise = np.random.default_rng(0).integers(110, 150, (20, 64, 96, 3), np.uint8)
    return write_video(tmp_path / "clip.mp4", [*noise] * 10)


def test_second_watch_backs_up_previous_results(
    run_command, tmp_path, image_file, write_video, port_side
):
    video, out = write_video(tmp_path / "boat.mp4", [port_side]), tmp_path / "out"
    assert "moved" not in run_command("watch", image_file, video, "--out", out).stderr
    for number, min_score in enumerate([1, 0.5], 1):
        before = read_files(out)
        result = run_command(
            "watch", image_file, video, "--out", out, "--json", "--min-score", min_score
        )
        assert (result.exit_code, read_reports(out)) == (0, result.rows)
        assert read_files(out / f"earlier-{number}") == before
        assert f"moved to {out}/earlier-{number}" in result.stderr


def test_output_is_not_written_through_a_link_to_an_input(run_command, tmp_path, image_file):
    before = image_file.read_bytes()
    (tmp_path / "boat.annotated.jpg").symlink_to(image_file)
    (tmp_path / "reports.jsonl").hardlink_to(image_file)
    assert run_command("watch", image_file, "--out", tmp_path).exit_code == 0
    assert image_file.read_bytes() == before


@pytest.mark.parametrize("name", ["船" * 83, "b\udce5t"])
def test_long_and_undecodable_names_get_outputs(run_command, tmp_path, image_file, name):
    source = image_file.rename(tmp_path / f"{name}.png")
    result = run_command("watch", source, source, source, "--out", tmp_path / "out", "--json")
    assert (result.exit_code, len(read_files(tmp_path / "out"))) == (0, 4)
    assert read_reports(tmp_path / "out")[0]["source"] == str(source)


@pytest.mark.parametrize("existing_name", ["truth.jsonl", "night00001.png"])
def test_simulate_refuses_to_overwrite(run_command, tmp_path, existing_name):
    (tmp_path / existing_name).write_text("mine")
    result = run_command("simulate", "--out", tmp_path, "--count", 2)
    assert (result.exit_code, read_files(tmp_path)) == (1, {existing_name: b"mine"})
    assert existing_name in result.stderr


def test_evaluate_backs_up_plots_and_preserves_the_dataset(run_command, yolo_directory):
    (yolo_directory / "pr_curves.png").write_text("mine")
    result = run_command("evaluate", yolo_directory, "--out", yolo_directory.parent)
    assert read_files(yolo_directory / "earlier-1") == {"pr_curves.png": b"mine"}
    assert ("earlier-1" in result.stderr, (yolo_directory / "data.yaml").exists()) == (True, True)


def test_killed_watch_leaves_reports_and_playable_video(tmp_path, clip):
    command = [*MASTHEAD, "watch", clip, "--json", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as watch:
        printed = [json.loads(watch.stdout.readline()) for _ in range(80)]
        watch.kill()
    assert read_reports(tmp_path / "out")[:79] == printed[:79]
    assert 40 <= count_frames(tmp_path / "out/clip.annotated.mp4") < 200


@pytest.mark.parametrize(("max_file_bytes", "failing_suffix"), [(50_000, "mp4"), (1_000, "jsonl")])
def test_full_disk_stops_output_but_not_the_watch(
    run_command, tmp_path, clip, limit_file_size, max_file_bytes, failing_suffix
):
    with limit_file_size(max_file_bytes):
        result = run_command("watch", clip, "--json", "--out", tmp_path / "out")
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, len(result.rows), f".{failing_suffix}: " in line) == (1, 200, True)
    saved = read_reports(tmp_path / "out")
    assert saved
    assert saved == result.rows[: len(saved)]
    assert failing_suffix != "mp4" or count_frames(tmp_path / "out/clip.annotated.mp4") >= 10


def test_failed_atomic_write_preserves_old_content(tmp_path, limit_file_size):
    write_atomic(tmp_path / "weights", b"old")
    with pytest.raises(OSError, match="weights"), limit_file_size(100):
        write_atomic(tmp_path / "weights", bytes(200))
    assert read_files(tmp_path) == {"weights": b"old"}
