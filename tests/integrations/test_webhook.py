import logging
import socket
import threading
from base64 import b64decode
from contextlib import closing
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from masthead.integrations import event_sink
from masthead.integrations.event_sink import EventSink
from masthead.integrations.webhook import WebhookTransport


@dataclass
class CrossingEvent:
    event: str = "line_crossed"
    line: str = "Harbour mouth"


def open_sink(url):
    return closing(EventSink(WebhookTransport(url)))


def list_alarm_ids(bodies):
    return [body["alarm"]["id"] for body in bodies]


def test_file_events_arrive_before_exit_with_snapshot(run_command, collision_video, webhook_server):
    result = run_command(
        "watch", *collision_video, "--json", "--webhook", f"{webhook_server.url}/hook?a=b"
    )
    assert result.exit_code == 0
    rows = [row for row in result.rows if row["events"]]
    events = [event["event"] for row in rows for event in row["events"]]
    assert [body["event"] for body in webhook_server.bodies] == events
    path, headers, body = next(r for r in webhook_server.requests if "alarm" in r[2])
    assert (path, headers["Content-Type"]) == ("/hook?a=b", "application/json")
    row = result.rows[body["frame"]]
    assert (body["event"], body["alarm"]) == ("alarm_raised", row["alarms"][0])
    assert (body["contact"], body["time_s"]) == (row["contacts"][0], row["time_s"])
    snapshot = Image.open(BytesIO(b64decode(body["snapshot"])))
    assert (snapshot.format, snapshot.size) == ("JPEG", (480, 320))
    red, green, _ = np.asarray(snapshot)[200, 330]
    assert red > 200 > 100 > green


def test_settings_urls_are_not_used_for_files(
    run_command, collision_video, webhook_server, tmp_path
):
    (config := tmp_path / "boat.toml").write_text(f'[webhooks]\nurls = ["{webhook_server.url}"]')
    result = run_command("watch", *collision_video, "--json", "--config", config)
    assert any(row["events"] for row in result.rows)
    assert not webhook_server.requests


def test_undelivered_events_fail_the_run_without_showing_secrets(
    run_command, collision_video, monkeypatch, caplog
):
    monkeypatch.setattr(event_sink, "CLOSE_TIMEOUT_S", 0.3)
    caplog.set_level(logging.DEBUG)
    with socket.socket() as reserved:  # bound but not listening, so connections are refused
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        url = f"http://ann:secret1@{address}/secret2?key=secret3"
        result = run_command("watch", *collision_video, "--json", "--webhook", url)
    assert result.exit_code == 1
    event_count = sum(len(row["events"]) for row in result.rows)
    assert f"http://{address}: events not delivered: {event_count}" in result.stderr
    assert "refused" in result.stderr
    assert "secret" not in result.output + caplog.text


@pytest.mark.parametrize("option", ["--webhook", "--mqtt"])
@pytest.mark.parametrize(
    "rest",
    ["x://ann:secret@127.0.0.1", "://ann:secret/1@127.0.0.1", "://ann:12/secret@127.0.0.1", "://"],
)
def test_malformed_url_is_a_usage_error_without_secrets(run_command, image_file, option, rest):
    result = run_command(
        "watch", image_file, option, {"--webhook": "http", "--mqtt": "mqtt"}[option] + rest
    )
    assert result.exit_code == 2
    assert "USER:PASSWORD@HOST" in result.stderr
    assert "secret" not in result.output


def test_password_is_sent_as_basic_authorization_and_not_logged(
    webhook_server, create_sighting, create_alarm, caplog
):
    caplog.set_level(logging.DEBUG)
    with open_sink(webhook_server.url.replace("//", "//ann:a%2Fb@") + "/secret") as sink:
        sink.write(create_sighting([create_alarm()]))
    assert webhook_server.requests[0][1]["Authorization"] == "Basic YW5uOmEvYg=="
    assert "secret" not in caplog.text
    assert "YW5u" not in caplog.text


@pytest.mark.parametrize("status", [302, 404, 429, 500, 503])
def test_failed_request_is_retried_in_order(webhook_server, create_sighting, create_alarm, status):
    statuses = iter([status] * 3)
    webhook_server.respond = lambda _: next(statuses, 200)
    with open_sink(webhook_server.url) as sink:
        sink.write(create_sighting([create_alarm(1), create_alarm(2)]))
    assert (list_alarm_ids(webhook_server.bodies), sink.dropped_count) == ([1, 2], 0)
    assert len({body["event_id"] for _, _, body in webhook_server.requests}) == 2
    assert {path for path, _, _ in webhook_server.requests} == {"/"}


@pytest.mark.parametrize("status", [400, 500])
def test_rejected_event_is_counted_and_blocks_no_other(
    webhook_server, create_sighting, create_alarm, status
):
    webhook_server.respond = lambda body: status if body["alarm"]["id"] == 1 else 200
    with open_sink(webhook_server.url) as sink:
        sink.write(create_sighting([create_alarm(1), create_alarm(2)]))
    (body,) = webhook_server.bodies
    assert (body["alarm"]["id"], body["dropped_events"], sink.dropped_count) == (2, 1, 1)


def test_oversized_event_is_sent_without_snapshot(webhook_server, create_sighting, create_alarm):
    webhook_server.respond = lambda body: 413 if body["snapshot"] else 200
    with open_sink(webhook_server.url) as sink:
        sink.write(create_sighting([create_alarm()]))
    assert list_alarm_ids(webhook_server.bodies) == [1]


def test_blocked_receiver_overflows_the_queue_and_alarms_are_dropped_last(
    webhook_server, create_sighting, create_alarm, monkeypatch
):
    monkeypatch.setattr(event_sink, "MAX_QUEUED_EVENT_COUNT", 4)
    monkeypatch.setattr(event_sink, "MAX_QUEUED_SNAPSHOT_BYTES", 0)
    is_released = threading.Event()
    webhook_server.respond = lambda _: is_released.wait(60) and 200
    with open_sink(webhook_server.url) as sink:
        for alarm_id in range(1, 6):
            sink.write(create_sighting([create_alarm(alarm_id)]))
            sink.write(create_sighting(events=[CrossingEvent()]))
        assert not webhook_server.bodies
        is_released.set()
    assert list_alarm_ids(webhook_server.bodies) == [1, 3, 4, 5]
    last = webhook_server.bodies[-1]
    assert (sink.dropped_count, last["dropped_events"], last["snapshot"]) == (6, 6, None)


def test_event_of_any_type_keeps_its_fields(webhook_server, create_sighting):
    with open_sink(webhook_server.url) as sink:
        sink.write(create_sighting(events=[CrossingEvent()], source="caf\udce9.mp4"))
    (body,) = webhook_server.bodies
    assert (body["event"], body["line"], body["snapshot"]) == (
        "line_crossed",
        "Harbour mouth",
        None,
    )


def test_lasting_failure_is_a_fault_until_delivery(
    webhook_server, create_sighting, create_alarm, monkeypatch, wait_until
):
    monkeypatch.setattr(event_sink, "FAULT_DELAY_S", 0.1)
    webhook_server.respond = lambda _: 503
    with open_sink(webhook_server.url) as sink:
        sink.write(create_sighting([create_alarm()]))
        assert wait_until(lambda: sink.fault) == "HTTP status 503"
        webhook_server.respond = lambda _: 200
        wait_until(lambda: not sink.fault)
        assert list_alarm_ids(webhook_server.bodies) == [1]
