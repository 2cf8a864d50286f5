"""Prints reports on standard output, as a table or as JSON Lines."""

import math
import sys
from collections.abc import Iterable, Iterator
from fractions import Fraction

from masthead.errors import to_printable
from masthead.outputs.formatting import describe_contact, describe_motion
from masthead.pipeline.sink import Sighting
from masthead.report import Contact, Report

_ROW = "{:>8}  {:>2}  {:>5}  {:<19}  {:>7}  {:<12}  {}"


class JsonLinesPrinter:
    """Prints every report, as one line."""

    name, uses_image = "standard output", False

    def write(self, sighting: Sighting) -> None:
        _print_lines([sighting.report.to_json()])


class TablePrinter:
    """Prints every image, and a video's first frame in each second."""

    name, uses_image = "standard output", False

    def __init__(self) -> None:
        self._second = -1

    def write(self, sighting: Sighting) -> None:
        if lines := list(self._format_lines(sighting.report, sighting.frame.rate_hz)):
            _print_lines(lines)

    def _format_lines(self, report: Report, rate_hz: Fraction | None) -> Iterator[str]:
        cameras = report.camera_health or {}
        if report.is_first:
            self._second = -1
            size = f"  ({report.width} x {report.height})" if report.width else ""
            title = f"Cameras: {', '.join(cameras)}" if cameras else f"{report.source or ''}{size}"
            yield f"\n{to_printable(title)}"
            location = "Camera" if cameras else "Box"
            yield _ROW.format("Time", "Id", "Score", location, "Bearing", "Aspect", "What")
        time_s = report.frame / (rate_hz or 1) if report.time_s is None else report.time_s
        if math.floor(time_s) == self._second:
            return
        is_starting = None in cameras.values()
        if cameras and (time_s < self._second or (is_starting and time_s < 1)):
            return
        self._second = math.floor(time_s)
        time = f"{self._second // 60}:{self._second % 60:02}" if rate_hz else ""
        for name, health in report.camera_faults.items():
            yield _ROW.format(time, "", "", name or "", "", "", f"CAMERA {health.upper()}")
        if not (report.contacts or report.camera_faults or is_starting):
            yield _ROW.format(time, *[""] * 5, "nothing seen")
        if report.unread_lights:
            yield _ROW.format(time, *[""] * 5, f"TOO MANY LIGHTS: {report.unread_lights} not read")
        for contact in report.contacts:
            first, *others = describe_contact(contact) + describe_motion(contact)
            score = f"{contact.score:.2f}"
            yield _ROW.format(time, contact.id, score, *_format_location(contact), first)
            yield from (_ROW.format(*[""] * 6, line) for line in others)


def _print_lines(lines: Iterable[str]) -> None:
    """Print `lines` with one write, so that a failure or a signal cannot fall between them."""
    stream = sys.stdout
    stream.write("".join(f"{line}\n" for line in lines))
    stream.flush()


def _format_location(contact: Contact) -> tuple[str, str, str]:
    """Return the columns for the box or the camera, the bearing and the aspect."""
    box = contact.camera or " ".join(f"{edge:.0f}" for edge in contact.box or ())
    bearing = "" if contact.bearing_deg is None else f"{contact.bearing_deg:+.0f}"
    return box, bearing, " to ".join(f"{angle:.0f}" for angle in contact.aspect_deg or ())
