"""Property tests: no input stops the watch or gives an impossible report."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from masthead.config.settings import Settings
from masthead.nmea.logs import read_log
from masthead.nmea.sentences import compose_sentence, parse_sentences, split_lines
from masthead.nmea.ttm import TtmWriter
from masthead.pipeline.detection_session import DetectionSession
from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
VALID_BODIES = (
    "GPRMC,220000.00,A,5000.0000,N,00300.0000,W,6.0,0.0,140326,1.0,W,A",
    "GPGGA,220001,5000.0,N,00300.0,W,1,8,1,0,M,,,,",
    "GPGLL,5000.0,N,00300.0,W,220002,A,A",
    "GPZDA,220003,14,03,2026,,",
    "GPVTG,54.7,T,34.4,M,5.5,N,10.2,K,A",
    "IIHDT,10.0,T",
    "SDHDG,358.0,1.0,E,3.5,E",
    "IIVHW,45.0,T,44.0,M,5.0,N,,K",
    "IIMWV,45.0,R,14.0,N,A",
    "YXXDR,A,-0.2,D,PTCH,A,-7.0,D,ROLL",
    "GNGNS,220001,5000.0,N,00300.0,W,AN,8,1,0,0,,",
    "RAOSD,35.1,A,36.0,P,10.2,P,,,N",
    "VDVBW,5.0,0.1,A,5.5,-0.2,A",
    "PASHR,220000.000,45.5,T,3.0,-1.5,0.0,0.1,0.1,0.2,1,0",
    "IIVWR,45.0,L,14.1,N,,M,,K",
    "RATLL,07,5000.4,N,00300.0,W,,220000.00,T,",
    "RATTM,07,0.4,10.0,R,6.0,190.0,R,,,N,,T,",
    "RATTM,07,0.4,10.0,T,6.0,190.0,T,0.1,2.0,N,,T,,220000.00,A",
    "AIVDM,1,1,,A,13P7@h@00tOjA80LW?4725`00000,0",
)
EDGE_VALUES = ["", " ", "0", "-0", "-1", "2", "360", "9000", "18000", "1e9", "nan", ".", "9" * 400]
PAYLOAD_ALPHABET = "".join(map(chr, [*range(48, 88), *range(96, 120)]))
NO_DETECTIONS = FrameDetections((640, 360))


@st.composite
def generate_sentences(draw):
    fields = draw(st.sampled_from(VALID_BODIES)).split(",")
    if fields[0] == "AIVDM" and draw(st.booleans()):
        fields[5] = draw(st.sampled_from("12359>BCEHK")) + draw(
            st.text(PAYLOAD_ALPHABET, min_size=27)
        )
    for index in draw(st.lists(st.integers(1, len(fields) - 1), max_size=2)):
        fields[index] = draw(st.sampled_from([*EDGE_VALUES, *"RTLQVNSK"]))
    return compose_sentence(*fields[: draw(st.just(99) | st.integers(2, len(fields)))])


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.2, 3, 40]), generate_sentences()), min_size=8, max_size=25
    )
)
def test_arbitrary_fields_give_a_valid_report(create_feed, timed_lines):
    feed, session, time_s = create_feed(own={"status": "sailing"}), DetectionSession(Settings()), 0
    feed.receive_lines(0, feed.RMC)
    for index, (step_s, line) in enumerate(timed_lines):
        time_s += step_s
        snapshot = feed.receive_lines(time_s, line)
        report = session.create_report(
            Frame("", None, index, time_s), NO_DETECTIONS, snapshot, settings=feed.settings
        )
        own = report.to_dict()["own_ship"]  # which rejects NaN and infinity
        latitude, longitude = own["position"] or (0, 0)
        assert 0 <= (own["heading_deg"] or 0) < 360
        assert (abs(latitude) <= 90, abs(longitude) <= 180) == (True, True)
        assert len({contact.id for contact in report.contacts}) == len(report.contacts)
        assert TtmWriter((70, 99)).compose_sentences(report) == []  # there is no camera contact


@seeded
@given(st.sampled_from(VALID_BODIES), st.integers(0), st.integers(1, 255))
def test_corrupt_byte_never_gives_different_fields(body, index, bit_mask):
    damaged = bytearray(compose_sentence(body).encode())
    damaged[index % len(damaged)] ^= bit_mask
    parsed = [
        sentence.fields
        for line in split_lines([bytes(damaged)])
        for sentence in parse_sentences(line)
    ]
    assert parsed in ([], [body.split(",")])


@seeded
@given(st.lists(st.binary(max_size=30) | st.sampled_from([b"\r", b"\n", b"x" * 700])))
def test_chunk_boundaries_do_not_affect_lines(chunks):
    assert list(split_lines(chunks)) == list(split_lines([b"".join(chunks)]))


@seeded
@given(st.lists(st.times(), min_size=1))
def test_log_time_is_monotonic_and_no_line_is_lost(tmp_path_factory, times):
    lines = [compose_sentence("GPZDA", f"{time:%H%M%S.%f}", "") for time in times]
    path = tmp_path_factory.getbasetemp() / "times.log"
    path.write_text("\n".join(lines))
    timed_lines = list(read_log(path))
    assert [line for _, line in timed_lines] == lines
    assert all(first.time_s <= second.time_s + 0.001 for first, second in pairwise(timed_lines))
