import json
import os
import pty
import socket
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import av
import numpy as np
import pytest
from PIL import Image

MASTHEAD = [sys.executable, "-c", "from masthead.cli.main import app; app()"]


def test_json_has_every_contract_field(run_command, image_file):
    result = run_command("watch", image_file, "--json")
    (report,) = map(json.loads, result.stdout.splitlines())
    (contact,), lights = report.pop("contacts"), report.pop("lights")
    assert result.exit_code == 0
    assert report == {
        "schema": 1,
        "source": str(image_file),
        "camera": None,
        "frame": 0,
        "time_s": 0.0,
        "utc": None,
        "width": 480,
        "height": 320,
        "health": "ok",
        "camera_health": None,
        "age_s": None,
        "dropped": None,
        "unread_lights": 0,
        "own_ship": None,
        "own_status": None,
        "nmea": None,
        "alarms": [],
        "events": [],
    }
    assert set(lights[0]) == {"x", "y", "color", "score", "contact", "role"}
    assert set(contact.pop("candidates")[0]) == {
        "status",
        "probability",
        "view",
        "length",
        "making_way",
    }
    assert (len(contact.pop("box")), len(contact.pop("aspect_deg"))) == (4, 2)
    assert 0.5 < contact.pop("score") <= 1
    assert {"type", "bearing_deg", "range_nm", "mmsi", "advice"} <= set(contact)
    known = {name: value for name, value in contact.items() if value is not None}
    assert known == {
        "id": 1,
        "kind": "vessel",
        "seen_by": ["lights"],
        "types": {},
        "unseen_s": 0,
        "flags": [],
        "passage_unverified": False,
        "reading": "legible",
    }


def test_table_describes_contact(run_command, image_file):
    text = run_command("watch", image_file).stdout
    assert all(phrase in text for phrase in ("boat.png", "power-driven", "under 50 m", "port side"))


def test_table_prints_video_once_a_second(run_command, tmp_path, write_video, port_side):
    text = run_command("watch", write_video(tmp_path / "a.mp4", [port_side * 0 + 12] * 25)).stdout
    assert [line.split()[0] for line in text.splitlines() if "nothing seen" in line] == [
        "0:00",
        "0:01",
        "0:02",
    ]


def test_min_score_filters_contacts(run_command, image_file):
    assert run_command("watch", image_file, "--json", "--min-score", 1).rows[0]["contacts"] == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.jpg", None, "No such file"),
        ("gone.mp4", None, "No such file"),
        ("empty.png", b"", "empty"),
        ("empty.mp4", b"", "empty"),
        ("text.jpg", b"hello", "not a picture"),
        ("text.mp4", b"hello" * 99, "not a picture or video"),
        ("notes.txt", b"hello\n" * 999, "no picture or video"),
        ("[red]\x1b[2J.png", b"", "empty"),
    ],
)
def test_bad_input_prints_one_line_and_others_continue(
    run_command, image_file, name, content, cause
):
    bad = image_file.with_name(name)
    if content is not None:
        bad.write_bytes(content)
    result = run_command("watch", image_file, bad, image_file, "--json")
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, len(result.rows)) == (1, 2)
    assert name.replace("\x1b", r"\x1b") in line
    assert cause in line.rpartition(name[-4:])[2]


def test_truncated_image_in_directory_does_not_stop_others(run_command, image_file):
    image_file.with_name("a-cut.png").write_bytes(image_file.read_bytes()[:300])
    result = run_command("watch", image_file.parent, "--json")
    assert (result.exit_code, [row["source"] for row in result.rows]) == (1, [str(image_file)])
    assert "a-cut.png" in result.stderr


def test_refused_stream_password_is_redacted(run_command):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        result = run_command("watch", f"gopher://admin:secret@127.0.0.1:{port}/live?key=secret")
    assert (result.exit_code, "secret" in result.output) == (2, False)


@pytest.mark.parametrize(
    "wrong",
    [
        [],
        ["a.png", "--min-score", "2"],
        ["a.png", "--min-score", "nan"],
        ["a.png", "--hull-model", "x"],
    ],
)
def test_usage_error_exits_with_2(run_command, wrong):
    assert run_command("watch", *wrong).exit_code == 2


def test_out_writes_a_result_for_every_source(
    run_command, image_file, write_video, port_side, tmp_path
):
    (tmp_path / "more").mkdir()
    Image.fromarray(port_side[:301, :401]).save(tmp_path / "more" / "boat.png")
    write_video(tmp_path / "boat.mkv", [port_side] * 3, times_ms=[0, 100, 700])
    before = image_file.read_bytes()
    for _ in range(2):
        result = run_command("watch", tmp_path, "--out", tmp_path, "--json")
    assert (result.exit_code, len(result.rows), image_file.read_bytes()) == (0, 5, before)
    assert (tmp_path / "reports.jsonl").read_text() == result.stdout
    assert Image.open(tmp_path / "boat-2.annotated.jpg").size == (401, 301)
    annotated = np.asarray(Image.open(tmp_path / "boat.annotated.jpg"), int)
    assert (np.abs(annotated - port_side).max(-1) > 100).sum() > 300
    with av.open(str(tmp_path / "boat.annotated.mp4")) as video:
        assert [frame.time for frame in video.decode()] == pytest.approx([0, 0.1, 0.7])


def test_missing_source_preserves_existing_reports(run_command, image_file, tmp_path):
    run_command("watch", image_file, "--out", tmp_path / "out")
    assert run_command("watch", tmp_path / "gone.png", "--out", tmp_path / "out").exit_code == 1
    assert json.loads((tmp_path / "out" / "reports.jsonl").read_text())["contacts"]


def test_progress_bar_goes_to_stderr(image_file):
    screen, terminal = pty.openpty()
    command = [*MASTHEAD, "watch", image_file, "--json"]
    environment = {**os.environ, "TERM": "xterm"}
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment)
    os.close(terminal)
    output = b""
    with suppress(OSError):  # EIO, once the process has closed the terminal
        while chunk := os.read(screen, 65536):
            output += chunk
    assert b"Watching" in output
    assert json.loads(process.communicate()[0])["contacts"]
    assert process.returncode == 0


def test_simulate_writes_scenes_that_evaluate_scores(run_command, tmp_path):
    made = run_command(
        "simulate",
        "--out",
        tmp_path,
        "--count",
        12,
        "--drawings",
        "--status",
        "trawling",
        "--width",
        480,
        "--height",
        320,
    )
    (scores,) = run_command("evaluate", tmp_path, "--json").rows
    assert (made.exit_code, len([*tmp_path.glob("*.png")])) == (0, 12)
    assert min(scores["status listed"], scores["light recall"]) > 80


def test_version_matches_package_metadata(run_command):
    assert run_command("--version").stdout == f"masthead {version('masthead')}\n"
