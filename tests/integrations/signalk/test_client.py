"""The client against a real server, without a camera."""

import math
from dataclasses import replace

import pytest

from masthead.report import Contact, Risk

VESSEL = "vessels.urn:mrn:imo:mmsi:235000001"


def wait_for_notification(server, wait_until, name, state, *, is_acknowledged=False):
    def get_match():
        value = server.get_notification(name)
        is_match = (
            value.get("state") == state and value["status"]["acknowledged"] == is_acknowledged
        )
        return is_match and value

    return wait_until(get_match)


def test_acknowledgement_in_masthead_reaches_server_and_escalation_sounds_again(
    server, open_client, create_alarm, create_sighting, wait_until
):
    alarm = create_alarm(11)
    acknowledged = replace(alarm, raised=False, acknowledged=True)
    with open_client(server) as client:
        for next_alarm, state in [
            (alarm, "warn"),
            (acknowledged, "warn"),
            (replace(alarm, text="Closer"), "warn"),  # raised again, at the same level
            (acknowledged, "warn"),
            (replace(alarm, level=Risk.DANGER), "alarm"),
        ]:
            client.write(create_sighting([next_alarm]))
            value = wait_for_notification(
                server, wait_until, "collision11", state, is_acknowledged=next_alarm.acknowledged
            )
            assert value["message"] == next_alarm.text
            assert ("sound" in value["method"]) != next_alarm.acknowledged
        client.write(create_sighting())
        wait_for_notification(server, wait_until, "collision11", "normal")
    assert client.acknowledged_ids == []


@pytest.mark.parametrize("action", ["acknowledge", "silence"])
def test_acknowledgement_in_server_applies_to_that_alarm_only(
    server, open_client, create_alarm, create_sighting, wait_until, action
):
    with open_client(server) as client:
        client.write(create_sighting([create_alarm(21), create_alarm(22)]))
        wait_for_notification(server, wait_until, "collision22", "warn")
        server.acknowledge_notification("collision22", action)
        assert wait_until(lambda: client.acknowledged_ids) == [22]
    assert server.get_notification("collision21")["state"] == "normal"
    assert server.get_notification("stopped")["state"] == "alert"


def test_notifications_of_a_crashed_run_neither_linger_nor_silence_new_alarms(
    server, open_client, create_alarm, create_sighting, wait_until
):
    value = {"state": "warn", "method": [], "message": "old", "acknowledgeStatus": "Yes"}
    paths = [f"notifications.masthead.collision{number}" for number in (31, 32)]
    server.send_values({"vessels.self": dict.fromkeys(paths, value)}, source="masthead")
    wait_for_notification(server, wait_until, "collision32", "warn", is_acknowledged=True)
    with open_client(server) as client:
        client.write(create_sighting([create_alarm(31)]))
        wait_until(lambda: server.get_notification("collision32")["state"] == "normal")
        assert "sound" in wait_for_notification(server, wait_until, "collision31", "warn")["method"]
    assert client.acknowledged_ids == []


def test_only_camera_contacts_with_a_range_are_published(
    server, open_client, create_sighting, wait_until
):
    visible = {"seen_by": ["hull"], "box": (0, 0, 9, 9), "score": 1, "bearing_deg": 10}
    located = {"range_nm": 0.5, "position": (50.1, -4.2)}
    contacts = [
        Contact(id=1, **visible),
        Contact(id=2, seen_by=["ais"], box=None, score=1, mmsi=235000002, **located),
        Contact(id=3, **visible, **located, mmsi=235000001),
        Contact(id=4, **visible, **located, course_deg=90, speed_kn=10),
    ]
    with open_client(server) as client:
        client.write(create_sighting(contacts=contacts))
        target = wait_until(lambda: server.get_model("targets/camera:masthead-4"))
        targets = server.get_model("targets")
        assert targets.keys() == {"camera:masthead-3", "camera:masthead-4"}
        assert targets["camera:masthead-3"]["sameAs"]["value"] == VESSEL
        assert not target.keys() & {"mmsi", "sameAs"}
        values = {name: node["value"] for name, node in target["navigation"].items()}
        assert values == {
            "position": {"latitude": 50.1, "longitude": -4.2},
            "courseOverGroundTrue": pytest.approx(math.pi / 2),
            "speedOverGround": pytest.approx(5.144, abs=0.001),
        }
        client.write(create_sighting())
        path = "targets/camera:masthead-4/navigation/position"
        wait_until(lambda: server.get_model(path)["value"] is None)
        assert client.get_snapshot().tracks == []  # its own targets do not come back as contacts


def test_model_supplies_names_and_state_but_no_old_position(server, open_client, wait_until):
    own = {"navigation.position": {"latitude": 50, "longitude": -4}}
    vessel = {"navigation.position": {"latitude": 50.01, "longitude": -4}}
    server.send_values({"vessels.self": own | {"navigation.state": "sailing"}})
    server.send_values({VESSEL: vessel | {"": {"name": "Ardent"}}})
    wait_until(lambda: server.get_model(VESSEL.replace(".", "/")))
    with open_client(server) as client:
        wait_until(lambda: client.get_snapshot().own_status.status == "sailing")
        assert client.get_snapshot().own.position is None
        server.send_values({"vessels.self": own})
        wait_until(lambda: client.get_snapshot().own.position)
        assert client.get_snapshot().tracks == []
        server.send_values({VESSEL: vessel})
        (track,) = wait_until(lambda: client.get_snapshot().tracks)
        assert wait_until(lambda: client.get_snapshot().tracks[0].name) == "ARDENT"
    assert (track.number, abs(track.offset_nm)) == (235000001, pytest.approx(0.6, abs=0.01))
