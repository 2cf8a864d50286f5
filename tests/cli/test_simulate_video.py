import json

import pytest


def test_reports_on_rendered_video_match_ground_truth(run_command, tmp_path):
    video_options = "--width", 960, "--height", 270, "--fov-deg", 24, "--rate-hz", 1
    assert (
        run_command("simulate", "--video", "change", "--out", tmp_path, *video_options).exit_code
        == 0
    )
    stem = tmp_path / "change00000"
    ground_truth = list(map(json.loads, stem.with_suffix(".truth.jsonl").read_text().splitlines()))
    reports = run_command("watch", f"{stem}.mp4", "--config", f"{stem}.toml", "--json").rows
    assert [report["time_s"] for report in reports] == [truth["time_s"] for truth in ground_truth]
    assert max(truth["own_ship"]["roll_deg"] for truth in ground_truth) > 4
    for frame_index, view in ((2, "port"), (-1, "starboard")):
        contact, true_vessel = (
            reports[frame_index]["contacts"][0],
            ground_truth[frame_index]["vessels"][0],
        )
        assert (contact["id"], contact["candidates"][0]["view"]) == (1, view)
        assert contact["bearing_deg"] == pytest.approx(true_vessel["bearing_deg"], abs=1.5)

    second_run = run_command("simulate", "--video", "change", "--out", tmp_path, *video_options)
    assert second_run.exit_code == 1
    assert "exists already" in second_run.stderr


@pytest.mark.parametrize("options", [("--video", "change", "--vessels", 0), ("--rate-hz", 5)])
def test_inapplicable_options_are_rejected(run_command, tmp_path, options):
    assert run_command("simulate", "--out", tmp_path, *options).exit_code == 2
