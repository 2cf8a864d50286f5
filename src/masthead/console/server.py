"""Runs the console's HTTP server in a background thread."""

import os
import re
import secrets
import socket
import threading
from pathlib import Path

import uvicorn

from masthead.console.api import create_app
from masthead.console.auth import AuthMiddleware, is_loopback
from masthead.console.broadcaster import Broadcaster
from masthead.errors import MastheadError
from masthead.lookout import Lookout

TOKEN_VARIABLE = "MASTHEAD_TOKEN"
_WILDCARD_FAMILIES = {"0.0.0.0": socket.AF_INET, "::": socket.AF_INET6}


class Console:
    """A running server. `port` 0 selects a free port, and `urls` lists where it can be opened.

    `log_path` is the event log. Raises MastheadError if it cannot listen on `host` and `port`.
    """

    def __init__(
        self,
        lookout: Lookout,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        settings_path: Path | None = None,
        log_path: Path | None = None,
        has_source: bool = True,
    ) -> None:
        self.broadcaster = Broadcaster(lookout, "watching" if has_source else "no_source")
        host = host.lower()
        token = None if is_loopback(host) else _resolve_token()
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = (
                os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            )
            raise MastheadError(f"cannot listen on {host}, port {port}: {cause}") from error
        port, query = self._socket.getsockname()[1], f"?token={token}" if token else ""
        self.urls = [f"http://{name}:{port}/{query}" for name in _list_url_hosts(host)]
        machine_name = socket.gethostname().lower()
        host_names = {host, machine_name, f"{machine_name}.local"} if token else set()
        config = uvicorn.Config(
            AuthMiddleware(
                create_app(lookout, self.broadcaster, settings_path, log_path), host_names, token
            ),
            log_config=None,
            log_level="error",
            access_log=False,  # URLs contain the token
            lifespan="off",
            proxy_headers=False,
            ws_max_size=4096,
            ws_per_message_deflate=False,  # JPEG does not compress, and deflate costs CPU time
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="console", daemon=True
        )
        self._thread.start()

    def serve_until_interrupted(self) -> None:
        """Mark the source as ended, and block while the server runs."""
        self.broadcaster.mark_ended()
        while self._thread.is_alive():
            self._thread.join(0.5)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(3)
        self._socket.close()


def _resolve_token() -> str:
    """Return the token in the environment, or else a random one."""
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(16)
    if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise MastheadError(f"{TOKEN_VARIABLE} must be 16 or more letters, digits, - or _")
    return token


def _list_url_hosts(host: str) -> list[str]:
    """Return the URL hosts that reach `host`. A wildcard gives all addresses, loopback last."""
    addresses = [host]
    if family := _WILDCARD_FAMILIES.get(host):
        import psutil

        interfaces = psutil.net_if_addrs().values()
        local = [
            entry.address for entries in interfaces for entry in entries if entry.family == family
        ]
        addresses = sorted((address for address in local if "%" not in address), key=is_loopback)
    return [f"[{address}]" if ":" in address else address for address in addresses]
