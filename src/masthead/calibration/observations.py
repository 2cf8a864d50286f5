"""Reads the frames once, and keeps only what calibration needs from them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from masthead.arrays import Array
from masthead.calibration.colors import ColorAssessor
from masthead.calibration.feature_tracking import FeatureTracker
from masthead.detection.pyramid import Pyramid
from masthead.errors import MastheadError
from masthead.lookout import Lookout
from masthead.sources.frame import Frame

TRACKING_INTERVAL_S, DETECTION_INTERVAL_S = 0.19, 0.99


@dataclass
class Observations:
    """The pixel positions of tracked features and of detected contacts, over time."""

    size_px: tuple[int, int]
    features: Array  # rows of time, x, y and id
    contacts: Array  # rows of time, x and y


def collect_observations(
    frames: Iterable[Frame], lookout: Lookout, color_assessor: ColorAssessor
) -> Observations:
    """Return the observations in `frames`, and pass the detected lights to `color_assessor`."""
    tracker, size_px = FeatureTracker(lookout.settings.camera.masks), None
    features, contacts = [], []
    time_s = last_detection_s = -np.inf
    for frame in frames:
        if frame.time_s is None or frame.time_s - time_s < TRACKING_INTERVAL_S:
            continue
        time_s = frame.time_s
        pyramid = Pyramid(frame.load())
        if size_px not in (None, (pyramid.width, pyramid.height)):
            raise MastheadError(f"the picture changes its size after {time_s:.0f} s")
        size_px = pyramid.width, pyramid.height
        features.append(np.insert(tracker.track_features(time_s, pyramid), 0, time_s, 1))
        if time_s - last_detection_s >= DETECTION_INTERVAL_S:
            last_detection_s, report = time_s, lookout.look(pyramid[0])
            color_assessor.add_frame(pyramid, [light for light in report.lights if light.contact])
            for box in (contact.box for contact in report.contacts if contact.box):
                # The centre of a box that the image's side truncates is not the vessel's.
                if box[0] > 2 and box[2] < pyramid.width - 2:
                    contacts.append((time_s, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2))
    if size_px is None or len(features) < 2:
        raise MastheadError("calibration needs a minute or more of video, with its frames' times")
    return Observations(size_px, np.vstack(features), np.array(contacts).reshape(-1, 3))
