import json
import resource
from contextlib import closing
from itertools import islice

import pytest

from masthead.config.settings import Settings
from masthead.storage import recorder

# Under load, compiling the models can exceed the first frame's timeout. The live report then has a
# `detector` alarm and no lights, whereas a replay analyzes that frame and has no equipment alarm.
LONG_TIMEOUTS_SETUP = """
from masthead.pipeline import analysis_worker, queue_worker
from masthead.storage import recorder
analysis_worker.MIN_TIMEOUT_S = analysis_worker.MAX_TIMEOUT_S = 600
queue_worker.STALL_TIMEOUT_S = recorder.STALL_TIMEOUT_S = 600
"""


def normalize_report(row):
    return row | {"source": None, "age_s": None}


@pytest.mark.usefixtures("short_timeouts")
def test_replay_reproduces_live_reports_and_alarms(
    lookout, start_camera, nmea_address, collect_until, tmp_path, monkeypatch
):
    monkeypatch.setattr(recorder, "SEGMENT_S", 1.5)
    camera = start_camera(codec="libx265", b_frames=2)
    live_lookout = lookout.with_settings(
        Settings().with_changes(
            own={"status": "power_driven"},
            camera={"fov_deg": 60},
            nmea={"inputs": [nmea_address]},
            recorder={"folder": str(tmp_path)},
        )
    )
    with closing(live_lookout.watch(camera.url)) as reports:
        live = collect_until(
            reports, lambda r: r.health == "ok" and any(a.contact for a in r.alarms)
        )
        assert live_lookout.acknowledge()
        live_lookout.change(own={"status": "sailing"}, limits={"danger_min": 10})
        live += collect_until(
            reports, lambda report: any(a.level == "danger" for a in report.alarms)
        )
        camera.kill_server()
        live += collect_until(reports, lambda report: report.health == "lost")
        camera.start()
        live += collect_until(reports, lambda report: report.health == "ok") + list(
            islice(reports, 3)
        )
    alarms = [alarm for report in live for alarm in report.alarms]
    assert {alarm.cause for alarm in alarms if alarm.raised} == {"collision", "camera"}
    assert any(alarm.acknowledged for alarm in alarms)

    replay_lookout = lookout.with_settings(Settings())
    replayed = [normalize_report(report.to_dict()) for report in replay_lookout.watch(tmp_path)]
    assert replayed == [normalize_report(report.to_dict()) for report in live]
    assert replay_lookout.settings == Settings()
    assert len(list(tmp_path.glob("*/*.mkv"))) > 2
    assert any(tmp_path.glob("*/*.alarm"))


@pytest.mark.parametrize("end", ["killed", "disk full"])
def test_recording_replays_after_sigkill_or_full_disk(
    start_camera, start_watch, collect_until, run_command, tmp_path, end
):
    watch = start_watch(start_camera().url, "--record", tmp_path, setup=LONG_TIMEOUTS_SETUP)
    rows = map(json.loads, watch.stdout)
    live = collect_until(rows, lambda row: row["health"] == "ok")
    live += collect_until(rows, lambda row: row["time_s"] > live[-1]["time_s"] + 2.5)
    expected = [normalize_report(row) for row in live if row["time_s"] < live[-1]["time_s"] - 1.5]
    if end == "disk full":
        # No file may grow, as on a full disk, and the largest is cut in the middle of a write.
        max_bytes = max(path.stat().st_size for path in tmp_path.glob("*/*")) + 100
        resource.prlimit(watch.pid, resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
        collect_until(rows, lambda row: "recorder" in [alarm["cause"] for alarm in row["alarms"]])
        assert next(rows)["contacts"]  # detection continues
    watch.kill()
    watch.wait()
    result = run_command("watch", tmp_path, "--json")
    assert [normalize_report(row) for row in result.rows[: len(expected)]] == expected
    assert result.exit_code == 0 or "cut short" in result.stderr
