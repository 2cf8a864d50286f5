"""Recordings that were written by released versions."""

import io
import json
import shutil

from masthead.storage.segments import list_recorded_runs

MMSI = 244000321


def list_collision_alarms(report):
    """Return the collision alarms in `report` for the vessel with MMSI."""
    contact_ids = {contact["id"] for contact in report["contacts"] if contact["mmsi"] == MMSI}
    return [
        alarm
        for alarm in report["alarms"]
        if alarm["cause"] == "collision" and alarm["contact"] in contact_ids
    ]


def test_released_recording_replays_with_its_collision_alarm(run_command, released):
    result = run_command("watch", released / "recording", "--json")
    assert (result.exit_code, len(result.rows)) == (0, 77)
    assert any(alarm["raised"] for row in result.rows for alarm in list_collision_alarms(row))
    [alarm] = list_collision_alarms(result.rows[-1])
    assert not alarm["acknowledged"]


def test_damaged_event_and_released_acknowledgement_replay(run_command, released, tmp_path):
    shutil.copytree(released / "recording", tmp_path / "copy", copy_function=shutil.copyfile)
    [path] = tmp_path.glob("copy/*/*.events.jsonl")
    lines = path.read_text().splitlines(keepends=True)
    lines[5] = "damaged\n"
    lines.insert(-1, json.dumps({"utc": None, "acknowledged": None}) + "\n")
    path.write_text("".join(lines))
    result = run_command("watch", tmp_path / "copy", "--json")
    assert (result.exit_code, len(result.rows)) == (1, 76)
    assert f"line 6 of {path.name} is damaged" in result.stderr
    alarms = [alarm for row in result.rows[-2:] for alarm in list_collision_alarms(row)]
    assert [alarm["acknowledged"] for alarm in alarms] == [False, True]


def test_released_run_sorts_before_a_new_run_with_a_slower_clock(
    released, record_clip, clip, tmp_path
):
    [source] = list_recorded_runs(released / "recording")
    released_run = shutil.copytree(source, tmp_path / source.name)
    new_run = record_clip(tmp_path, io.BytesIO(clip)).run_directory
    assert new_run.name.partition("-")[2] < released_run.name
    assert list_recorded_runs(tmp_path) == [released_run, new_run]
