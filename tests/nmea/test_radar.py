import pytest

from masthead.nmea.links import LinkQueue
from masthead.nmea.sentences import compose_sentence

HEADING = "IIHDT,30.0,T"


def compose_ttm(range_nm, bearing_deg=0, *, talker="RA", status="T", vector="6.0,180.0,T"):
    return f"{talker}TTM,01,{range_nm:.4f},{bearing_deg},T,{vector},,,N,,{status},"


@pytest.mark.parametrize(
    ("line", "offset_nm", "approach"),
    [
        ("RATTM,07,2.0,90.0,T,6.0,270.0,T,,,N,,T,", 2j, (2**0.5, 10)),
        ("RATTM,07,2.0,60.0,R,,,T,0.2,8.5,N,,T,,213005.00,A", 2j, (0.2, 8.5)),
        ("RATTM, 7,3.704,90.0,T,,,T,1.852,3.0,K, ,T, ", 2j, (1, 3)),
        ("RATTM,07,2.0,90.0,T,6.0,270.0,T,0.0,0.0,N,,Q,", 2j, None),  # still acquiring
    ],
)
def test_ttm_gives_offset_and_approach(create_feed, line, offset_nm, approach):
    feed = create_feed()
    (track,) = feed.receive_lines(0, feed.RMC, HEADING, line).tracks
    assert (track.sensor, track.number) == ("radar", 7)
    assert (track.offset_nm, track.approach) == (pytest.approx(offset_nm), pytest.approx(approach))
    assert feed.receive_lines(31).tracks == []


@pytest.mark.parametrize(
    "lines",
    [
        ["RATTM,07,2.0,90.0,T,,,T,,,N,,T,", "RATTM,07,2.0,90.0,T,,,T,,,N,,L,"],
        ["RATTM,07,2.0,90.0,T,,,T,,,N,,T,", "RATLL,07,,,,,,,L,"],
        ["RATTM,07,2.0,90.0,T,,,T,,,N,,T,", "RATTM,07,0.0,90.0,T,,,T,,,N,,T,"],
        ["RATTM,07,,90.0,T,,,T,,,N,,T,"],
        ["RATTM,70,2.0,90.0,T,,,T,,,N,CAM70,T,"],  # our own output, echoed
    ],
)
def test_lost_rangeless_and_own_targets_are_omitted(create_feed, lines):
    assert create_feed().receive_lines(0, *lines).tracks == []


def test_target_number_may_exceed_999(create_feed):
    (track,) = create_feed().receive_lines(0, "RATTM,1023,2.0,90.0,T,,,T,,,N,,T,").tracks
    assert track.number == 1023


def test_same_number_from_two_talkers_is_two_targets(create_feed):
    tracks = create_feed().receive_lines(0, compose_ttm(1), compose_ttm(1.02, talker="RB")).tracks
    assert (len({track.key for track in tracks}), {track.number for track in tracks}) == (2, {1})


def test_same_number_on_two_links_is_two_targets(create_feed):
    lines = []
    for number in (1, 2):
        queue = LinkQueue(number, lambda: 0, 0, allow_unchecked=False)
        queue.put_line(compose_sentence(compose_ttm(1)))
        lines += [line for _, line in queue.drain_lines()]
    assert len({track.key for track in create_feed().receive_lines(0, *lines).tracks}) == 2


def test_two_radars_with_the_same_talker_id_keep_both_targets(create_feed):
    feed = create_feed()
    snapshots = [
        feed.receive_lines(t, feed.RMC, compose_ttm(1), compose_ttm(3, 120)) for t in range(4)
    ]
    (keys,) = {tuple(track.key for track in snapshot.tracks) for snapshot in snapshots[1:]}
    assert len(set(keys)) == 2
    (track,) = feed.receive_lines(4, compose_ttm(3, 120, status="L")).tracks
    assert track.key == keys[0]


@pytest.mark.parametrize(
    ("lines", "is_same_target"),
    [
        ([compose_ttm(0.97, 3)], True),
        ([compose_ttm(1, status="L"), compose_ttm(0.97)], False),
        ([compose_ttm(2.5)], False),
        ([compose_ttm(1, 90)], False),
        ([compose_ttm(2.5), compose_ttm(0.97)], True),  # one outlier
    ],
)
def test_reused_number_gets_a_new_key(create_feed, lines, is_same_target):
    feed = create_feed()
    (before,) = feed.receive_lines(0, feed.RMC, compose_ttm(1)).tracks
    (after,) = feed.receive_lines(10, feed.RMC, *lines).tracks
    assert (after.key == before.key) == is_same_target


def test_own_turn_without_a_compass_keeps_the_key(create_feed):
    feed = create_feed()
    lines = [f"RATTM,01,2.0,{bearing_deg},R,,,T,,,N,,T," for bearing_deg in (350, 15, 40)]
    assert len({feed.receive_lines(3 * i, line).tracks[0].key for i, line in enumerate(lines)}) == 1


@pytest.mark.parametrize(
    ("own_lines", "fields", "velocity_kn"),
    [
        (["fix", HEADING], "0.0,T,6.0,180.0,R", 0),
        (["fix", HEADING], "330.0,R,6.0,150.0,R", 0),
        (["fix"], "0.0,T,6.0,180.0,R", 0),
        ([], "0.0,T,6.0,180.0,R", None),
        ([], "330.0,R,6.0,150.0,R", None),
        (["fix"], "330.0,R,6.0,150.0,R", None),
    ],
)
def test_relative_vector_gives_a_cpa(create_feed, own_lines, fields, velocity_kn):
    feed = create_feed()
    own_lines = [feed.RMC if line == "fix" else line for line in own_lines]
    (track,) = feed.receive_lines(0, *own_lines, f"RATTM,01,1.5,{fields},,,N,,T,").tracks
    assert track.approach == pytest.approx((0, 15), abs=1e-6)
    assert track.velocity_kn == velocity_kn


def test_positions_show_that_a_relative_course_is_from_north(create_feed):
    feed = create_feed()
    for time_s in range(20):
        line = f"RATTM,01,{1.5 - time_s / 600:.4f},330.0,R,6.0,180.0,R,,,N,,T,"
        (track,) = feed.receive_lines(time_s, feed.RMC, HEADING, line).tracks
    assert track.approach[0] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("vector", [",,T", "6.0,180.0,T"])
def test_cpa_comes_from_positions_when_the_vector_or_own_speed_is_missing(create_feed, vector):
    feed = create_feed()
    for time_s in range(0, 60, 3):
        (track,) = feed.receive_lines(
            time_s, compose_ttm(2 - time_s / 300, 45, vector=vector)
        ).tracks
    assert track.approach == pytest.approx((0, 9.05), abs=0.1)


def test_tll_alone_gives_motion_from_positions(create_feed):
    feed, keys = create_feed(), set()
    for time_s in range(0, 60, 3):
        own = f"GPRMC,,A,{feed.format_position(6 * time_s / 3600)},6.0,0.0,,,,A"
        position = feed.format_position(1 + 2j - 12j * time_s / 3600, decimals=3)
        (track,) = feed.receive_lines(time_s, own, f"RATLL,05,{position},,,T,").tracks
        keys.add(track.key)
    assert (track.number, len(keys)) == (5, 1)
    assert track.velocity_kn == pytest.approx(-12j, abs=0.3)
    assert track.approach == pytest.approx((0, 9.05), abs=0.15)


def test_tll_and_ttm_with_the_same_number_are_merged(create_feed):
    feed, tll = create_feed(), "RATLL,01,5001.0000,N,00300.0000,W,,,T,"
    (first,) = feed.receive_lines(0, feed.RMC, tll).tracks
    (merged,) = feed.receive_lines(1, compose_ttm(1), tll).tracks
    assert (merged.key, merged.velocity_kn) == (first.key, pytest.approx(-6))


def test_tll_without_own_position_has_a_note(create_feed):
    feed, tll = create_feed(), "RATLL,01,5001.0000,N,00300.0000,W,,,T,"
    feed.receive_lines(0, tll)
    assert "TLL" in feed.receive_lines(10, tll).status.note
