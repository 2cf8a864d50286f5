"""Logs from awkward equipment, through `masthead watch`."""

import gzip

import numpy as np
import pytest

from masthead.nmea.sentences import compose_sentence

SECONDS = range(8)


def compose_rmc(second, talker="GP", time="2300", date="091226"):
    """Own ship makes 10 knots to the east, at 54 N 7 E."""
    position = f"5400.00000,N,00700.{round(second * 470.6):05},E"
    return compose_sentence(f"{talker}RMC,{time}{second:02},A,{position},10.0,90.0,{date},,,A")


@pytest.fixture(scope="module")
def dark_video(tmp_path_factory, write_video):
    images = np.random.default_rng(0).normal(14, 4, (4, 180, 320, 3)).clip(0, 255).astype(np.uint8)
    path = tmp_path_factory.mktemp("video") / "dark.mp4"
    return write_video(path, list(images), times_ms=[0, 2000, 4000, 6000])


@pytest.fixture
def watch_log(run_command, dark_video, tmp_path):
    def watch_log(compose_lines, *options, name="a.nmea"):
        """Return the reports for a log that has `compose_lines(second)` for each second."""
        content = "\r\n".join(line for second in SECONDS for line in compose_lines(second)).encode()
        (path := tmp_path / name).write_bytes(gzip.compress(content) if ".gz" in name else content)
        options = "--own", "power_driven", "--fov", 60, "--json", *options
        result = run_command("watch", dark_video, "--nmea", path, *options)
        assert result.exit_code == 0
        return result.rows

    return watch_log


@pytest.mark.parametrize("radar_cpa", [",", "0.0,9.0"])
def test_relative_radar_vector_of_a_stopped_target_alarms(watch_log, radar_cpa):
    def compose_lines(second):
        ttm = f"RATTM,01,{1.5 - second / 360:.3f},90.0,T,10.0,270.0,R,{radar_cpa},N,,T,,,A"
        return compose_rmc(second), compose_sentence("HEHDT,90.0,T"), compose_sentence(ttm)

    report = watch_log(compose_lines)[-1]
    (contact,) = report["contacts"]
    assert (contact["cpa_nm"], contact["speed_kn"]) == (0, 0)
    assert [alarm["cause"] for alarm in report["alarms"]] == ["collision"]


@pytest.mark.parametrize(("date", "health"), [("060507", "ok"), ("060526", "blind")])
def test_rolled_over_date_does_not_put_the_sun_up(watch_log, date, health):
    """6 May 2007 is 1,024 weeks before 20 December 2026, when it is dark at 16:30."""
    reports = watch_log(lambda second: [compose_rmc(second, time="1630", date=date)])
    assert reports[-1]["health"] == health


def test_rolled_over_second_receiver_does_not_change_utc(watch_log):
    reports = watch_log(
        lambda second: [compose_rmc(second), compose_rmc(second, "II", date="250407")]
    )
    assert [report["utc"] for report in reports] == [
        f"2026-12-09T23:00:0{second}.000Z" for second in (0, 2, 4, 6)
    ]


def test_compass_without_checksums_has_a_note_and_a_setting(watch_log, tmp_path):
    def compose_lines(second):
        return compose_rmc(second), "$HEHDT,88.0,T"

    report = watch_log(compose_lines)[-1]
    assert report["own_ship"]["heading_deg"] is None
    assert 'nmea.checksum = "optional"' in report["nmea"]["note"]
    (config := tmp_path / "masthead.toml").write_text('[nmea]\nchecksum = "optional"\n')
    report = watch_log(compose_lines, "--config", config)[-1]
    assert (report["own_ship"]["heading_deg"], report["nmea"]["note"]) == (88, None)


def test_gzipped_signal_k_log_matches_the_uncompressed_log(watch_log):
    def compose_lines(second):
        timestamp_ms = 1796857200000 + 1000 * second
        return f"{timestamp_ms};N;{compose_rmc(second)}", f'{timestamp_ms};I;{{"updates":[]}}'

    reports = watch_log(compose_lines, name="signalk.log.gz")
    assert reports == watch_log(compose_lines, name="signalk.log")
    assert reports[-1]["own_ship"]["speed_kn"] == 10
