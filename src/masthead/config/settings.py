"""The settings, with the structure of their TOML file. They are immutable and thread-safe."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
    model_validator,
)

from masthead.colregs import Status
from masthead.colregs.steering import HEAD_ON_DEG, Waters
from masthead.errors import InputError, format_validation_error
from masthead.projection import MAX_FISHEYE_FOV_DEG, CameraModel, Projection
from masthead.report import OwnShip

# Strict, or `true` would be accepted as 1.
Number = Annotated[float, Field(strict=True)]
Positive = Annotated[Number, Field(gt=0)]
UnitInterval = Annotated[Number, Field(ge=0, le=1)]
TargetNumber = Annotated[int, Field(strict=True, ge=0, le=999)]
# Vertices in fractions of the image's width and height, so they are independent of resolution.
Polygon = Annotated[tuple[tuple[UnitInterval, UnitInterval], ...], Field(min_length=3)]
# Hexadecimal, in either case and with any of the separators that browsers and OpenSSL print.
Fingerprint = Annotated[
    str,
    Field(pattern=r"^([0-9A-Fa-f]{2}[: ]?){32}$"),
    AfterValidator(lambda text: bytes.fromhex(text.replace(":", "")).hex()),
]


class Section(BaseModel):
    """The base of every table of settings: immutable, and rejecting unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class CameraSettings(Section):
    fov_deg: Annotated[Number, Field(gt=0, le=MAX_FISHEYE_FOV_DEG)] | None = None
    projection: Projection | None = None
    bow_offset_deg: Annotated[Number, Field(ge=-180, le=360)] = 0
    pitch_deg: Annotated[Number, Field(gt=-90, lt=90)] | None = None
    roll_deg: Annotated[Number, Field(ge=-45, le=45)] = 0
    height_m: Positive | None = None
    distortion: tuple[Number, Number] = (0, 0)  # OpenCV's k1 and k2
    masks: tuple[Polygon, ...] = ()
    delay_s: Annotated[Number, Field(ge=-60, le=60)] = 0  # by which images lag the compass
    rate_hz: Annotated[Number, Field(ge=0.01, le=1000)] | None = None  # of a raw stream
    certificate_sha256: Fingerprint | None = None

    @property
    def effective_projection(self) -> Projection:
        """`projection` if set. Otherwise pinhole, unless `fov_deg` is too wide for one."""
        return self.projection or ("pinhole" if (self.fov_deg or 0) < 180 else "equidistant")

    def create_model(self, size_px: tuple[int, int]) -> CameraModel | None:
        """Return the camera model for images of `size_px`, or None if `fov_deg` is not set."""
        if self.fov_deg is None:
            return None
        return CameraModel(size_px, self.fov_deg, self.distortion, self.effective_projection)

    @model_validator(mode="after")
    def _validate_lens(self) -> Self:
        if self.projection == "pinhole" and (self.fov_deg or 0) >= 180:
            raise ValueError('fov_deg of 180 or more needs projection = "equidistant"')
        if (model := self.create_model((1, 1))) and not model.is_invertible:
            raise ValueError("this distortion folds the image over within fov_deg")
        return self


class SearchSettings(Section):
    # The longest time between full searches of a video's frames. 0 searches every frame.
    interval_s: Annotated[Number, Field(ge=0, le=5)] = 0.2


class VideoSettings(Section):
    decoder: Annotated[str, Field(min_length=1)] | None = None  # an FFmpeg hardware device type


class OwnSettings(Section):
    status: Status | None = None
    visibility: Literal["clear", "restricted", "unknown"] = "unknown"
    waters: Waters = "open"


class ShoreSettings(Section):
    """The pose of a fixed camera on shore."""

    heading_deg: Annotated[Number, Field(ge=0, le=360)] | None = None
    position: (
        tuple[Annotated[Number, Field(ge=-90, le=90)], Annotated[Number, Field(ge=-180, le=180)]]
        | None
    ) = None

    def to_own_ship(self, position: tuple[float, float] | None) -> OwnShip:
        """Return the camera as a stationary ship. The GPS's `position` is used if none is set."""
        return OwnShip(heading_deg=self.heading_deg, position=self.position or position, speed_kn=0)


class Zone(Section):
    name: Annotated[str, Field(min_length=1)]
    polygon: Polygon


class Line(Section):
    """A line across which vessels are counted. `points` are in fractions of the image's size."""

    name: Annotated[str, Field(min_length=1)]
    points: tuple[tuple[UnitInterval, UnitInterval], tuple[UnitInterval, UnitInterval]]

    @model_validator(mode="after")
    def _validate_length(self) -> Self:
        if self.points[0] == self.points[1]:
            raise ValueError("the two points must differ")
        return self


def _validate_camera_name(name: str) -> str:
    """Return `name`, which must be usable as a file name on every platform."""
    if not re.fullmatch(r"\w([\w -]{0,30}\w)?", name):
        raise ValueError("use up to 32 letters, digits and _, with spaces or - between them")
    return name


class NamedCamera(CameraSettings):
    """One of `[[cameras]]`. Omitted keys come from `[camera]`, `[[zones]]` and `[[lines]]`."""

    name: Annotated[str, AfterValidator(_validate_camera_name)]
    source: Annotated[str, Field(min_length=1)] | None = Field(default=None, repr=False)
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()

    @model_serializer(mode="wrap")
    def _omit_unset_keys(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {k: v for k, v in serialize(self).items() if k in self.model_fields_set}


class Limits(Section):
    """Thresholds for risk of collision. The Rules give no values, so the user chooses them."""

    cpa_nm: Positive = 0.5
    tcpa_min: Positive = 12
    moored_cpa_nm: Positive = 0.03
    danger_min: Positive = 3
    drift_deg_min: Positive = 0.25
    steady_s: Positive = 120
    closing_speed_kn: Positive = 20
    close_deg: Positive = 2
    head_on_deg: Annotated[Number, Field(ge=0, le=22.5)] = HEAD_ON_DEG


class AlarmSettings(Section):
    bell: bool = True
    command: tuple[str, ...] = ()


class NmeaSettings(Section):
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # A radar numbers its targets upward from 0, and a plotter identifies a target by number alone.
    target_numbers: tuple[TargetNumber, TargetNumber] = (70, 99)
    own_mmsi: Annotated[int, Field(strict=True, gt=0, lt=10**9)] | None = None
    variation_deg: Annotated[Number, Field(ge=-180, le=180)] | None = None
    checksum: Literal["required", "optional"] = "required"
    traffic_nm: Positive = 6
    roll_names: tuple[str, ...] = ("ROLL", "HEEL")
    pitch_names: tuple[str, ...] = ("PTCH", "PITCH", "TRIM")
    roll_sign: Literal[1, -1] = 1
    pitch_sign: Literal[1, -1] = 1

    @model_validator(mode="after")
    def _validate_target_numbers(self) -> Self:
        if self.target_numbers[0] > self.target_numbers[1]:
            raise ValueError("target_numbers must be [first, last], with first <= last")
        return self


class RecorderSettings(Section):
    folder: Annotated[str, Field(min_length=1)] | None = None
    budget_gb: Positive = 10


class EventLogSettings(Section):
    enabled: bool = True
    path: Annotated[str, Field(min_length=1)] | None = None
    budget_gb: Annotated[Number, Field(ge=0.001)] = 1


class SignalKSettings(Section):
    url: str | None = Field(default=None, repr=False)
    token: str | None = Field(default=None, repr=False)
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]{0,31}$")] = "masthead"
    follow_state: bool = True


class MqttSettings(Section):
    url: str | None = Field(default=None, repr=False)
    # Empty to disable Home Assistant's discovery.
    discovery_prefix: Annotated[str, Field(pattern=r"^[\w/.-]*$")] = "homeassistant"


class WebhookSettings(Section):
    urls: tuple[str, ...] = Field(default=(), repr=False)


class Settings(Section):
    camera: CameraSettings = Field(default_factory=CameraSettings)
    cameras: tuple[NamedCamera, ...] = ()
    search: SearchSettings = Field(default_factory=SearchSettings)
    video: VideoSettings = Field(default_factory=VideoSettings)
    own: OwnSettings = Field(default_factory=OwnSettings)
    shore: ShoreSettings | None = None
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    limits: Limits = Field(default_factory=Limits)
    alarms: AlarmSettings = Field(default_factory=AlarmSettings)
    nmea: NmeaSettings = Field(default_factory=NmeaSettings)
    recorder: RecorderSettings = Field(default_factory=RecorderSettings)
    event_log: EventLogSettings = Field(default_factory=EventLogSettings)
    signalk: SignalKSettings = Field(default_factory=SignalKSettings)
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    webhooks: WebhookSettings = Field(default_factory=WebhookSettings)

    @property
    def camera_names(self) -> list[str]:
        return [camera.name for camera in self.cameras]

    def get_camera(self, name: str) -> NamedCamera:
        """Return the entry of `cameras` called `name`. Raise ValueError if there is none."""
        for camera in self.cameras:
            if camera.name == name:
                return camera
        known = ", ".join(self.camera_names) or "no [[cameras]]"
        raise ValueError(f"no camera is named {name!r}: the settings have {known}")

    def select_camera(self, name: str | None) -> Self:
        """Return a copy whose `camera`, `zones` and `lines` are those of the camera `name`.

        None selects `[camera]` itself. Raise ValueError if there is no such camera.
        """
        if name is None:
            return self.model_copy(update={"cameras": ()}) if self.cameras else self
        entry = self.get_camera(name)
        values = {key: getattr(entry, key) for key in entry.model_fields_set - {"name", "source"}}
        regions = {key: values.pop(key) for key in ("zones", "lines") if key in values}
        return self.model_copy(update=regions | {"camera": self.camera.model_copy(update=values)})

    @property
    def camera_yaw_deg(self) -> float:
        """The camera's angle from own heading. An only camera on shore defines that heading."""
        return 0 if self.shore and not self.cameras else self.camera.bow_offset_deg

    @model_validator(mode="after")
    def _validate_cameras(self) -> Self:
        names = [name.casefold() for name in self.camera_names]
        for index, name in enumerate(self.camera_names):
            if name.casefold() in names[:index]:
                raise ValueError(f"two cameras are named {name!r}")
            try:
                CameraSettings.model_validate(self.select_camera(name).camera.model_dump())
            except ValidationError as error:
                raise ValueError(f"camera {name!r}: {format_validation_error(error)}") from error
        return self

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Return the settings in the TOML file at `path`. Raise InputError if it is invalid."""
        with attribute_errors_to_file(path):
            return cls.from_toml(Path(path).read_text("utf-8-sig"))

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """Return the settings in the TOML document `text`. Raise ValueError if it is invalid."""
        return cls._validate_values(tomllib.loads(text))

    def with_changes(self, **sections: Any) -> Self:
        """Return a validated copy with `sections` merged in, as in `own={"status": "sailing"}`.

        `cameras` is a whole list, or the changes by name: `cameras={"port": {"delay_s": 0.2}}`.
        """
        values = self.model_dump()
        for name, change in sections.items():
            if name == "cameras" and isinstance(change, dict):
                changes = {self.get_camera(key).name: value for key, value in change.items()}
                values[name] = [entry | changes.get(entry["name"], {}) for entry in values[name]]
                continue
            should_merge = isinstance(change, dict) and isinstance(values.get(name), dict)
            values[name] = values[name] | change if should_merge else change
        return self._validate_values(values)

    @classmethod
    def _validate_values(cls, values: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise ValueError(format_validation_error(error)) from error


@contextmanager
def attribute_errors_to_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Re-raise a failure to read, parse or write the settings file `path` as InputError."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(path, "not UTF-8 text") from error
    except RecursionError as error:
        raise InputError(path, "its arrays or tables are nested too deeply") from error
    except (OSError, ValueError) as error:
        raise InputError(path, error) from error
