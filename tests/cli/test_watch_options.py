import socket

import pynmea2
import pytest

from masthead.nmea.sentences import compose_sentence
from masthead.simulation.instruments import Craft, generate_nmea


@pytest.fixture
def video(tmp_path, write_video, port_side):
    return write_video(tmp_path / "a.mp4", [port_side] * 4, times_ms=[0, 1000, 2000, 3000])


@pytest.fixture
def log(tmp_path):
    """Own ship turns a degree a second, and has a vessel with AIS a mile ahead."""

    def get_scene(time_s):
        own = Craft(north_nm=0, east_nm=0, course_deg=time_s, speed_kn=0)
        return own, [Craft(north_nm=1, east_nm=0, course_deg=270, speed_kn=0, mmsi=7, name="Ann")]

    path = tmp_path / "a.nmea"
    path.write_text("\n".join(line for _, line in generate_nmea(get_scene, 12)))
    return path


def test_log_names_contact_and_plotter_gets_ttm(run_command, video, log):
    with socket.socket(type=socket.SOCK_DGRAM) as plotter:
        plotter.bind(("127.0.0.1", 0))
        plotter.settimeout(10)
        address = f"udp://127.0.0.1:{plotter.getsockname()[1]}"
        last = run_command(
            "watch", video, "--json", "--fov", 60, "--nmea", log, "--ttm", address
        ).rows[-1]
        ttm = pynmea2.parse(plotter.recv(99).decode(), check=True)
    (contact,) = last["contacts"]
    assert (contact["mmsi"], contact["name"], contact["seen_by"]) == (7, "ANN", ["lights", "ais"])
    assert last["utc"] == "2026-03-14T22:00:03.000Z"
    assert (ttm.target_number, float(ttm.distance)) == (70, pytest.approx(1, abs=0.01))


def test_nmea_start_and_rate_time_the_log(run_command, video, log):
    def list_headings(*options):
        rows = run_command("watch", video, "--json", "--nmea", log, *options).rows
        return [round(row["own_ship"]["heading_deg"]) for row in rows]

    assert list_headings("--nmea-start", 5) == [5, 6, 7, 8]
    log.write_text("\n".join(compose_sentence("IIHDT", degrees, "T") for degrees in range(30)))
    assert list_headings("--nmea-rate", 5) == [0, 5, 10, 15]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--record", "kept"], "need a live camera"),
        (["--nmea", "serial:missing"], "need a live camera"),
        (["--nmea", "missing.log"], "missing.log: No such file"),
        (["--nmea", "a.nmea", "--nmea", "a.nmea"], "one NMEA log goes with one video"),
        (["--nmea", "a.nmea", "--nmea-start", "nan"], "must be numbers"),
        (["--ttm", "plotter"], "not an NMEA address"),
    ],
)
def test_conflicting_options_name_their_cause(run_command, video, log, monkeypatch, options, cause):
    monkeypatch.chdir(log.parent)
    result = run_command("watch", video, *options)
    assert (result.exit_code, cause in result.stderr) == (2, True)
