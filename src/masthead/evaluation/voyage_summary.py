"""An event log of one rendered voyage's reports, and a comparison with its ground truth."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from masthead.geometry import wrap_deg
from masthead.outputs.formatting import format_identity, format_label, format_status
from masthead.report import Contact, Report, Risk
from masthead.simulation.voyage import Voyage

# A contact within this angle of a true bearing is associated with that vessel or buoy.
BEARING_TOLERANCE_DEG = 2.0
MIN_LOGGED_AGE_S = 8.0  # a contact is logged this long after its first detection
_ROW_FORMAT = "{:<23}  {:<27}  {:<15}  {}"


class VoyageSummary:
    """Accumulates the reports of `voyage`. Pass each to `entries` in order, then call `summary`."""

    def __init__(self, voyage: Voyage) -> None:
        self._voyage = voyage
        self._remaining_legs = deque(voyage.own.legs)
        self._frame_count = 0
        self._first_detection_s: dict[int, float] = {}  # by contact id
        self._cameras: dict[int, str | None] = {}  # by contact id
        self._logged_contact_ids: set[int] = set()
        self._contact_by_active_alarm: dict[int, int | None] = {}
        self._alarmed_contact_ids: set[int | None] = set()  # until their risk is clear
        # By object index: the true vessels, and then the buoys.
        self._identity_counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._sensor_labels: dict[int, str] = {}  # the AIS name, or "radar"
        self._first_alarm_labels: dict[int, str] = {}
        self._unassociated_contact_ids: set[int] = set()
        self._false_alarm_ids: set[int] = set()

    def record_report(self, report: Report) -> Iterator[str]:
        """Record `report`, and yield a timestamped line for each event in it."""
        time_s = report.time_s or 0
        self._frame_count += 1
        bearings_deg = self._compute_true_bearings_deg(time_s)
        object_indices = {c.id: _associate_contact(c, bearings_deg) for c in report.contacts}
        for text in (
            *self._update_legs(time_s),
            *self._update_contacts(report, object_indices, time_s),
            *self._update_alarms(report, object_indices, time_s),
        ):
            yield f"{_format_time(time_s)}  {text}"

    def format_summary(self) -> Iterator[str]:
        """Yield the lines of a table that shows what was reported for each vessel and buoy."""
        yield f"Summary of {self._frame_count} frames"
        yield _ROW_FORMAT.format(
            "What was there", "What her lights mostly said", "AIS or radar", "Alarm"
        )
        names = [
            format_status(truth.status) + (", colliding" if truth.cpa_nm < 0.05 else "")
            for truth in self._voyage.get_ships(0)
        ] + [f"{buoy.color} buoy" for buoy in self._voyage.buoys]
        for index, name in enumerate(names):
            counts = self._identity_counts[index]
            yield _ROW_FORMAT.format(
                name,
                max(counts, key=counts.__getitem__, default="never seen"),
                self._sensor_labels.get(index, "neither"),
                self._first_alarm_labels.get(index, "none"),
            )
        yield (
            f"Other contacts, such as shore lights: {len(self._unassociated_contact_ids)}."
            f" Their alarms: {len(self._false_alarm_ids)}."
        )

    def _update_legs(self, time_s: float) -> Iterator[str]:
        """Yield a line if own ship starts a turn at `time_s`."""
        legs, own_track = self._remaining_legs, self._voyage.own
        if legs and legs[0].start_s <= time_s and legs.popleft().turn_deg_s:
            final_heading_deg = own_track.compute_fix(legs[0].start_s).heading_deg
            turn_deg = wrap_deg(final_heading_deg - own_track.compute_fix(time_s).heading_deg)
            side = "starboard" if turn_deg > 0 else "port"
            yield f"The script turns us {abs(turn_deg):.0f} degrees to {side}."

    def _update_contacts(
        self, report: Report, object_indices: dict[int, int | None], time_s: float
    ) -> Iterator[str]:
        """Record the camera's contacts, and yield a line for each that reaches MIN_LOGGED_AGE_S."""
        for contact in report.contacts:
            if not contact.is_visible:
                continue
            self._record_contact(contact, object_indices[contact.id])
            if self._cameras.setdefault(contact.id, contact.camera) != contact.camera:
                self._cameras[contact.id] = contact.camera
                yield f"Contact {contact.id} passes to the {contact.camera} camera."
            age_s = time_s - self._first_detection_s.setdefault(contact.id, time_s)
            if age_s >= MIN_LOGGED_AGE_S and contact.id not in self._logged_contact_ids:
                self._logged_contact_ids.add(contact.id)
                parts = format_label(contact), contact.name, f"bearing {contact.bearing_deg:+.0f}"
                yield f"Contact {contact.id}: {', '.join(filter(None, parts))}"

    def _update_alarms(
        self, report: Report, object_indices: dict[int, int | None], time_s: float
    ) -> Iterator[str]:
        """Yield a line for each alarm raised, alarmed contact now clear, and alarm ended."""
        for alarm in report.alarms:
            if not alarm.raised:
                continue
            yield f"ALARM. {alarm.text}"
            self._alarmed_contact_ids.add(alarm.contact)
            if (object_index := object_indices.get(alarm.contact or 0)) is None:
                self._false_alarm_ids.add(alarm.id)
            else:
                self._first_alarm_labels.setdefault(object_index, f"at {_format_time(time_s)}")
        for contact in report.contacts:
            if contact.id in self._alarmed_contact_ids and contact.risk is Risk.CLEAR:
                self._alarmed_contact_ids.remove(contact.id)
                cpa_text = "" if contact.cpa_nm is None else f", {contact.cpa_nm:.1f} nm off"
                yield f"Contact {contact.id} now passes clear{cpa_text}."
        previous = self._contact_by_active_alarm
        self._contact_by_active_alarm = {alarm.id: alarm.contact for alarm in report.alarms}
        for alarm_id in previous.keys() - self._contact_by_active_alarm.keys():
            yield f"The alarm for contact {previous[alarm_id]} has ended."

    def _record_contact(self, contact: Contact, object_index: int | None) -> None:
        if object_index is None:
            self._unassociated_contact_ids.add(contact.id)
            return
        self._identity_counts[object_index][format_identity(contact)] += 1
        if sensor_label := contact.name or ("radar" if "radar" in contact.seen_by else ""):
            self._sensor_labels[object_index] = sensor_label

    def _compute_true_bearings_deg(self, time_s: float) -> list[float]:
        """Return the relative bearing of each vessel, and then of each buoy, at `time_s`."""
        voyage = self._voyage
        position_m = voyage.own.compute_fix(time_s).point_m
        heading_deg = voyage.get_own_ship(time_s).heading_deg or 0
        return [truth.bearing_deg for truth in voyage.get_ships(time_s)] + [
            math.degrees(math.atan2(*(buoy.point_m - position_m))) - heading_deg
            for buoy in voyage.buoys
        ]


def _associate_contact(contact: Contact, bearings_deg: list[float]) -> int | None:
    """Return the index of the nearest of `bearings_deg` within BEARING_TOLERANCE_DEG, or None."""
    if contact.bearing_deg is None:
        return None
    errors_deg = [abs(wrap_deg(contact.bearing_deg - bearing)) for bearing in bearings_deg]
    min_error_deg = min(errors_deg, default=180)
    return errors_deg.index(min_error_deg) if min_error_deg < BEARING_TOLERANCE_DEG else None


def _format_time(time_s: float) -> str:
    return f"{int(time_s // 60)}:{int(time_s % 60):02}"
