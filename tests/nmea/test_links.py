"""Link health, from lines that pass through LinkQueue as they do in a live watch."""

import pytest

from masthead.nmea import links
from masthead.nmea.links import LinkQueue
from masthead.nmea.logs import add_timestamp, read_log
from masthead.nmea.sentences import compose_sentence

START_UTC_S = 1773525600
HDT = compose_sentence("HEHDT,10.0,T")


class TwoLinkFeed:
    """Link 1 sends a fix every second. The test controls link 2."""

    def __init__(self, feed, connection, *, allow_unchecked=False):
        self.feed, self.time_s, self.log_lines = feed, 0, []
        self.gps = LinkQueue(1, lambda: self.time_s, START_UTC_S, allow_unchecked=False)
        self.link = LinkQueue(2, lambda: self.time_s, START_UTC_S, allow_unchecked=allow_unchecked)
        self.gps.set_connection("connected")
        self.link.set_connection(connection)

    def run_for(self, duration_s, *lines):
        """Send `lines` on link 2 every second, and return the last snapshot."""
        for _ in range(duration_s):
            self.time_s += 1
            self.gps.put_line(compose_sentence(self.feed.RMC))
            for line in lines:
                self.link.put_line(line)
            for time_s, line in sorted(
                self.gps.drain_lines() + self.link.drain_lines(), key=lambda line: line.time_s
            ):
                self.feed.receiver.receive_line(time_s, line, self.feed.settings)
                self.log_lines.append(add_timestamp(START_UTC_S + time_s, line))
            snapshot = self.feed.receive_lines(self.time_s)
        return snapshot


def summarize_health(snapshot):
    return snapshot.status.health, snapshot.status.links[1].state


def test_closed_ais_link_is_lost_beside_a_live_gps(create_feed):
    feeds = TwoLinkFeed(create_feed(), "connected")
    ais = feeds.feed.encode_ais()
    assert feeds.run_for(210, *ais).receives_ais
    feeds.link.set_connection("closed")
    assert summarize_health(feeds.run_for(4)) == ("ok", "ok")
    snapshot = feeds.run_for(2)
    assert (*summarize_health(snapshot), snapshot.receives_ais) == ("lost", "closed", False)
    assert [link.carries for link in snapshot.status.links] == [["instruments"], ["ais"]]
    feeds.link.set_connection("connected")
    snapshot = feeds.run_for(1, *ais)
    assert (*summarize_health(snapshot), snapshot.receives_ais) == ("ok", "ok", False)


@pytest.mark.parametrize(
    ("connection", "expected"), [("connected", ("ok", "quiet")), ("listening", ("lost", "silent"))]
)
@pytest.mark.parametrize("has_sent", [False, True])
def test_quiet_ais_receiver_is_trusted_only_over_tcp(create_feed, connection, expected, has_sent):
    feeds = TwoLinkFeed(create_feed(), connection)
    feeds.run_for(1, *feeds.feed.encode_ais() * has_sent)
    assert summarize_health(feeds.run_for(380)) == ("ok", "quiet")
    assert summarize_health(feeds.run_for(20)) == expected


@pytest.mark.parametrize("sender", ["compass", "transponder"])
def test_periodic_sender_is_lost_after_ten_silent_seconds(create_feed, sender):
    feeds = TwoLinkFeed(create_feed(), "connected")
    feeds.run_for(15, *([HDT] if sender == "compass" else feeds.feed.encode_ais("VDO")))
    assert summarize_health(feeds.run_for(11)) == ("lost", "silent")


def test_link_that_never_opens_is_lost(create_feed):
    assert summarize_health(TwoLinkFeed(create_feed(), "closed").run_for(5)) == ("lost", "closed")


def test_peer_that_accepts_and_closes_repeatedly_is_lost(create_feed):
    feeds = TwoLinkFeed(create_feed(), "closed")
    for _ in range(6):
        feeds.link.set_connection("connected")
        snapshot = feeds.run_for(1)
        feeds.link.set_connection("closed")
    assert summarize_health(snapshot) == ("lost", "closed")


def test_wrong_baud_rate_is_unreadable(create_feed):
    snapshot = TwoLinkFeed(create_feed(), "listening").run_for(12, "\xf8\x80x\x9e")
    assert summarize_health(snapshot) == ("lost", "unreadable")


@pytest.mark.parametrize(
    ("sections", "expected"),
    [({}, "lost"), ({"shore": {"heading_deg": 0, "position": (50, -3)}}, "ok")],
)
def test_feed_that_never_sends_is_lost_unless_ashore(create_feed, sections, expected):
    feed = create_feed(**sections)
    assert [feed.receive_lines(time_s).status.health for time_s in (0, 11)] == ["ok", expected]


def test_flood_is_counted_and_spares_the_other_link(create_feed, monkeypatch):
    monkeypatch.setattr(links, "MAX_QUEUED_LINE_COUNT", 50)
    feeds = TwoLinkFeed(create_feed(), "connected")
    feeds.link.count_dropped(7)
    snapshot = feeds.run_for(1, *[HDT] * 150)
    assert (snapshot.status.sentences, snapshot.status.dropped) == (51, 107)
    assert (snapshot.own.position, "lost" in snapshot.status.note) == ((50, -3), True)
    assert feeds.run_for(11, HDT).status.note is None


def test_missing_checksum_is_accepted_only_on_its_link(create_feed):
    feeds = TwoLinkFeed(create_feed(), "listening", allow_unchecked=True)
    feeds.gps.put_line("$GPTHS,99.0,A")
    lines = "$HEHDT,10.0,T", "$HEHDT,2", "$HEHDT,30.0,T*00"  # whole, truncated and corrupt
    snapshot = feeds.run_for(1, *lines)
    assert (snapshot.own.heading_deg, snapshot.status.rejected) == (10, 3)


def test_missing_checksum_has_a_note_that_names_the_input(create_feed):
    note = TwoLinkFeed(create_feed(), "listening").run_for(3, "$HEHDT,10.0,T").status.note
    assert (
        note
        == "HEHDT has no checksum: to accept it, add checksum=optional to the address of input 2"
    )


def test_truncated_lines_are_not_mistaken_for_a_missing_checksum(create_feed):
    feeds = TwoLinkFeed(create_feed(), "listening", allow_unchecked=True)
    feeds.run_for(1, HDT)
    snapshot = feeds.run_for(5, "$HEHDT,2")
    assert (snapshot.own.heading_deg, snapshot.status.note) == (None, None)


def test_recorded_lines_give_the_same_snapshot_as_a_log(create_feed, tmp_path):
    feeds = TwoLinkFeed(create_feed(), "connected", allow_unchecked=True)
    feeds.run_for(3, "$HEHDT,10.0,T", "$RATTM,01,2.0,90.0,T,,,T,,,N,,T,")
    feeds.link.count_dropped(5)
    feeds.link.set_connection("closed")
    live = feeds.run_for(6)
    (path := tmp_path / "a.nmea").write_text("\n".join(feeds.log_lines))
    feed = create_feed()
    for time_s, line in read_log(path):
        feed.receiver.receive_line(time_s, line, feed.settings)
    replayed = feed.receive_lines(9)
    assert (replayed.tracks, replayed.status.links) == (live.tracks, live.status.links)
    assert (len(live.tracks), replayed.status.health, replayed.status.dropped) == (1, "lost", 5)
