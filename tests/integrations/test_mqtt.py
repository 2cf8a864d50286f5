import json
import subprocess
import sys
from base64 import b64decode
from contextlib import closing

import pytest

from masthead.integrations import event_sink
from masthead.integrations.event_sink import EventSink
from masthead.integrations.mqtt import MqttTransport
from masthead.report import AlarmEvent, Contact

KILLED_SCRIPT = """
import sys
from masthead.integrations.mqtt import MqttTransport
from masthead.report import Report
transport = MqttTransport(sys.argv[1], "")
report = Report(source=None, frame=0, time_s=0, width=1, height=1, lights=[], contacts=[])
transport.send_state(report, 0)
input()
"""


def open_sink(url):
    return closing(EventSink(MqttTransport(url, "homeassistant")))


def read_retained(broker, topic):
    message = broker.subscribe(topic)()
    assert message.retain
    return message.payload


def test_file_publishes_events_state_and_discovery(run_command, collision_video, broker):
    broker.start()
    receive_event = broker.subscribe("boat/bow/events")
    result = run_command("watch", *collision_video, "--json", "--mqtt", f"{broker.url}/boat/bow")
    assert result.exit_code == 0
    expected = [event for row in result.rows for event in row["events"]]
    events = [json.loads(receive_event().payload) for _ in expected]
    assert all(
        event.items() >= fields.items() for event, fields in zip(events, expected, strict=True)
    )
    snapshot = b64decode([event["snapshot"] for event in events if event["snapshot"]][-1])
    assert snapshot.startswith(b"\xff\xd8")
    assert read_retained(broker, "boat/bow/snapshot") == snapshot
    state = json.loads(read_retained(broker, "boat/bow/state"))
    assert (state["health"], state["vessel_count"], state["sounding"]) == ("ok", 1, True)
    assert state["alarms"][0]["text"] == result.rows[-1]["alarms"][0]["text"]
    assert read_retained(broker, "boat/bow/availability") == b"offline"

    receive_entity = broker.subscribe("homeassistant/+/+/+/config")
    entities = {m.topic: json.loads(m.payload) for m in (receive_entity() for _ in range(4))}
    assert len({entity["unique_id"] for entity in entities.values()}) == 4
    for component, object_id, key in [
        ("binary_sensor", "alarm", "alarms"),
        ("sensor", "camera_health", "health"),
        ("sensor", "vessel_count", "vessel_count"),
    ]:
        entity = entities[f"homeassistant/{component}/boat-2f-bow/{object_id}/config"]
        assert entity["state_topic"].replace("~", entity["~"]) == "boat/bow/state"
        assert f"value_json.{key}" in entity["value_template"]
        assert key in state


def test_broker_restart_loses_no_alarm_or_event(broker, create_sighting, create_alarm, wait_until):
    broker.start()
    with open_sink(broker.url) as sink:
        receive_event = broker.subscribe("masthead/events")
        sink.write(create_sighting([create_alarm(1)]))
        assert json.loads(receive_event().payload)["alarm"]["id"] == 1
        broker.kill()
        broker.start()
        state = json.loads(broker.subscribe("masthead/state")().payload)
        assert [alarm["id"] for alarm in state["alarms"]] == [1]
        assert broker.subscribe("masthead/availability")().payload == b"online"
        assert broker.subscribe("homeassistant/#")()

        broker.kill()
        sink.write(create_sighting([create_alarm(1, raised=False), create_alarm(2)]))
        broker.start()
        assert broker.subscribe("masthead/snapshot")().payload  # of the event that was queued
        receive_state = broker.subscribe("masthead/state")
        assert [alarm["id"] for alarm in json.loads(receive_state().payload)["alarms"]] == [1, 2]
        sink.write(
            create_sighting(events=[AlarmEvent(event="alarm_cleared", alarm=create_alarm())])
        )
        wait_until(lambda: not json.loads(receive_state().payload)["alarms"])
    assert sink.dropped_count == 0


def test_killed_process_leaves_its_last_will(broker):
    broker.start()
    receive_availability = broker.subscribe("masthead/availability")
    command = [sys.executable, "-c", KILLED_SCRIPT, broker.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert receive_availability().payload == b"online"
        process.kill()
    assert receive_availability().payload == b"offline"
    assert read_retained(broker, "masthead/availability") == b"offline"


@pytest.mark.parametrize(("health", "expected_count"), [("ok", 1), ("blind", None)])
def test_vessel_count_is_of_visible_vessels_and_unknown_when_blind(
    broker, create_sighting, health, expected_count
):
    broker.start()
    contacts = [
        Contact(seen_by=["hull"], box=(0, 0, 9, 9), score=1),
        Contact(seen_by=["lights"], box=(0, 0, 9, 9), score=1, kind="mark"),
        Contact(seen_by=["ais"], box=None, score=1),
    ]
    with open_sink(broker.url) as sink:
        sink.write(create_sighting(contacts=contacts, health=health))
    state = json.loads(read_retained(broker, "masthead/state"))
    assert (state["health"], state["vessel_count"]) == (health, expected_count)


def test_event_beyond_packet_limit_is_sent_without_snapshot(broker, create_sighting, create_alarm):
    broker.start("max_packet_size 900")
    receive_event = broker.subscribe("masthead/events")
    with open_sink(broker.url) as sink:
        sink.write(create_sighting([create_alarm()]))
    event = json.loads(receive_event().payload)
    assert (event["event"], event["snapshot"]) == ("alarm_raised", None)


def test_login_uses_the_url_password(
    broker, tmp_path, create_sighting, create_alarm, monkeypatch, wait_until, caplog
):
    monkeypatch.setattr(event_sink, "FAULT_DELAY_S", 0)
    passwords = tmp_path / "passwords"
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "ann", "secret/1"], check=True)
    broker.start(f"password_file {passwords}")
    with open_sink(broker.url.replace("//", "//ann:secret2@")) as sink:
        assert "refuses the login" in wait_until(lambda: sink.fault)
    with open_sink(broker.url.replace("//", "//ann:secret%2F1@")) as sink:
        sink.write(create_sighting([create_alarm()]))
    assert json.loads(read_retained(broker, "masthead/state"))["sounding"]
    assert "secret" not in caplog.text
