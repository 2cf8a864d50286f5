import pytest
from support.synthetic_watch import SyntheticWatch

from masthead.alarms.equipment import list_feed_faults
from masthead.nmea.receiver import NmeaReceiver
from masthead.nmea.sentences import compose_sentence
from masthead.report import NmeaLinkStatus, NmeaStatus

HEADING, POSITION = compose_sentence("IIHDT,1,T"), compose_sentence("GPGLL,5000.0,N,00300.0,W,,A")
AIS = compose_sentence("AIVDM,1,1,,A,13P7@h@00tOjA80LW?4725`00000,0")


@pytest.fixture
def receive_lines():
    watch, receiver = SyntheticWatch(), NmeaReceiver()

    def receive_lines(duration_s, *lines):
        """Return the alarms raised during `duration_s`. Each is acknowledged at once."""
        raised = []
        for time_s in range(watch.frame_count, watch.frame_count + duration_s):
            for line in lines:
                receiver.receive_line(time_s, line, watch.settings)
            report = watch.add_frame(time_s, snapshot=receiver.get_snapshot(time_s, watch.settings))
            raised += [alarm for alarm in report.alarms if alarm.raised]
            watch.acknowledge()
        return [(alarm.id, alarm.text) for alarm in raised if not alarm.acknowledged]

    return receive_lines


def test_fault_sounds_once_and_again_when_more_fails(receive_lines):
    assert receive_lines(5, HEADING, POSITION) == []
    assert receive_lines(20, POSITION) == [(1, "The NMEA feed no longer gives heading.")]
    assert receive_lines(20) == [(1, "The NMEA feed is lost: no heading, AIS or radar.")]
    assert receive_lines(10, HEADING, POSITION) == []
    assert receive_lines(5, POSITION) == [(2, "The NMEA feed no longer gives heading.")]


def test_ais_without_own_position_is_a_fault(receive_lines):
    ((_, text),) = receive_lines(15, AIS)
    assert "without a GPS, or shore.position" in text


def test_lost_link_does_not_mask_other_nmea_faults():
    links = [
        NmeaLinkStatus(number=1, state="ok", carries=["instruments"]),
        NmeaLinkStatus(number=2, state="closed", carries=["ais"]),
    ]
    status = NmeaStatus(health="lost", lost=["heading"], sentences=9, rejected=0, links=links)
    assert list_feed_faults(status)["nmea"].text == (
        "NMEA input 2 (AIS) is lost: its connection is closed. "
        "The NMEA feed no longer gives heading."
    )
