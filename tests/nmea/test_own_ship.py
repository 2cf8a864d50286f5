import pytest

from masthead import OwnShip

ATTITUDE = {"heading_deg": 45.5, "pitch_deg": -1.5, "roll_deg": 3}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["IIHDT,123.4,T"], {"heading_deg": 123.4}),
        (["GNTHS,77.5,A"], {"heading_deg": 77.5}),
        (["SDHDG,358.0,1.0,E,3.5,E"], {"heading_deg": 2.5}),
        (["SDHDG,10.0,,,4.0,W"], {"heading_deg": 6}),
        (["GPRMC,,A,,,,,,,,2.0,W", "APHDM,100.0,M"], {"heading_deg": 98}),
        (["IIVHW,45.0,T,,M,5.0,N,,K"], {"heading_deg": 45}),
        (["IIHDT,10,T", "SDHDG,50,,,0,E"], {"heading_deg": 10}),  # the better sender is kept
        (["GPGGA,120000,3351.000,S,15112.000,E,1,8,1,0,M,,,,"], {"position": (-33.85, 151.2)}),
        (["GPGLL,0030.000,S,00030.000,W,120000,A"], {"position": (-0.5, -0.5)}),
        (["GPVTG,54.7,T,34.4,M,5.5,N,10.2,K"], {"course_deg": 54.7, "speed_kn": 5.5}),
        (["GPVTG,54.7,34.4,5.5,10.2"], {"course_deg": 54.7, "speed_kn": 5.5}),
        (["GPVTG,,T,,M,0.1,N,0.2,K"], {"speed_kn": 0.1}),
        (["YXXDR,A,-0.2,D,PTCH,A,-7.0,D,ROLL"], {"pitch_deg": -0.2, "roll_deg": -7}),
        (["IIXDR,P,1.015,B,BARO,A,-1.2,,ROLL,A,8.0,,PTCH,"], {"pitch_deg": 8, "roll_deg": -1.2}),
        (["IIXDR,C,C,10.7,C,AIRTEMP,A,0.5,D,HEEL,A,-1.-3,D,TRIM"], {"roll_deg": 0.5}),
        (["IIMWV,300.0,T,12.0,N,A"], {"wind_deg": -60}),
        (["IIVHW,,T,,M,10,N,,K", "IIMWV,45.0,R,14.142,N,A"], {"wind_deg": 90}),
        (["IIHDT,350,T", "WIMWD,20.0,T,,M,9,N,,M"], {"heading_deg": 350, "wind_deg": 30}),
        (["GNGNS,120000,3351.000,S,15112.000,E,NA,8,1,0,0,,"], {"position": (-33.85, 151.2)}),
        (
            ["RAOSD,35.1,A,36.0,P,18.52,P,,,K"],
            {"heading_deg": 35.1, "course_deg": 36, "speed_kn": 10},
        ),
        (["RAOSD,35.1,V,36.0,M,10.2,M,,,N"], {}),
        (
            ["IIHDT,350,T", "VDVBW,,,V,3.0,3.0,A"],
            {"heading_deg": 350, "course_deg": 35, "speed_kn": 4.24},
        ),
        (["VDVBW,10.0,0.0,A,,,V", "IIVWR,45.0,L,14.142,N,,M,,K"], {"wind_deg": -90}),
        (["IIVHW,,T,,M,,N,18.52,K", "IIVWR,45.0,R,,N,7.275,M,,K"], {"wind_deg": 90}),
        (["IIVWT,039,L,08.10,N,04.17,M,,"], {"wind_deg": -39}),
        (["GNHPR,120000.00,45.5,-1.5,3.0,4,20,0.0,0"], ATTITUDE),
        (["PSAT,HPR,120000.00,45.5,-1.5,3.0,N"], ATTITUDE),
        (["PASHR,120000.000,45.5,T,+03.00,-01.50,+00.00,0.1,0.1,0.2,1,0"], ATTITUDE),
        (["PFEC,GPatt,045.5,-01.5,+03.0"], ATTITUDE),
        (
            ["SDHDG,,,,4.0,W", "GPVTG,,T,54.0,M,,N,18.52,K,A"],
            {"course_deg": 50, "speed_kn": 10},
        ),
        (["SDHDG,14,,,4.0,W", "WIMWD,,T,44.0,M,9,N,,M"], {"heading_deg": 10, "wind_deg": 30}),
        # Placeholders.
        (["GPRMC,,A,,,,,,,,0.0,E", "SDHDG,100.0,,,12.0,W"], {"heading_deg": 88}),
        (["SDHDG,100.0,,,12.0,W", "GPRMC,,A,,,,,,,,0.0,E", "SDHDG,99,,,,"], {"heading_deg": 87}),
        (["GPRMC,,A,,,,,,,,0.0,E", "APHDM,100.0,M"], {}),
        (["GPRMC,,A,,,,,,,,2.0,W", "SDHDG,100.0,,,0.0,E"], {"heading_deg": 98}),
        (["IIVHW,0.0,T,0.0,M,5.0,N,,K"], {}),
        (["SDHDG,,,,4.0,W", "IIVHW,0.0,T,104.0,M,5.0,N,,K"], {"heading_deg": 100}),
        (["SDHDG,,,,4.0,W", "IIVHW,356.0,T,0.0,M,5.0,N,,K"], {}),
        (["IIVHW,358.0,T,,M,5.0,N,,K", "IIVHW,0.0,T,,M,5.0,N,,K"], {"heading_deg": 0}),
        (["PFEC,GPatt,000.0,+00.0,+00.0", "PASHR,POS,0,7,120000,5000.0,N"], {}),
        # Not available, in each of the ways that senders say so.
        (["IIHDT,,T", "GNTHS,12.0,V", "IIHDT,nan,T", "IIHDT,511,T", "IIMWV,10,T,5,N,V"], {}),
        (["GPRMC,120000,V,5000.0,N,00300.0,W,5,90,140326,,", "GPVTG,1,T,,M,5,N,,K,N"], {}),
        (["GPGGA,120000,5000.0,N,00300.0,W,0,0,,,,,,,", "GPGLL,0000.0,N,00000.0,E,,A"], {}),
        (["GPGLL,5075.0,N,00300.0,W,,A", "PXHDT,10.0,T"], {}),
        (["GNGNS,120000,3351.0,S,15112.0,E,NN,0", "GNHPR,120000.00,45.5,-1.5,3.0,0,0"], {}),
    ],
)
def test_sentences_give_own_ship(create_feed, lines, expected):
    assert create_feed().receive_lines(0, *lines).own == OwnShip(**expected)


@pytest.mark.parametrize(
    "line",
    [
        *(f"GPRMC,120000,A,5000.0,N,00300.0,W,5,90,140326,,,{mode}" for mode in "SME"),
        *(f"GPGGA,120000,5000.0,N,00300.0,W,{quality},8" for quality in (6, 7, 8)),
        *(f"GNTHS,77.5,{mode}" for mode in "SME"),
        "GPGLL,5000.0,N,00300.0,W,120000,A,S",
        "GNGNS,120000,5000.0,N,00300.0,W,EN,0",
        "GPVTG,54.7,T,34.4,M,5.5,N,10.2,K,E",
    ],
)
def test_artificial_data_is_refused_with_a_note(create_feed, line):
    snapshot = create_feed().receive_lines(0, line)
    assert (snapshot.own, snapshot.utc_s) == (OwnShip(), None)
    assert "simulated, manual or estimated" in snapshot.status.note


def test_artificial_fix_disqualifies_its_talkers_sentences_that_have_no_mode(create_feed):
    feed = create_feed()
    simulated = feed.RMC.removesuffix("A") + "S"
    assert feed.receive_lines(0, simulated, "GPGLL,5000.0,N,00300.0,W,,A").own.position is None
    assert feed.receive_lines(1, feed.RMC).own.position == (50, -3)


def test_vhw_placeholder_does_not_replace_a_slow_or_failed_compass(create_feed):
    feed, vhw = create_feed(), "IIVHW,0.0,T,0.0,M,5.0,N,,K"
    feed.receive_lines(0, "IIHDT,120.0,T")
    assert [feed.receive_lines(time_s, vhw).own.heading_deg for time_s in (2.5, 5)] == [120, None]


def test_magnetic_heading_needs_a_variation(create_feed):
    feed = create_feed()
    assert (
        feed.receive_lines(0, "APHDM,100.0,M").status.note is None
    )  # the variation may yet arrive
    snapshot = feed.receive_lines(10, "APHDM,100.0,M")
    assert snapshot.own.heading_deg is None
    assert "variation_deg" in snapshot.status.note
    assert (
        create_feed(nmea={"variation_deg": -3}).receive_lines(0, "APHDM,100.0,M").own.heading_deg
        == 97
    )


def test_attitude_names_and_signs_are_settings(create_feed):
    feed = create_feed(nmea={"roll_names": ["list"], "roll_sign": -1})
    assert feed.receive_lines(0, "IIXDR,A,4.0,D,LIST,A,9.0,D,ROLL").own.roll_deg == -4


def test_heading_is_interpolated_to_the_capture_time(create_feed):
    feed = create_feed(camera={"delay_s": 0.25})
    feed.receive_lines(0, "IIHDT,358.0,T")
    assert feed.receive_lines(1, "IIHDT,2.0,T").own.heading_deg == 1


def test_stale_data_expires_and_is_listed_as_lost(create_feed):
    feed = create_feed()
    first = feed.receive_lines(0, feed.RMC, "IIHDT,3.0,T")
    assert (first.own.position, first.utc_s, first.status.lost) == ((50, -3), 1773525600, [])
    later = feed.receive_lines(6)
    assert (later.own.heading_deg, later.status.lost) == (None, ["heading"])
    assert later.own.position == pytest.approx((50 + 0.01 / 60, -3), abs=2e-6)
    last = feed.receive_lines(11)
    assert (last.own, last.status.health) == (OwnShip(), "lost")


def test_second_compass_takes_over_after_a_timeout(create_feed):
    feed = create_feed()
    feed.receive_lines(0, "IIHDT,10,T")
    headings = [
        feed.receive_lines(time_s, "SDHDG,12,,,0,E").own.heading_deg for time_s in (1, 2.5, 5)
    ]
    assert headings == [10, 12, 12]


def test_bad_checksums_are_rejected_and_counted(create_feed):
    feed = create_feed()
    for line in ("$IIHDT,10.0,T*00", "$IIHDT,10.0,T", "noise"):
        feed.receiver.receive_line(0, line, feed.settings)
    snapshot = feed.receive_lines(0, "$YXXDR,A,-0.2,D,PTCH,A,-7.0,D,ROLL*58")
    status = snapshot.status
    assert (snapshot.own.heading_deg, status.rejected, status.sentences) == (None, 3, 1)
