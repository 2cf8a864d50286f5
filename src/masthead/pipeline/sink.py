"""The interface to every output."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from masthead.arrays import ImageArray
from masthead.report import Report
from masthead.sources.frame import Frame


@dataclass(frozen=True, eq=False)
class Sighting:
    """One frame with its report. It unpacks as `frame, picture, report`."""

    frame: Frame
    image: ImageArray | None  # if None, `picture` loads it from `frame`: most outputs never do
    report: Report

    @property
    def picture(self) -> ImageArray:
        """The frame's RGB image, converted on first use."""
        return self.frame.load() if self.image is None else self.image

    def __iter__(self) -> Iterator[Any]:
        return iter((self.frame, self.picture, self.report))


class ReportSink(Protocol):
    """An output. Whoever creates it also closes it.

    For files, `write` is called in line: it may block, and its exceptions propagate. For a live
    camera it is called on the sink's own thread, and an exception, a stall or a full queue is an
    `output` alarm. Three attributes are optional:

    - `name`: how the alarm names the sink. The default is its class name.
    - `fault`: None, or why the sink is failing in the background. Reading it must not block, and
      each new text sounds the alarm again.
    - `uses_image`: if False, the sink gets a blank image, and its queue holds more reports.
    """

    def write(self, sighting: Sighting, /) -> None:
        """Take the next sighting. It is shared with the other sinks, and must not be modified."""


class CallbackSink(NamedTuple):
    """Adapts a function to `ReportSink`."""

    callback: Callable[[Sighting], object]
    name: str = "a callback"

    def write(self, sighting: Sighting) -> None:
        self.callback(sighting)
