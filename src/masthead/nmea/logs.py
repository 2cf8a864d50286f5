"""NMEA log files, and the timestamps that loggers write in them."""

import gzip
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path

from masthead.errors import InputError
from masthead.nmea.log_timing import LOOKAHEAD_LINE_COUNT, GnssTimeline, apply_timestamps
from masthead.nmea.sentences import (
    TimestampedLine,
    compute_checksum,
    parse_sentences,
    parse_unchecked_sentence,
    split_lines,
)

_TAG_BLOCK = re.compile(r"\\([^\\*]*)\*([0-9A-Fa-f]{2})\\")
_TAG_TIME = re.compile(r"(?:^|,)c:(\d{13}|\d{1,10}(?:\.\d+)?)(?:,|$)")
# Loggers put Unix time, in seconds or milliseconds, or an ISO date before each sentence.
_UNIX = re.compile(r"[^$!\d\\]*(\d{13}|\d{10}(?:\.\d+)?)\D")
_ISO = re.compile(r"[^$!\d\\]*(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:[-+]\d\d:?\d\d)?)")
# Others put Unix time after it.
_UNIX_AFTER = re.compile(r"\*[0-9A-Fa-f]{2}(?:,[^,]*){0,8}?[,;\s]+(\d{13}|\d{10}(?:\.\d+)?)\s*$")


def compose_tag_block(*parameters: str) -> str:
    """Return a tag block of `parameters`, each in the form "key:value"."""
    body = ",".join(parameters)
    return f"\\{body}*{compute_checksum(body)}\\"


def format_time_parameter(utc_s: float) -> str:
    return f"c:{round(utc_s * 1000):013}"


def add_timestamp(utc_s: float, line: str) -> str:
    """Return `line` after a tag block with `utc_s`, which other programs can read or skip."""
    return compose_tag_block(format_time_parameter(utc_s)) + line


def parse_timestamp_s(line: str) -> float | None:
    """Return the Unix time that a logger wrote on `line`, or None if there is none."""
    if (block := _TAG_BLOCK.search(line)) and compute_checksum(block[1]) == block[2].upper():
        match = _TAG_TIME.search(block[1])
    else:
        match = _UNIX.match(line) or _UNIX_AFTER.search(line)
    if match:
        return float(match[1]) / (1000 if len(match[1]) == 13 and match[1].isdigit() else 1)
    if match := _ISO.match(line):
        with suppress(ValueError):
            timestamp = datetime.fromisoformat(match[1])
            return timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp()
    return None


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of the file at `path`, which is decompressed if its suffix is .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield from split_lines(iter(partial(file.read1, 1 << 16), b""))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(path, error) from error


def read_log(
    path: Path, start_s: float = 0, rate_hz: float | None = None
) -> Iterator[TimestampedLine]:
    """Return the lines of the log at `path`, with time 0 at `start_s` after its beginning.

    Times come from a logger's timestamps if most lines have one, or else from the GPS's clock,
    or else from `rate_hz`, in lines per second. Raise InputError if none of them is available.
    """
    if not math.isfinite(start_s + (rate_hz or 0)):
        raise InputError(path, "its start and its rate must be numbers")
    remaining_lines = read_lines(path)
    head = list(islice(remaining_lines, LOOKAHEAD_LINE_COUNT))
    lines = chain(head, remaining_lines)
    sentence_lines = [
        line for line in head if parse_sentences(line) or parse_unchecked_sentence(line)
    ]
    if not sentence_lines:
        raise InputError(
            path, "holds no NMEA 0183 sentence with a good checksum (as plain text, or in a .gz)"
        )
    stamped_count = sum(parse_timestamp_s(line) is not None for line in sentence_lines)
    if 2 * stamped_count > len(sentence_lines):
        timed_lines = apply_timestamps((parse_timestamp_s(line), line) for line in lines)
    elif (timeline := GnssTimeline(head)).has_clock:
        timed_lines = timeline.assign_times(lines)
    elif rate_hz:
        timed_lines = (TimestampedLine(index / rate_hz, line) for index, line in enumerate(lines))
    else:
        cause = "tells no time (it has no time stamps, and no RMC, GGA, GNS, GLL or ZDA whose time"
        raise InputError(path, f"{cause} advances): give its lines a second with --nmea-rate")
    return (TimestampedLine(time_s - start_s, line) for time_s, line in timed_lines)
