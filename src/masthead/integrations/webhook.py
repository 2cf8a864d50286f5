"""Posts each event to an HTTP endpoint, as JSON."""

from http import HTTPStatus

from masthead.integrations.endpoints import Endpoint
from masthead.integrations.event_messages import EventMessage
from masthead.integrations.event_sink import RejectedEventError
from masthead.integrations.http_client import format_basic_authorization, send_request
from masthead.report import Report

# These statuses may be caused by one event's content, so each allows only this many attempts.
_MAX_ATTEMPT_COUNTS: dict[int, int] = {
    HTTPStatus.BAD_REQUEST: 1,
    HTTPStatus.CONTENT_TOO_LARGE: 1,
    HTTPStatus.UNPROCESSABLE_CONTENT: 1,
    HTTPStatus.INTERNAL_SERVER_ERROR: 10,
}


def parse_webhook_url(url: str) -> Endpoint:
    """Return the parts of `url`. Raise ValueError if it is malformed."""
    syntax = "a webhook's address is http://USER:PASSWORD@HOST:PORT/PATH, or the same with https"
    return Endpoint.parse(url, {"http": 80, "https": 443}, syntax)


class WebhookTransport:
    def __init__(self, url: str) -> None:
        endpoint = parse_webhook_url(url)
        self.label, self._url = endpoint.label, endpoint.url
        self._authorization = endpoint.username and format_basic_authorization(
            endpoint.username, endpoint.password
        )
        self._attempt_count = 0  # for the current event

    def send_state(self, report: Report | None, dropped_count: int) -> None:
        """Do nothing: a webhook gets only events."""

    def send_event(self, message: EventMessage) -> None:
        status = self._post_message(message)
        if status == HTTPStatus.CONTENT_TOO_LARGE and message.snapshot:
            status = self._post_message(message._replace(snapshot=None))
        if 200 <= status < 300:
            self._attempt_count = 0
            return
        if status in _MAX_ATTEMPT_COUNTS:
            self._attempt_count += 1
            if self._attempt_count >= _MAX_ATTEMPT_COUNTS[status]:
                self._attempt_count = 0
                raise RejectedEventError(f"HTTP status {status}")
        raise ConnectionError(f"HTTP status {status}")

    def close(self) -> None:
        """Do nothing: each request has its own connection."""

    def _post_message(self, message: EventMessage) -> int:
        return send_request("POST", self._url, message.to_dict(), self._authorization).status
