"""Formats contacts as cards: the text of the page's contact list."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from masthead.colregs import Advice, Branch, Duty
from masthead.colregs.advice import ORDERS
from masthead.console.comparison import Diagram, select_diagram
from masthead.outputs.formatting import (
    FLAG_TEXTS,
    describe_contact,
    format_identity,
    get_visible_side,
)
from masthead.report import Contact, Report, Risk

_RISK_ORDER = Risk.DANGER, Risk.WARNING, Risk.POSSIBLE, None, Risk.CLEAR
# An insignificant drift is labelled steady only if its standard error is below this.
MAX_STEADY_ERROR_DEG_MIN = 0.5
_MAX_DIAGRAMS = 3


@dataclass
class BranchGroup:
    """The branches of an advice that lead to one order."""

    order: str
    probability: float | None
    conditions: list[str]


@dataclass
class Card:
    """The display text for one contact. The field names are keys in API responses."""

    id: int
    title: str
    name: str | None
    side: str | None
    bearing: str | None
    drift: str | None
    range: str | None
    approach: str | None
    notes: list[str]
    readings: list[str]
    diagrams: list[Diagram]
    duty: str | None
    reason: str | None
    action: str | None
    branches: list[str]
    branch_groups: list[BranchGroup]


def build_cards(report: Report) -> list[Card]:
    """Return a card for each contact in `report`, the most dangerous first."""
    alarmed_ids = {alarm.contact for alarm in report.alarms}

    def get_sort_key(contact: Contact) -> tuple[float, ...]:
        # Whole minutes and then the id keep the order stable, so that a tap hits the intended row.
        tcpa_min = (contact.tcpa_min or 0) // 1 if (contact.tcpa_min or 0) > 0 else math.inf
        rank = _RISK_ORDER.index(contact.risk)
        is_urgent = contact.id in alarmed_ids or contact.risk in (Risk.DANGER, Risk.WARNING)
        return (
            not is_urgent,
            rank,
            contact.id not in alarmed_ids,
            tcpa_min,
            contact.kind == "mark",
            contact.id,
        )

    return [_build_card(contact, report) for contact in sorted(report.contacts, key=get_sort_key)]


def _build_card(contact: Contact, report: Report) -> Card:
    colors = [light.color for light in report.lights if light.contact == contact.id]
    advice = contact.advice
    flash = f", flashing {contact.flash.color}" if contact.kind == "mark" and contact.flash else ""
    return Card(
        id=contact.id,
        title=to_sentence_case(format_identity(contact)) + flash,
        name=contact.name or (f"MMSI {contact.mmsi:09}" if contact.mmsi else None),
        side=get_visible_side(contact),
        bearing=_format_bearing(contact.bearing_deg),
        drift=_format_drift(contact),
        range=None if contact.range_nm is None else f"{contact.range_nm:.2f} nm",
        approach=_format_approach(contact),
        notes=_list_notes(contact),
        readings=[to_sentence_case(line) for line in describe_contact(replace(contact, flags=[]))],
        diagrams=[
            select_diagram(candidate, contact.aspect_deg, colors)
            for candidate in contact.candidates[:_MAX_DIAGRAMS]
            if contact.reading != "irregular"
        ],
        duty=_format_order(advice) if advice else None,
        reason=advice.reason if advice else None,
        action=advice.action if advice else None,
        branches=[
            f"{to_sentence_case(branch.condition)}: "
            + _append_rule(ORDERS[branch.role], branch.rule)
            for branch in (advice.branches if advice else ())
        ],
        branch_groups=_group_branches(advice.branches if advice else ()),
    )


def _group_branches(branches: Sequence[Branch]) -> list[BranchGroup]:
    """Return `branches` grouped by role, the likeliest first. Unknown probabilities keep order."""
    by_role: dict[Duty, list[Branch]] = defaultdict(list)
    for branch in sorted(branches, key=lambda branch: -(branch.probability or 0)):
        by_role[branch.role].append(branch)
    groups = [
        BranchGroup(
            ORDERS[role],
            round(sum(branch.probability or 0 for branch in members), 3) or None,
            [_append_rule(to_sentence_case(branch.condition), branch.rule) for branch in members],
        )
        for role, members in by_role.items()
    ]
    return sorted(groups, key=lambda group: -(group.probability or 0))


def to_sentence_case(text: str) -> str:
    """Return `text` with its first letter in upper case, and the rest unchanged."""
    return text[:1].upper() + text[1:]


def _format_order(advice: Advice) -> str:
    """Return `advice.order` in the page's punctuation: a dot before its rule, not parentheses."""
    return advice.order.replace(" (", " · ").removesuffix(")")


def _append_rule(text: str, rule: int | None) -> str:
    return f"{text} · Rule {rule}" if rule else text


def _format_bearing(bearing_deg: float | None) -> str | None:
    if bearing_deg is None:
        return None
    degrees = round(abs(bearing_deg))
    if degrees in (0, 180):
        return "dead astern" if degrees else "dead ahead"
    return f"{degrees}° {'starboard' if bearing_deg > 0 else 'port'}"


def _format_drift(contact: Contact) -> str | None:
    drift, error = contact.drift_deg_min, contact.drift_error_deg_min or 0
    if drift is None:
        return None
    if abs(drift) > max(2 * error, 0.1):
        return f"{'right' if drift > 0 else 'left'} {abs(drift):.{int(abs(drift) < 10)}f}°/min"
    return "steady" if error < MAX_STEADY_ERROR_DEG_MIN else None


def _format_approach(contact: Contact) -> str | None:
    if contact.cpa_nm is None or contact.tcpa_min is None:
        return None
    if contact.tcpa_min < 0:
        return "opening"
    minutes = f"{contact.tcpa_min:.{int(contact.tcpa_min < 3)}f}"
    return f"{contact.cpa_nm:.1f} nm in {minutes} min"


def _list_notes(contact: Contact) -> list[str]:
    notes = [to_sentence_case(FLAG_TEXTS[flag]) for flag in contact.flags]
    flash_period_s = contact.flash.period_s if contact.flash else 0
    if contact.unseen_s >= flash_period_s + 2:
        notes.append(f"Last seen {contact.unseen_s:.0f} s ago")
    elif not (contact.is_visible or contact.unseen_s):
        notes.append("Not seen by the camera")
    if contact.tow_with:
        notes.append(f"One tow with {contact.tow_with}: never pass between")
    return notes
