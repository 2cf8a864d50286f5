"""Selects the catalogue diagram to display beside a contact, and names catalogue variants."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from masthead.colregs import Color, Gear, Status, Vessel, View, rig, variants
from masthead.geometry import wrap_deg
from masthead.outputs.formatting import format_status
from masthead.report import Candidate, Length

LENGTHS_M = {
    "Under 7 m": 6,
    "7 to 12 m": 10,
    "12 to 20 m": 15,
    "20 to 50 m": 30,
    "50 m or more": 60,
}
_TYPICAL_LENGTHS_M: dict[Length | None, tuple[int, ...]] = {
    "under_50m": (30, 10, 6),
    "50m_or_more": (60,),
    None: (30, 60, 10, 6),
}
# Aspects well inside each view's arc, so that the diagram matches the view's label.
_ARCS_DEG = {
    View.AHEAD: (0, 0),
    View.PORT: (-105, -15),
    View.STARBOARD: (15, 105),
    View.ASTERN: (180, 180),
    None: (-180, 180),
}
_ANY_ASPECT_DEG = 180, 60, -60, 0
_MAX_KNOWN_ARC_DEG = 135  # the widest arc of a sidelight or sternlight
_FORM_LABELS = {
    "all_round_white": "one all-round white",
    "white_only": "a white light only",
    "tricolour": "tricolour lantern",
    "red_over_green": "red over green",
    "submerged": "partly submerged",
}
_GEAR_LABELS = {
    Gear.SHOOTING: "shooting nets",
    Gear.HAULING: "hauling nets",
    Gear.SNAGGED: "nets snagged",
    Gear.PURSE_SEINE: "purse seine",
}


@dataclass
class Diagram:
    name: str
    url: str


def select_diagram(
    candidate: Candidate, arc_deg: tuple[float, float] | None, colors: list[Color]
) -> Diagram:
    """Return the catalogue diagram that best fits `candidate` and the observed `colors`.

    `arc_deg` is the contact's aspect interval, clockwise. If neither that nor the candidate's view
    gives the aspect, the diagram has no hull, and its name says so.
    """
    width_deg = (arc_deg[1] - arc_deg[0]) % 360 if arc_deg else 360
    is_aspect_known = candidate.view is not None or 0 < width_deg <= _MAX_KNOWN_ARC_DEG
    aspects_deg: tuple[int, ...] = _ANY_ASPECT_DEG
    if is_aspect_known:
        min_deg, max_deg = _ARCS_DEG[candidate.view]
        middle_deg = wrap_deg(arc_deg[0] + width_deg / 2) if arc_deg else (min_deg + max_deg) / 2
        aspects_deg = (min(max(15 * round(middle_deg / 15), min_deg), max_deg),)
    length_m, variant, aspect_deg = _find_best_variant(
        candidate.status, candidate.length, candidate.making_way, aspects_deg, tuple(sorted(colors))
    )
    name = format_status(candidate.status).capitalize()
    query = f"length_m={length_m}&variant={variant}&aspect_deg={aspect_deg}"
    url = f"/api/lights/{candidate.status}.svg?{query}"
    if is_aspect_known:
        return Diagram(name, url)
    return Diagram(f"{name}, side not known", f"{url}&hull=false")


@lru_cache(1024)
def _find_best_variant(
    status: Status,
    length: Length | None,
    making_way: bool | None,
    aspects_deg: tuple[int, ...],
    colors: tuple[Color, ...],
) -> tuple[int, int, int]:
    """Return the length, variant index and aspect that best match `colors`, the first of a tie."""

    def count_mismatches(vessel: Vessel, aspect_deg: int) -> int:
        counts = Counter(lamp.color for lamp in rig(vessel).showing(aspect_deg))
        counts.subtract(colors)
        return sum(map(abs, counts.values())) + (making_way not in (None, vessel.making_way))

    mismatches = {
        (length_m, index, aspect_deg): count_mismatches(vessel, aspect_deg)
        for length_m in _TYPICAL_LENGTHS_M[length]
        for index, vessel in enumerate(variants(status, length_m))
        for aspect_deg in aspects_deg
    }
    return min(mismatches, key=mismatches.__getitem__)


def format_variant(vessel: Vessel) -> str:
    """Return what distinguishes `vessel` from the default variant of its status."""
    side = "starboard" if vessel.side > 0 else "port"
    hazard = "obstruction" if vessel.status is Status.DREDGING else "gear out"
    stopped = not vessel.making_way and vessel.status not in (Status.ANCHORED, Status.AGROUND)
    parts = [
        _FORM_LABELS.get(vessel.form),
        vessel.long_tow and "tow over 200 m",
        vessel.tows_both_sides and "a tow on each side",
        vessel.pushed and "pushed ahead",
        vessel.side and f"{hazard} to {side}",
        vessel.gear and _GEAR_LABELS[vessel.gear],
        "at anchor" if vessel.at_anchor else stopped and "stopped",
        vessel.optional_white and "with the optional white",
    ]
    return ", ".join(part for part in parts if isinstance(part, str)).capitalize() or "Usual lights"
