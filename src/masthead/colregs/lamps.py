"""Individual lights: colours, arcs (Rule 21, Annex I.9) and ranges (Rule 22, Annex I.8)."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from masthead.geometry import wrap_deg

ABAFT_BEAM_DEG = 112.5
BOW_OVERLAP_DEG = 3.0
EDGE_FADE_DEG = 5.0


class Color(StrEnum):
    WHITE = "white"
    RED = "red"
    GREEN = "green"
    YELLOW = "yellow"
    UNKNOWN = "unknown"


class Role(StrEnum):
    MASTHEAD = "masthead"
    PORT_SIDELIGHT = "port_sidelight"
    STARBOARD_SIDELIGHT = "starboard_sidelight"
    STERNLIGHT = "sternlight"
    TOWING_LIGHT = "towing_light"
    ANCHOR_LIGHT = "anchor_light"
    ALL_ROUND = "all_round"


class View(StrEnum):
    """The side of a vessel that its sector lights present to the observer."""

    AHEAD = "ahead"
    PORT = "port"
    STARBOARD = "starboard"
    ASTERN = "astern"


class Lamp(NamedTuple):
    """One navigation light, positioned in vessel coordinates."""

    role: Role
    color: Color
    forward_m: float  # from midships
    starboard_m: float  # from the centreline
    up_m: float  # from the water
    range_nm: float
    flash_hz: float = 0.0
    flash_phase: float = 0.0  # as a fraction of the period

    def is_lit(self, time_s: float) -> bool:
        """Return whether it shines at `time_s`. A flash lasts half of the period."""
        return not self.flash_hz or (time_s * self.flash_hz + self.flash_phase) % 1 < 0.5

    @property
    def all_round(self) -> bool:
        return self.role in (Role.ALL_ROUND, Role.ANCHOR_LIGHT)

    @property
    def candela(self) -> float:
        """The minimum luminous intensity for `range_nm` (Annex I.8)."""
        return float(0.686 * self.range_nm**2 / 0.8**self.range_nm)

    def compute_intensity_fraction(self, aspect_deg: float) -> float:
        """Return the fraction of full intensity at `aspect_deg`, with the widest legal cut-offs."""
        if self.all_round:
            return 1.0
        aspect_deg = wrap_deg(aspect_deg)
        forward_fraction = _clamp_to_unit(
            0.5 + (ABAFT_BEAM_DEG - abs(aspect_deg)) / (2 * EDGE_FADE_DEG)
        )
        if self.role in (Role.STERNLIGHT, Role.TOWING_LIGHT):
            return 1 - forward_fraction
        if self.role is Role.MASTHEAD:
            return forward_fraction
        own_side_deg = aspect_deg if self.role is Role.STARBOARD_SIDELIGHT else -aspect_deg
        return forward_fraction * _clamp_to_unit(1 + own_side_deg / BOW_OVERLAP_DEG)


def _clamp_to_unit(value: float) -> float:
    return min(1.0, max(0.0, value))


def get_rated_range_nm(role: Role, length_m: float) -> float:
    """Return the minimum range that Rule 22 requires of `role` on a vessel of `length_m`."""
    if role is Role.MASTHEAD:
        return 6 if length_m >= 50 else 5 if length_m >= 20 else 3 if length_m >= 12 else 2
    if length_m < 12 and role in (Role.PORT_SIDELIGHT, Role.STARBOARD_SIDELIGHT):
        return 1
    return 3 if length_m >= 50 else 2


def view_of(showing: Iterable[Lamp], aspect_deg: float) -> View | None:
    """Return the view at `aspect_deg`, or None if `showing` has only all-round lights."""
    if all(lamp.all_round for lamp in showing):
        return None
    aspect_deg = wrap_deg(aspect_deg)
    if abs(aspect_deg) < BOW_OVERLAP_DEG:
        return View.AHEAD
    if abs(aspect_deg) > ABAFT_BEAM_DEG:
        return View.ASTERN
    return View.STARBOARD if aspect_deg > 0 else View.PORT
