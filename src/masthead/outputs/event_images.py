"""The event log's images: thumbnails, and the frames of an alarm's clip."""

import json

import cv2
import numpy as np

from masthead.arrays import ImageArray
from masthead.outputs.formatting import format_label
from masthead.report import Box, Contact, Report
from masthead.storage.event_rows import ClipFrame

THUMBNAIL_SIZE_PX = 240, 160
MAX_THUMBNAIL_ZOOM = 4.0
MAX_CLIP_SIZE_PX = 960
_BOX_FILL_FRACTION = 0.8
_EDGE_MARGIN_PX = 3
_MAX_NIGHT_LUMINANCE = 70
# Chroma subsampling would desaturate a small light.
_JPEG_OPTIONS = (
    *(cv2.IMWRITE_JPEG_QUALITY, 80),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def score_view(contact: Contact, size_px: tuple[int, int]) -> float:
    """Return how good a thumbnail `contact` would make: higher if large, whole and confident."""
    if contact.box is None:
        return 0.0
    left, top, right, bottom = contact.box
    is_unclipped = min(left, top, size_px[0] - right, size_px[1] - bottom) >= _EDGE_MARGIN_PX
    return contact.score**2 * max(right - left, bottom - top, 1) * (1 if is_unclipped else 0.4)


def create_thumbnail(image: ImageArray, box: Box) -> bytes:
    """Return the region around `box` in the RGB `image`, as JPEG within THUMBNAIL_SIZE_PX."""
    corners, target_px = np.reshape(box, (2, 2)), np.array(THUMBNAIL_SIZE_PX)
    image_px = np.array(image.shape[1::-1])
    extent_px = np.maximum(corners[1] - corners[0], 1)
    zoom = min(MAX_THUMBNAIL_ZOOM, *(_BOX_FILL_FRACTION * target_px / extent_px))
    crop_px = np.minimum(target_px / zoom, image_px).round().astype(int)
    left, top = np.clip(corners.mean(0) - crop_px / 2, 0, image_px - crop_px).astype(int)
    crop = image[top : top + crop_px[1], left : left + crop_px[0]]
    return _encode_scaled(crop, min(target_px / crop_px))


def create_clip_frame(time_s: float, image: ImageArray, report: Report) -> ClipFrame:
    """Return `image` downscaled, with the contacts and alarms of `report` as a JSON overlay."""
    height, width = image.shape[:2]
    overlay = {
        "utc": report.utc,
        "width": width,
        "height": height,
        "dark": bool(image[::16, ::16].mean() < _MAX_NIGHT_LUMINANCE),
        "alarms": [{"contact": alarm.contact, "text": alarm.text} for alarm in report.alarms],
        "lights": [vars(light) for light in report.lights if light.contact],
        "contacts": [
            {"id": item.id, "box": item.box, "label": item.name or format_label(item)}
            for item in report.contacts
            if item.box
        ],
    }
    jpeg = _encode_scaled(image, min(1, MAX_CLIP_SIZE_PX / max(width, height)))
    return ClipFrame(time_s, jpeg, json.dumps(overlay))


def _encode_scaled(image: ImageArray, zoom: float) -> bytes:
    size_px = [max(round(side * zoom), 1) for side in image.shape[1::-1]]
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    scaled = cv2.resize(image, size_px, interpolation=interpolation)
    return cv2.imencode(".jpg", cv2.cvtColor(scaled, cv2.COLOR_RGB2BGR), _JPEG_OPTIONS)[1].tobytes()
