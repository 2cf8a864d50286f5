import json
import os
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import pytest
from websockets.sync.client import connect

from masthead.config.settings import Settings
from masthead.integrations.signalk import access, client
from masthead.integrations.signalk.client import SignalKClient
from masthead.nmea.links import LinkQueue
from masthead.nmea.receiver import NmeaReceiver
from masthead.nmea.signalk_link import SIGNALK_LINK
from masthead.sources.capture import Clock

EXECUTABLE = Path(__file__).parents[3] / ".signalk/node_modules/.bin/signalk-server"
# Each of these opens a port or a connection of its own, or only slows the start.
DISABLED_INTERFACES = ["appstore", "mfd_webapp", "n2k-discovery", "nmea-tcp", "playground"]
DISABLED_INTERFACES += ["plugins", "tcp", "wasm", "webapps"]
PASSWORD_HASH = "$2a$04$00JYLpQUhC6TgFRavbci7OQCy3ChaZzqGHCkaAoR3X9J37l8kE052"  # of "password"


class SignalKServer:
    """A real server. It binds every address by itself, so it inherits a loopback socket instead."""

    def __init__(self, directory, *, is_secured=False):
        if not (EXECUTABLE.exists() and shutil.which("node")):
            pytest.skip("needs signalk-server, which .ci/run installs")
        self._directory, self._port, self._process = directory, 0, None
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(directory), "LISTEN_FDS": "1"}
        self._environment |= {
            "SIGNALK_DISABLE_SERVER_UPDATES": "1",
            "SKIP_ADMINUI_VERSION_CHECK": "1",
        }
        settings = {"mdns": False, "interfaces": dict.fromkeys(DISABLED_INTERFACES, False)}
        if is_secured:
            settings["security"] = {"strategy": "./tokensecurity"}
            security = {
                "users": [{"username": "admin", "type": "admin", "password": PASSWORD_HASH}],
                "allow_readonly": False,
                "allowDeviceAccessRequests": True,
                "secretKey": os.urandom(32).hex(),
            }
            (directory / "security.json").write_text(json.dumps(security))
        (directory / "settings.json").write_text(json.dumps(settings | {"pipedProviders": []}))
        self.headers = {}
        self.start()
        if is_secured:
            login = {"username": "admin", "password": "password"}
            self.admin_token = self.request("POST", "/signalk/v1/auth/login", login)["token"]
            self.headers = {"Authorization": f"Bearer {self.admin_token}"}

    def start(self):
        with socket.create_server(("127.0.0.1", self._port)) as listener:
            self._port = listener.getsockname()[1]
            self.url = f"http://127.0.0.1:{self._port}"
            command = ["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", EXECUTABLE]
            self._process = subprocess.Popen(
                [*command, "-c", self._directory], stdin=listener, env=self._environment
            )
        self.request("GET", "/signalk")

    def kill(self):
        self._process.kill()
        self._process.wait()

    close = kill

    def request(self, method, path, body=None):
        """Return the JSON response, or None if it is not JSON or the path does not exist."""
        response = httpx2.request(
            method, self.url + path, json=body, headers=self.headers, timeout=120, trust_env=False
        )
        if response.status_code == 404:
            return None
        response.raise_for_status()
        return response.json() if "json" in response.headers["Content-Type"] else None

    def get_model(self, path):
        return self.request("GET", f"/signalk/v1/api/{path}")

    def get_notification(self, name):
        return self.get_model(f"vessels/self/notifications/masthead/{name}/value") or {}

    def acknowledge_notification(self, name, action="acknowledge"):
        notification_id = self.get_notification(name)["id"]
        self.request("POST", f"/signalk/v2/api/notifications/{notification_id}/{action}")

    def send_values(self, values_by_context, source="instruments"):
        url = f"ws://127.0.0.1:{self._port}/signalk/v1/stream?subscribe=none"
        with connect(url, additional_headers=self.headers, proxy=None) as connection:
            connection.recv()
            for context, values in values_by_context.items():
                items = [{"path": path, "value": value} for path, value in values.items()]
                updates = [{"$source": source, "values": items}]
                connection.send(json.dumps({"context": context, "updates": updates}))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with closing(SignalKServer(tmp_path_factory.mktemp("signalk"))) as server:
        yield server


@pytest.fixture(scope="module")
def secured_server(tmp_path_factory):
    with closing(SignalKServer(tmp_path_factory.mktemp("signalk"), is_secured=True)) as server:
        yield server


@pytest.fixture(autouse=True)
def state_directory(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(directory := tmp_path_factory.mktemp("state")))
    monkeypatch.delenv("MASTHEAD_SIGNALK_TOKEN", raising=False)
    return directory


class ClientHarness:
    """A started client, with a receiver in place of a watch."""

    def __init__(self, **signalk_settings):
        self.settings, self.acknowledged_ids = Settings().with_changes(signalk=signalk_settings), []
        self._clock, self._receiver, self.lines = Clock(), NmeaReceiver(), []
        self._queue = LinkQueue(SIGNALK_LINK, self._clock, 0, allow_unchecked=False)
        self._client = SignalKClient(self.settings, self.acknowledged_ids.append)
        self._client.start(self._queue)
        self.write, self.close = self._client.write, self._client.close

    def get_snapshot(self):
        for time_s, line in self._queue.drain_lines():
            self.lines.append(line)
            self._receiver.receive_line(time_s, line, self.settings)
        return self._receiver.get_snapshot(self._clock(), self.settings)

    def get_access_note(self):
        return self.get_snapshot().status.links[0].note or ""

    def is_connected(self):
        self.get_snapshot()
        return any("t:connected" in line for line in self.lines)


@pytest.fixture
def open_client(monkeypatch):
    for name in ("RECONNECT_DELAY_S", "REFUSED_DELAY_S", "PUBLISH_INTERVAL_S"):
        monkeypatch.setattr(client, name, 0.2)
    monkeypatch.setattr(access, "POLL_INTERVAL_S", 0.2)

    @contextmanager
    def open_client(server, **settings):
        with closing(ClientHarness(url=server.url, **settings)) as harness:
            yield harness

    return open_client
