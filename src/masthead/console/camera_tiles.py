"""The page's view of several cameras: a tile for each, and the choice of the one shown largest."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from masthead.config.settings import Settings
from masthead.console.broadcaster import Broadcaster
from masthead.console.images import downscale_image, is_night, to_data_url
from masthead.detection.pyramid import Pyramid
from masthead.geometry import wrap_deg
from masthead.report import Contact, Health, Report

TILE_INTERVAL_S, TILE_WIDTH_PX = 0.5, 480
# A contact's best view must stay another camera's for this long, so that one miss switches nothing.
SWITCH_DELAY_S = 1.0


@dataclass
class CameraTile:
    name: str
    health: Health | None
    sector_deg: tuple[float, float] | None  # clockwise, from the bow
    has_alarm: bool  # for a contact that it sees best
    # These are set only when the image has changed since the previous state.
    image_url: str | None = None
    dark: bool | None = None

    def covers_bearing(self, bearing_deg: float | None) -> bool:
        if self.sector_deg is None or bearing_deg is None:
            return False
        start_deg, end_deg = self.sector_deg
        return abs(wrap_deg(bearing_deg - (start_deg + end_deg) / 2)) <= (end_deg - start_deg) / 2


class TileBuilder:
    """Builds the tiles for one page, omitting the images that it already has."""

    def __init__(self, broadcaster: Broadcaster) -> None:
        self._broadcaster = broadcaster
        self._last_sent: dict[str, tuple[int, float]] = {}  # sequence number, monotonic time

    def build_tiles(self, report: Report, settings: Settings, width_px: int) -> list[CameraTile]:
        """Return a tile for each camera of `report`. A `width_px` of 0 requests no images."""
        alarmed = {alarm.camera for alarm in report.alarms if alarm.contact is not None}
        tiles = []
        for name, health in (report.camera_health or {}).items():
            camera, sector_deg = settings.select_camera(name).camera, None
            if camera.fov_deg:
                start_deg = camera.bow_offset_deg - camera.fov_deg / 2
                sector_deg = start_deg, start_deg + camera.fov_deg
            tiles.append(CameraTile(name, health, sector_deg, name in alarmed))
            if width_px:
                self._add_image(tiles[-1])
        return tiles

    def _add_image(self, tile: CameraTile) -> None:
        frame, now_s = self._broadcaster.get_camera_frame(tile.name), time.monotonic()
        last_number, last_s = self._last_sent.get(tile.name, (0, -math.inf))
        if frame and frame.sequence_number != last_number and now_s - last_s >= TILE_INTERVAL_S:
            pyramid = Pyramid(frame.image)
            tile.image_url = to_data_url(downscale_image(pyramid, TILE_WIDTH_PX))
            tile.dark, self._last_sent[tile.name] = (
                is_night(pyramid),
                (frame.sequence_number, now_s),
            )


class CameraSelector:
    """Chooses the camera that one page shows largest."""

    def __init__(self) -> None:
        self._name: str | None = None
        self._contact_id: int | None = None
        self._agreed_s = -math.inf  # when the shown camera last was the contact's best

    def select_camera(
        self, tiles: Sequence[CameraTile], requested: str | None, contact: Contact | None
    ) -> str:
        """Return `requested`, else the best camera for `contact`, else the one that was shown."""
        names, now_s = [tile.name for tile in tiles], time.monotonic()
        # Working cameras come first, and among them the one that is shown.
        ranked = sorted(tiles, key=lambda tile: (tile.health != "ok", tile.name != self._name))
        best, contact_id = ranked[0].name, contact.id if contact else None
        if requested in names:
            best, contact_id = requested, None
        elif contact and contact.is_visible and contact.camera in names:
            best = contact.camera
        elif contact:
            best = next((t.name for t in ranked if t.covers_bearing(contact.bearing_deg)), best)
        is_followed = contact_id is not None and contact_id == self._contact_id
        if best == self._name or not is_followed or now_s - self._agreed_s >= SWITCH_DELAY_S:
            self._name, self._contact_id, self._agreed_s = best, contact_id, now_s
        return self._name or best


def apply_view(report: Report, view: Report) -> Report:
    """Return `report` with all that concerns the image taken from `view`, an earlier report."""
    boxes = {contact.id: contact.box for contact in view.contacts}
    return replace(
        report,
        source=view.source,
        camera=view.camera,
        frame=view.frame,
        width=view.width,
        height=view.height,
        health=(report.camera_health or {}).get(view.camera or "") or view.health,
        lights=view.lights,
        unread_lights=view.unread_lights,
        contacts=[replace(contact, box=boxes.get(contact.id)) for contact in report.contacts],
    )
