"""Images for the page: the downscaled frame, and a magnified inset of one contact."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np

from masthead.arrays import ImageArray
from masthead.colregs import Color, Role
from masthead.detection.pyramid import Pyramid
from masthead.report import Contact, Report

INSET_SIZE_PX = 480, 330
MAX_ZOOM = 8.0
MAX_NIGHT_LUMINANCE = 70
_ROLE_LABELS = {
    Role.MASTHEAD: "masthead",
    Role.TOWING_LIGHT: "towing light",
    Role.ALL_ROUND: "all-round",
}
# Chroma subsampling would desaturate a small light.
_NO_CHROMA_SUBSAMPLING = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444


@dataclass
class LightLabel:
    """A light in an inset. `x` and `y` are fractions of the inset's width and height."""

    x: float
    y: float
    color: str
    role: str


@dataclass
class Inset:
    """One contact, magnified. `picture` is a data URL."""

    contact: int
    picture: str
    zoom: float
    lights: list[LightLabel]


def encode_jpeg(image: ImageArray, *options: int) -> bytes:
    """Return the RGB `image` as JPEG. `options` are OpenCV's `imencode` flags and values."""
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85, *options])[1].tobytes()


def to_data_url(image: ImageArray, *options: int) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(image, *options)).decode()


def downscale_image(pyramid: Pyramid, width_px: int) -> ImageArray:
    """Return a level of `pyramid` about `width_px` wide. Halving is the cheapest resize by far."""
    return pyramid[pyramid.select_level(0.7 * width_px / pyramid.width)]


def is_night(pyramid: Pyramid) -> bool:
    """Return whether most of the image is dark enough to preserve night vision."""
    return bool(pyramid.tones[3] < MAX_NIGHT_LUMINANCE)


def create_inset(image: ImageArray, report: Report, contact: Contact) -> Inset | None:
    """Return `contact` magnified from the full-size `image`, or None if it has no box.

    A contact with lights gets a margin on both sides, for their labels.
    """
    if contact.box is None:
        return None
    lights = [light for light in report.lights if light.contact == contact.id]
    points = np.array([contact.box[:2], contact.box[2:], *((light.x, light.y) for light in lights)])
    size_px, extent_px = np.array(INSET_SIZE_PX), np.ptp(points, axis=0)
    fill_fraction = (0.42, 0.72) if lights else (0.85, 0.85)
    zoom = min(MAX_ZOOM, *(size_px * fill_fraction / np.maximum(extent_px, 1)))
    shift_px = size_px / 2 - zoom * (points.min(0) + extent_px / 2)
    # Reports put pixel centers at half-integers, and OpenCV at integers.
    matrix = np.column_stack([zoom * np.eye(2), shift_px + (zoom - 1) / 2])
    magnified = np.asarray(cv2.warpAffine(image, matrix, INSET_SIZE_PX, flags=cv2.INTER_CUBIC))
    positions = ((points[2:] * zoom + shift_px) / size_px).round(4).tolist()
    labels = [
        LightLabel(
            x,
            y,
            "colour unclear" if light.color is Color.UNKNOWN else light.color,
            _format_role(light.role),
        )
        for light, (x, y) in zip(lights, positions, strict=True)
    ]
    data_url = to_data_url(magnified, *_NO_CHROMA_SUBSAMPLING)
    return Inset(contact.id, data_url, round(float(zoom), 1), labels)


def _format_role(role: Role | None) -> str:
    return _ROLE_LABELS.get(role, role.replace("_", " ")) if role else "role unclear"
