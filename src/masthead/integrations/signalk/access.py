"""Obtains and stores the token for a secured Signal K server."""

import hashlib
import json
import logging
import math
import os
import re
import socket
import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from masthead.file_io import write_atomic
from masthead.integrations.http_client import HttpResponse, send_request
from masthead.integrations.signalk.deltas import get_member
from masthead.nmea.signalk_link import AccessProblem

POLL_INTERVAL_S = 2.0
# After a request that the server neither accepts nor denies.
RETRY_INTERVAL_S = 30.0
TOKEN_PATTERN = re.compile(r"[!-~]+")
_log = logging.getLogger(__name__)


class _Credentials(BaseModel):
    client_id: str = Field(default_factory=lambda: str(uuid4()))
    # Of the pending request, which the server will not accept twice.
    request_path: str | None = Field(default=None, pattern="^/", repr=False)
    token: str | None = Field(default=None, pattern=f"^{TOKEN_PATTERN.pattern}$", repr=False)


def get_credentials_path(base_url: str, name: str) -> Path:
    """Return the file for the client `name` of one server, so that no other gets its token."""
    directory = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    digest = hashlib.sha256(base_url.encode()).hexdigest()[:16]
    return directory / "masthead" / "signalk" / f"{name}-{digest}.json"


class AccessManager:
    """Uses the user's `token` if there is one. Otherwise it requests access as a device."""

    def __init__(self, base_url: str, name: str, token: str | None) -> None:
        self.problem: AccessProblem | None = None
        self._base_url, self._name, self._user_token = base_url, name, token
        self._path = get_credentials_path(base_url, name)
        self._next_request_s = -math.inf
        try:
            self._credentials = _Credentials.model_validate_json(self._path.read_bytes())
        except OSError, ValidationError:  # a new request replaces a missing or damaged file
            self._credentials = _Credentials()

    @property
    def authorization(self) -> str | None:
        token = self._user_token or self._credentials.token
        return token and f"Bearer {token}"

    def handle_connection(self) -> None:
        if self.authorization:
            self.problem = None

    def handle_refusal(self) -> None:
        """Handle status 401: discard a stored token, so that access is requested again."""
        if self._user_token:
            self.problem = "refused"
        elif self._credentials.token:
            self._save_credentials(token=None)
        if self.problem is None:
            self._next_request_s = -math.inf

    def advance_request(self) -> None:
        """Send or poll the access request, if that is due. Raise ConnectionError on failure."""
        if self.authorization or time.monotonic() < self._next_request_s:
            return
        if request_path := self._credentials.request_path:
            self._handle_poll_response(send_request("GET", self._base_url + request_path))
        else:
            description = f"Masthead camera lookout ({self._name} on {socket.gethostname()})"
            body = {"clientId": self._credentials.client_id, "description": description}
            url = f"{self._base_url}/signalk/v1/access/requests"
            self._handle_response(send_request("POST", url, body | {"permissions": "readwrite"}))

    def reset_connection(self) -> None:
        """Check again whether the server needs a token, since a restart may have secured it."""
        if self.problem is None:
            self._next_request_s = -math.inf

    def _handle_response(self, response: HttpResponse) -> None:
        href = response.parse_object().get("href")
        if response.status == HTTPStatus.ACCEPTED and isinstance(href, str) and href[:1] == "/":
            self._save_credentials(request_path=href)
            self._set_state("pending", POLL_INTERVAL_S)
        elif response.status in (HTTPStatus.NOT_FOUND, HTTPStatus.NOT_IMPLEMENTED):
            self._set_state(None, math.inf)  # security is off
        elif response.status == HTTPStatus.FORBIDDEN:
            self._set_state("disabled", RETRY_INTERVAL_S)
        else:
            self._set_state(self.problem, RETRY_INTERVAL_S)

    def _handle_poll_response(self, response: HttpResponse) -> None:
        reply = response.parse_object()
        if reply.get("state") == "PENDING" or response.status == HTTPStatus.TOO_MANY_REQUESTS:
            self._set_state("pending", POLL_INTERVAL_S)
            return
        token = get_member(reply.get("accessRequest"), "token")
        is_approved = isinstance(token, str) and TOKEN_PATTERN.fullmatch(token)
        self._save_credentials(request_path=None, token=token if is_approved else None)
        if get_member(reply.get("accessRequest"), "permission") == "DENIED":
            self._set_state("denied", math.inf)
        else:  # approved, or else lost in a restart of the server and to be sent again
            self._set_state(None if is_approved else "pending", POLL_INTERVAL_S)

    def _set_state(self, problem: AccessProblem | None, delay_s: float) -> None:
        self.problem, self._next_request_s = problem, time.monotonic() + delay_s

    def _save_credentials(self, **changes: str | None) -> None:
        self._credentials = self._credentials.model_copy(update=changes)
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self._path.touch(0o600, exist_ok=False)  # write_atomic keeps this mode
            write_atomic(self._path, json.dumps(self._credentials.model_dump()).encode())
        except OSError as error:
            _log.warning("Signal K's access will be lost at the next start: %s", error)
