"""Parses the URLs of servers, and keeps their secrets out of messages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit, urlunsplit


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """The parts of a URL. Only `label` may be shown, since a path can be a secret too."""

    label: str
    scheme: str
    host: str = field(repr=False)
    port: int = field(repr=False)
    path: str = field(repr=False)
    url: str = field(repr=False)  # without the user name and password
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str, default_ports: Mapping[str, int], syntax: str) -> Self:
        """Return the parts of `url`, whose scheme must be a key of `default_ports`.

        Raise ValueError if it is malformed. The message is `syntax`, and never quotes `url`.
        """
        error = ValueError(f"{syntax}. In a password, write / ? # and @ as %2F %3F %23 and %40")
        try:
            parts = urlsplit(url := url.strip())
            port, host = parts.port, parts.hostname or ""
            host.encode("idna")
        except ValueError:
            raise error from None  # the original message may contain part of a password
        # With an unescaped delimiter in a password, the user name is parsed as the host.
        is_ambiguous = "@" in url and "@" not in parts.netloc and ":" in parts.netloc
        is_printable = url.isprintable() and " " not in host
        if parts.scheme not in default_ports or not host or is_ambiguous or not is_printable:
            raise error
        address = parts.netloc.rpartition("@")[2]
        return cls(
            label=f"{parts.scheme}://{address}",
            scheme=parts.scheme,
            host=host,
            port=port or default_ports[parts.scheme],
            path=unquote(parts.path),
            url=urlunsplit((parts.scheme, address, parts.path, parts.query, "")),
            username=parts.username and unquote(parts.username),
            password=parts.password and unquote(parts.password),
        )


def describe_network_error(error: BaseException) -> str:
    """Return the cause of `error` without a library's message, which may quote a URL or header."""
    if type(error) is ConnectionError:  # raised by this package, with a safe message
        return str(error)
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, TimeoutError):
            return "timed out"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.__cause__ or cause.__context__
    return type(error).__name__
