from decimal import Decimal

import pynmea2

from masthead import Contact, Report
from masthead.nmea.ttm import TtmWriter


def create_contact(number, **fields):
    defaults = {"seen_by": ["hull"], "box": (0, 0, 9, 9), "bearing_deg": -20, "range_nm": 1.5}
    return Contact(id=number, score=0.9, **defaults | fields)


def write_ttms(writer, time_s, *contacts):
    size = {"width": 9, "height": 9, "utc": "2026-03-14T22:00:05.250Z"}
    report = Report(source="", frame=0, time_s=time_s, lights=[], contacts=list(contacts), **size)
    return [pynmea2.parse(line, check=True) for line in writer.compose_sentences(report)]


def test_pynmea2_parses_every_field():
    motion = {"speed_kn": 12, "course_deg": 270, "cpa_nm": 0.2, "tcpa_min": -8.5}
    (ttm,) = write_ttms(
        TtmWriter((70, 99)), 0, create_contact(3, compass_bearing_deg=359.99, **motion)
    )
    assert (ttm.sentence_type, ttm.target_number, ttm.status) == ("TTM", 70, "T")
    assert (ttm.distance, ttm.bearing, ttm.brg_ref, ttm.dist_unit) == (1.5, 0, "T", "N")
    assert (ttm.speed, ttm.cog, ttm.dist_cpa, ttm.time_cpa) == (12, 270, Decimal("0.2"), -8.5)
    assert ttm.timestamp.isoformat().startswith("22:00:05.25")


def test_contact_without_heading_or_speed_is_relative_and_acquiring():
    (ttm,) = write_ttms(TtmWriter((70, 99)), 0, create_contact(3))
    assert (ttm.bearing, ttm.brg_ref, ttm.speed, ttm.status) == (340, "R", None, "Q")


def test_only_camera_contacts_with_a_range_are_sent():
    unseen = create_contact(2, box=None, seen_by=["ais"])
    assert write_ttms(TtmWriter((70, 99)), 0, create_contact(1, range_nm=None), unseen) == []


def test_numbers_are_stable_prefer_near_contacts_and_end_with_lost():
    writer = TtmWriter((5, 6))
    far, middle, near = (create_contact(n, range_nm=n) for n in (3, 2, 1))

    def summarize_ttms(time_s, *contacts):
        return [
            (t.target_number, t.distance, t.status) for t in write_ttms(writer, time_s, *contacts)
        ]

    assert summarize_ttms(0, far, middle) == [(5, 2, "Q"), (6, 3, "Q")]
    assert summarize_ttms(0.5, far, middle) == []
    assert summarize_ttms(1, far, middle, near) == [(6, 3, "L"), (6, 1, "Q"), (5, 2, "Q")]
    assert summarize_ttms(7, near) == [(5, 2, "L"), (6, 1, "Q")]
    assert [pynmea2.parse(line).status for line in writer.drop_all_targets()] == ["L"]


def test_longest_sentence_fits_82_bytes():
    large = dict.fromkeys(("range_nm", "speed_kn"), 998.9) | {"cpa_nm": 98.9, "tcpa_min": -998.9}
    (ttm,) = write_ttms(TtmWriter((999, 999)), 0, create_contact(1, course_deg=359, **large))
    assert len(f"{ttm}\r\n") <= 82
