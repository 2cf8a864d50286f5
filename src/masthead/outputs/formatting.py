"""Formats contacts as short text for a skipper."""

from collections import defaultdict
from itertools import accumulate

from masthead.classification.indicators import format_indicators
from masthead.classification.readings import CONFIDENT_PROBABILITY, MIN_LEGIBLE_PROBABILITY
from masthead.colregs import Status
from masthead.report import Candidate, Contact

_STATUS_NAMES = {
    Status.POWER_DRIVEN: "power-driven",
    Status.AIR_CUSHION: "air-cushion",
    Status.RESTRICTED_TOWING: "restricted by her tow",
}
_VIEW_NAMES = {
    "ahead": "bow on",
    "port": "port side",
    "starboard": "starboard side",
    "astern": "stern on",
}
_LENGTH_NAMES = {"under_50m": "under 50 m", "50m_or_more": "50 m or more"}
FLAG_TEXTS = {
    "no_ais": "no AIS heard",
    "lights_contradict_ais": "her lights contradict her AIS status",
}
_READING_TEXTS = {
    "single_white": "one white light",
    "unreadable": "lights cannot be read",
    "irregular": "no vessel shows these lights",
}
_MAKING_WAY_NAMES = {True: "making way", False: "not making way"}
_SIDELIGHT_OVERLAP_DEG = 3  # how far a sidelight may show across the bow (Annex I, 9)
_MAX_BRANCHES = 4
_MIN_DETAILED_PROBABILITY = 0.05  # less likely candidates share one line


def format_status(status: Status) -> str:
    """Return the display name of `status`."""
    return _STATUS_NAMES.get(status, status.replace("_", " "))


def _format_candidate(candidate: Candidate) -> str:
    """Return the status, probability and known details of `candidate` on one line."""
    details = [
        candidate.length and _LENGTH_NAMES[candidate.length],
        candidate.view and _VIEW_NAMES[candidate.view],
        candidate.making_way is not None and _MAKING_WAY_NAMES[candidate.making_way],
    ]
    capped_probability = min(candidate.probability, 0.99)  # 100% would claim certainty
    return ", ".join(
        [
            f"{format_status(candidate.status)} {capped_probability:.0%}",
            *(detail for detail in details if detail),
        ]
    )


def _describe_candidates(contact: Contact) -> list[str]:
    """Return a line for each likely candidate of `contact`, then one that only names the others.

    Lights that cannot be read give no probabilities, which would pass for a reading.
    """
    if contact.reading == "irregular":
        return []
    is_read = contact.reading != "unreadable"
    likely = [
        c for c in contact.candidates if is_read and c.probability >= _MIN_DETAILED_PROBABILITY
    ]
    lines = [*map(_format_candidate, likely)]
    if others := [format_status(c.status) for c in contact.candidates if c not in likely]:
        lines.append(f"{'less likely' if likely else 'not ruled out'}: {', '.join(others)}")
    return lines


def describe_contact(contact: Contact) -> list[str]:
    """Return lines that identify `contact`: hull type, light candidates, AIS, radar and flags."""
    lines = [_READING_TEXTS[contact.reading]] if contact.reading in _READING_TEXTS else []
    lines += _describe_candidates(contact)
    if contact.type:
        lines.insert(0, f"{contact.type} {contact.types[contact.type]:.0%}")
    elif contact.types:
        top_types = ", ".join(
            f"{name} {probability:.0%}" for name, probability in list(contact.types.items())[:2]
        )
        lines.insert(0, f"type unclear ({top_types})")
    if paper := contact.paper:
        classes = " or ".join(f"N{number}" for number in paper.classes)
        capped_probability = min(paper.probability, 0.99)
        indicators = format_indicators(paper.indicators) or "no indicator"
        view = _VIEW_NAMES[paper.view]
        lines.append(f"paper's class {classes} {capped_probability:.0%}, {view} ({indicators})")
    if contact.flash:
        flash = f"flashing {contact.flash.color} every {contact.flash.period_s:.1f} s"
        lines.append(flash if lines else f"{contact.kind}, {flash}")
    if contact.pass_side:
        lines.append(f"pass on her green side, {contact.pass_side} as you see her")
    if contact.mmsi:
        details = [
            contact.name,
            f"MMSI {contact.mmsi}",
            (contact.ais_status or "").replace("_", " "),
        ]
        lines.append("AIS: " + ", ".join(detail for detail in details if detail))
    if contact.radar_number is not None:
        lines.append(f"radar target {contact.radar_number}")
    return (lines or [contact.kind]) + [FLAG_TEXTS[flag] for flag in contact.flags]


def describe_motion(contact: Contact) -> list[str]:
    """Return a line for the motion of `contact`, then its advice, branches and assumptions."""
    details = []
    if contact.unseen_s:
        details.append(f"last seen {contact.unseen_s:.0f} s ago")
    if contact.tow_with:
        details.append(f"one tow with {contact.tow_with}")
    if contact.range_nm is not None:
        details.append(f"range {contact.range_nm:.2f} nm")
    if contact.cpa_nm is not None and contact.tcpa_min is not None:
        details.append(f"CPA {contact.cpa_nm:.2f} nm in {contact.tcpa_min:.1f} min")
    if contact.drift_deg_min is not None:
        drift = f"{contact.drift_deg_min:+.1f} +/- {contact.drift_error_deg_min:.1f}"
        details.append(f"bearing drift {drift} degrees a minute")
    lines = [", ".join(details)] if details else []
    if advice := contact.advice:
        lines.append(advice.text)
        lines += [
            f"  {branch.condition}: {branch.role.replace('_', ' ')} (Rule {branch.rule})"
            for branch in advice.branches[:_MAX_BRANCHES]
        ]
        if omitted_count := len(advice.branches[_MAX_BRANCHES:]):
            lines.append(f"  and {omitted_count} more")
        lines.append(f"Assumes: {', '.join(advice.assumes)}")
    return lines


def format_identity(contact: Contact) -> str:
    """Return the status or type of `contact` in a few words, with alternatives if uncertain."""
    if contact.reading in _READING_TEXTS:
        return ", ".join(filter(None, (contact.type, _READING_TEXTS[contact.reading])))
    if not contact.candidates:
        return contact.type or contact.kind
    first, *others = (format_status(candidate.status) for candidate in contact.candidates)
    if contact.candidates[0].probability >= CONFIDENT_PROBABILITY or not others:
        return first
    if len(others) == 1:
        return f"{first} or {others[0]}"
    totals = accumulate(candidate.probability for candidate in contact.candidates)
    count = 1 + sum(total < MIN_LEGIBLE_PROBABILITY for total in totals)
    *leading, last = [first, *others][:count]
    names = f"{', '.join(leading)} or {last}" if leading else last
    return names if count > len(others) else f"probably {names}"


def get_visible_side(contact: Contact) -> str | None:
    """Return the display name of the view of `contact`, or None if it is uncertain.

    That is the view of all its candidates. Failing that, it is the view of nearly all their
    probability, except that port and starboard follow `contact.aspect_deg` where that is known.
    """
    probabilities: dict[str | None, float] = defaultdict(float)
    for candidate in contact.candidates:
        probabilities[candidate.view] += candidate.probability
    if not probabilities:
        return None
    view, probability = max(probabilities.items(), key=lambda item: item[1])
    if view is None or len(probabilities) > 1:
        if probability < CONFIDENT_PROBABILITY * sum(probabilities.values()):
            view = None
        if contact.aspect_deg and view not in ("ahead", "astern"):
            view = _get_side_of_interval(*contact.aspect_deg)
    return _VIEW_NAMES[view] if view else None


def _get_side_of_interval(start_deg: float, end_deg: float) -> str | None:
    """Return the side that holds the clockwise aspect interval, or None if there is none."""
    if start_deg > end_deg:
        return None  # it passes through dead astern
    if end_deg <= _SIDELIGHT_OVERLAP_DEG and -180 < start_deg < -_SIDELIGHT_OVERLAP_DEG:
        return "port"
    if start_deg >= -_SIDELIGHT_OVERLAP_DEG and _SIDELIGHT_OVERLAP_DEG < end_deg < 180:
        return "starboard"
    return None


def format_label(contact: Contact) -> str:
    """Return the identity and visible side of `contact`, short enough to label a box."""
    return ", ".join(filter(None, (format_identity(contact), get_visible_side(contact))))
