import gzip

import pytest

from masthead import InputError
from masthead.nmea.logs import add_timestamp, read_log
from masthead.nmea.sentences import MAX_LINE_LENGTH, compose_sentence, parse_sentences, split_lines

START_S = 1773532799  # the last second of a day
LINES = [
    compose_sentence("GPRMC,235959.00,A,5000.0,N,00300.0,W,6.0,0.0,140326,,,A"),
    compose_sentence("IIHDT,10.1,T"),
    compose_sentence("GPRMC,000000.00,A,5000.1,N,00300.0,W,6.0,0.0,150326,,,A"),
    compose_sentence("IIHDT,11.8,T"),
    compose_sentence("GPRMC,000001.00,A,5000.2,N,00300.0,W,6.0,0.0,150326,,,A"),
]
TIMES_S = [0, 0.5, 1, 1.5, 2]


def write_and_read_log(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [
        (time_s, sentence.fields)
        for time_s, line in read_log(path, **options)
        for sentence in parse_sentences(line)
    ]


def build_expected(times_s=TIMES_S, lines=LINES):
    return [(time_s, line[1:-3].split(",")) for time_s, line in zip(times_s, lines, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES),
        "\r\n".join(LINES) + "\r\n",
        "\r".join(LINES),
        "\ufeff" + "\r\r\n\n".join(LINES),
        "\n".join(f"  {line} \t" for line in LINES),
        "\n".join(f'"{line}",' for line in LINES),
        "\n".join(line[:-2] + line[-2:].lower() for line in LINES),
        f"\ufeff# {compose_sentence('IIHDT,99.0,T')}\nTörn 2026\n" + "\n".join(LINES),
    ],
)
def test_line_endings_padding_and_comments_are_ignored(tmp_path, content):
    assert write_and_read_log(tmp_path / "a.log", content) == build_expected()


@pytest.mark.parametrize(
    "add_stamp",
    [
        add_timestamp,
        lambda utc_s, line: f"{utc_s:.3f} {line}",
        lambda utc_s, line: f"{utc_s * 1000:.0f};N;{line}",
        lambda utc_s, line: f"{line},{utc_s:.1f}",
        lambda utc_s, line: f"{line},d-095,S0468,r003669945,{utc_s:.1f}",
        lambda utc_s, line: f'2026-03-14T12:00:{utc_s - START_S:06.3f}Z,NMEA0183,,"{line}"',
        lambda utc_s, line: f"[2026-03-14 12:00:{utc_s - START_S:04.1f}] {line}",
    ],
)
def test_logger_timestamps_take_precedence_over_gps_time(tmp_path, add_stamp):
    times_s = [0, 0.1, 3, 3.2, 7]
    lines = [add_stamp(START_S + time_s, line) for time_s, line in zip(times_s, LINES, strict=True)]
    assert write_and_read_log(tmp_path / "a.log", "\n".join(lines)) == build_expected(times_s)


def test_start_offset_shifts_times(tmp_path):
    assert write_and_read_log(tmp_path / "a.log", "\n".join(LINES), start_s=1) == build_expected(
        [-1, -0.5, 0, 0.5, 1]
    )


def test_log_without_times_needs_a_rate(tmp_path):
    lines = LINES[1::2]
    with pytest.raises(InputError, match="--nmea-rate"):
        write_and_read_log(tmp_path / "a.log", "\n".join(lines))
    assert write_and_read_log(tmp_path / "a.log", "\n".join(lines), rate_hz=4) == build_expected(
        [0, 0.25], lines
    )


@pytest.mark.parametrize("content", [b"", b"\xff\xd8\xff\xe0", "\n".join(LINES).encode("utf-16")])
def test_file_without_sentences_is_rejected(tmp_path, content):
    with pytest.raises(InputError, match=r"a\.log: holds no NMEA"):
        write_and_read_log(tmp_path / "a.log", content)


def test_overlong_line_is_truncated_and_rejected():
    chunks = [LINES[1].encode(), *[b"x" * 65536] * 200, b"\n" + LINES[3].encode()]
    overlong, following = split_lines(chunks)
    assert (len(overlong), parse_sentences(overlong), following) == (
        MAX_LINE_LENGTH + 1,
        [],
        LINES[3],
    )


def test_gzip_log_is_read(tmp_path):
    content = gzip.compress("\n".join(LINES).encode())
    assert write_and_read_log(tmp_path / "a.log.gz", content) == build_expected()


@pytest.mark.parametrize("content", [gzip.compress(LINES[0].encode())[:-12], LINES[0].encode()])
def test_damaged_gzip_log_is_rejected(tmp_path, content):
    with pytest.raises(InputError, match=r"a\.log\.gz: .*(ended before|Not a gzip)"):
        write_and_read_log(tmp_path / "a.log.gz", content)
