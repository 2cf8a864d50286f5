"""Alarm conditions for failed equipment: the cameras, the NMEA feed and the recorder."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from masthead.alarms.manager import AlarmMessage, AlarmRequest
from masthead.fusion.fused_track import AlarmCondition
from masthead.report import AlarmCause, Health, NmeaLinkStatus, NmeaStatus, OwnStatus, Risk

type Faults = Mapping[AlarmCause, AlarmMessage]

# A fault must be absent for this long to end, so that an intermittent fault is one alarm.
RECOVERY_S = 5.0
_BY_EYE = "Keep a lookout by eye."
_CAMERA_MESSAGES = {
    "lost": AlarmMessage("{} is lost", f"it sends no picture. {_BY_EYE}"),
    "frozen": AlarmMessage("{}'s picture is frozen", _BY_EYE),
    "blind": AlarmMessage("{} sees nothing", f"it is covered, dazzled or in fog. {_BY_EYE}"),
}
_LINK_DETAILS = {
    "closed": "its connection is closed.",
    "silent": "it sends nothing.",
    "unreadable": "what it sends cannot be read. Check its baud rate and checksums.",
}


def describe_camera_fault(health: Health, name: str | None = None) -> AlarmMessage:
    """Return the message for a `health` other than "ok". `name` is that of one of several."""
    title, detail = _CAMERA_MESSAGES[health]
    return AlarmMessage(title.format(f"The {name} camera" if name else "The camera"), detail)


def list_feed_faults(nmea: NmeaStatus | None, own_status: OwnStatus | None = None) -> Faults:
    """Return one message for each protocol with all its faults, so a further fault changes it."""
    if not nmea:
        return {}
    nmea_links = [link for link in nmea.links if link.protocol == "nmea"]
    signalk = next((link for link in nmea.links if link.protocol == "signalk"), None)
    lost_links = [link for link in nmea_links if link.is_lost]
    messages: dict[AlarmCause, list[AlarmMessage]] = {"nmea": [], "signalk": []}
    is_feed_lost = nmea.health == "lost" and len(lost_links) == len(nmea.links)
    if is_feed_lost:
        messages["nmea"] = [AlarmMessage("The NMEA feed is lost", "no heading, AIS or radar.")]
    else:
        messages["nmea"] = [_describe_lost_link(link) for link in lost_links]
    if signalk and signalk.note:
        messages["signalk"].append(AlarmMessage("No access to Signal K", f"{signalk.note}."))
    elif signalk and signalk.is_lost:
        detail = "it gives no data, and shows no alarms."
        messages["signalk"].append(AlarmMessage("The Signal K server is lost", detail))
    # Missing or unusable instruments are Signal K's fault if no NMEA input has any.
    cause: AlarmCause = "nmea"
    feed = "The NMEA feed"
    if signalk and not any("instruments" in link.carries for link in nmea_links):
        cause, feed, is_feed_lost = "signalk", "Signal K", signalk.is_lost
    if nmea.lost and not is_feed_lost:
        messages[cause].append(AlarmMessage(f"{feed} no longer gives {' or '.join(nmea.lost)}"))
    if nmea.note:
        messages[cause].append(AlarmMessage(f"{feed} is not enough", f"{nmea.note}."))
    if own_status and own_status.fault:
        detail = f"it is {own_status.describe_status()}."
        messages["signalk"].append(AlarmMessage("Check own ship's status", detail))
    return {cause: _join_messages(*parts) for cause, parts in messages.items() if parts}


def _join_messages(first: AlarmMessage, *others: AlarmMessage) -> AlarmMessage:
    details = [first.detail, *(message.text for message in others)]
    return AlarmMessage(first.title, " ".join(details).strip())


def _describe_lost_link(link: NmeaLinkStatus) -> AlarmMessage:
    contents = ", ".join(content.replace("ais", "AIS") for content in link.carries)
    label = f"{link.number} ({contents})" if contents else link.number
    return AlarmMessage(f"NMEA input {label} is lost", _LINK_DETAILS[link.state])


@dataclass
class _ActiveFault:
    message: AlarmMessage
    condition: AlarmCondition = field(default_factory=lambda: AlarmCondition(Risk.WARNING))
    past_messages: set[AlarmMessage] = field(default_factory=set)


class EquipmentMonitor:
    def __init__(self) -> None:
        self._active: dict[tuple[AlarmCause, str | None], _ActiveFault] = {}  # with a camera's name

    def update_conditions(
        self, time_s: float, faults: Faults, health_by_camera: Mapping[str | None, Health]
    ) -> list[AlarmRequest]:
        """Return a request for each fault and unhealthy camera, until RECOVERY_S after its end."""
        messages: dict[tuple[AlarmCause, str | None], AlarmMessage] = {
            ("camera", name): describe_camera_fault(health, name)
            for name, health in health_by_camera.items()
            if health != "ok"
        }
        messages |= {(cause, None): message for cause, message in faults.items()}
        for key, message in messages.items():
            fault = self._active.setdefault(key, _ActiveFault(message))
            fault.message, fault.condition.last_cause_s = message, time_s
        requests = []
        for (cause, name), fault in list(self._active.items()):
            if time_s - fault.condition.last_cause_s > RECOVERY_S:
                self._active.pop((cause, name)).condition.end_reason = "recovered"
                continue
            is_new = fault.message not in fault.past_messages  # something more has failed
            fault.past_messages.add(fault.message)
            request = AlarmRequest([fault.condition], cause, Risk.WARNING, fault.message)
            requests.append(request._replace(is_worse=is_new, camera=name))
        return requests
