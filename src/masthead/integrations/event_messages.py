"""Converts a report's events to the JSON objects that MQTT and webhooks carry."""

import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from typing import Any, NamedTuple
from uuid import uuid4

from PIL import Image

from masthead.errors import to_printable
from masthead.outputs.annotate import annotate_image
from masthead.outputs.camera_views import CameraViews, find_contact
from masthead.pipeline.sink import Sighting
from masthead.report import Alarm, AlarmEvent

MAX_SNAPSHOT_SIZE_PX = 1280
_SNAPSHOT_EVENTS = ("alarm_raised", "alarm_escalated")


class EventMessage(NamedTuple):
    fields: dict[str, Any]  # of JSON types only
    snapshot: bytes | None = None  # a JPEG file

    @property
    def is_alarm(self) -> bool:
        return "alarm" in self.fields

    def to_dict(self) -> dict[str, Any]:
        return self.fields | {"snapshot": self.snapshot and b64encode(self.snapshot).decode()}


def create_event_messages(sighting: Sighting, views: CameraViews) -> list[EventMessage]:
    """Return a message for each event of `sighting`, with all the fields that the event has.

    An alarm's snapshot, and its contact's box, are from its own camera's image among `views`.
    """
    report, messages, encode_snapshot = sighting.report, [], cache(_encode_snapshot)
    for event in report.events:
        alarm = event.alarm if isinstance(event, AlarmEvent) else None
        view = views.select_view(sighting, alarm.camera) if alarm else sighting
        fields: dict[str, Any] = {
            "event": event.event,
            "event_id": str(uuid4()),
            "source": view.report.source and to_printable(view.report.source),
            "camera": view.report.camera,
            "frame": view.report.frame,
            "time_s": report.time_s,
            "utc": report.utc,
            "own_ship": report.own_ship,
        }
        if alarm:
            contact, shown = (find_contact(item, alarm.contact) for item in (sighting, view))
            fields["contact"] = contact and replace(contact, box=shown.box if shown else None)
        snapshot = None
        if event.event in _SNAPSHOT_EVENTS and not view.frame.lost:
            snapshot = encode_snapshot(view, tuple(report.alarms))
        fields = json.loads(json.dumps(fields | vars(event), default=vars))
        messages.append(EventMessage(fields, snapshot))
    return messages


def _encode_snapshot(sighting: Sighting, alarms: Sequence[Alarm]) -> bytes:
    report = replace(sighting.report, alarms=[*alarms])
    image, buffer = Image.fromarray(annotate_image(sighting.picture, report)), BytesIO()
    image.thumbnail((MAX_SNAPSHOT_SIZE_PX, MAX_SNAPSHOT_SIZE_PX), Image.Resampling.BOX)
    image.save(buffer, "JPEG", quality=85, subsampling="4:4:4")  # a small light keeps its color
    return buffer.getvalue()
