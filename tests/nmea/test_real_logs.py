"""Logs from real receivers, compared with gpsd's decodes of them."""

import json
from contextlib import suppress

import numpy as np
import pytest

from masthead.config.settings import Settings
from masthead.nmea.ais import AisDecoder
from masthead.nmea.logs import read_lines, read_log
from masthead.nmea.own_ship import Instruments
from masthead.nmea.sensor_tracks import to_velocity_kn
from masthead.nmea.sentences import Sentence, parse_sentences


def read_gpsd_records(path, record_class):
    lines = path.read_text("latin-1").splitlines()
    return [json.loads(line) for line in lines if line.startswith(f'{{"class":"{record_class}"')]


def test_every_log_replays(create_feed, data_directory):
    paths = [
        path
        for path in (data_directory / "nmea").glob("*/*")
        if path.suffix != ".chk" and not path.name.startswith(("COPYING", "LICENS"))
    ]
    assert len(paths) == 19
    for path in paths:
        feed, snapshot_s = create_feed(), 0
        for time_s, line in read_log(path, rate_hz=10):
            feed.receiver.receive_line(time_s, line, feed.settings)
            if time_s - snapshot_s > 60:
                snapshot_s = time_s
                feed.receive_lines(time_s)
        assert feed.receiver.sentence_count > feed.receiver.rejected_count, path.name


def decode_messages(path):
    decoder = AisDecoder()
    for line in read_lines(path):
        for sentence in parse_sentences(line):
            with suppress(ValueError):
                is_ais = sentence.type in ("VDM", "VDO")
                if is_ais and (message := decoder.decode_sentence(0, sentence)):
                    yield message


def summarize_report(mmsi, report):
    scale = 600 if report.is_coarse else 600_000
    position = (round(scale * degrees) for degrees in report.position)
    return mmsi, *position, report.speed_kn, report.course_deg, report.heading_deg


def summarize_gpsd_record(record):
    position = record["mmsi"], record["lat"], record["lon"]
    if record["type"] == 21:
        return *position, 0, None, None
    speed_scale, course_scale, speed_limit = {9: (1, 10, 1023), 27: (1, 1, 63)}.get(
        record["type"], (10, 10, 102.3)
    )
    motion = record["speed"] / speed_scale, record["course"] / course_scale
    values = zip((*motion, record.get("heading", 511)), (speed_limit, 360, 360), strict=True)
    return *position, *(value if value < limit else None for value, limit in values)


@pytest.mark.parametrize(
    "name", ["ais-18-27", "ais-nmea", "ais-raw-messages", "ait250", "saab-r4", "sample"]
)
def test_ais_agrees_with_gpsd(data_directory, name):
    log, check = ("sample.aivdm", "sample.aivdm.ju") if name == "sample" else [f"{name}.log"] * 2
    messages = list(decode_messages(data_directory / "nmea/gpsd" / log))
    records = read_gpsd_records(data_directory / f"nmea/gpsd/{check}.chk", "AIS")
    expected_reports = {
        summarize_gpsd_record(record)
        for record in records
        if record["type"] in (1, 2, 3, 9, 18, 19, 21, 27) and record["lat"] != 91 * 600_000
    }
    names = {(record["mmsi"], record["shipname"]) for record in records if record.get("shipname")}
    assert expected_reports
    assert expected_reports == {
        summarize_report(message.mmsi, message.report)
        for message in messages
        if message.report and message.report.position
    }
    # gpsd withholds a class B name until the message's second part arrives.
    assert names <= {(message.mmsi, message.name) for message in messages}


@pytest.mark.parametrize(
    "name", ["ais-nmea", "ait250", "bundg_zeus_9", "hemi", "pypilot", "saab-r4", "skytraq*"]
)
def test_own_ship_agrees_with_gpsd(data_directory, name):
    """In a .chk file, each gpsd record follows the sentences that it was decoded from."""
    settings, latest, comparison_count = Settings().nmea, {}, 0
    # SkyTraq sends its attitude in a proprietary sentence, which is not read.
    angles = {"heading"} if name == "skytraq*" else {"heading", "roll", "pitch"}
    (path,) = (data_directory / "nmea/gpsd").glob(f"{name}.log.chk")
    for line in path.read_text("latin-1").splitlines():
        for sentence in parse_sentences(line):
            # Each sentence is read alone, since gpsd follows the last sender, not the best.
            instruments = Instruments()
            instruments.receive_sentence(0, sentence, settings)
            values = vars(instruments.get_own_ship(0))
            latest |= {key: value for key, value in values.items() if value is not None}
        record = json.loads(line) if line.startswith("{") else {"class": None}
        if record["class"] == "TPV" and "lat" in record:
            assert latest["position"] == pytest.approx((record["lat"], record["lon"]), abs=1e-6)
            comparison_count += 1
        for key in angles & record.keys() if record["class"] == "ATT" else ():
            assert latest[f"{key}_deg"] == pytest.approx(record[key], abs=0.006)
            comparison_count += 1
    assert comparison_count


@pytest.mark.parametrize(
    "name",
    ["gpsd/bundg_zeus_9", "gpsd/ais-nmea", "opencpn/Hakefjord-head", "signalk/gofree-merrimac"],
)
def test_motion_derived_from_positions_agrees_with_rmc(data_directory, name):
    instruments, settings, errors_kn = Instruments(), Settings().nmea, []
    for time_s, line in read_log(data_directory / f"nmea/{name}.log"):
        for rmc in (sentence for sentence in parse_sentences(line) if sentence.sender == "0:GPRMC"):
            instruments.receive_sentence(time_s, Sentence(["GPGLL", *rmc.fields[3:7]]), settings)
            own = instruments.get_own_ship(time_s)
            derived_kn = to_velocity_kn(own.course_deg, own.speed_kn)
            reported_kn = to_velocity_kn(rmc.parse_number(8), rmc.parse_number(7))
            if derived_kn is not None and reported_kn is not None:
                errors_kn.append(abs(derived_kn - reported_kn))
    assert len(errors_kn) > 100
    assert np.median(errors_kn) < 0.5
    assert max(errors_kn) < 2
