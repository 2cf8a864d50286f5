"""Groups the tracks that several cameras have of one object, in an overlap or across a gap.

Two tracks that one camera detects at once are never grouped, so no vessel that a camera can
separate from another is hidden by it.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from masthead.fusion.camera_groups import CameraGroup, CameraTrack, create_group
from masthead.fusion.camera_matching import (
    MATCH_GATE_DEG,
    BearingTrace,
    can_be_same_object,
    compare_drifts,
    compute_gate_ratio,
    list_nearby_pairs,
)
from masthead.geometry import wrap_deg
from masthead.tracking.tracker import TRACK_TIMEOUT_S

DROPOUT_S = 2.0  # a track that was detected this recently still counts as visible
# Only a track this new can continue one that is no longer seen, and across this angle at most.
MAX_NEW_TRACK_S, MAX_GAP_DEG = 10.0, 30.0
# A pair separates after the delay beyond the first multiple of the gate, or at once at the second.
SPLIT_RATIO, IMMEDIATE_SPLIT_RATIO, SPLIT_DELAY_S = 1.5, 3.0, 2.0
# A pair is verified after this time, in which a new track measures its own drift.
VERIFICATION_S = 25.0
MIN_INHERITED_S = 3.0  # a history that adds less than this is not copied


class Handover(NamedTuple):
    """`recipient` is to continue the history of `donor`, or with None to discard what it has."""

    recipient: CameraTrack
    donor: CameraTrack | None = None
    bearing_offset_deg: float = 0.0  # the donor's bearing minus the recipient's


@dataclass(eq=False, slots=True)
class _Member:
    trace: BearingTrace
    group: _Group
    first_s: float  # when it was first detected, or returned to a group that others had continued
    joined_s: float
    is_detected: bool = False  # in its camera's last frame
    is_superseded: bool = False
    mismatch_since_s: float = math.inf
    donor: _Member | None = None

    @property
    def track(self) -> CameraTrack:
        return self.trace.track

    def is_recent(self, time_s: float) -> bool:
        return self.is_detected or time_s - self.trace.seen_s <= DROPOUT_S


@dataclass(eq=False, slots=True)
class _Group:
    id: int
    members: list[_Member]

    @property
    def latest(self) -> _Member:
        return max(self.members, key=lambda member: member.trace.seen_s)


class CameraGrouper:
    """A group keeps the id of its first track. `ids` must be the trackers' too."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._members: dict[int, _Member] = {}  # by track id
        self._groups: dict[int, _Group] = {}
        self._handovers: list[Handover] = []

    def group_tracks(
        self, time_s: float, tracks: Sequence[CameraTrack], alarmed_ids: Collection[int]
    ) -> tuple[list[CameraGroup], list[Handover]]:
        """Return the groups of all cameras' `tracks`, and the histories to hand over."""
        reported = {track.id: track for track in tracks}
        for key, member in list(self._members.items()):
            member.is_detected = key in reported and reported[key].state.detection is not None
            if key not in reported and time_s - member.trace.seen_s > TRACK_TIMEOUT_S:
                self._remove_member(self._members.pop(key))
        current = [*filter(None, (self._update_member(time_s, track) for track in tracks))]
        for member in current:
            for other in list(member.group.members):
                if other is not member and other.group is member.group:
                    self._check_pair(time_s, member, other, current, alarmed_ids)
        self._merge_groups(time_s, [member for member in current if member.track.sector])
        groups = []
        for group in dict.fromkeys(self._members[track.id].group for track in tracks):
            ids = [member.track.id for member in group.members]
            groups.append(
                create_group(
                    group.id,
                    [reported[key] for key in ids if key in reported],
                    [key for key in ids if key not in reported],
                    [member.track.id for member in group.members if member.is_superseded],
                )
            )
        handovers, self._handovers = self._handovers, []
        return groups, handovers

    def _update_member(self, time_s: float, track: CameraTrack) -> _Member | None:
        """Record `track`, and return its member if this frame detects it."""
        is_current = track.state.detection is not None and not track.is_held
        if not (member := self._members.get(track.id)):
            trace = BearingTrace(time_s - track.state.unseen_s, track)
            member = _Member(trace, self._create_group(track.id), time_s, time_s, is_current)
            member.group.members.append(self._members.setdefault(track.id, member))
        elif is_current:
            latest = member.group.latest
            has_returned = latest.trace.seen_s - member.trace.seen_s > DROPOUT_S
            member.trace.add_detection(time_s, track)
            if has_returned:  # its tracker may have given its id to another object
                if member.is_superseded:
                    member.first_s = member.joined_s = time_s
                if compute_gate_ratio(latest.trace, member.trace) > SPLIT_RATIO:
                    self._separate_member(time_s, member)
            member.is_superseded = False
        return member if is_current else None

    def _check_pair(
        self,
        time_s: float,
        member: _Member,
        other: _Member,
        current: Collection[_Member],
        alarmed_ids: Collection[int],
    ) -> None:
        """Separate the newly detected `member` and `other`, or supersede `other`, if it is due."""
        if other.is_superseded:
            return
        ratio = compute_gate_ratio(other.trace, member.trace)
        if ratio > SPLIT_RATIO:
            other.mismatch_since_s = min(other.mismatch_since_s, time_s)
        else:
            other.mismatch_since_s = math.inf
        is_verified = time_s - max(member.joined_s, other.joined_s) >= VERIFICATION_S
        if is_verified and not other.is_recent(time_s):
            is_alarmed = other.track.id in alarmed_ids
            if not is_alarmed or _can_take_alarm(time_s, member, other, ratio, alarmed_ids):
                other.is_superseded = True
                return
        is_mismatch = time_s - other.mismatch_since_s >= SPLIT_DELAY_S
        if is_mismatch or ratio > IMMEDIATE_SPLIT_RATIO or other in current:
            other.mismatch_since_s = math.inf
            self._separate_member(time_s, max(member, other, key=lambda item: item.first_s))

    def _merge_groups(self, time_s: float, current: Sequence[_Member]) -> None:
        """Merge each group of `current`, which one camera detects, with its best match."""
        if not current:
            return
        camera = current[0].track.camera
        others = [
            latest
            for group in self._groups.values()
            if (latest := group.latest).track.camera != camera and latest.track.sector
            if camera not in _list_cameras(time_s, group)
        ]
        if not others:
            return
        costs = {
            (row, column): cost
            for row, column in list_nearby_pairs(
                time_s, [member.trace for member in others], [member.trace for member in current]
            )
            if (cost := _compute_cost(time_s, others[row], current[column])) is not None
        }
        for row, column in _assign_pairs(costs):
            self._join_members(time_s, others[row], current[column])

    def _join_members(self, time_s: float, old: _Member, new: _Member) -> None:
        target, absorbed = sorted((old.group, new.group), key=lambda group: group.id)
        for member in self._groups.pop(absorbed.id).members:
            member.group, member.joined_s = target, time_s
            target.members.append(member)
        predicted_deg = old.trace.bearing_deg + old.trace.predict_change_deg(time_s)
        offset_deg = wrap_deg(predicted_deg - new.trace.bearing_deg)
        offset_deg = min(max(offset_deg, -MATCH_GATE_DEG), MATCH_GATE_DEG)
        for recipient, donor, sign in ((new, old, 1), (old, new, -1)):
            gain_s = donor.track.best_state.tracked_s - recipient.track.best_state.tracked_s
            if gain_s > MIN_INHERITED_S:
                recipient.donor = donor
                self._handovers.append(Handover(recipient.track, donor.track, sign * offset_deg))

    def _separate_member(self, time_s: float, member: _Member) -> None:
        for item in member.group.members:
            if item.donor and member in (item, item.donor):
                item.donor = None
                self._handovers.append(Handover(item.track))
        group = self._create_group(member.track.id)
        self._remove_member(member)
        member.group, member.joined_s, member.is_superseded = group, time_s, False
        group.members.append(member)

    def _create_group(self, preferred_id: int) -> _Group:
        group = _Group(next(self._ids) if preferred_id in self._groups else preferred_id, [])
        self._groups[group.id] = group
        return group

    def _remove_member(self, member: _Member) -> None:
        member.group.members.remove(member)
        member.donor = None
        if not member.group.members:
            del self._groups[member.group.id]


def _list_cameras(time_s: float, group: _Group) -> set[str | None]:
    """Return the names of the cameras that see `group`."""
    return {member.track.camera for member in group.members if member.is_recent(time_s)}


def _can_take_alarm(
    time_s: float, member: _Member, other: _Member, ratio: float, alarmed_ids: Collection[int]
) -> bool:
    """Return whether `member` is surely the vessel of the coasted, alarmed track `other`."""
    is_expected = other.track.sector and other.track.sector.contains_track(member.track.state)
    if not ratio <= SPLIT_RATIO or (is_expected and time_s - other.trace.seen_s < VERIFICATION_S):
        return False
    is_agreed = compare_drifts(other.track.best_state, member.track.state)
    return member.track.id in alarmed_ids if is_agreed is None else is_agreed


def _compute_cost(time_s: float, old: _Member, new: _Member) -> float | None:
    """Return the cost of merging the groups of `old` and `new`, or None if they cannot be one."""
    if not _list_cameras(time_s, old.group).isdisjoint(_list_cameras(time_s, new.group)):
        return None
    change_deg, gap_s = old.trace.predict_change_deg(time_s), time_s - old.trace.seen_s
    if is_gap := not old.is_recent(time_s):
        first_s = min(member.first_s for member in new.group.members)
        if time_s - first_s > MAX_NEW_TRACK_S or first_s < old.trace.seen_s - DROPOUT_S:
            return None
        if gap_s > TRACK_TIMEOUT_S or abs(change_deg) > MAX_GAP_DEG:
            return None
    if not (
        compute_gate_ratio(old.trace, new.trace) <= 1 and can_be_same_object(old.track, new.track)
    ):
        return None
    residual_deg = wrap_deg(new.trace.bearing_deg - old.trace.bearing_deg - change_deg)
    return residual_deg**2 + is_gap * MATCH_GATE_DEG**2


def _assign_pairs(costs: dict[tuple[int, int], float]) -> list[tuple[int, int]]:
    """Return as many one-to-one pairs of `costs` as possible, at the least total cost."""
    rows, columns = (sorted({pair[axis] for pair in costs}) for axis in (0, 1))
    if len(rows) == len(columns) == len(costs):
        return list(costs)
    # Imported here, since it takes longer to load than a single image takes to analyze.
    from scipy.optimize import linear_sum_assignment

    excluded_cost = 1 + sum(costs.values())
    matrix = np.array([[costs.get((r, c), excluded_cost) for c in columns] for r in rows])
    pairs = ((rows[i], columns[j]) for i, j in zip(*linear_sum_assignment(matrix), strict=True))
    return [pair for pair in pairs if pair in costs]
