import pytest
from pyais import encode_dict

from masthead.config.settings import Settings
from masthead.nmea.receiver import NmeaReceiver
from masthead.nmea.sentences import compose_sentence


class Feed:
    """Passes sentences to a receiver, adding a checksum to each that lacks a start character."""

    # At 50 N 3 W, making 6 knots to the north, on 14 March 2026 at 22:00.
    RMC = "GPRMC,220000.00,A,5000.0000,N,00300.0000,W,6.0,0.0,140326,,,A"

    def __init__(self, **sections):
        self.receiver, self.settings = NmeaReceiver(), Settings().with_changes(**sections)

    def receive_lines(self, time_s, *lines):
        """Return the snapshot at `time_s`, after receiving `lines` at that time."""
        for line in lines:
            is_complete = "*" in line or line.startswith("$")
            text = line if is_complete else compose_sentence(line)
            self.receiver.receive_line(time_s, text, self.settings)
        return self.receiver.get_snapshot(time_s, self.settings)

    @staticmethod
    def encode_ais(sentence_type="VDM", **fields):
        """By default the vessel is 1 nm to the north, making 6 knots to the south."""
        defaults = {"type": 1, "mmsi": 235000001, "lat": 50 + 1 / 60, "lon": -3, "second": 60}
        defaults |= {"speed": 6, "course": 180, "heading": 180, "status": 0}
        return encode_dict(defaults | fields, talker_id="AI", sentence_type=sentence_type)

    @staticmethod
    def format_position(offset_nm, decimals=4):
        """Return the four position fields of a point `offset_nm` from 50 30 N, 3 30 W."""
        north_min, west_min = 30 + offset_nm.real / 1.00107, 30 - offset_nm.imag / 0.63849
        return f"50{north_min:.{decimals}f},N,003{west_min:.{decimals}f},W"


@pytest.fixture(scope="session")
def create_feed():
    return Feed
