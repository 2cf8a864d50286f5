import threading

import numpy as np
import pytest

from masthead import Alarm, AlarmEvent, Report, Sighting
from masthead.pipeline import queue_worker, queued_sink
from masthead.pipeline.queued_sink import QueuedSink, close_sinks
from masthead.pipeline.sink import CallbackSink
from masthead.report import Risk
from masthead.sources.frame import Frame


def create_sighting(index, alarms=(), image_bytes=3):
    events = [AlarmEvent(event="alarm_raised", alarm=alarm) for alarm in alarms if alarm.raised]
    fields = {"width": 1, "height": 1, "lights": [], "contacts": []}
    report = Report(source=None, frame=index, time_s=0, alarms=alarms, events=events, **fields)
    return Sighting(Frame(None, None, index), np.zeros(image_bytes, np.uint8), report)


def create_alarm(alarm_id, raised):
    fields = {"cause": "collision", "contact": 1, "text": "", "since_s": 0}
    return Alarm(id=alarm_id, level=Risk.WARNING, raised=raised, **fields)


class BlockedSink:
    def __init__(self):
        self.entered, self.released = threading.Event(), threading.Event()
        self.reports, self.is_closed = [], False

    def write(self, sighting):
        self.entered.set()
        self.released.wait()
        self.reports.append(sighting.report)

    def close(self):
        self.is_closed = True


@pytest.fixture
def blocked_sink():
    sink = BlockedSink()
    yield sink
    sink.released.set()


def test_overflow_drops_oldest_reports_but_no_raised_alarm(blocked_sink, monkeypatch):
    monkeypatch.setattr(queued_sink, "MAX_QUEUED_REPORTS", 2)
    queue = QueuedSink(blocked_sink, owns_sink=True)
    queue.write(create_sighting(0))
    blocked_sink.entered.wait()
    queue.write(create_sighting(1, [create_alarm(1, True), create_alarm(2, True)]))
    for index in range(2, 9):
        queue.write(create_sighting(index, [create_alarm(2, False)]))
    assert queue.poll_fault() == "it is blocked or too slow"
    blocked_sink.released.set()
    queue.close()
    _, merged, last = blocked_sink.reports
    assert (merged.frame, last.frame) == (7, 8)
    assert [event.alarm.id for event in merged.events] == [1, 2]
    assert (merged.alarms[0].raised, last.alarms[0].raised) == (True, False)
    assert (queue.poll_fault(), blocked_sink.is_closed) == (None, True)


@pytest.mark.parametrize(("uses_image", "expected"), [(True, [0, 4, 5]), (False, [*range(6)])])
def test_queued_images_are_bounded_in_bytes(blocked_sink, monkeypatch, uses_image, expected):
    monkeypatch.setattr(queued_sink, "MAX_QUEUED_IMAGE_BYTES", 250)
    blocked_sink.uses_image = uses_image
    queue = QueuedSink(blocked_sink)
    for index in range(6):
        queue.write(create_sighting(index, image_bytes=100))
        blocked_sink.entered.wait()
    blocked_sink.released.set()
    queue.close()
    assert [report.frame for report in blocked_sink.reports] == expected
    assert not blocked_sink.is_closed


def test_stalled_sink_is_a_fault_and_is_abandoned_on_close(
    blocked_sink, wait_until, monkeypatch, caplog
):
    monkeypatch.setattr(queue_worker, "STALL_TIMEOUT_S", 0.01)
    queue = QueuedSink(blocked_sink)
    queue.write(create_sighting(0))
    wait_until(queue.poll_fault)
    close_sinks([queue], timeout_s=0.01)
    assert "BlockedSink did not finish" in caplog.text


def test_transient_exception_is_reported_once_and_later_reports_arrive(caplog):
    quotients = []
    queue = QueuedSink(CallbackSink(lambda sighting: quotients.append(4 / sighting.frame.index)))
    for index in range(3):
        queue.write(create_sighting(index))
    queue.close()
    assert quotients == [4, 2]
    assert [queue.poll_fault(), queue.poll_fault()] == ["ZeroDivisionError", None]
    assert "division by zero" in caplog.text


def test_fault_attribute_of_sink_is_reported(blocked_sink):
    queue = QueuedSink(blocked_sink)
    blocked_sink.fault = "no connection"
    assert queue.poll_fault() == "no connection"
    queue.close()
