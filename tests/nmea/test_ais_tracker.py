import gc
import sys

import pytest

from masthead.nmea import ais_tracker

MOB_MMSI = 972000001


def compute_latitude(north_nm):
    return 50 + north_nm / 60


def test_vessel_is_extrapolated_and_has_a_cpa(create_feed):
    feed = create_feed()
    feed.receive_lines(0, feed.RMC, *feed.encode_ais(), *feed.encode_ais(type=5, shipname="ARDENT"))
    (track,) = feed.receive_lines(9).tracks
    assert (track.number, track.name) == (235000001, "ARDENT")
    assert (track.status, track.kind, track.distress) == ("under_way_using_engine", "vessel", None)
    assert track.offset_nm == pytest.approx(1 - 12 * 9 / 3600, abs=0.002)
    assert track.approach == pytest.approx((0, 4.85), abs=0.02)


def test_delayed_report_is_timed_by_its_utc_second(create_feed):
    feed = create_feed()
    (track,) = feed.receive_lines(0, feed.RMC, *feed.encode_ais(second=30)).tracks
    assert track.offset_nm == pytest.approx(1 - 6 * 30 / 3600, abs=0.002)


def test_not_available_codes_are_none(create_feed):
    feed = create_feed()
    unknown = feed.encode_ais(speed=102.3, course=360, heading=511, status=15)
    (track,) = feed.receive_lines(
        0, feed.RMC, *unknown, *feed.encode_ais(mmsi=2, lat=91, lon=181)
    ).tracks
    assert (track.velocity_kn, track.heading_deg, track.status, track.approach) == (None,) * 4


def test_silent_vessel_expires(create_feed):
    feed = create_feed()
    feed.receive_lines(0, *feed.encode_ais())
    assert [len(feed.receive_lines(time_s, feed.RMC).tracks) for time_s in (380, 400)] == [1, 0]


def test_message_with_a_missing_fragment_is_rejected(create_feed):
    feed = create_feed()
    _, second_fragment = feed.encode_ais(type=5, shipname="ARDENT")
    snapshot = feed.receive_lines(0, feed.RMC, *feed.encode_ais(), second_fragment)
    assert (snapshot.tracks[0].name, snapshot.status.rejected) == (None, 1)


@pytest.mark.parametrize("identified_by", ["VDO", "setting", "proximity"])
def test_own_ship_is_never_a_target(create_feed, identified_by):
    feed = create_feed(nmea={"own_mmsi": 7} if identified_by == "setting" else {})
    own = {"mmsi": 7, "lat": 50, "course": 0, "heading": 0}
    own_report = feed.encode_ais("VDO", **own) if identified_by == "VDO" else []
    snapshot = feed.receive_lines(
        0, feed.RMC, *own_report, *feed.encode_ais(**own), *feed.encode_ais()
    )
    assert [track.number for track in snapshot.tracks] == [235000001]


def test_distant_vessel_is_listed_only_if_closing(create_feed):
    feed = create_feed()
    distant = {"lat": compute_latitude(8), "speed": 25}
    lines = *feed.encode_ais(mmsi=1, **distant), *feed.encode_ais(mmsi=2, course=0, **distant)
    assert [track.number for track in feed.receive_lines(0, feed.RMC, *lines).tracks] == [1]


@pytest.mark.parametrize("interval_s", [4, 30, 180])
def test_duplicate_mmsi_gives_separate_keys(create_feed, interval_s):
    feed, keys = create_feed(nmea={"traffic_nm": 20}), set()
    for step in range(8):
        time_s = step * interval_s / 2
        north_nm = (15 if step % 2 else 1.8) - 6 * time_s / 3600
        feed.receive_lines(time_s, *feed.encode_ais(lat=compute_latitude(north_nm)))
        if step:
            near, far = sorted(
                feed.receive_lines(time_s + 2, feed.RMC).tracks,
                key=lambda track: abs(track.offset_nm),
            )
            assert abs(far.offset_nm - near.offset_nm) == pytest.approx(13.2, abs=0.05)
            keys.add((near.key, far.key))
    ((near_key, far_key),) = keys
    assert near_key != far_key


def test_duplicate_mmsi_with_conflicting_names_is_unnamed(create_feed):
    feed = create_feed()
    feed.receive_lines(0, *feed.encode_ais(), *feed.encode_ais(lat=compute_latitude(4)))
    names = [line for name in ("ONE", "TWO") for line in feed.encode_ais(type=5, shipname=name)]
    assert [track.name for track in feed.receive_lines(1, feed.RMC, *names).tracks] == [None, None]


def test_outlier_position_leaves_the_real_track_and_expires(create_feed):
    feed = create_feed()
    (real,) = feed.receive_lines(0, feed.RMC, *feed.encode_ais()).tracks
    tracks = feed.receive_lines(5, feed.RMC, *feed.encode_ais(lat=compute_latitude(-3))).tracks
    assert {track.key: track for track in tracks}[real.key].offset_nm == pytest.approx(1, abs=0.02)
    for time_s in range(10, 100, 10):
        report = feed.encode_ais(lat=compute_latitude(1 - time_s / 600))
        tracks = feed.receive_lines(time_s, feed.RMC, *report).tracks
    assert [track.key for track in tracks] == [real.key]


def test_vessel_that_reverses_course_between_reports_keeps_its_key(create_feed):
    feed = create_feed()
    (before,) = feed.receive_lines(0, feed.RMC, *feed.encode_ais(speed=30)).tracks
    report = feed.encode_ais(lat=compute_latitude(2.4), speed=30, course=0)
    assert [track.key for track in feed.receive_lines(180, feed.RMC, *report).tracks] == [
        before.key
    ]


def test_burst_of_buffered_reports_is_a_single_track(create_feed):
    feed = create_feed()
    latitudes = [compute_latitude(north_nm) for north_nm in (2, 1.8, 1.6)]
    reports = [line for latitude in latitudes for line in feed.encode_ais(lat=latitude, speed=12)]
    (track,) = feed.receive_lines(0, feed.RMC, *reports).tracks
    assert track.offset_nm == pytest.approx(1.6, abs=0.01)


@pytest.mark.parametrize("is_virtual", [False, True])
def test_aid_to_navigation_is_a_stationary_mark(create_feed, is_virtual):
    feed = create_feed()
    report = feed.encode_ais(type=21, mmsi=992350001, name="EAST RUTTS", virtual_aid=is_virtual)
    (mark,) = feed.receive_lines(0, feed.RMC, *report).tracks
    assert (mark.kind, mark.is_virtual, mark.name) == ("mark", is_virtual, "EAST RUTTS")
    assert (mark.velocity_kn, mark.approach) == (0, pytest.approx((0, 10), abs=0.02))


def test_aircraft_speed_is_not_scaled_by_ten(create_feed):
    feed = create_feed()
    (track,) = feed.receive_lines(
        0, feed.RMC, *feed.encode_ais(type=9, mmsi=111232501, speed=140)
    ).tracks
    assert (track.kind, abs(track.velocity_kn)) == ("aircraft", pytest.approx(140))


@pytest.mark.parametrize(
    ("mmsi", "distress"), [(970000001, "sart"), (MOB_MMSI, "man_overboard"), (974000001, "epirb")]
)
@pytest.mark.parametrize("north_nm", [0.001, -25])
def test_active_beacon_is_listed_at_any_range(create_feed, mmsi, distress, north_nm):
    feed = create_feed()
    report = feed.encode_ais(mmsi=mmsi, status=14, lat=compute_latitude(north_nm), course=0)
    for snapshot in (
        feed.receive_lines(0, feed.RMC, *report),
        feed.receive_lines(1),
        feed.receive_lines(3),
    ):
        (track,) = snapshot.tracks
        assert (track.kind, track.distress, snapshot.unlocated_beacons) == ("beacon", distress, ())


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([15], None),
        ([15, "MOB TEST"], None),
        ([15, "MOB ACTIVE"], "man_overboard"),
        (["MOB ACTIVE", 15], "man_overboard"),
        (["MOB TEST", 14], "man_overboard"),
        ([14, 15], None),
        ([14, "MOB CANCEL"], None),
    ],
)
def test_beacon_activity_follows_status_and_text(create_feed, messages, expected):
    feed = create_feed()
    for message in messages:
        fields = {"type": 14, "text": message} if isinstance(message, str) else {"status": message}
        feed.receive_lines(0, *feed.encode_ais(mmsi=MOB_MMSI, **fields))
    (track,) = feed.receive_lines(0, feed.RMC).tracks
    assert (track.kind, track.distress) == ("beacon", expected)


def test_safety_text_from_a_vessel_is_not_distress(create_feed):
    feed = create_feed()
    text = feed.encode_ais(type=14, text="FIRING RANGE ACTIVE")
    snapshot = feed.receive_lines(0, feed.RMC, *feed.encode_ais(), *text)
    assert (snapshot.tracks[0].distress, snapshot.unlocated_beacons) == (None, ())


@pytest.mark.parametrize(
    ("has_own_position", "fields"),
    [
        (True, {"status": 14, "lat": 91, "lon": 181}),
        (True, {"type": 14, "text": "MOB ACTIVE"}),
        (False, {"status": 14}),
    ],
)
def test_active_beacon_without_a_position_is_listed_as_unlocated(
    create_feed, has_own_position, fields
):
    feed = create_feed()
    snapshot = feed.receive_lines(
        0, *[feed.RMC] * has_own_position, *feed.encode_ais(mmsi=MOB_MMSI, **fields)
    )
    assert (snapshot.tracks, snapshot.unlocated_beacons) == ([], ((MOB_MMSI, "man_overboard"),))
    assert feed.receive_lines(400).unlocated_beacons == ()


def test_beacon_that_loses_its_fix_keeps_its_last_position(create_feed):
    feed = create_feed()
    feed.receive_lines(0, *feed.encode_ais(mmsi=MOB_MMSI, status=14, speed=0))
    for time_s in (300, 600):
        report = feed.encode_ais(mmsi=MOB_MMSI, status=14, lat=91, lon=181)
        (track,) = feed.receive_lines(time_s, feed.RMC, *report).tracks
        assert (track.distress, track.offset_nm) == ("man_overboard", pytest.approx(1, abs=0.01))


def test_receives_ais_waits_for_three_minute_reporting(create_feed):
    feed = create_feed()
    flags = [
        feed.receive_lines(t, feed.RMC, *feed.encode_ais()).receives_ais for t in (0, 60, 185, 205)
    ]
    assert flags == [False, False, False, True]


@pytest.mark.parametrize("interval_s", [0.01, 20])
def test_memory_is_bounded_with_unlimited_mmsis(create_feed, monkeypatch, interval_s):
    monkeypatch.setattr(ais_tracker, "MAX_STATION_COUNT", 100)
    feed, block_counts = create_feed(), []
    for mmsi in range(1, 1801):
        for line in feed.encode_ais(mmsi=mmsi):
            feed.receiver.receive_line(mmsi * interval_s, line, feed.settings)
        if not mmsi % 50:
            assert feed.receive_lines(mmsi * interval_s, feed.RMC).tracks
        if not mmsi % 900:
            gc.collect()
            block_counts.append(sys.getallocatedblocks())
    assert block_counts[1] - block_counts[0] < 450  # each retained vessel would take several
