"""A live camera with a real server, which is fed only deltas."""

import math
import shutil
import threading
import time
from contextlib import closing, suppress

import numpy as np
import pytest
from support.rtsp_camera import RtspCamera, encode_clip
from websockets.exceptions import WebSocketException

from masthead.alarms import collisions, equipment
from masthead.config.settings import Settings
from masthead.geometry import offset_position

OWN_POSITION, MMSI, RATE_HZ = (50.0, -4.0), 235000001, 4
CROSSING_RULE = 15  # it applies only between two power-driven vessels


def build_motion(position, course_deg):
    return {
        "navigation.position": {"latitude": position[0], "longitude": position[1]},
        "navigation.courseOverGroundTrue": math.radians(course_deg),
        "navigation.headingTrue": math.radians(course_deg),
        "navigation.speedOverGround": 1852 / 360,  # 10 kn
    }


class DeltaFeed:
    """Own ship goes north. A vessel on its starboard bow goes west, unless `course_deg` changes."""

    def __init__(self, server):
        self.state, self.course_deg = "sailing", 270
        self._server, self._closed = server, threading.Event()
        self._thread = threading.Thread(target=self._send_deltas)
        self._thread.start()

    def _send_deltas(self):
        own, other, last_s = OWN_POSITION, offset_position(OWN_POSITION, 45, 2.6), time.monotonic()
        while not self._closed.wait(0.5):
            run_nm, last_s = (time.monotonic() - last_s) / 360, time.monotonic()
            own, other = (
                offset_position(own, 0, run_nm),
                offset_position(other, self.course_deg, run_nm),
            )
            vessel = build_motion(other, self.course_deg) | {"navigation.state": "motoring"}
            with suppress(OSError, WebSocketException):  # while the server is down
                self._server.send_values(
                    {
                        "vessels.self": build_motion(own, 0) | {"navigation.state": self.state},
                        f"vessels.urn:mrn:imo:mmsi:{MMSI}": vessel | {"": {"name": "Ardent"}},
                    }
                )

    def close(self):
        self._closed.set()
        self._thread.join()


@pytest.fixture
def camera(tmp_path_factory):
    """It shows an empty night."""
    if not shutil.which("mediamtx"):
        pytest.skip("needs the RTSP server mediamtx, which .ci/run installs")
    images = list(np.random.default_rng(0).integers(8, 20, (RATE_HZ, 240, 320, 3), np.uint8))
    directory = tmp_path_factory.mktemp("camera")
    with closing(RtspCamera(directory, encode_clip(images, RATE_HZ), RATE_HZ)) as camera:
        yield camera


def list_rules(advice):
    return [advice.rule, *(branch.rule for branch in advice.branches)]


def find_alarm(report, cause):
    return next((alarm for alarm in report.alarms if alarm.cause == cause), None)


def test_collision_alarm_round_trip_survives_restart_and_replays(
    lookout, server, camera, webhook_server, wait_until, tmp_path, monkeypatch
):
    monkeypatch.setattr(equipment, "RECOVERY_S", 1)
    monkeypatch.setattr(collisions, "END_DELAY_S", 2)
    settings = Settings().with_changes(
        camera={"fov_deg": 60, "bow_offset_deg": 180},
        signalk={"url": server.url, "token": "secret1"},
        webhooks={"urls": [f"{webhook_server.url}/secret2"]},
        recorder={"folder": str(tmp_path)},
    )
    live, reports = [], lookout.with_settings(settings).watch(camera.url)

    def watch_until(get_value):
        return wait_until(lambda: live.append(next(reports)) or get_value(live[-1]))

    with closing(DeltaFeed(server)) as feed, closing(reports):
        alarm = watch_until(lambda report: find_alarm(report, "collision"))
        name, (contact,) = f"collision{alarm.id}", live[-1].contacts
        assert (contact.mmsi, contact.name) == (MMSI, "ARDENT")
        assert CROSSING_RULE not in list_rules(contact.advice)
        assert contact.cpa_nm < 0.05
        assert live[-1].own_status.describe_status() == "sailing (from Signal K)"
        notification = watch_until(lambda _: server.get_notification(name))
        assert (notification["state"], notification["message"]) == ("warn", alarm.text)

        server.kill()
        watch_until(lambda report: "server is lost" in "".join(a.text for a in report.alarms))
        assert live[-1].own_status.status == "power_driven"
        server.start()
        watch_until(lambda report: not find_alarm(report, "signalk"))
        assert find_alarm(live[-1], "collision").id == alarm.id
        assert "sound" in server.get_notification(name)["method"]

        server.acknowledge_notification(name)
        watch_until(lambda report: find_alarm(report, "collision").acknowledged)
        feed.state = "motoring"
        watch_until(lambda report: report.own_status.status == "power_driven")
        assert CROSSING_RULE in list_rules(live[-1].contacts[0].advice)
        feed.course_deg = 60
        watch_until(lambda _: server.get_notification(name)["state"] == "normal")
        assert not find_alarm(live[-1], "collision")
        assert live[-1].own_status.describe_status() == "power driven (from Signal K)"

    events = [
        body["event"]
        for body in webhook_server.bodies
        if body.get("alarm", {}).get("id") == alarm.id
    ]
    assert events == ["alarm_raised", "alarm_acknowledged", "alarm_cleared"]
    recording = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"secret" not in recording
    assert server.url.encode() not in recording

    request_count, ignored = len(webhook_server.requests), {"source": None, "age_s": None}
    replayed = lookout.with_settings(settings).watch(tmp_path)
    assert [r.to_dict() | ignored for r in replayed] == [r.to_dict() | ignored for r in live]
    assert len(webhook_server.requests) == request_count
