"""TTM output, by which a chart plotter shows the camera's contacts as radar targets."""

import math
from datetime import datetime
from typing import NamedTuple

from masthead.nmea.radar import OWN_TARGET_PREFIX
from masthead.nmea.sentences import compose_sentence
from masthead.report import Contact, Report

INTERVAL_S = 1.0
# A contact that is missed for a few frames is not yet lost.
LOST_TIMEOUT_S = 5.0


class _Target(NamedTuple):
    number: int
    last_seen_s: float
    contact: Contact


class TtmWriter:
    """Assigns target numbers in the inclusive range `numbers`.

    A plotter treats a target with no range as inactive, so a bearing alone is never sent.
    """

    def __init__(self, numbers: tuple[int, int]) -> None:
        self._free_numbers = list(range(numbers[0], numbers[1] + 1))
        self._targets: dict[int, _Target] = {}  # by contact id
        self._written_s = -math.inf

    def compose_sentences(self, report: Report) -> list[str]:
        """Return the sentences for `report`, or none if less than INTERVAL_S has passed."""
        time_s = report.time_s or 0
        if report.camera and not report.is_first:  # one camera's frames may lag another's
            time_s = max(time_s, self._written_s)
        if 0 <= time_s - self._written_s < INTERVAL_S:
            return []
        lines = self.drop_all_targets(report.utc) if time_s < self._written_s else []
        self._written_s = time_s
        contacts = [
            contact
            for contact in report.contacts
            if contact.is_visible and contact.range_nm and contact.bearing_deg is not None
        ]
        # If there are too few numbers, the nearest contacts get them.
        contacts.sort(key=lambda contact: contact.range_nm or 0)
        contacts = contacts[: len(self._free_numbers) + len(self._targets)]
        contact_ids = {contact.id for contact in contacts}
        for contact_id, target in list(self._targets.items()):
            needs_number = len(contact_ids - self._targets.keys()) > len(self._free_numbers)
            has_expired = time_s - target.last_seen_s > LOST_TIMEOUT_S
            if contact_id not in contact_ids and (needs_number or has_expired):
                lines.append(self._drop_target(contact_id, report.utc))
        for contact in contacts:
            previous = self._targets.get(contact.id)
            number = previous.number if previous else self._free_numbers.pop(0)
            self._targets[contact.id] = _Target(number, time_s, contact)
            # Without a speed, a plotter would compute a CPA for a stationary target.
            status = "Q" if contact.speed_kn is None else "T"
            lines.append(_compose_ttm(number, contact, status, report.utc))
        return lines

    def drop_all_targets(self, utc: str | None = None) -> list[str]:
        """Return a sentence with status L for every target, and free the numbers."""
        return [self._drop_target(contact_id, utc) for contact_id in list(self._targets)]

    def _drop_target(self, contact_id: int, utc: str | None) -> str:
        number, _, contact = self._targets.pop(contact_id)
        self._free_numbers.append(number)
        return _compose_ttm(number, contact, "L", utc)


def _compose_ttm(number: int, contact: Contact, status: str, utc: str | None) -> str:
    is_true_bearing = contact.compass_bearing_deg is not None
    return compose_sentence(
        "RATTM",
        f"{number:02}",
        _format_number(max(contact.range_nm or 0, 0.001), 3),
        _format_angle(contact.compass_bearing_deg if is_true_bearing else contact.bearing_deg),
        "T" if is_true_bearing else "R",
        _format_number(contact.speed_kn, 1),
        _format_angle(contact.course_deg),
        "T",
        _format_number(contact.cpa_nm, 2, limit=99),
        _format_number(contact.tcpa_min, 1),
        "N",
        f"{OWN_TARGET_PREFIX}{number:02}",
        status,
        None,
        utc and f"{datetime.fromisoformat(utc):%H%M%S.%f}"[:9],
        "A",
    )


def _format_number(value: float | None, decimals: int, limit: float = 999) -> str | None:
    """Return None for a `value` beyond `limit`, so that the sentence fits in 82 bytes."""
    return None if value is None or abs(value) > limit else f"{value:.{decimals}f}"


def _format_angle(angle_deg: float | None) -> str | None:
    return None if angle_deg is None else f"{round(angle_deg, 1) % 360:.1f}"
