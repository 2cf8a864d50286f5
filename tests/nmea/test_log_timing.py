"""Each log has one HDT sentence a second, whose heading is the second at which it was sent."""

import pytest

from masthead import InputError
from masthead.nmea.logs import add_timestamp, read_log
from masthead.nmea.sentences import compose_sentence, parse_sentences

START_S = 12 * 3600
SECONDS = range(60)


def format_time(time_of_day_s):
    minutes, seconds = divmod(time_of_day_s % 86400, 60)
    return f"{minutes // 60:02}{minutes % 60:02}{seconds:02}"


def compose_rmc(second, step_s=0, *, talker="GP", speed_kn=6):
    position = f"50{second * speed_kn / 3600:07.4f},N,00300.0,W"
    time = format_time(START_S + second + step_s)
    return f"{talker}RMC,{time},A,{position},{speed_kn},0.0,140326,,,A"


def measure_errors_s(tmp_path, compose_lines, seconds=SECONDS, compute_stamp_s=None):
    """Return each HDT's assigned time minus its true one, in a log of `compose_lines(second)`."""
    lines = []
    for second in seconds:
        for body in (*compose_lines(second), f"HEHDT,{second},T"):
            line = compose_sentence(body)
            lines.append(add_timestamp(compute_stamp_s(second), line) if compute_stamp_s else line)
    (path := tmp_path / "a.log").write_text("\n".join(lines))
    errors_s = [
        time_s - int(sentence.fields[1])
        for time_s, line in read_log(path)
        for sentence in parse_sentences(line)
        if sentence.type == "HDT"
    ]
    assert len(errors_s) == len(seconds)
    return errors_s


def assert_on_time(errors_s):
    assert -0.5 <= min(errors_s) <= max(errors_s) <= 1.2


@pytest.mark.parametrize(
    "compose_time",
    [
        lambda _: "",
        lambda _: "000000",
        format_time,
        lambda second: format_time(START_S - 7200 + second),
        lambda second: format_time(START_S - 50 + second),
        lambda second: format_time(START_S + 50 + second),
    ],
)
@pytest.mark.parametrize("no_fix_s", [1, 20])
def test_log_may_open_without_a_fix(tmp_path, compose_time, no_fix_s):
    def compose_lines(second):
        no_fix = f"GPRMC,{compose_time(second)},V,,,,,,,060180,,,N"
        return [no_fix if second < no_fix_s else compose_rmc(second)]

    assert_on_time(measure_errors_s(tmp_path, compose_lines))


@pytest.mark.parametrize("talker", ["II", "GP"])
@pytest.mark.parametrize("stuck_from_s", [0, 20])
def test_stuck_talker_does_not_stop_the_clock(tmp_path, talker, stuck_from_s):
    def compose_lines(second):
        time = format_time(START_S + min(second, stuck_from_s))
        return [f"{talker}GLL,5000.0,N,00300.0,W,{time},A", compose_rmc(second)]

    assert_on_time(measure_errors_s(tmp_path, compose_lines))


@pytest.mark.parametrize("talker", ["II", "GP"])
@pytest.mark.parametrize("offset_s", [-1300, -18, 18, 3600])
def test_second_clock_with_an_offset_is_ignored(tmp_path, talker, offset_s):
    def compose_lines(second):
        return [compose_rmc(second), compose_rmc(second, offset_s, talker=talker)]

    assert_on_time(measure_errors_s(tmp_path, compose_lines))


@pytest.mark.parametrize(
    ("step_s", "speed_kn"),
    [(-3600, 6), (-18, 6), (18, 6), (100, 6), (3600, 6), (3600, 0), (13 * 3600, 6)],
)
@pytest.mark.parametrize("duration_s", [1, 60])
def test_gps_clock_step_takes_no_time(tmp_path, step_s, speed_kn, duration_s):
    def compose_lines(second):
        return [compose_rmc(second, step_s * (0 <= second - 20 < duration_s), speed_kn=speed_kn)]

    assert_on_time(measure_errors_s(tmp_path, compose_lines))


@pytest.mark.parametrize(("gap_s", "speed_kn"), [(5, 6), (30, 0), (300, 6)])
def test_gap_in_the_log_keeps_its_length(tmp_path, gap_s, speed_kn):
    seconds = [*range(20), *range(20 + gap_s, 40 + gap_s)]
    errors_s = measure_errors_s(tmp_path, lambda s: [compose_rmc(s, speed_kn=speed_kn)], seconds)
    assert_on_time(errors_s)


def test_lines_keep_their_times_while_the_only_clock_is_stuck(tmp_path):
    def compose_lines(second):
        return [compose_rmc(second, 20 - second if 20 < second < 40 or second > 50 else 0)]

    assert_on_time(measure_errors_s(tmp_path, compose_lines, range(51)))


def test_log_whose_only_clock_is_stuck_needs_a_rate(tmp_path):
    with pytest.raises(InputError, match="--nmea-rate"):
        measure_errors_s(tmp_path, lambda second: [compose_rmc(second, -second)])


@pytest.mark.parametrize("step_s", [-86400, -18, 18, 3600, 86400])
def test_logger_clock_step_takes_no_time(tmp_path, step_s):
    def compute_stamp_s(second):
        return 1773489600 + second + step_s * (second >= 20)

    assert_on_time(measure_errors_s(tmp_path, lambda s: [compose_rmc(s)], SECONDS, compute_stamp_s))


def test_gap_between_logger_timestamps_keeps_its_length(tmp_path):
    seconds = [*range(20), *range(320, 340)]
    errors_s = measure_errors_s(tmp_path, lambda s: [compose_rmc(s)], seconds, lambda s: 1.7e9 + s)
    assert_on_time(errors_s)
