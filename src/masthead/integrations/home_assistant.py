"""The MQTT discovery messages that make Home Assistant show a watch as a device."""

import re
from typing import Any, get_args

from masthead.report import Health

# Without a new state for this long the entities are unavailable, so a stalled watch is noticed.
STATE_EXPIRY_S = 60
_STATE_ENTITIES: dict[str, dict[str, Any]] = {
    "binary_sensor/alarm": {
        "name": "Alarm",
        "device_class": "safety",
        "value_template": "{{ 'ON' if value_json.alarms else 'OFF' }}",
        "json_attributes_topic": "~/state",
        "json_attributes_template": (
            "{{ {'sounding': value_json.sounding, 'alarms': value_json.alarms} | tojson }}"
        ),
    },
    "sensor/camera_health": {
        "name": "Camera health",
        "device_class": "enum",
        "options": get_args(Health),
        "value_template": "{{ value_json.health }}",
    },
    "sensor/vessel_count": {
        "name": "Vessels",
        "state_class": "measurement",
        "icon": "mdi:ferry",
        "value_template": "{{ value_json.vessel_count }}",
    },
}
_SNAPSHOT_ENTITY = {"name": "Last alarm", "image_topic": "~/snapshot", "content_type": "image/jpeg"}


def build_discovery_messages(discovery_prefix: str, base_topic: str) -> dict[str, dict[str, Any]]:
    """Return each entity's configuration by topic, for a watch that publishes in `base_topic`."""
    # Each escape is reversible, so two base topics never share an id.
    node_id = re.sub(r"[^A-Za-z0-9_]", lambda match: f"-{ord(match[0]):x}-", base_topic)
    name = "Masthead" if base_topic == "masthead" else f"Masthead {base_topic}"
    state = {"state_topic": "~/state", "expire_after": STATE_EXPIRY_S}
    entities = {key: state | entity for key, entity in _STATE_ENTITIES.items()}
    messages = {}
    for key, entity in (entities | {"image/snapshot": _SNAPSHOT_ENTITY}).items():
        component, object_id = key.split("/")
        messages[f"{discovery_prefix}/{component}/{node_id}/{object_id}/config"] = entity | {
            "~": base_topic,
            "unique_id": f"{node_id}_{object_id}",
            "availability_topic": "~/availability",
            "device": {"identifiers": [node_id], "name": name, "model": "Camera lookout"},
        }
    return messages
