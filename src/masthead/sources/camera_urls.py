"""Parses camera URLs and device names, and removes their credentials for display."""

import os
import re
from urllib.parse import parse_qsl, quote

from masthead.errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
# A password may contain any character, but "name=" after / or ? belongs to the path or query.
_URL_PATTERN = re.compile(
    r"(?P<scheme>\w+)://(?:(?P<credentials>[^:/?]*(?::(?:(?![/?][^@]*=).)*)?)@)?"
    r"(?P<host>(?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?)(?P<path>[/?].*)?"
)
# A URL whose scheme is missing or mistyped must not be printed as a file name.
_CREDENTIALS_PATTERN = re.compile(r"[\w.-]{2,}:.*@")


def is_camera(source: str) -> bool:
    """Return whether `source` is a URL, a video device, or a device number that names no file."""
    if "://" in source or source.startswith(("/dev/video", "/dev/v4l/")):
        return True
    is_number_or_login = source.isdecimal() or bool(_CREDENTIALS_PATTERN.match(source))
    return is_number_or_login and not os.path.lexists(source)


def redact_source(source: str) -> str:
    """Return only the scheme and host of a URL: a password may also be in its path or query."""
    if "://" not in source:
        return "camera" if _CREDENTIALS_PATTERN.match(source) else source
    match = _URL_PATTERN.fullmatch(source.strip())
    if not match or (not match["credentials"] and "@" in source and ":" in match["host"]):
        return f"{source.partition('://')[0]}://camera"
    return f"{match['scheme']}://{match['host']}"


def validate_camera_url(source: str) -> None:
    """Raise InputError if `source` is a malformed URL, or its scheme is not in `SCHEMES`."""
    if "://" in source or _CREDENTIALS_PATTERN.match(source):
        match = _URL_PATTERN.fullmatch(source.strip())
        if not match or match["scheme"].lower() not in SCHEMES:
            syntax = "rtsp://USER:PASSWORD@HOST:PORT/PATH, or the same with http, https or rtsps"
            raise InputError(redact_source(source), f"a camera's address is {syntax}")


def to_ffmpeg_input(source: str) -> tuple[str, dict[str, str] | None]:
    """Return the URL or device path to open, and the device's options (None for a URL)."""
    if match := _URL_PATTERN.fullmatch(source.strip()):
        credentials = f"{quote(match['credentials'], ':%')}@" if match["credentials"] else ""
        scheme = match["scheme"].lower()
        return f"{scheme}://{credentials}{match['host']}{match['path'] or ''}", None
    device, _, query = source.partition("?")
    return f"/dev/video{device}" if device.isdecimal() else device, dict(parse_qsl(query))
