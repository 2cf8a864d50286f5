from types import SimpleNamespace

import numpy as np
import pytest

from masthead.outputs.annotate import annotate_image
from masthead.report import Contact, Report


def find_orange_columns(boxes, alarmed_id):
    """Return the x of every orange pixel in a black image annotated with `boxes`."""
    contacts = [
        Contact(id=contact_id, seen_by=["hull"], box=box, score=1)
        for contact_id, box in enumerate(boxes, 1)
    ]
    alarms = [SimpleNamespace(contact=alarmed_id)]
    size = {"width": 640, "height": 360, "lights": []}
    report = Report(source="a", frame=0, time_s=0, contacts=contacts, alarms=alarms, **size)
    canvas = annotate_image(np.zeros((360, 640, 3), np.uint8), report).astype(int)
    return np.nonzero(canvas[..., 0] - canvas[..., 2] > 150)[1]


@pytest.mark.parametrize("alarmed_id", [1, 2])
def test_only_the_alarmed_contact_is_orange(alarmed_id):
    columns = find_orange_columns([(20, 150, 80, 190), (400, 150, 460, 190)], alarmed_id)
    assert len(columns) > 1000
    assert set(columns // 320) == {alarmed_id - 1}


def test_alarmed_contact_without_a_box_gets_a_banner_and_a_fault_does_not():
    assert len(find_orange_columns([None], 1)) > 1000
    assert len(find_orange_columns([None], None)) == 0
