"""Finds the image that shows a contact, when a report of one camera names another's."""

from masthead.pipeline.sink import Sighting
from masthead.report import Contact


class CameraViews:
    """Holds the latest sighting of each camera."""

    def __init__(self) -> None:
        self._sightings: dict[str | None, Sighting] = {}

    def add_sighting(self, sighting: Sighting) -> None:
        if sighting.report.is_first:
            self._sightings.clear()
        self._sightings[sighting.report.camera] = sighting

    def select_view(self, sighting: Sighting, camera: str | None) -> Sighting:
        """Return the latest sighting of `camera`, or `sighting` if there is none."""
        return self._sightings.get(camera, sighting)


def find_contact(sighting: Sighting, contact_id: int | None) -> Contact | None:
    return next((item for item in sighting.report.contacts if item.id == contact_id), None)
