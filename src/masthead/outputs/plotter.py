"""Sends the camera's contacts to chart plotters, as TTM sentences."""

from collections.abc import Sequence

from masthead.nmea.transports import Address, LineWriter
from masthead.nmea.ttm import TtmWriter
from masthead.pipeline.sink import Sighting


class PlotterSink:
    """`target_numbers` are the first and the last TTM number that it may use."""

    name, uses_image = "the plotter", False

    def __init__(self, addresses: Sequence[str], target_numbers: tuple[int, int]) -> None:
        parsed = [Address.parse(address, output=True) for address in addresses]
        self._writers = [LineWriter(address) for address in parsed]
        self._ttm = TtmWriter(target_numbers)

    @property
    def fault(self) -> str | None:
        return next((fault for writer in self._writers if (fault := writer.fault)), None)

    def write(self, sighting: Sighting) -> None:
        self._send_lines(self._ttm.compose_sentences(sighting.report))

    def close(self) -> None:
        self._send_lines(self._ttm.drop_all_targets())
        for writer in self._writers:
            writer.close()

    def _send_lines(self, lines: list[str]) -> None:
        for writer in self._writers if lines else ():
            writer.send_lines(lines)
