"""Watches with `[[cameras]]`: of video files, of the caller's frames, and live."""

import json
import threading
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from support.rtsp_camera import PASSWORD

from masthead.config.settings import Settings
from masthead.pipeline.session import Session

ZONE = {"name": "All", "polygon": [[0, 0], [1, 0], [1, 1], [0, 1]]}


def write_config(path, **sources):
    tables = (
        f'[[cameras]]\nname = "{name}"\nsource = "{source}"\nbow_offset_deg = {180 * index}\n'
        for index, (name, source) in enumerate(sources.items())
    )
    path.write_text("[camera]\nfov_deg = 60\n" + "".join(tables))
    return path


@pytest.fixture
def video_config(tmp_path, write_video, port_side):
    """The bow camera sees a vessel for 12 s. The stern's video is faster, empty and 1 s long."""
    images = [np.maximum(np.roll(port_side, index, 1), 12) for index in range(7)]
    bow = write_video(tmp_path / "a.mp4", images, range(0, 14_000, 2000))
    stern = write_video(tmp_path / "b.mp4", [np.zeros_like(port_side)] * 3, range(0, 1500, 500))
    return write_config(tmp_path / "boat.toml", bow=bow, stern=stern)


def test_videos_run_in_step_and_each_output_names_its_camera(run_command, video_config, tmp_path):
    out, log = tmp_path / "out", tmp_path / "events.db"
    result = run_command("watch", "--config", video_config, "--json", "--out", out, "--db", log)
    assert result.exit_code == 0
    assert [(row["camera"], row["time_s"]) for row in result.rows[:5]] == [
        *(("bow", 0), ("stern", 0), ("stern", 0.5), ("stern", 1), ("bow", 2))
    ]
    [contact] = result.rows[1]["contacts"]
    assert (contact["camera"], contact["box"], contact["seen_by"]) == ("bow", None, ["lights"])
    assert result.rows[-1]["camera_health"] == {"bow": "ok", "stern": "lost"}
    assert "ALARM 1: The stern camera is lost" in result.stderr
    assert sorted(path.name for path in out.iterdir()) == [
        *("bow.annotated.mp4", "reports.jsonl", "stern.annotated.mp4")
    ]
    rows = run_command("events", "--db", log, "--json").rows
    assert [(row["kind"], row["camera"]) for row in rows] == [("track", "bow"), ("alarm", "stern")]


def test_table_has_one_header_and_names_cameras(run_command, video_config):
    lines = [
        line.split() for line in run_command("watch", "--config", video_config).stdout.splitlines()
    ]
    assert lines[1] == ["Cameras:", "bow,", "stern"]
    assert sum("Bearing" in line for line in lines) == 1
    assert next(line for line in lines if line[:2] == ["0:00", "1"])[3] == "bow"
    assert ["0:12", "stern", "CAMERA", "LOST"] in lines


def test_camera_option_applies_its_mounting_to_a_source(run_command, video_config, image_file):
    [row] = run_command(
        "watch", image_file, "--config", video_config, "--camera", "stern", "--json"
    ).rows
    assert (row["camera"], row["camera_health"]) == ("stern", {"stern": "ok"})
    assert abs(row["contacts"][0]["bearing_deg"]) > 150
    result = run_command("watch", image_file, "--config", video_config, "--camera", "port")
    assert result.exit_code == 2
    assert "no camera is named 'port': the settings have bow, stern" in result.stderr


def test_missing_video_fails_and_other_goes_on(run_command, video_config, tmp_path):
    (tmp_path / "b.mp4").unlink()
    result = run_command("watch", "--config", video_config, "--json")
    assert (result.exit_code, len(result.rows)) == (1, 7)
    assert "b.mp4" in result.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [("a.mp4", "all live, or all video files"), ("rtps://admin:s3cret@127.0.0.1/", "address is")],
)
def test_invalid_sources_are_rejected_without_credentials(run_command, tmp_path, source, message):
    config = write_config(tmp_path / "boat.toml", bow="ftp://admin:s3cret@127.0.0.1/", port=source)
    result = run_command("watch", "--config", config)
    assert result.exit_code == 2
    assert message in result.stderr
    assert "s3cret" not in result.stderr


def test_process_frame_applies_each_camera_masks_and_clock(lookout, port_side):
    cameras = [{"name": "bow"}, {"name": "stern", "masks": [ZONE["polygon"]]}]
    session = lookout.with_settings(Settings().with_changes(cameras=cameras)).create_session()
    assert not session.process_frame(port_side, 100, camera="stern").contacts
    report = session.process_frame(port_side, 99.9, camera="bow")
    assert (report.camera, report.frame, len(report.contacts)) == ("bow", 0, 1)
    for time_s, camera, message in [
        (101, None, "camera must name one of bow, stern"),
        (101, "port", "no camera is named 'port'"),
        (99.8, "bow", "ran backwards"),
    ]:
        with pytest.raises(ValueError, match=message):
            session.process_frame(port_side, time_s, camera=camera)


def create_live_lookout(lookout, cameras, **sections):
    entries = [{"name": name, "source": camera.url} for name, camera in cameras.items()]
    return lookout.with_settings(
        Settings().with_changes(camera={"fov_deg": 60}, cameras=entries, **sections)
    )


@pytest.mark.usefixtures("short_timeouts")
def test_lost_camera_alarms_by_name_and_replay_equals_live_watch(
    lookout, start_camera, nmea_address, collect_until, tmp_path
):
    cameras = {"bow": start_camera(), "port": start_camera()}
    sections = {"nmea": {"inputs": [nmea_address]}, "recorder": {"folder": str(tmp_path)}}
    live_lookout = create_live_lookout(lookout, cameras, own={"status": "sailing"}, **sections)

    def has_alarm(report, cause):
        return any(alarm.cause == cause for alarm in report.alarms)

    with closing(live_lookout.watch()) as reports:
        live = collect_until(reports, lambda r: r.camera_health == {"bow": "ok", "port": "ok"})
        live_lookout.change(cameras={"port": {"zones": [ZONE]}})
        live += collect_until(reports, lambda r: has_alarm(r, "zone") and has_alarm(r, "collision"))
        assert live_lookout.acknowledge()
        cameras["port"].kill_server()
        live += collect_until(reports, lambda report: report.camera_health["port"] == "lost")
        live += collect_until(reports, lambda r: r.camera == "bow" and r.health == "ok")
    assert "The port camera is lost" in [alarm.title for alarm in live[-1].alarms]
    assert any(contact.box for contact in live[-1].contacts)

    def normalize_reports(reports):
        return [report.to_dict() | {"source": None, "age_s": None} for report in reports]

    replay_lookout = lookout.with_settings(Settings())
    assert normalize_reports(replay_lookout.watch(tmp_path)) == normalize_reports(live)
    *_, last = replay_lookout.watch(tmp_path, camera="bow")
    assert (last.camera_health, last.nmea) == ({"bow": "ok"}, live[-1].nmea)
    assert json.dumps(PASSWORD)[1:-1] not in str([report.to_json() for report in live])
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.glob("*/*/*"))


def test_hung_analysis_of_one_camera_delays_no_other(
    lookout, start_camera, collect_until, monkeypatch
):
    camera, is_released, analyze_frame = start_camera(), threading.Event(), Session.analyze_frame

    def analyze_or_hang(session, frame):
        if frame.camera == "port":
            is_released.wait()
        return analyze_frame(session, frame)

    monkeypatch.setattr(Session, "analyze_frame", analyze_or_hang)
    with closing(create_live_lookout(lookout, {"bow": camera, "port": camera}).watch()) as reports:
        try:
            assert [report.camera for report in islice(reports, 5)] == ["bow"] * 5
        finally:
            is_released.set()
        assert collect_until(reports, lambda report: report.camera == "port")
