import json
import os
import pwd
import queue
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from masthead.integrations import event_sink
from masthead.pipeline.sink import Sighting
from masthead.report import Alarm, AlarmEvent, Report, Risk
from masthead.sources.frame import Frame

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


def poll_until(get_value, timeout_s=60):
    """Return the first true result of `get_value`."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := get_value()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.02)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def wait_until():
    return poll_until


@pytest.fixture(autouse=True)
def short_retries(monkeypatch):
    monkeypatch.setattr(event_sink, "MIN_RETRY_DELAY_S", 0.02)
    monkeypatch.setattr(event_sink, "MAX_RETRY_DELAY_S", 0.1)


@pytest.fixture(scope="session")
def create_alarm():
    def create_alarm(alarm_id=1, **changes):
        fields = {"cause": "collision", "contact": alarm_id, "level": Risk.WARNING, "since_s": 0}
        return Alarm(
            id=alarm_id, **fields | {"text": "Risk of collision", "raised": True} | changes
        )

    return create_alarm


@pytest.fixture(scope="session")
def create_sighting():
    def create_sighting(alarms=(), events=None, **changes):
        """Return a sighting of a black image, by default with an event for each raised alarm."""
        if events is None:
            events = [AlarmEvent(event="alarm_raised", alarm=a) for a in alarms if a.raised]
        fields = {"source": "a.mp4", "frame": 0, "time_s": 0.0, "width": 64, "height": 48}
        fields |= {"lights": [], "contacts": []} | changes
        report = Report(alarms=list(alarms), events=events, **fields)
        return Sighting(Frame("a.mp4", None), np.zeros((48, 64, 3), np.uint8), report)

    return create_sighting


@pytest.fixture(scope="session")
def collision_video(tmp_path_factory, draw_lights, write_video):
    """Returns the arguments of `watch` for a vessel that closes on a steady bearing."""
    images = [
        draw_lights([("W", 330 - size, 200 - size), ("R", 330, 200)]) for size in range(30, 90, 3)
    ]
    path = tmp_path_factory.mktemp("video") / "near.mp4"
    return write_video(path, images, range(0, 10_000, 500)), "--own", "power_driven", "--fov", 60


class WebhookServer(ThreadingHTTPServer):
    """`respond` returns the status for a request's body. `bodies` are those that got a 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), WebhookHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.bodies, self.respond = [], [], lambda body: 200
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        if (status := self.server.respond(body)) == 200:
            self.server.bodies.append(body)
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook_server():
    with WebhookServer() as server:
        yield server
        server.shutdown()


class Broker:
    """A real mosquitto on loopback, which stores nothing across a restart."""

    def __init__(self, directory):
        self.port, self._directory, self._process = find_free_port(), directory, None
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._subscribers = ExitStack()

    def start(self, *settings):
        path = self._directory / "mosquitto.conf"
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", *settings]
        path.write_text("\n".join([f"user {pwd.getpwuid(os.getuid()).pw_name}", *lines, ""]))
        self._process = subprocess.Popen([MOSQUITTO, "-c", path], stderr=subprocess.DEVNULL)
        poll_until(lambda: is_listening(self.port))

    def kill(self):
        self._subscribers.close()
        if self._process:
            self._process.kill()
            self._process.wait()

    def subscribe(self, topic):
        """Return a function that waits for the next message on `topic`."""
        client, messages = Client(CallbackAPIVersion.VERSION2), queue.Queue()
        is_subscribed = threading.Event()
        client.on_message = lambda _client, _data, message: messages.put(message)
        client.on_subscribe = lambda *_: is_subscribed.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        self._subscribers.callback(client.loop_stop)
        self._subscribers.callback(client.disconnect)
        assert is_subscribed.wait(30)
        return lambda: messages.get(timeout=60)

    close = kill


@pytest.fixture
def broker(tmp_path):
    """It is not started yet."""
    if not MOSQUITTO:
        pytest.skip("needs the MQTT broker mosquitto, which .ci/run installs")
    with closing(Broker(tmp_path)) as broker:
        yield broker
