"""Deltas through the translator and the NMEA receiver, without a server."""

import cmath
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masthead.alarms.equipment import list_feed_faults
from masthead.config.settings import Settings
from masthead.geometry import offset_position
from masthead.integrations.signalk.deltas import SELF, parse_delta, parse_model
from masthead.integrations.signalk.translator import DeltaTranslator
from masthead.nmea.links import LinkQueue
from masthead.nmea.receiver import NmeaReceiver
from masthead.nmea.sentences import compose_sentence
from masthead.nmea.signalk_link import SIGNALK_LINK, compose_state_sentence

OWN = -33.999999999, 151.25
SELF_CONTEXT, VESSEL = "vessels.urn:mrn:signalk:uuid:1", "vessels.urn:mrn:imo:mmsi:235000001"
KNOT = 1852 / 3600
POSITION, STATE = "navigation.position", "navigation.state"
COURSE, SPEED = "navigation.courseOverGroundTrue", "navigation.speedOverGround"


def build_position(bearing_deg=0, range_nm=0):
    latitude, longitude = offset_position(OWN, bearing_deg, range_nm)
    return {POSITION: {"latitude": latitude, "longitude": longitude}}


def build_motion(course_deg, speed_kn):
    return {COURSE: math.radians(course_deg), SPEED: speed_kn * KNOT}


class Feed:
    def __init__(self, **sections):
        self.settings, self.time_s = Settings().with_changes(**sections), 0.0
        self.translator, self.receiver = DeltaTranslator(self.settings.nmea), NmeaReceiver()
        self.queue = LinkQueue(SIGNALK_LINK, lambda: self.time_s, 0, allow_unchecked=False)
        self.queue.set_connection("connected")

    def send_values(self, values, context=SELF_CONTEXT, source="a"):
        items = [{"path": path, "value": value} for path, value in values.items()]
        delta = {"context": context, "updates": [{"$source": source, "values": items}]}
        return self.send_updates(parse_delta(delta, SELF_CONTEXT))

    def send_updates(self, updates=()):
        """Return the snapshot after `updates`."""
        for update in updates:
            for sentence in self.translator.translate_update(self.time_s, update):
                self.queue.put_line(sentence)
        status = self.translator.navigation_state.get_status(self.time_s)
        self.queue.put_line(compose_state_sentence(status, None))
        for time_s, line in self.queue.drain_lines():
            self.receiver.receive_line(time_s, line, self.settings)
        assert self.receiver.rejected_count == 0
        return self.receiver.get_snapshot(self.time_s, self.settings)

    def advance_time(self, step_s):
        self.time_s += step_s
        return self.send_updates()


@pytest.fixture
def feed():
    """Own ship goes north at 10 knots."""
    feed = Feed()
    feed.send_values(build_position() | build_motion(0, 10))
    return feed


def list_faults(snapshot):
    faults = list_feed_faults(snapshot.status, snapshot.own_status)
    return {cause: message.text for cause, message in faults.items()}


def test_own_ship_values_are_converted_whatever_the_nmea_settings():
    feed = Feed(nmea={"roll_sign": -1, "pitch_names": ["TRIM"]})
    values = build_position() | build_motion(350, 6)
    values["navigation.magneticVariation"] = math.radians(-12)
    values["navigation.headingMagnetic"] = math.radians(5)
    values["navigation.attitude"] = {
        "roll": math.radians(7),
        "pitch": math.radians(-2),
        "yaw": None,
    }
    values["environment.wind.angleTrueWater"] = math.radians(-45)
    values["navigation.datetime"] = "2027-01-07T10:00:00.5Z"
    for path, value in values.items():  # one update each, as some plugins send them
        snapshot = feed.send_values({path: value})
    expected = {"heading_deg": 353, "roll_deg": 7, "pitch_deg": -2, "course_deg": 350}
    expected |= {"speed_kn": 6, "wind_deg": -45, "position": pytest.approx(OWN, abs=1e-6)}
    assert (vars(snapshot.own), snapshot.utc_s) == (expected, 1799316000.5)


def test_apparent_wind_is_corrected_for_speed_through_water(feed):
    feed.send_values({"navigation.speedThroughWater": 3.0})
    wind = {"environment.wind.angleApparent": math.pi / 4}
    assert feed.send_values(wind | {"environment.wind.speedApparent": 18**0.5}).own.wind_deg == 90


def test_two_compasses_do_not_alternate(feed):
    for _ in range(3):
        feed.send_values({"navigation.headingTrue": math.radians(10)}, source="a")
        feed.time_s += 0.5
        snapshot = feed.send_values({"navigation.headingTrue": math.radians(20)}, source="b")
        assert snapshot.own.heading_deg == 10


def test_simulated_position_is_not_used():
    snapshot = Feed().send_values(
        build_position() | {"navigation.gnss.methodQuality": "Simulator mode"}
    )
    assert snapshot.own.position is None
    assert "simulated" in list_faults(snapshot)["signalk"]


def test_instruments_that_stop_are_a_signalk_fault(feed):
    assert list_faults(feed.advance_time(11)) == {
        "signalk": "Signal K no longer gives position or speed."
    }


def test_lost_server_is_not_blamed_on_a_working_nmea_input(feed):
    feed.queue.set_connection("closed")
    feed.time_s = 6
    feed.receiver.receive_line(6, compose_sentence("HEHDT", 10, "T"), feed.settings)
    (fault,) = list_faults(feed.send_updates()).items()
    assert fault[0] == "signalk"
    assert fault[1].startswith("The Signal K server is lost")


@pytest.mark.parametrize("is_split", [False, True])
def test_ais_vessel_has_motion_status_name_and_size(feed, is_split):
    values = build_position(0, 2) | build_motion(180, 14) | {STATE: "restricted manouverability"}
    values |= {"": {"name": "Søren, *$"}, "design.length": {"overall": 100}, "design.beam": 15}
    for part in [{path: value} for path, value in values.items()] if is_split else [values]:
        snapshot = feed.send_values(part, VESSEL)
    (track,) = snapshot.tracks
    assert track.approach == pytest.approx((0, 5), abs=0.01)
    assert (track.sensor, track.number, track.name) == ("ais", 235000001, "S?REN, *$")
    assert (track.status, track.size_m) == ("restricted_manoeuvrability", (100, 15))


def test_unknown_ais_motion_stays_unknown(feed):
    (track,) = feed.send_values(build_position(90, 1) | {COURSE: None}, VESSEL).tracks
    assert (track.velocity_kn, track.heading_deg, track.status, track.name) == (None,) * 4


@pytest.mark.parametrize(
    ("context", "values", "expected"),
    [
        ("atons.urn:mrn:imo:mmsi:992350001", {"virtual": True}, [("mark", True, None)]),
        ("aircraft.urn:mrn:imo:mmsi:111232001", {SPEED: 80}, [("aircraft", False, None)]),
        (
            "sar.urn:mrn:imo:mmsi:972000001",
            {STATE: "ais-sart"},
            [("beacon", False, "man_overboard")],
        ),
        ("atons.urn:mrn:imo:mmsi:002320001", {"sensors.ais.class": "BASE"}, []),
        ("vessels.urn:mrn:imo:mmsi:002447004", {}, [("vessel", False, None)]),
        ("targets.camera:masthead-1", {}, []),
    ],
)
def test_context_decides_the_kind_of_station(feed, context, values, expected):
    tracks = feed.send_values(build_position(90, 1) | values, context).tracks
    assert [(track.kind, track.is_virtual, track.distress) for track in tracks] == expected


@pytest.mark.parametrize("ending", [None, {"status": "lost"}])
def test_radar_api_targets_are_distinct_and_expire_when_lost(feed, ending):
    target = {"status": "tracking", "position": {"bearing": math.pi / 2, "distance": 1852}}
    moving = target | {
        "motion": {"course": 0, "speed": 5 * KNOT},
        "danger": {"cpa": 926, "tcpa": 90},
    }
    first, second = feed.send_values(
        {"radars.a.targets.1": moving, "radars.b.targets.1": target}
    ).tracks
    assert (first.offset_nm, first.velocity_kn) == pytest.approx((1j, 5))
    assert (first.approach, second.velocity_kn) == ((0.5, 1.5), None)
    assert [track.key for track in feed.send_values({"radars.a.targets.1": ending}).tracks] == [
        second.key
    ]


@pytest.mark.parametrize("context", ["targets.radar:a-17", "vessels.urn:mrn:signalk:uuid:2"])
@pytest.mark.parametrize("motion", [{}, build_motion(270, 10)])
def test_target_without_mmsi_is_a_radar_track(feed, context, motion):
    (track,) = feed.send_values(build_position(45, 2) | motion, context).tracks
    assert track.sensor == "radar"
    assert track.offset_nm == pytest.approx(cmath.rect(2, math.pi / 4), abs=0.001)
    assert track.velocity_kn == (pytest.approx(-10j) if motion else None)
    assert feed.send_values({POSITION: None}, context).tracks == []


@pytest.mark.parametrize(
    ("configured", "state", "expected_status", "expected_source"),
    [
        (None, "sailing", "sailing", "signalk"),
        (None, "trawling-hauling", "trawling", "signalk"),
        (None, "moored", "anchored", "signalk"),
        (None, "default", "power_driven", "assumed"),
        (None, None, "power_driven", "assumed"),
        ("sailing", "motoring", "power_driven", "signalk"),
        ("sailing", "default", "sailing", "settings"),
        ("sailing", "not under command", "sailing", "settings"),
        ("anchored", "sailing", "sailing", "signalk"),
        ("power_driven", "sailing", "power_driven", "settings"),
        ("power_driven", "anchored", "power_driven", "settings"),
        ("fishing", "motoring", "fishing", "settings"),
    ],
)
def test_state_never_raises_the_users_status(configured, state, expected_status, expected_source):
    snapshot = Feed(own={"status": configured}).send_values({STATE: state})
    own_status = snapshot.own_status
    assert (own_status.status, own_status.source) == (expected_status, expected_source)
    assert bool(own_status.note) == (expected_source != "signalk")
    assert not list_faults(snapshot)


def test_status_stays_unset_without_a_state_or_when_disabled():
    assert Feed().send_updates().own_status.status is None
    feed = Feed(signalk={"follow_state": False})
    assert feed.send_values({STATE: "sailing"}).own_status.status is None


@pytest.mark.parametrize(
    ("configured", "state", "expected_status", "is_fault"),
    [
        (None, "sailing", "power_driven", True),
        ("sailing", "sailing", "sailing", True),
        ("sailing", "motoring", "power_driven", False),
    ],
)
def test_stale_state_gains_no_privilege(configured, state, expected_status, is_fault):
    feed = Feed(own={"status": configured})
    feed.send_values({STATE: state})
    assert feed.advance_time(610).own_status.source == "signalk"
    snapshot = feed.advance_time(60)
    assert (snapshot.own_status.status, "signalk" in list_faults(snapshot)) == (
        expected_status,
        is_fault,
    )
    feed.settings = feed.settings.with_changes(own={"status": "fishing"})
    snapshot = feed.send_updates()
    assert (snapshot.own_status.status, list_faults(snapshot)) == ("fishing", {})


@pytest.mark.parametrize(("age_s", "expected"), [(60, "sailing"), (86400, "power_driven")])
def test_cached_state_is_aged_by_the_servers_clock(age_s, expected):
    state = {"value": "sailing", "timestamp": "2001-09-09T01:46:40Z"}
    vessels = {SELF_CONTEXT.removeprefix("vessels."): {"navigation": {"state": state}}}
    snapshot = Feed().send_updates(parse_model(vessels, SELF_CONTEXT, 10**9 + age_s))
    assert snapshot.own_status.status == expected


@pytest.mark.parametrize(
    ("state", "evidence"),
    [
        ("sailing", {"propulsion.main.revolutions": 25}),
        ("sailing", {"propulsion.port.state": "started"}),
        ("sailing", {STATE: "motoring"}),
        ("moored", {"propulsion.main.revolutions": 25}),
        ("anchored", build_motion(0, 4)),
    ],
)
def test_contradicted_state_gives_power_driven(state, evidence):
    feed = Feed()
    feed.send_values({STATE: state})
    feed.send_values(evidence, source="b")
    assert feed.send_values({STATE: state}).own_status.status == "power_driven"


def test_motoring_overrides_users_sailing_until_the_state_is_sailing():
    feed = Feed(own={"status": "sailing"})
    statuses = [
        feed.send_values({STATE: s}).own_status.status for s in ("motoring", "moored", "sailing")
    ]
    assert statuses == ["power_driven", "power_driven", "sailing"]


def test_state_sentence_from_an_nmea_input_is_ignored(feed):
    feed.send_values({STATE: "motoring"})
    feed.receiver.receive_line(0, compose_state_sentence("sailing", None), feed.settings)
    assert feed.receiver.get_snapshot(0, feed.settings).own_status.status == "power_driven"


KEYS = ["latitude", "longitude", "roll", "name", "overall", "position", "bearing", "distance"]
PATHS = ["", POSITION, COURSE, SPEED, STATE, "name", "design.length", "design.beam"]
PATHS += ["sensors.ais.fromBow", "radars.a.targets.1", "propulsion.a.revolutions"]
PATHS += [
    f"navigation.{name}" for name in ("attitude", "datetime", "headingTrue", "headingMagnetic")
]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.floats(-7, 600) | st.integers() | st.text(),
    lambda children: (
        st.lists(children, max_size=2) | st.dictionaries(st.sampled_from(KEYS), children)
    ),
    max_leaves=4,
)
CONTEXTS = [SELF, VESSEL, "atons.urn:mrn:imo:mmsi:992350001", "targets.radar:a"]
CONTEXTS += ["aircraft.urn:mrn:imo:mmsi:111232001", "vessels.urn:mrn:imo:mmsi:982350001"]


@settings(deadline=None, derandomize=True, database=None)
@given(st.sampled_from(CONTEXTS), st.dictionaries(st.sampled_from(PATHS), JSON_VALUES), JSON_VALUES)
def test_malformed_values_yield_only_valid_sentences(context, values, message):
    feed = Feed()
    feed.send_updates(parse_delta(message, SELF_CONTEXT))
    feed.send_values(build_position() | values, context)
    assert feed.send_values(build_position(), source="a").status.health == "ok"
