"""Converts a report to `supervision.Detections`, and draws it with supervision's annotators.

Usage: python to_supervision.py IMAGE OUTPUT_IMAGE
"""

import sys
from typing import get_args

import numpy as np
import supervision as sv
from PIL import Image

from masthead import Lookout, Report
from masthead.report import Kind


def to_detections(report: Report) -> sv.Detections:
    """Return the contacts of `report` that have a box: those that the camera sees."""
    contacts = [contact for contact in report.contacts if contact.box]
    return sv.Detections(
        xyxy=np.array([contact.box for contact in contacts], float).reshape(-1, 4),
        confidence=np.array([contact.score for contact in contacts], float),
        class_id=np.array([get_args(Kind).index(contact.kind) for contact in contacts], int),
        tracker_id=np.array([contact.id for contact in contacts], int),
        data={"class_name": np.array([contact.kind for contact in contacts], str)},
    )


if __name__ == "__main__":
    image = Image.open(sys.argv[1]).convert("RGB")
    detections = to_detections(Lookout().look(image))
    sv.BoxAnnotator().annotate(image, detections).save(sys.argv[2])
