"""The frame API."""

import math
import pickle
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from masthead import InputError, OwnShip
from masthead.config.settings import Settings
from masthead.nmea.sentences import TimestampedLine, compose_sentence

SETTINGS = Settings().with_changes(own={"status": "power_driven"}, camera={"fov_deg": 60})


@pytest.fixture
def session(lookout):
    return lookout.with_settings(SETTINGS).create_session()


@pytest.fixture(scope="module")
def approach(draw_lights):
    """Ten seconds of a vessel that is close and growing, at two frames a second."""
    return [
        draw_lights([("W", 330 - size, 200 - size), ("R", 330, 200)]) for size in range(30, 90, 3)
    ]


def test_frames_give_same_reports_as_their_video(lookout, approach, write_video, tmp_path):
    video = write_video(tmp_path / "a.mp4", approach, range(0, 10_000, 500))
    watcher, own_ship = lookout.with_settings(SETTINGS), OwnShip(heading_deg=90)
    session = watcher.create_session()
    for frame, image, expected in watcher.sightings(video, own_ship=lambda _: own_ship):
        report = session.process_frame(image[..., ::-1], frame.time_s, own_ship, "bgr")
        assert report.to_dict() == expected.to_dict() | {"source": None}
    assert (report.alarms[0].contact, report.contacts[0].advice.role) == (1, "give_way")


def test_grey_frames_are_tracked_and_alarmed(session, approach):
    for index, image in enumerate(approach):
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        report = session.process_frame(grey, np.float64(1.8e9 + index / 2), color_order="bgr")
    assert [alarm.cause for alarm in report.alarms] == ["collision"]
    assert session.acknowledge(alarm=report.alarms[0].id) == 1


def test_nan_heading_is_unknown_and_keeps_ids(session, approach):
    ids = set()
    for index, image in enumerate(approach):
        own_ship = OwnShip(heading_deg=np.float32(math.nan if index == 3 else 90))
        report = session.process_frame(image, np.float32(index / 2), own_ship)
        assert report.to_dict()["own_ship"]["heading_deg"] == (None if index == 3 else 90)
        ids |= {contact.id for contact in report.contacts}
    assert (ids, len(report.alarms)) == ({1}, 1)


def test_own_ship_converts_numpy_values():
    own = OwnShip(speed_kn=np.int64(5), roll_deg=math.inf, position=np.array([50, -3], np.float32))
    assert own == OwnShip(speed_kn=5, position=(50, -3))
    assert {type(value) for value in (own.speed_kn, *own.position)} == {float}
    assert OwnShip(position=(50, math.nan)).position is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time_s": 4.9}, "ran backwards, from 5.0 to 4.9"),
        ({"time_s": math.nan}, "finite"),
        ({"color_order": "yuv"}, "'rgb' or 'bgr'"),
        ({"image": None}, "uint8 array"),
        ({"own_ship": {"heading_deg": 3}}, "OwnShip, not dict"),
    ],
)
def test_invalid_argument_leaves_session_unchanged(session, port_side, arguments, message):
    session.process_frame(port_side, 5)
    with pytest.raises((ValueError, TypeError), match=message):
        session.process_frame(**{"image": port_side, "time_s": 9} | arguments)
    report = session.process_frame(port_side, 5.1)
    assert (report.frame, report.contacts[0].id) == (1, 1)


def test_lookout_change_reaches_open_session(lookout, port_side):
    watcher = lookout.with_settings(Settings())
    session = watcher.create_session()
    assert session.process_frame(port_side, 0).contacts[0].advice is None
    watcher.change(own={"status": "sailing"})
    assert session.process_frame(port_side, 1).contacts[0].advice.role == "avoid"


@pytest.mark.parametrize("wrap", [lambda image: [image, image], lambda image: image])
def test_watching_arrays_names_the_frame_api(lookout, port_side, wrap):
    with pytest.raises(TypeError, match="create_session"):
        list(lookout.watch(wrap(port_side)))


def test_second_video_for_one_log_goes_to_on_error(lookout, port_side, write_video, tmp_path):
    videos = [write_video(tmp_path / name, [port_side] * 2) for name in ("a.mp4", "b.mp4")]
    log, errors = [TimestampedLine(0, compose_sentence("IIHDT,1,T"))], []
    assert len(list(lookout.watch(*videos, nmea=log, on_error=errors.append))) == 2
    assert [(type(error), error.source) for error in errors] == [(InputError, str(videos[1]))]


def test_pickled_lookout_holds_no_weights_and_gives_same_report(lookout, port_side):
    data = pickle.dumps(lookout.with_settings(SETTINGS))
    assert len(data) < 5000
    assert pickle.loads(data).look(port_side) == lookout.with_settings(SETTINGS).look(port_side)


def test_type_checker_rejects_wrong_keywords_and_names(tmp_path):
    script = tmp_path / "usage.py"
    script.write_text(
        "from masthead import Lookout, Session\n"
        "from masthead import Tracker\n"
        "Lookout().watch('a.mp4', ownship=3)\n"
        "Lookout().sightings('a.mp4', own_ship=3)\n"
        "session: Session = Lookout().create_session()\n"
    )
    # The project's configuration and cache, so that only the script is checked anew.
    command = [sys.executable, "-m", "mypy", str(script), "src/masthead/__init__.py"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    errors = [line for line in result.stdout.splitlines() if "usage.py" in line and "error" in line]
    assert [int(line.split(":")[1]) for line in errors] == [2, 3, 4]
