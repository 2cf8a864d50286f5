import io

import numpy as np
import pytest
from PIL import Image
from support.synthetic_watch import SyntheticWatch

from masthead.detection.hulls import Hull
from masthead.detection.light_detections import LightDetections
from masthead.nmea.receiver import SensorSnapshot
from masthead.outputs.event_collector import EventCollector
from masthead.pipeline.detection_merging import merge_detections
from masthead.pipeline.sink import Sighting
from masthead.report import OwnShip
from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections

SIZE_PX = (1280, 720)


def create_sighting(watch, time_s, width_px, grey_level):
    hull = Hull(np.array([500, 300, 500 + width_px, 360.0]), 0.9, {"tug": 1.0})
    detections = merge_detections([hull], LightDetections.create_empty(), [], 0.3, SIZE_PX)
    frame, snapshot = Frame("test", None, round(10 * time_s), time_s), SensorSnapshot(OwnShip(), [])
    report = watch.create_report(frame, FrameDetections(SIZE_PX, detections), snapshot)
    return Sighting(frame, np.full((*SIZE_PX[::-1], 3), grey_level, np.uint8), report)


@pytest.mark.parametrize(
    ("times_s", "expected_level"), [([1], 200), ([9, 10], 50), ([9, 10, 11], 200)]
)
def test_brief_view_after_a_gap_does_not_replace_the_thumbnail(times_s, expected_level):
    watch, collector = SyntheticWatch(None), EventCollector()
    for index in range(5):
        collector.add_sighting(create_sighting(watch, index / 10, 100, 50))
    for time_s in times_s:
        collector.add_sighting(sighting := create_sighting(watch, time_s, 140, 200))
    [contact], [jpeg] = sighting.report.contacts, collector.batch.thumbnails.values()
    assert (contact.passage, contact.passage_unverified) == (1, expected_level == 50)
    assert np.median(Image.open(io.BytesIO(jpeg))) == pytest.approx(expected_level, abs=3)
