"""Publishes the camera's contacts under Signal K's convention for sensor targets."""

import math
from collections.abc import Sequence
from typing import Any

from masthead.integrations.signalk.deltas import KNOTS_PER_M_S
from masthead.report import Contact

_LOST = {"navigation.position": None}


class TargetTable:
    """The convention has no form for a bearing alone, so such a contact is left out."""

    def __init__(self, name: str) -> None:
        self._prefix = f"targets.camera:{name}-"
        self._published: dict[str, dict[str, Any]] = {}  # by context

    def collect_changes(self, contacts: Sequence[Contact]) -> dict[str, dict[str, Any]]:
        """Return the values to publish for each context, given the current `contacts`."""
        current = {
            f"{self._prefix}{contact.id}": _build_values(contact, contact.position)
            for contact in contacts
            if contact.is_visible and contact.range_nm and contact.position
        }
        changes = dict.fromkeys(self._published, _LOST)
        for context, values in current.items():
            # A value that is no longer known is withdrawn with a null.
            changes[context] = dict.fromkeys(self._published.get(context, ())) | values
        self._published = current
        return dict(changes)


def _build_values(contact: Contact, position: tuple[float, float]) -> dict[str, Any]:
    values: dict[str, Any] = {
        "navigation.position": {"latitude": position[0], "longitude": position[1]}
    }
    if contact.course_deg is not None:
        values["navigation.courseOverGroundTrue"] = math.radians(contact.course_deg)
    if contact.speed_kn is not None:
        values["navigation.speedOverGround"] = contact.speed_kn / KNOTS_PER_M_S
    if contact.mmsi:
        values["sameAs"] = f"vessels.urn:mrn:imo:mmsi:{contact.mmsi:09}"
    return values
