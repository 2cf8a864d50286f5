from datetime import UTC, datetime, timedelta

import pytest

from masthead.nmea.logs import add_timestamp
from masthead.nmea.sentences import compose_sentence

ROLLOVER = timedelta(weeks=1024)


def compose_rmc(utc, talker="GP"):
    return compose_sentence(f"{talker}RMC,{utc:%H%M%S},A,5000.0,N,00300.0,W,6,0,{utc:%d%m%y},,,A")


def create_date(year):
    return datetime(year, 12, 20, 16, 30, tzinfo=UTC)


@pytest.mark.parametrize(("year", "period_count"), [(2026, 1), (2026, 2), (2026, 0), (2014, 0)])
def test_date_before_2009_has_rolled_over(create_feed, year, period_count):
    line = compose_rmc(create_date(year) - period_count * ROLLOVER)
    assert create_feed().receive_lines(0, line).utc_s == create_date(year).timestamp()


@pytest.mark.parametrize(
    ("year", "period_count", "logger_year"), [(2035, 1, 2035), (2005, 0, 2005), (2014, 0, 2027)]
)
def test_logger_timestamp_resolves_the_rollover(create_feed, year, period_count, logger_year):
    line = compose_rmc(create_date(year) - period_count * ROLLOVER)
    snapshot = create_feed().receive_lines(
        0, add_timestamp(create_date(logger_year).timestamp(), line)
    )
    assert snapshot.utc_s == create_date(year).timestamp()


@pytest.mark.parametrize("order", [1, -1])
def test_second_receiver_resolves_the_rollover(create_feed, order):
    feed = create_feed()
    for time_s in range(3):
        utc = create_date(2035) + timedelta(seconds=time_s)
        lines = [compose_rmc(utc), compose_rmc(utc - ROLLOVER, "II")][::order]
        assert feed.receive_lines(time_s, *lines).utc_s == utc.timestamp()


def test_stuck_receiver_does_not_set_the_time(create_feed):
    feed, stuck = create_feed(), compose_rmc(create_date(2025), "II")
    for time_s in range(3):
        utc = create_date(2026) + timedelta(seconds=time_s)
        snapshot = feed.receive_lines(time_s, stuck, compose_rmc(utc), stuck)
    assert snapshot.utc_s == utc.timestamp()
