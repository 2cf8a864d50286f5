"""Alarm conditions for active AIS distress beacons. They do not depend on own status."""

from collections.abc import Sequence
from dataclasses import dataclass

from masthead.alarms.conditions import end_condition
from masthead.alarms.manager import AlarmManager, AlarmMessage, AlarmRequest
from masthead.alarms.messages import format_bearing
from masthead.fusion.fused_track import AlarmCondition, FusedTrack
from masthead.report import Risk

# An acknowledged alarm ends this long after the beacon was last received. Others never end so.
SILENCE_TIMEOUT_S = 3600.0
_TITLES = {
    "man_overboard": "Man overboard",
    "sart": "Distress: a search and rescue transmitter is active",
    "epirb": "Distress: an EPIRB is active",
}


@dataclass
class _Beacon:
    condition: AlarmCondition
    distress: str
    location: str = "its position is not known"
    contact: int | None = None


class DistressMonitor:
    def __init__(self, manager: AlarmManager) -> None:
        self._manager = manager
        self._beacons: dict[int, _Beacon] = {}  # by MMSI

    def update_conditions(
        self, time_s: float, tracks: Sequence[FusedTrack], unlocated: Sequence[tuple[int, str]]
    ) -> list[AlarmRequest]:
        """Return a request for each active beacon in `tracks` or `unlocated`, or recently so."""
        for mmsi, distress in unlocated:
            self._update_beacon(time_s, mmsi, distress).location = _Beacon.location
        for track in tracks:
            if (ais := track.ais) and ais.distress:
                beacon = self._update_beacon(time_s, ais.number, ais.distress)
                beacon.location, beacon.contact = _describe_location(track), track.id
            elif ais and ais.number in self._beacons:
                end_condition(self._beacons.pop(ais.number).condition, "deactivated")
        requests = []
        for mmsi, beacon in list(self._beacons.items()):
            silent_s = time_s - beacon.condition.last_cause_s
            alarm = self._manager.get_alarm(beacon.condition.alarm_id)
            if silent_s > SILENCE_TIMEOUT_S and alarm and alarm.acknowledged:
                end_condition(self._beacons.pop(mmsi).condition, "timed_out")
                continue
            state = "is no longer received. Before that," if silent_s else "is sending:"
            message = AlarmMessage(
                _TITLES[beacon.distress], f"AIS beacon {mmsi} {state} {beacon.location}."
            )
            contacts = [beacon.contact] if beacon.contact else []
            requests.append(
                AlarmRequest([beacon.condition], "distress", Risk.DANGER, message, contacts)
            )
        return requests

    def _update_beacon(self, time_s: float, mmsi: int, distress: str) -> _Beacon:
        beacon = self._beacons.setdefault(mmsi, _Beacon(AlarmCondition(Risk.DANGER), distress))
        beacon.condition.last_cause_s = time_s
        return beacon


def _describe_location(track: FusedTrack) -> str:
    kinematics = track.state.kinematics
    assert kinematics.range_nm
    parts = [f"{kinematics.range_nm.value:.2f} nm off"]
    if kinematics.bearing_deg is not None:
        parts.append(format_bearing(kinematics.bearing_deg))
    parts.append(f"bearing {round(kinematics.compass_bearing_deg or 0) % 360:03} true")
    if position := kinematics.position:
        parts.append(f"at {position[0]:.5f}, {position[1]:.5f}")
    return ", ".join(parts)
