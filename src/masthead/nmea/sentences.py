"""NMEA 0183 framing, and parsers for the field formats that several sentence types use."""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import xor
from typing import NamedTuple

# The standard allows 82 bytes. Real devices, tag blocks and loggers' prefixes need more.
MAX_LINE_LENGTH = 1024
KNOTS_PER_UNIT = {"N": 1.0, "K": 1 / 1.852, "S": 1.609344 / 1.852, "M": 3.6 / 1.852}

# The body is printable ASCII other than $, ! and *.
_BODY = r"[$!]([A-Z][A-Z0-9]{3,},[ \"#%-)+-~]*)"
_SENTENCE = re.compile(_BODY + r"\*([0-9A-Fa-f]{2})")
_UNCHECKED_SENTENCE = re.compile(_BODY + r"\s*$")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)")
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d)([0-5]\d(?:\.\d*)?)")
_LINE_END = re.compile(rb"[\r\n]+")


class TimestampedLine(NamedTuple):
    time_s: float
    line: str


class Sentence(NamedTuple):
    """One sentence. `fields[0]` is its address, so data fields count from 1, as in the standard.

    The `parse_` methods return None for a field that is absent, empty, malformed or out of range.
    """

    fields: list[str]
    link: int = 0  # the number of the live input that carried it, or 0 in a log

    @property
    def talker(self) -> str:
        return self.fields[0][:2]

    @property
    def type(self) -> str:
        """The address without its talker, or the whole address of a proprietary sentence."""
        address = self.fields[0]
        return address if address.startswith("P") else address[2:]

    @property
    def sender(self) -> str:
        """Identifies one sentence type from one talker on one link."""
        return f"{self.link}:{self.fields[0]}"

    def get_field(self, index: int) -> str:
        """Return field `index` without padding, or "" if the sentence is shorter."""
        return self.fields[index].strip() if index < len(self.fields) else ""

    def parse_number(self, index: int, low: float = 0, high: float = 360) -> float | None:
        """Return field `index` as a decimal number from `low` to `high`."""
        text = self.get_field(index)
        return float(text) if _DECIMAL.fullmatch(text) and low <= float(text) <= high else None

    def parse_signed(self, index: int, letters: str = "EW", high: float = 180) -> float | None:
        """Return field `index`, negated if the next field is the second of `letters`."""
        sign = {letters[0]: 1, letters[1]: -1}.get(self.get_field(index + 1))
        magnitude = self.parse_number(index, 0, high)
        return None if magnitude is None or sign is None else sign * magnitude

    def parse_position(self, index: int) -> tuple[float, float] | None:
        """Return the latitude and longitude in degrees, from the four fields at `index`."""
        latitude = _convert_to_degrees(self.parse_signed(index, "NS", 9000))
        longitude = _convert_to_degrees(self.parse_signed(index + 2, "EW", 18000))
        # A receiver with no fix may send zeros.
        if latitude is None or longitude is None or latitude == longitude == 0:
            return None
        return latitude, longitude

    def get_resolution_nm(self, index: int) -> float:
        """Return the distance that the last digit of the latitude in field `index` represents."""
        return 10.0 ** -len(self.get_field(index).partition(".")[2])

    def parse_time_of_day_s(self, index: int) -> float | None:
        """Return field `index`, in the format hhmmss.ss, as seconds since midnight."""
        match = _TIME.fullmatch(self.get_field(index))
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3]) if match else None


def _convert_to_degrees(ddmm: float | None) -> float | None:
    if ddmm is None or abs(ddmm) % 100 >= 60:
        return None
    return (ddmm - 40 * int(ddmm / 100)) / 60


def compute_checksum(body: str) -> str:
    return f"{reduce(xor, body.encode(), 0):02X}"


def compose_sentence(*fields: object) -> str:
    """Return a sentence with a checksum and no line ending. None becomes an empty field."""
    body = ",".join("" if field is None else str(field) for field in fields)
    return f"${body}*{compute_checksum(body)}"


def parse_sentences(line: str, link: int = 0) -> list[Sentence]:
    """Return the sentences in `line` that have a valid checksum, ignoring any text around them."""
    if len(line) > MAX_LINE_LENGTH:
        return []
    return [
        Sentence(match[1].split(","), link)
        for match in _SENTENCE.finditer(line)
        if compute_checksum(match[1]) == match[2].upper()
    ]


def parse_unchecked_sentence(line: str, link: int = 0) -> Sentence | None:
    """Return the sentence that ends `line`, if it has no checksum at all."""
    match = _UNCHECKED_SENTENCE.search(line) if len(line) <= MAX_LINE_LENGTH else None
    return Sentence(match[1].split(","), link) if match else None


def split_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Yield the lines in `chunks`, except blank lines and comments.

    A longer line than MAX_LINE_LENGTH is truncated to one more character, so parsing rejects it.
    """
    remainder = b""
    for chunk in chunks:
        *lines, remainder = _LINE_END.split(remainder + chunk)
        remainder = remainder[: MAX_LINE_LENGTH + 1]
        yield from _decode_lines(lines)
    yield from _decode_lines([remainder])


def _decode_lines(lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        text = line[: MAX_LINE_LENGTH + 1].decode("latin-1")  # non-ASCII bytes fail in parsing
        if text.strip() and not text.lstrip("\xef\xbb\xbf \t").startswith("#"):
            yield text
