import json
import signal


def read_report_until(process, predicate):
    return next(report for report in map(json.loads, process.stdout) if predicate(report))


def test_live_watch_keeps_a_log_by_default(
    start_camera, start_watch, run_command, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    process = start_watch(start_camera().url)
    read_report_until(process, lambda report: any(c["passage"] for c in report["contacts"]))
    process.send_signal(signal.SIGINT)
    assert f"The event log is {tmp_path}/masthead/events.db" in process.communicate(timeout=30)[1]
    row = run_command("events", "--json", "--kind", "track", "--since", "5m").rows[0]
    assert (row["end_reason"], row["has_thumbnail"]) == ("source_ended", True)


def test_unusable_log_is_an_alarm_and_the_watch_goes_on(start_camera, start_watch, tmp_path):
    (path := tmp_path / "events.db").mkdir()
    process = start_watch(start_camera().url, "--db", path)
    report = read_report_until(
        process, lambda r: any("event log" in a["text"] for a in r["alarms"])
    )
    assert read_report_until(process, lambda r: r["frame"] > report["frame"] + 5 and r["contacts"])
