"""A minimal HTTP client that follows no redirect, uses no proxy and logs no URL."""

import json
from base64 import b64encode
from typing import Any, NamedTuple

from masthead.integrations.endpoints import describe_network_error

HTTP_TIMEOUT_S = 10.0
MAX_RESPONSE_BYTES = 32 * 2**20


class HttpResponse(NamedTuple):
    status: int
    body: bytes

    def parse_object(self) -> dict[str, Any]:
        """Return the body as a JSON object, which is empty if the body is anything else."""
        try:
            value = json.loads(self.body)
        except ValueError, RecursionError:
            return {}
        return value if isinstance(value, dict) else {}


def send_request(
    method: str, url: str, body: object = None, authorization: str | None = None
) -> HttpResponse:
    """Send `body` as JSON, unless it is None. Raise ConnectionError if no response arrives."""
    import httpx2

    headers = {"User-Agent": "masthead"}
    if authorization:
        headers["Authorization"] = authorization
    extensions = {"timeout": httpx2.Timeout(HTTP_TIMEOUT_S).as_dict()}
    try:
        # The transport is used directly, because a Client logs each URL with its secrets.
        with httpx2.HTTPTransport() as transport:
            request = httpx2.Request(method, url, headers=headers, json=body, extensions=extensions)
            response, content = transport.handle_request(request), bytearray()
            for chunk in response.iter_raw():
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    break
            return HttpResponse(response.status_code, bytes(content))
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        raise ConnectionError(describe_network_error(error)) from None


def format_basic_authorization(username: str, password: str | None) -> str:
    return "Basic " + b64encode(f"{username}:{password or ''}".encode()).decode()
