"""Publishes events, and the watch's retained state, to an MQTT broker."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from masthead.integrations.endpoints import Endpoint, describe_network_error
from masthead.integrations.event_messages import EventMessage
from masthead.integrations.event_sink import RejectedEventError
from masthead.integrations.home_assistant import build_discovery_messages
from masthead.report import Report

if TYPE_CHECKING:
    from paho.mqtt.client import Client
    from paho.mqtt.reasoncodes import ReasonCode

DEFAULT_BASE_TOPIC = "masthead"
KEEPALIVE_S = 10
REPLY_TIMEOUT_S = 10.0
# A changed state is published at once, and an unchanged one at this interval.
STATE_INTERVAL_S = 10.0
# A broker closes the connection on a packet beyond its size limit, and gives no reason.
_MAX_SNAPSHOT_ATTEMPT_COUNT, _MAX_ATTEMPT_COUNT = 2, 10


def parse_mqtt_url(url: str) -> Endpoint:
    """Return the parts of `url`. Raise ValueError if it is malformed."""
    syntax = "a broker's address is mqtt://USER:PASSWORD@HOST:PORT/TOPIC, or the same with mqtts"
    endpoint = Endpoint.parse(url, {"mqtt": 1883, "mqtts": 8883}, syntax)
    if (
        set(endpoint.path) & set("+#$")
        or "#" in url
        or "?" in url
        or not endpoint.path.isprintable()
    ):
        raise ValueError(f"{syntax}. TOPIC cannot contain + # $ or ?")
    return endpoint


class MqttTransport:
    """The path of `url` is the base topic. An empty `discovery_prefix` disables discovery."""

    def __init__(self, url: str, discovery_prefix: str) -> None:
        self._endpoint, self._discovery_prefix = parse_mqtt_url(url), discovery_prefix
        self.label = self._endpoint.label
        self._base_topic = self._endpoint.path.strip("/") or DEFAULT_BASE_TOPIC
        self._client_id = f"masthead{uuid4().hex[:12]}"
        # One for each connection, so that paho keeps no unbounded queue of its own.
        self._client: Client | None = None
        self._published_report: Report | None = None
        self._published_state, self._published_s = "", -math.inf
        self._attempt_count = 0  # for the current event

    def send_state(self, report: Report | None, dropped_count: int) -> None:
        with self._use_connection() as client:
            _run_network_loop(client, 0)
            if report is None or report is self._published_report:
                return
            state = json.dumps(_build_state(report, dropped_count))
            now_s = time.monotonic()
            if state != self._published_state or now_s - self._published_s >= STATE_INTERVAL_S:
                self._publish_payload(client, "state", state, retain=True)
                # Repeated, because a previous run's last will may arrive after this run began.
                self._publish_payload(client, "availability", "online", retain=True)
                self._published_state, self._published_s = state, now_s
            self._published_report = report

    def send_event(self, message: EventMessage) -> None:
        with self._use_connection() as client:
            self._attempt_count += 1
            if self._attempt_count > _MAX_ATTEMPT_COUNT:
                self._attempt_count = 0
                raise RejectedEventError("the broker closes the connection whenever it is sent")
            if self._attempt_count > _MAX_SNAPSHOT_ATTEMPT_COUNT:
                message = message._replace(snapshot=None)
            if message.snapshot:
                self._publish_payload(client, "snapshot", message.snapshot, retain=True)
            self._publish_payload(client, "events", json.dumps(message.to_dict()), retain=False)
            self._attempt_count = 0

    def close(self) -> None:
        if self._client:
            with suppress(ConnectionError), self._use_connection() as client:
                self._publish_payload(client, "availability", "offline", retain=True)
                client.disconnect()

    @contextmanager
    def _use_connection(self) -> Iterator[Client]:
        """Yield a connected client. On a failure, discard it and raise ConnectionError."""
        try:
            if not self._client:
                self._client = self._create_client()
                self._connect_client(self._client)
            yield self._client
        except OSError as error:
            if self._client and (connection := self._client.socket()):
                connection.close()
            self._client, self._published_report, self._published_state = None, None, ""
            raise ConnectionError(describe_network_error(error)) from None

    def _create_client(self) -> Client:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        client.will_set(f"{self._base_topic}/availability", "offline", qos=1, retain=True)
        if self._endpoint.username:
            client.username_pw_set(self._endpoint.username, self._endpoint.password)
        if self._endpoint.scheme == "mqtts":
            client.tls_set()
        return client

    def _connect_client(self, client: Client) -> None:
        replies: list[ReasonCode] = []
        client.on_connect = lambda _client, _data, _flags, reason, _: replies.append(reason)
        client.connect(self._endpoint.host, self._endpoint.port, KEEPALIVE_S)
        try:
            _wait_for_reply(client, client.is_connected)
        except ConnectionError:
            if replies and replies[0].is_failure:
                raise ConnectionError(f"the broker refuses the login: {replies[0]}") from None
            raise
        if self._discovery_prefix:
            messages = build_discovery_messages(self._discovery_prefix, self._base_topic)
            for topic, configuration in messages.items():
                info = client.publish(topic, json.dumps(configuration), qos=1, retain=True)
                _wait_for_reply(client, info.is_published, info.rc)

    def _publish_payload(
        self, client: Client, subtopic: str, payload: str | bytes, *, retain: bool
    ) -> None:
        """Publish `payload`, and wait for the broker's acknowledgement."""
        info = client.publish(f"{self._base_topic}/{subtopic}", payload, qos=1, retain=retain)
        _wait_for_reply(client, info.is_published, info.rc)


def _run_network_loop(client: Client, timeout_s: float) -> None:
    if client.loop(timeout_s):
        raise ConnectionError("the connection is lost")


def _wait_for_reply(client: Client, has_reply: Callable[[], bool], send_status: int = 0) -> None:
    """Run the network loop until `has_reply`. `send_status` is paho's code for the request."""
    if send_status:
        raise ConnectionError("the connection is lost")
    deadline_s = time.monotonic() + REPLY_TIMEOUT_S
    while not has_reply():
        if time.monotonic() > deadline_s:
            raise ConnectionError("timed out")
        _run_network_loop(client, 0.1)


def _build_state(report: Report, dropped_count: int) -> dict[str, Any]:
    vessel_count = sum(c.kind == "vessel" and c.is_visible for c in report.contacts)
    return {
        "health": report.overall_health,
        "camera_health": report.camera_health,
        "vessel_count": vessel_count if report.overall_health == "ok" else None,
        "sounding": any(not alarm.acknowledged for alarm in report.alarms),
        # `raised` is true for only one frame, so it does not belong in a retained message.
        "alarms": [{k: v for k, v in vars(a).items() if k != "raised"} for a in report.alarms],
        "dropped_events": dropped_count,
    }
