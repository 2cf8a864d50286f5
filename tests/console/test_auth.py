"""Remote clients are simulated in process, so no request leaves this machine."""

from contextlib import closing

import httpx2
import pytest
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from masthead.console.api import create_app
from masthead.console.auth import AuthMiddleware
from masthead.console.broadcaster import Broadcaster
from masthead.console.server import Console
from masthead.errors import MastheadError

TOKEN = "0123456789abcdef"
LOOPBACK_ADDRESS, LAN_ADDRESS = "127.0.0.1:8360", "192.0.2.7:8360"


@pytest.fixture(scope="module")
def app(lookout):
    return create_app(lookout, Broadcaster(lookout, "no_source"), None)


def create_client(app, address, token=None):
    return TestClient(AuthMiddleware(app, {"helm.local"}, token), base_url=f"http://{address}")


def can_open_socket(client, **options):
    try:
        with client.websocket_connect(
            f"ws://{client.base_url.netloc.decode()}/api/reports", **options
        ):
            return True
    except WebSocketDisconnect:
        return False


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"origin": f"http://{LOOPBACK_ADDRESS}"}, 200),
        ({"host": "localhost:8360"}, 200),
        ({"host": "[::1]:8360"}, 200),
        ({"host": "Helm.local:8360"}, 200),
        ({"host": "other.example"}, 400),
        ({"host": "127.0.0.1.other.example"}, 400),
        ({"host": "192.0.2.9"}, 400),
        ({"host": "["}, 400),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_rejected(app, headers, status):
    client = create_client(app, LOOPBACK_ADDRESS)
    assert client.post("/api/acknowledge", json={}, headers=headers).status_code == status
    assert can_open_socket(client, headers=dict(headers)) == (status == 200)


def test_token_is_required_and_the_url_sets_it_as_a_cookie(app):
    client = create_client(app, LAN_ADDRESS, TOKEN)
    for path in ("/", "/main.js", "/api/frame.jpg", "/api/openapi.json", "/?token=", "/?token=é"):
        assert client.get(path).status_code == 401
    assert not can_open_socket(client)
    assert client.get("/api/settings", headers={"authorization": f"Bearer {TOKEN}"}).is_success
    assert client.get("/api/settings").status_code == 401

    assert "HttpOnly" in client.get(f"/?token={TOKEN}").headers["set-cookie"]
    assert client.get("/api/settings").is_success
    assert can_open_socket(client)
    assert not can_open_socket(client, headers={"origin": "http://other.example"})


def test_default_host_is_loopback_and_other_hosts_get_a_token(lookout, console, monkeypatch):
    assert console.urls == [f"http://127.0.0.1:{httpx2.URL(console.url).port}/"]
    monkeypatch.delenv("MASTHEAD_TOKEN", raising=False)
    with closing(Console(lookout, host="0.0.0.0")) as public_console:
        (url,) = (url for url in public_console.urls if "//127.0.0.1:" in url)
        base_url, token = url.split("?token=")
        assert len(token) > 20
        assert httpx2.get(url, trust_env=False).status_code == 200
        assert httpx2.get(base_url, trust_env=False).status_code == 401
    monkeypatch.setenv("MASTHEAD_TOKEN", "short")
    with pytest.raises(MastheadError, match="16 or more"):
        Console(lookout, host="0.0.0.0")
