"""The view state: everything that the page displays at one instant."""

import math
import time
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from masthead.alarms.equipment import describe_camera_fault, list_feed_faults
from masthead.config.settings import Settings
from masthead.console.broadcaster import Broadcaster, Phase, PublishedFrame
from masthead.console.camera_tiles import CameraSelector, CameraTile, TileBuilder, apply_view
from masthead.console.cards import Card, build_cards, to_sentence_case
from masthead.console.images import Inset, create_inset, downscale_image, is_night, to_data_url
from masthead.console.settings_service import SettingsService
from masthead.detection.pyramid import Pyramid
from masthead.report import Contact, OwnShip, Report, Risk
from masthead.tracking.camera_model import CameraPose

# The frame ages at which the image is marked as not live, and at which that becomes a fault.
STALE_TIMEOUT_S, STALL_TIMEOUT_S = 4.0, 10.0
TICK_STEP_DEG = 1
INSET_INTERVAL_S = 0.35  # an inset costs more to make than the frame's image


class ViewRequest(BaseModel):
    """A page's request for the next view state."""

    width_px: int = Field(0, ge=0, le=8192)  # 0 requests no images
    selected_id: int | None = None  # a contact's
    camera: str | None = None  # to show largest, instead of the selected contact's


@dataclass
class Fault:
    """A failure of the watch itself. With no `alarm_id`, each page mutes it separately."""

    title: str
    text: str
    is_sounding: bool = False
    alarm_id: int | None = None


@dataclass
class BearingScale:
    """The relative bearings across an image.

    `sector_deg` is the camera's sector, clockwise. Each of `ticks` is a bearing and its position
    as a fraction of the image's width.
    """

    sector_deg: tuple[float, float]
    ticks: list[tuple[int, float]]


@dataclass
class ViewState:
    phase: Phase
    faults: list[Fault]
    settings: dict[str, Any]
    report: Report | None = None  # the latest, with the image and boxes of the camera shown
    cards: list[Card] = field(default_factory=list)
    selected_id: int | None = None
    scale: BearingScale | None = None
    cameras: list[CameraTile] = field(default_factory=list)  # with `[[cameras]]`
    status_overlay: str | None = None  # why the image is unreliable
    # These are set only when they have changed since the previous state.
    image_url: str | None = None
    dark: bool | None = None
    inset_changed: bool = False
    inset: Inset | None = None


class ViewStateBuilder:
    """Builds the view states for one page, omitting the images that it already has."""

    def __init__(self, broadcaster: Broadcaster, settings_service: SettingsService) -> None:
        self._broadcaster, self._settings_service = broadcaster, settings_service
        self._connected_s = time.monotonic()
        self._selector, self._tile_builder = CameraSelector(), TileBuilder(broadcaster)
        self._last_image_key: object = None
        self._last_inset = 0, 0, -math.inf  # sequence number, contact id, monotonic time

    def build_state(self, request: ViewRequest) -> ViewState:
        latest = self._broadcaster.latest
        settings = self._settings_service.serialize_settings()
        state = ViewState(self._broadcaster.phase, self._list_faults(latest), settings)
        if latest is None:
            state.status_overlay = "No picture"
            return state
        report, view, watch_settings = latest.report, latest, self._settings_service.settings
        state.cards = build_cards(report)
        contacts = {contact.id: contact for contact in report.contacts}
        selected = contacts.get(request.selected_id or 0) or _select_default_contact(
            [contacts[card.id] for card in state.cards]
        )
        state.selected_id = selected.id if selected else None
        if report.camera:
            state.cameras = self._tile_builder.build_tiles(report, watch_settings, request.width_px)
            name = self._selector.select_camera(state.cameras, request.camera, selected)
            view = self._broadcaster.get_camera_frame(name) or latest
            report = apply_view(report, view.report)
            selected = next((c for c in report.contacts if c.id == state.selected_id), None)
        state.report = report
        if state.phase == "watching" and latest.age_s > STALE_TIMEOUT_S:
            state.status_overlay = "Not live"
        elif report.health != "ok":
            state.status_overlay = f"Camera {report.health}"
        elif state.phase == "watching" and view.age_s > STALE_TIMEOUT_S:
            state.status_overlay = "Camera stalled"
        state.scale = compute_bearing_scale(watch_settings.select_camera(report.camera), report)
        image_key = view.sequence_number, request.width_px, state.selected_id
        # Of several cameras, a lost one must not seem to have the image of the one shown before.
        has_image = report.width or report.camera
        if request.width_px and has_image and image_key != self._last_image_key:
            pyramid = Pyramid(view.image)
            state.image_url = to_data_url(downscale_image(pyramid, request.width_px))
            state.dark = is_night(pyramid) if report.width else None
        self._last_image_key = image_key
        if request.width_px and selected and self._is_inset_due(view.sequence_number, selected):
            state.inset_changed, state.inset = True, create_inset(view.image, report, selected)
            self._last_inset = view.sequence_number, selected.id, time.monotonic()
        return state

    def _is_inset_due(self, sequence_number: int, selected: Contact) -> bool:
        last_number, last_id, last_s = self._last_inset
        if selected.id != last_id:
            return True
        if selected.flash and 0 < selected.unseen_s <= selected.flash.period_s:
            return False  # keep the inset of the previous flash
        return sequence_number != last_number and time.monotonic() - last_s >= INSET_INTERVAL_S

    def _list_faults(self, latest: PublishedFrame | None) -> list[Fault]:
        if self._broadcaster.phase == "no_source":
            return []
        if self._broadcaster.phase == "ended":
            return [Fault("The source has ended", "Nothing is being watched.")]
        age_s = latest.age_s if latest else time.monotonic() - self._connected_s
        faults = _list_report_faults(latest.report) if latest else []
        if age_s > STALL_TIMEOUT_S:
            text = f"None for {age_s:.0f} s. Keep a lookout by eye."
            faults.insert(0, Fault("No picture is coming", text, is_sounding=True))
        return faults


def _select_default_contact(ranked: list[Contact]) -> Contact | None:
    """Return the first of `ranked` that is visible or not clear, or else the first of all."""
    notable = (item for item in ranked if item.is_visible or item.risk is not Risk.CLEAR)
    return next(chain(notable, ranked), None)


def _list_report_faults(report: Report) -> list[Fault]:
    """Return the alarms of `report` that have no contact, then its faults that have no alarm."""
    alarms = [alarm for alarm in report.alarms if alarm.contact is None]
    alarmed = {(alarm.cause, alarm.camera) for alarm in alarms}
    feed_faults = list_feed_faults(report.nmea, report.own_status)
    messages = [
        describe_camera_fault(health, name)
        for name, health in report.camera_faults.items()
        # A detector alarm explains why the health is blind.
        if alarmed.isdisjoint([("camera", name), ("detector", None)])
    ] + [message for cause, message in feed_faults.items() if (cause, None) not in alarmed]
    return [
        Fault(alarm.title, to_sentence_case(alarm.detail), not alarm.acknowledged, alarm.id)
        for alarm in alarms
    ] + [Fault(message.title, to_sentence_case(message.detail)) for message in messages]


def compute_bearing_scale(settings: Settings, report: Report) -> BearingScale | None:
    """Return the bearings along the image's middle row with the ship upright.

    Return None if the field of view or the image size is unknown.
    """
    if settings.camera.fov_deg is None or not (report.width and report.height):
        return None
    pose = CameraPose(settings, (report.width, report.height), None, OwnShip())
    fractions = np.linspace(0, 1, 33)
    row_px = np.column_stack([fractions * report.width, np.full_like(fractions, report.height / 2)])
    # Unwrapped, because the sector of a camera that looks astern spans 180 degrees.
    bearings_deg = np.unwrap(pose.compute_angles_deg(row_px)[0], period=360)
    ticks_deg = range(math.ceil(bearings_deg[0]), math.floor(bearings_deg[-1]) + 1, TICK_STEP_DEG)
    positions = np.interp(ticks_deg, bearings_deg, fractions).round(4).tolist()
    sector_deg = round(bearings_deg[0], 1), round(bearings_deg[-1], 1)
    return BearingScale(sector_deg, list(zip(ticks_deg, positions, strict=True)))
