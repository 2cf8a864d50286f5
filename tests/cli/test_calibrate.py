import io
import json

import pytest
from support.calibration_voyages import create_voyage
from support.rtsp_camera import encode_clip

from masthead.calibration.calibrator import CalibrationResult, Estimate
from masthead.cli.calibrate import _format_json
from masthead.config.settings import Settings


def test_recorded_turn_updates_settings_and_preserves_others(run_command, record_clip, tmp_path):
    renderer, log = create_voyage("turn", 0, (640, 160))
    clip = encode_clip((renderer.render_frame(index / 4) for index in range(4 * 70)), 4)
    record_clip(tmp_path / "recording", io.BytesIO(clip), log)
    config = tmp_path / "boat.toml"
    config.write_text("[camera]\nheight_m = 3  # measured\n")
    result = run_command("calibrate", tmp_path / "recording", "--config", config)
    assert result.exit_code == 0
    camera = Settings.read(config).camera
    assert camera.fov_deg == pytest.approx(renderer.camera.fov_deg, abs=0.5)
    assert camera.bow_offset_deg == pytest.approx(renderer.camera.bow_offset_deg, abs=0.5)
    assert camera.delay_s == pytest.approx(renderer.camera.delay_s, abs=0.15)
    assert "height_m = 3  # measured" in config.read_text()
    assert f"Field of view  {camera.fov_deg:.2f}" in result.stdout


def test_named_camera_is_calibrated_in_its_own_table(
    run_command, write_video, port_side, tmp_path, monkeypatch
):
    def calibrate_camera(frames, lines, lookout):
        assert lookout.settings.camera.bow_offset_deg == -80
        return CalibrationResult("readable", bow_offset_deg=Estimate(-83.5, 0.3))

    monkeypatch.setattr("masthead.calibration.calibrator.calibrate_camera", calibrate_camera)
    config, video = tmp_path / "boat.toml", write_video(tmp_path / "a.mp4", [port_side] * 2)
    text = (
        '[[cameras]]\nname = "bow"\n\n[[cameras]]\nname = "port"\nbow_offset_deg = -80  # guess\n'
    )
    config.write_text(text)
    for arguments in ([], ["--camera", "stern"]):
        assert run_command("calibrate", video, "--config", config, *arguments).exit_code == 2
    assert run_command("calibrate", video, "--config", config, "--camera", "port").exit_code == 0
    assert config.read_text() == text.replace("-80", "-83.5")


def test_video_without_heading_writes_nothing(run_command, write_video, port_side, tmp_path):
    video = write_video(tmp_path / "a.mp4", [port_side] * 6, range(0, 48_000, 8000))
    result = run_command("calibrate", video, "--config", tmp_path / "boat.toml", "--json")
    (row,) = result.rows
    assert (result.exit_code, row["fov_deg"], row["colours"]) == (1, None, "readable")
    assert set(row) == {
        *("colours", "fov_deg", "distortion", "bow_offset_deg", "delay_s", "vessels", "lacks")
    }
    assert "no true heading" in row["lacks"][0]
    assert not (tmp_path / "boat.toml").exists()


@pytest.mark.parametrize(("name", "status"), [("missing.mp4", 1), ("boat.png", 1), ("", 2)])
def test_source_that_is_not_a_video_is_rejected(run_command, image_file, name, status):
    directory = image_file.parent
    assert (
        run_command("calibrate", directory / name, "--config", directory / "a.toml").exit_code
        == status
    )


def test_json_estimate_has_value_and_within_keys():
    result = CalibrationResult("readable", fov_deg=Estimate(62.5, 0.3))
    assert json.loads(_format_json(result))["fov_deg"] == {"value": 62.5, "within": 0.3}
