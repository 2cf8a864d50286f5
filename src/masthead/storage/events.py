"""The events in a segment's .events.jsonl file, one JSON object a line."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_serializer, field_validator

from masthead.config.settings import Settings
from masthead.storage.segments import TIMESTAMP_PATTERN, WatchPosition

# Settings that act outside the process are neither written nor read: a command may contain a
# secret, and a replay must run no command and open no connection.
_EXCLUDED_SETTINGS: dict[str, Any] = {
    "cameras": {"__all__": {"source"}},
    "alarms": True,
    "recorder": True,
    "video": True,
    "event_log": True,
    "signalk": {"url", "token"},
    "mqtt": True,
    "webhooks": True,
    "nmea": {"inputs", "outputs"},
}


class _BaseEvent(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    utc: str | None = None  # of the report that the event belongs to

    def to_json(self) -> str:
        """Return the event as one line of ASCII, without the fields that were not given."""
        return json.dumps(self.model_dump(exclude_unset=True))


class SettingsEvent(_BaseEvent):
    """The settings from the next frame on. It opens every segment, and follows every change."""

    settings: Settings
    min_score: float
    start_utc_s: float  # the Unix time at which the run's clock was zero
    source: str | None = None
    camera: str | None = None  # whose run this is, among `settings.cameras`

    @field_serializer("settings")
    def _serialize_settings(self, settings: Settings) -> dict[str, Any]:
        return settings.model_dump(mode="json", exclude=_EXCLUDED_SETTINGS)

    @field_validator("settings", mode="before")
    @classmethod
    def _add_search_interval(cls, settings: object) -> object:
        """A watch that recorded no search interval searched every frame."""
        return {"search": {"interval_s": 0}} | settings if isinstance(settings, dict) else settings

    @field_validator("settings")
    @classmethod
    def _remove_excluded_settings(cls, settings: Settings) -> Settings:
        return Settings.model_validate(settings.model_dump(exclude=_EXCLUDED_SETTINGS))


class AcknowledgementEvent(_BaseEvent):
    """A `report.Acknowledgement` that was made before the next frame's report."""

    acknowledged: int | None  # a contact's id
    alarm: int | None = None  # an alarm's id


class FrameEntry(BaseModel):
    """A frame that was analyzed. With neither `video` nor `lost`, its image was not recorded."""

    model_config = _BaseEvent.model_config

    time_s: float
    lines: Annotated[int, Field(ge=0)] | None  # NMEA lines since the previous frame, if any input
    rate_hz: Annotated[float, Field(gt=0)]
    dropped: int | None
    # The segment that holds the image. The pattern keeps the path inside the run's directory.
    video: Annotated[str, Field(pattern=f"^{TIMESTAMP_PATTERN}$")] | None = None
    ms: int = 0  # the image's time in that video
    lost: bool = False  # the camera sent no image
    position: WatchPosition | None = None


class FrameEvent(_BaseEvent):
    frame: FrameEntry


type Event = SettingsEvent | AcknowledgementEvent | FrameEvent
