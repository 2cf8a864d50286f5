"""Draws a report on its image."""

from dataclasses import dataclass

import cv2
import numpy as np

from masthead.arrays import ImageArray
from masthead.colregs import Color
from masthead.outputs.formatting import format_label
from masthead.report import Report

# No navigation light is blue, so a box cannot be mistaken for one.
_ANNOTATION_RGB = (90, 190, 255)
_ALARM_RGB = (255, 130, 0)
_LABEL_RGB = (10, 25, 45)
_RING_COLORS = {
    Color.WHITE: (255, 255, 255),
    Color.RED: (255, 70, 70),
    Color.GREEN: (60, 255, 110),
    Color.YELLOW: (255, 220, 0),
    Color.UNKNOWN: (140, 140, 140),
}
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45


@dataclass
class _Label:
    """Text on a filled rectangle, whose top left corner is at `x` and `y`, in pixels."""

    text: str
    scale: float
    is_alarm: bool
    width: int
    height: int
    x: int = 0
    y: int = 0

    def overlaps_label(self, other: _Label) -> bool:
        overlaps_in_x = self.x < other.x + other.width and other.x < self.x + self.width
        return overlaps_in_x and self.y < other.y + other.height and other.y < self.y + self.height


def annotate_image(image: ImageArray, report: Report) -> ImageArray:
    """Return a copy of `image` with the lights, contacts and camera health of `report` drawn.

    A contact with an alarm gets a thick orange box and label, or a banner if it has no box.
    """
    canvas = np.array(image)
    image_height, image_width = canvas.shape[:2]
    scale = max(1.0, max(image_height, image_width) / 1280)
    thickness, padding = round(scale), round(3 * scale)
    for light in report.lights:
        centre = round(light.x), round(light.y)
        cv2.circle(canvas, centre, 2 * padding, _RING_COLORS[light.color], thickness, cv2.LINE_AA)
    alarmed_ids = {alarm.contact for alarm in report.alarms} - {None}
    labels: list[_Label] = []
    # Alarmed contacts go first, so that their labels get the positions nearest their boxes.
    for contact in sorted(report.contacts, key=lambda contact: contact.id not in alarmed_ids):
        if contact.box is None:
            continue
        is_alarmed = contact.id in alarmed_ids
        box_thickness = (thickness + (image_width > 900)) * (2 if is_alarmed else 1)
        margin = (0 if "hull" in contact.seen_by else 2 * padding) + is_alarmed * box_thickness
        left, top, right, bottom = map(round, np.add(contact.box, [-margin] * 2 + [margin] * 2))
        color = _ALARM_RGB if is_alarmed else _ANNOTATION_RGB
        cv2.rectangle(canvas, (left, top), (right, bottom), color, box_thickness)
        text = f"{contact.id} {format_label(contact)}"
        if contact.advice:
            text += f": {contact.advice.role.replace('_', ' ')}"
        label = _measure_label(f"{text} ALARM" if is_alarmed else text, scale, is_alarmed)
        label.x = max(0, min(left, image_width - label.width))
        is_above = top > 3 * label.height
        label.y = top - label.height if is_above else min(bottom, image_height - label.height)
        while any(map(label.overlaps_label, labels)):
            label.y += (label.height + 1) * (-1 if is_above else 1)
        labels.append(label)
    if unseen_ids := alarmed_ids - {contact.id for contact in report.contacts if contact.box}:
        text = f"ALARM, not in the picture: contact {', '.join(sorted(map(str, unseen_ids)))}"
        label = _measure_label(text, scale, is_alarm=True)
        label.y = image_height - label.height
        labels.append(label)
    if report.health != "ok":
        label = _measure_label(f"CAMERA {report.health.upper()}", 2 * scale, is_alarm=False)
        label.width = image_width
        labels.append(label)
    for label in labels:
        _draw_label(canvas, label)
    return canvas


def _measure_label(text: str, scale: float, is_alarm: bool) -> _Label:
    """Return a label at the origin that fits `text`. An alarm's is larger than `scale`."""
    scale *= 1.3 if is_alarm else 1
    (width, height), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE * scale, round(scale))
    padding = round(3 * scale)
    return _Label(text, scale, is_alarm, width + 2 * padding, height + 2 * padding)


def _draw_label(canvas: ImageArray, label: _Label) -> None:
    fill, color = (_ALARM_RGB, (0, 0, 0)) if label.is_alarm else (_LABEL_RGB, _ANNOTATION_RGB)
    right, bottom, padding = label.x + label.width, label.y + label.height, round(3 * label.scale)
    cv2.rectangle(canvas, (label.x, label.y), (right, bottom), fill, cv2.FILLED)
    origin = label.x + padding, bottom - padding - 1
    font_scale, thickness = _FONT_SCALE * label.scale, round(label.scale)
    cv2.putText(canvas, label.text, origin, _FONT, font_scale, color, thickness, cv2.LINE_AA)
