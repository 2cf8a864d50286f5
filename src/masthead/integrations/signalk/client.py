"""The connection to a Signal K server, which is both an input and a sink."""

import json
import logging
import math
import os
import socket
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from masthead.config.settings import Settings, SignalKSettings
from masthead.integrations.endpoints import Endpoint, describe_network_error
from masthead.integrations.http_client import send_request
from masthead.integrations.signalk.access import TOKEN_PATTERN, AccessManager
from masthead.integrations.signalk.deltas import (
    SELF,
    Update,
    build_delta,
    get_member,
    parse_delta,
    parse_model,
    parse_utc_s,
)
from masthead.integrations.signalk.notifications import NotificationTable
from masthead.integrations.signalk.targets import TargetTable
from masthead.integrations.signalk.translator import DeltaTranslator
from masthead.nmea.links import LinkQueue
from masthead.nmea.signalk_link import AccessProblem, ReportedStatus, compose_state_sentence
from masthead.pipeline.sink import Sighting
from masthead.report import Report

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

RECONNECT_DELAY_S, REFUSED_DELAY_S = 1.0, 3.0
OPEN_TIMEOUT_S, CLOSE_TIMEOUT_S = 5.0, 3.0
PING_INTERVAL_S, PING_TIMEOUT_S = 2.0, 5.0
# Targets, the camera's health and the link's state are sent at this interval.
PUBLISH_INTERVAL_S = 1.0
# The server discards a forbidden delta without a reply, so only its echo confirms it.
ECHO_TIMEOUT_S = 10.0
_POLL_INTERVAL_S = 0.05
# Complete deltas keep an AIS position with its course and speed. A subscription would split them.
_STREAM_PATH = "/signalk/v1/stream?subscribe=all&sendCachedValues=false"
_log = logging.getLogger(__name__)
# It is outside the hierarchy and disabled, because websockets logs the Authorization header.
_SILENT_LOGGER = logging.Logger("masthead.websocket", logging.CRITICAL + 1)


def parse_signalk_settings(settings: SignalKSettings) -> tuple[Endpoint, str | None]:
    """Return the server's address and the user's token. Raise ValueError if one is malformed."""
    syntax = "a Signal K server's address is http://HOST:PORT, or the same with https"
    url = settings.url or ""
    if "@" in url or "token=" in url:
        raise ValueError(f"{syntax}. A token goes in signalk.token or MASTHEAD_SIGNALK_TOKEN")
    endpoint = Endpoint.parse(url, {"http": 80, "https": 443, "ws": 80, "wss": 443}, syntax)
    token = (os.environ.get("MASTHEAD_SIGNALK_TOKEN") or settings.token or "").strip()
    if token and not TOKEN_PATTERN.fullmatch(token):
        raise ValueError("the Signal K token must be ASCII, with no spaces")
    return endpoint, token or None


class SignalKClient:
    """Reconnects for ever, from `start` until `close`.

    `acknowledge_alarm` is called, on the client's thread, with the id of each alarm that is
    acknowledged in the server.
    """

    uses_image = False

    def __init__(self, settings: Settings, acknowledge_alarm: Callable[[int], object]) -> None:
        endpoint, token = parse_signalk_settings(settings.signalk)
        self.name, self._address = endpoint.label, (endpoint.host, endpoint.port)
        scheme = "https" if endpoint.scheme in ("https", "wss") else "http"
        address, prefix = endpoint.label.partition("://")[2], endpoint.path.partition("/signalk")[0]
        self._base_url = f"{scheme}://{address}{prefix}".rstrip("/")
        self._settings, self._acknowledge_alarm = settings, acknowledge_alarm
        self._source = settings.signalk.name
        self._health_path = f"sensors.{self._source}.health"
        self._access = AccessManager(self._base_url, self._source, token)
        self._targets = TargetTable(self._source)
        self._lock = threading.Lock()  # for `_notifications` and `_report`
        self._notifications = NotificationTable(self._source)
        self._report: Report | None = None  # the latest, until it has been published
        self._last_own_status: object = None
        self._status: ReportedStatus = None
        self._state_sentence, self._state_sent_s = "", -math.inf
        self._unconfirmed_since_s = math.inf
        self._error_message: str | None = None
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, queue: LinkQueue) -> None:
        """Connect, and put the server's data in `queue`."""
        self._queue = queue
        self._thread = threading.Thread(target=self._run_connections, name="signalk", daemon=True)
        self._thread.start()

    def write(self, sighting: Sighting) -> None:
        report = sighting.report
        with self._lock:
            self._notifications.update_alarms(report.alarms)
            self._report = report
        if (own := report.own_status) and own != self._last_own_status:
            if own.source != "settings" or own.note or self._last_own_status:
                _log.warning("own ship's status is %s", own.describe_status())
            self._last_own_status = own

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join(CLOSE_TIMEOUT_S)

    def _run_connections(self) -> None:
        while not self._closed.is_set():
            is_refused = False
            try:
                self._access.reset_connection()
                self._access.advance_request()
                self._run_connection()
                continue  # closed, or a token has been granted
            except _AccessRefusedError:
                is_refused = True
                self._access.handle_refusal()
                self._log_error("access is refused")
            except Exception as error:  # nothing that a server sends may end the thread
                self._log_error(describe_network_error(error))
            self._queue.set_connection("closed")
            self._send_state(self._access.problem if is_refused else None)
            self._closed.wait(REFUSED_DELAY_S if is_refused else RECONNECT_DELAY_S)

    def _run_connection(self) -> None:
        from websockets.exceptions import InvalidStatus
        from websockets.sync.client import connect

        authorization = self._access.authorization
        try:
            with connect(
                "ws" + self._base_url.removeprefix("http") + _STREAM_PATH,
                # With a socket of ours, it follows no redirect to another host.
                sock=_open_socket(self._address),
                additional_headers={"Authorization": authorization} if authorization else None,
                proxy=None,
                compression=None,
                open_timeout=OPEN_TIMEOUT_S,
                ping_interval=PING_INTERVAL_S,
                ping_timeout=PING_TIMEOUT_S,
                close_timeout=1,
                max_queue=10_000,
                logger=_SILENT_LOGGER,
            ) as connection:
                self._exchange_deltas(connection, authorization)
        except InvalidStatus as error:
            _check_status(error.response.status_code)
            raise ConnectionError(f"HTTP status {error.response.status_code}") from None

    def _exchange_deltas(self, connection: ClientConnection, authorization: str | None) -> None:
        """Run one connection until the client is closed, or `authorization` is superseded."""
        translator = DeltaTranslator(self._settings.nmea)
        self_context = self._load_model(connection, translator, authorization)
        self._access.handle_connection()
        self._queue.set_connection("connected")
        self._log_error(None)
        self._unconfirmed_since_s, polled_s, published_s = math.inf, -math.inf, -math.inf
        while not self._closed.is_set():
            for update in parse_delta(_receive_json(connection, _POLL_INTERVAL_S), self_context):
                self._receive_update(translator, update)
            if (now_s := time.monotonic()) - polled_s < _POLL_INTERVAL_S:
                continue
            polled_s = now_s
            with self._lock:
                changes = self._notifications.collect_changes()
                report = self._report if now_s - published_s >= PUBLISH_INTERVAL_S else None
                self._report = None if report else self._report
            for path, value in changes:
                self._send_values(connection, SELF, {path: value})
            if report:
                published_s = now_s
                self._publish_report(connection, report)
            is_read_only = now_s - self._unconfirmed_since_s > ECHO_TIMEOUT_S
            problem = self._access.problem or ("read_only" if is_read_only else None)
            self._status = translator.navigation_state.get_status(now_s)
            self._send_state(problem)
            self._access.advance_request()
            if self._access.authorization != authorization:
                return
        with self._lock:
            changes = self._notifications.collect_final_changes()
        for path, value in changes:
            self._send_values(connection, SELF, {path: value})
        for context, values in self._targets.collect_changes([]).items():
            self._send_values(connection, context, values)
        self._send_values(connection, SELF, {self._health_path: None})

    def _load_model(
        self, connection: ClientConnection, translator: DeltaTranslator, authorization: str | None
    ) -> str:
        """Read what the server holds already, such as names and states. Return own context."""
        url = f"{self._base_url}/signalk/v1/api/vessels"
        response = send_request("GET", url, authorization=authorization)
        _check_status(response.status)
        hello = _receive_json(connection, OPEN_TIMEOUT_S)
        if not isinstance(self_id := get_member(hello, "self"), str):
            raise ConnectionError("the server does not name own ship")
        self_context = "vessels." + self_id.removeprefix("vessels.")
        utc_s = parse_utc_s(get_member(hello, "timestamp")) or time.time()
        with self._lock:
            self._notifications.reset_connection()
        for update in parse_model(response.parse_object(), self_context, utc_s):
            self._receive_update(translator, update)
        return self_context

    def _receive_update(self, translator: DeltaTranslator, update: Update) -> None:
        for sentence in translator.translate_update(time.monotonic(), update):
            self._queue.put_line(sentence)
        is_cached = update.cached_age_s is not None
        for path, value in update.values.items() if update.context == SELF else ():
            if path == self._health_path and not is_cached:
                self._confirm_write()
            elif path.startswith("notifications."):
                with self._lock:
                    alarm_id = self._notifications.receive_value(path, value, is_cached=is_cached)
                if alarm_id is not None:
                    self._acknowledge_alarm(alarm_id)

    def _confirm_write(self) -> None:
        if time.monotonic() - self._unconfirmed_since_s > ECHO_TIMEOUT_S:
            with self._lock:  # the notifications were discarded too
                self._notifications.reset_connection()
        self._unconfirmed_since_s = math.inf

    def _publish_report(self, connection: ClientConnection, report: Report) -> None:
        self._unconfirmed_since_s = min(self._unconfirmed_since_s, time.monotonic())
        self._send_values(connection, SELF, {self._health_path: report.overall_health})
        for context, values in self._targets.collect_changes(report.contacts).items():
            self._send_values(connection, context, values)

    def _send_values(
        self, connection: ClientConnection, context: str, values: dict[str, Any]
    ) -> None:
        connection.send(json.dumps(build_delta(context, self._source, values)))

    def _send_state(self, problem: AccessProblem | None) -> None:
        """Queue the state sentence, if it has changed or is due."""
        sentence, now_s = compose_state_sentence(self._status, problem), time.monotonic()
        if sentence != self._state_sentence or now_s - self._state_sent_s >= PUBLISH_INTERVAL_S:
            self._state_sentence, self._state_sent_s = sentence, now_s
            self._queue.put_line(sentence)

    def _log_error(self, message: str | None) -> None:
        if message != self._error_message:
            _log.warning("%s: %s", self.name, f"{message}; retrying" if message else "connected")
        self._error_message = message


class _AccessRefusedError(Exception):
    """The server needs a token, or a different one."""


def _open_socket(address: tuple[str, int]) -> socket.socket:
    connection = socket.create_connection(address, OPEN_TIMEOUT_S)
    connection.settimeout(None)
    return connection


def _check_status(status: int) -> None:
    if status == HTTPStatus.UNAUTHORIZED:
        raise _AccessRefusedError


def _receive_json(connection: ClientConnection, timeout_s: float) -> object:
    """Return the next message, or None if it is not JSON or `timeout_s` passes."""
    try:
        return json.loads(connection.recv(timeout_s))
    except TimeoutError, ValueError, RecursionError:
        return None
