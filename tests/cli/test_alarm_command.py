import json
import sys

import pytest

from masthead import Sighting
from masthead.outputs.alarm_printer import AlarmPrinter
from masthead.report import Alarm, Report, Risk


@pytest.fixture
def approach_video(draw_lights, write_video, tmp_path):
    """Ten seconds of a vessel close on the starboard bow, and growing."""
    sizes = range(30, 90, 3)
    images = [draw_lights([("W", 330 - size, 200 - size), ("R", 330, 200)]) for size in sizes]
    return write_video(tmp_path / "near.mp4", images, range(0, 10_000, 500))


def test_command_gets_each_alarm_once_and_stdout_stays_clean(run_command, approach_video, tmp_path):
    received_path, config = tmp_path / "heard; $x.jsonl", tmp_path / "boat.toml"
    script = "import sys; print(input(), file=open(sys.argv[1], 'a')); print('{noise')"
    config.write_text(
        f"[alarms]\ncommand = {json.dumps([sys.executable, '-c', script, str(received_path)])}"
    )
    result = run_command(
        "watch", approach_video, "--own", "sailing", "--fov", 60, "--config", config, "--json"
    )
    (alarm,) = map(json.loads, received_path.read_text().splitlines())
    assert (result.exit_code, len(result.rows)) == (0, 20)
    assert (alarm["cause"], alarm["contact"], alarm["source"]) == (
        "collision",
        1,
        str(approach_video),
    )
    assert "{noise" in result.stderr
    assert f"ALARM 1: {alarm['text']}" in result.stderr


def test_failing_command_is_reported_and_watch_continues(run_command, approach_video, tmp_path):
    (config := tmp_path / "boat.toml").write_text("[alarms]\ncommand = ['false']")
    result = run_command("watch", approach_video, "--own", "sailing", "--config", config, "--json")
    assert (result.exit_code, len(result.rows)) == (1, 20)
    assert "the alarm command failed: it ended with status 1" in result.stderr


@pytest.mark.parametrize("program", ["missing", "./missing", "./boat.toml", "./", ""])
def test_unusable_program_is_a_usage_error(run_command, image_file, tmp_path, monkeypatch, program):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "boat.toml").write_text(f"[alarms]\ncommand = ['{program}']")
    result = run_command("watch", image_file, "--config", "boat.toml", "--json")
    assert (result.exit_code, result.rows) == (2, [])
    assert f"'{program}' is missing or not executable" in result.stderr


@pytest.mark.parametrize(
    ("bell", "acknowledged", "rings"), [(True, False, 1), (True, True, 0), (False, False, 0)]
)
def test_bell_rings_until_acknowledged(capfd, monkeypatch, bell, acknowledged, rings):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    fields = {"id": 1, "cause": "collision", "contact": 1, "text": "", "since_s": 0}
    alarm = Alarm(level=Risk.WARNING, raised=False, acknowledged=acknowledged, **fields)
    report = Report(
        source=None, frame=0, time_s=0, width=1, height=1, lights=[], contacts=[], alarms=[alarm]
    )
    AlarmPrinter(use_bell=bell).write(Sighting(None, None, report))
    assert capfd.readouterr().err.count("\a") == rings
