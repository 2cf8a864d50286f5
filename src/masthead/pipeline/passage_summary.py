"""Accumulates what the contacts of one passage show."""

import math
from collections import Counter, defaultdict
from typing import get_args

from masthead.colregs import Status
from masthead.report import Contact, Passage, Sensor

MIN_STATUS_PROBABILITY = 0.7  # the mean over the frames that show lights
MAX_RELATIVE_RANGE_ERROR = 0.3  # for a range from the camera alone
_SENSORS: tuple[Sensor, ...] = get_args(Sensor)


class PassageSummary:
    """The running totals for one vessel, first seen at `time_s` on the caller's clock."""

    def __init__(self, time_s: float) -> None:
        self.first_seen_s = self.last_seen_s = time_s
        self.contact_id = 0
        self.mmsi: int | None = None
        self._name: str | None = None
        self._sensors: set[Sensor] = set()
        self._frame_counts: Counter[str] = Counter()  # by kind, and of those with "lights"
        self._type_counts: Counter[str | None] = Counter()
        self._status_totals: defaultdict[Status, float] = defaultdict(float)
        self._min_sensor_range_nm = self._min_camera_range_nm = math.inf

    def add_contact(self, time_s: float, contact: Contact) -> None:
        """Add `contact`, as a sensor observed it at `time_s`."""
        self.last_seen_s, self.contact_id = time_s, contact.id
        self.mmsi, self._name = contact.mmsi or self.mmsi, contact.name or self._name
        self._sensors.update(contact.seen_by)
        self._frame_counts[contact.kind] += 1
        if contact.types:
            self._type_counts[contact.type] += 1
        if contact.candidates:
            self._frame_counts["lights"] += 1
            for candidate in contact.candidates:
                self._status_totals[candidate.status] += candidate.probability
        if (range_nm := contact.range_nm) is None:
            return
        if contact.mmsi or contact.radar_number is not None:
            self._min_sensor_range_nm = min(self._min_sensor_range_nm, range_nm)
        elif (contact.range_error_nm or 0) <= MAX_RELATIVE_RANGE_ERROR * range_nm:
            self._min_camera_range_nm = min(self._min_camera_range_nm, range_nm)

    def merge_summary(self, other: PassageSummary) -> None:
        """Add the totals of `other`, which proved to describe the same vessel."""
        self.first_seen_s = min(self.first_seen_s, other.first_seen_s)
        self.last_seen_s = max(self.last_seen_s, other.last_seen_s)
        self.mmsi, self._name = self.mmsi or other.mmsi, self._name or other._name
        self._sensors |= other._sensors
        self._frame_counts += other._frame_counts
        self._type_counts += other._type_counts
        for status, total in other._status_totals.items():
            self._status_totals[status] += total
        self._min_sensor_range_nm = min(self._min_sensor_range_nm, other._min_sensor_range_nm)
        self._min_camera_range_nm = min(self._min_camera_range_nm, other._min_camera_range_nm)

    def to_passage(self, passage_id: int, time_s: float) -> Passage:
        """Return the passage as it stands at `time_s`."""
        counts, totals = self._frame_counts, self._status_totals
        min_total = MIN_STATUS_PROBABILITY * counts["lights"]
        ranges_nm = self._min_sensor_range_nm, self._min_camera_range_nm
        return Passage(
            id=passage_id,
            contact=self.contact_id,
            kind="mark" if counts["mark"] > counts["vessel"] and not self.mmsi else "vessel",
            duration_s=round(self.last_seen_s - self.first_seen_s, 3),
            unseen_s=round(time_s - self.last_seen_s, 3),
            seen_by=[sensor for sensor in _SENSORS if sensor in self._sensors],
            type=max(self._type_counts, key=self._type_counts.__getitem__, default=None),
            status=next((status for status in totals if totals[status] >= min_total), None),
            mmsi=self.mmsi,
            name=self._name,
            closest_nm=next(filter(math.isfinite, ranges_nm), None),
        )
