"""Access control: rejects cross-origin requests, and requires a token except on loopback."""

import ipaddress
import secrets
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_COOKIE_MAX_AGE_S = 365 * 24 * 3600
_SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none';"
        " frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class AuthMiddleware:
    """Checks the Host header, the Origin header and `token`, and adds security headers.

    `host_names` are this machine's names. The IP address that a request arrives at is always
    accepted, so it may change while the server runs. A `token` of None disables that check.
    """

    def __init__(self, app: ASGIApp, host_names: Collection[str], token: str | None) -> None:
        self._app, self._host_names, self._token = app, host_names, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        address, port = scope["server"]
        cookie_name = f"masthead-{port}"  # browsers share cookies between ports
        has_query_token = self._is_valid_token(connection.query_params.get("token", ""))
        bearer_token = connection.headers.get("authorization", "").removeprefix("Bearer ")
        host, origin = connection.headers.get("host", ""), connection.headers.get("origin")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SECURITY_HEADERS)
                headers.setdefault("cache-control", "no-cache")
                if has_query_token:
                    attributes = f"Max-Age={_COOKIE_MAX_AGE_S}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", f"{cookie_name}={self._token}; {attributes}")
            await send(message)

        if not self._is_allowed_host(host, address):
            rejection = PlainTextResponse("That host name is not this console's.", 400)
        elif origin not in (None, f"http://{host}", f"https://{host}"):
            rejection = PlainTextResponse("Pages of other sites may not use this console.", 403)
        elif self._token and not (
            has_query_token
            or self._is_valid_token(bearer_token)
            or self._is_valid_token(connection.cookies.get(cookie_name, ""))
        ):
            rejection = PlainTextResponse("Open the link that masthead printed at its start.", 401)
        else:
            return await self._app(scope, receive, send_with_headers)
        return await (rejection if scope["type"] == "http" else WebSocketClose(1008))(
            scope, receive, send
        )

    def _is_allowed_host(self, host: str, address: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return name == address or name in self._host_names or is_loopback(name)

    def _is_valid_token(self, candidate: str) -> bool:
        return bool(
            self._token and secrets.compare_digest(candidate.encode(), self._token.encode())
        )
