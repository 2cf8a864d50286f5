import numpy as np
import pytest
from support.synthetic_watch import SyntheticWatch, list_alarm_events

from masthead.detection.hulls import Hull


def create_watch(width, top=0):
    polygon = [(0.5, top), (0.5 + width, top), (0.5 + width, 1), (0.5, 1)]
    return SyntheticWatch(None, shore={}, zones=[{"name": "Gate", "polygon": polygon}])


def add_boat(watch, time_s, x):
    return watch.add_frame(time_s, hulls=[Hull(np.array([x - 60.0, 400, x + 60, 430]), 0.9, {})])


@pytest.mark.parametrize("width", [0.002, 0.02, 0.1])
@pytest.mark.parametrize("start_x", [190, 600])
def test_fast_crossing_of_a_narrow_zone_alarms(width, start_x):
    watch = create_watch(width)
    reports = [add_boat(watch, index / 5, start_x + 35 * index) for index in range(17)]
    assert [alarm.zone for r in reports for alarm in r.alarms if alarm.raised] == ["Gate"]


def test_path_beside_a_zone_does_not_alarm():
    watch = create_watch(0.02, top=0.62)
    assert not any(add_boat(watch, index / 5, 190 + 35 * index).alarms for index in range(25))


def test_zone_alarm_ends_as_soon_as_its_zone_is_removed():
    watch = create_watch(0.2)
    assert [add_boat(watch, time_s, 700) for time_s in range(6)][-1].alarms
    watch.change(zones=[])
    report = add_boat(watch, 6, 700)
    assert (report.alarms, [event.reason for event in list_alarm_events(report)]) == (
        [],
        ["zone_removed"],
    )
