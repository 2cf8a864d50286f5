"""Tokens and access requests, on a real secured server."""

import json
import logging
import time

import pytest

from masthead.integrations.signalk import client as client_module

REQUESTS = "/skServer/security/access/requests"


def answer_request(server, wait_until, answer):
    (request,) = wait_until(lambda: server.request("GET", REQUESTS))
    assert request["permissions"] == "readwrite"
    body = {"permissions": "readwrite", "expiration": "NEVER"}
    server.request("PUT", f"{REQUESTS}/{request['accessIdentifier']}/{answer}", body)
    return request["accessIdentifier"]


def test_approved_token_is_stored_reused_and_replaced_when_revoked(
    secured_server, open_client, create_alarm, create_sighting, wait_until, state_directory, caplog
):
    server = secured_server
    caplog.set_level(logging.DEBUG)
    with open_client(server) as client:
        wait_until(lambda: "approve" in client.get_access_note())
    with open_client(server) as client:  # a restart resumes the same request
        client.write(create_sighting([create_alarm(1)]))
        client_id = answer_request(server, wait_until, "approved")
        wait_until(lambda: server.get_notification("collision1"))
        wait_until(lambda: not client.get_access_note())
        server.acknowledge_notification("collision1")
        assert wait_until(lambda: client.acknowledged_ids) == [1]
    (path,) = state_directory.rglob("*.json")
    token = json.loads(path.read_text())["token"]
    assert path.stat().st_mode & 0o777 == 0o600
    assert token not in caplog.text + "".join(client.lines)

    with open_client(server) as client:
        wait_until(client.is_connected)
        assert server.request("GET", REQUESTS) == []
    server.request("DELETE", f"/skServer/security/devices/{client_id}")
    with open_client(server) as client:
        assert answer_request(server, wait_until, "approved") == client_id
        wait_until(client.is_connected)


def test_denied_request_is_not_repeated(secured_server, open_client, wait_until):
    with open_client(secured_server) as client:
        answer_request(secured_server, wait_until, "denied")
        wait_until(lambda: "denied" in client.get_access_note())
        time.sleep(1)
        assert secured_server.request("GET", REQUESTS) == []


def test_user_token_is_used_and_an_invalid_token_is_reported(
    secured_server, open_client, wait_until, monkeypatch, caplog
):
    with open_client(secured_server, token="secret") as client:
        wait_until(lambda: "refuses its token" in client.get_access_note())
        assert "secret" not in caplog.text + repr(client.settings)
    monkeypatch.setenv("MASTHEAD_SIGNALK_TOKEN", f"{secured_server.admin_token}\n")
    with open_client(secured_server) as client:
        wait_until(client.is_connected)


def test_read_only_token_is_a_fault(
    secured_server, open_client, create_sighting, wait_until, monkeypatch
):
    monkeypatch.setattr(client_module, "ECHO_TIMEOUT_S", 0.5)
    user = {"password": "password", "type": "readonly"}
    secured_server.request("POST", "/skServer/security/users/guest", user)
    login = {"username": "guest", "password": "password"}
    token = secured_server.request("POST", "/signalk/v1/auth/login", login)["token"]
    with open_client(secured_server, token=token) as client:
        client.write(create_sighting())
        wait_until(lambda: "may not write" in client.get_access_note())


@pytest.mark.parametrize(
    ("source", "url", "expected"),
    [
        ("a.mp4", "http://127.0.0.1:1", "needs a live camera"),
        ("rtsp://127.0.0.1:1/a", "127.0.0.1:1", "http://HOST:PORT"),
        ("rtsp://127.0.0.1:1/a", "http://ann:secret@127.0.0.1:1", "signalk.token"),
        (
            "rtsp://127.0.0.1:1/a",
            "ws://127.0.0.1:1/signalk/v1/stream?token=secret",
            "signalk.token",
        ),
    ],
)
def test_invalid_option_is_a_usage_error(run_command, source, url, expected):
    result = run_command("watch", source, "--signalk", url)
    assert (result.exit_code, expected in result.stderr) == (2, True)
    assert "secret" not in result.output
