"""Reads, changes and saves the subset of the settings that the API exposes."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from masthead.colregs import Status
from masthead.config.settings import Line, OwnSettings, Polygon, Section, Settings, Zone
from masthead.config.writer import save_settings
from masthead.console.validation import check_lines, check_masks, check_zones
from masthead.errors import InputError
from masthead.lookout import Lookout

MAX_REGIONS = 50


class RequestBody(Section):
    """The base of request bodies. FastAPI needs their schemas at import time."""

    model_config = ConfigDict(defer_build=False)


class CameraPatch(RequestBody):
    masks: Annotated[tuple[Polygon, ...], Field(max_length=MAX_REGIONS)]


class RegionsPatch(RequestBody):
    masks: Annotated[tuple[Polygon, ...], Field(max_length=MAX_REGIONS)] = ()
    zones: Annotated[tuple[Zone, ...], Field(max_length=MAX_REGIONS)] = ()
    lines: Annotated[tuple[Line, ...], Field(max_length=MAX_REGIONS)] = ()


class SettingsPatch(RequestBody):
    """Omitted keys keep their values. `camera.masks`, `zones` and `lines` replace whole lists.

    `cameras` has those three for each of several cameras, by name.
    """

    own: OwnSettings = Field(default_factory=OwnSettings)
    camera: CameraPatch = CameraPatch(masks=())
    zones: Annotated[tuple[Zone, ...], Field(max_length=MAX_REGIONS)] = ()
    lines: Annotated[tuple[Line, ...], Field(max_length=MAX_REGIONS)] = ()
    cameras: dict[str, RegionsPatch] = Field(default_factory=dict)


class SettingsService:
    """Applies patches to `lookout`, and saves them in the TOML file at `path`, if given."""

    def __init__(self, lookout: Lookout, path: Path | None) -> None:
        self._lookout, self._path = lookout, path
        self._lock = threading.Lock()
        self._unsaved_sections: dict[str, Any] = {}
        self._save_error: str | None = None
        self._is_status_confirmed = False
        self._saved_status: Status | None = None
        if path is not None:
            with suppress(InputError):  # the first patch reports an unreadable file
                self._saved_status = Settings.read(path).own.status

    @property
    def settings(self) -> Settings:
        """Those in effect. For a replay, they start from the recorded ones."""
        return self._lookout.active_settings

    def serialize_settings(self) -> dict[str, Any]:
        """Return the body of `GET /api/settings`."""
        settings = self.settings
        is_overridden = not self._is_status_confirmed and self._saved_status != settings.own.status
        return {
            "own": settings.own.model_dump(mode="json"),
            **_serialize_regions(settings),
            "cameras": {
                name: _serialize_regions(settings.select_camera(name))
                for name in settings.camera_names
            },
            "ashore": settings.shore is not None,
            "file": self._path.name if self._path else None,
            "not_saved": self._save_error,
            # The file's status while `--own` overrides it, until a patch sets one.
            "overridden_status": self._saved_status if is_overridden else None,
            "status_confirmed": self._is_status_confirmed,
        }

    def apply_patch(self, patch: SettingsPatch) -> None:
        """Apply and save `patch`. If saving fails it still applies, and the next patch retries.

        Raise ValueError, with nothing changed, if `patch` is invalid.
        """
        sections = patch.model_dump(mode="json", exclude_unset=True)
        with self._lock:
            default = RegionsPatch(masks=patch.camera.masks, zones=patch.zones, lines=patch.lines)
            for name, regions in [(None, default), *patch.cameras.items()]:
                current = self.settings.select_camera(name)
                check_masks(regions.masks, current.camera.masks)
                check_zones(regions.zones, current.zones)
                check_lines(regions.lines, current.lines)
            self._lookout.change(**sections)
            self._is_status_confirmed |= "status" in sections.get("own", {})
            if self._path is None:
                return
            self._unsaved_sections = _merge_changes(self._unsaved_sections, sections)
            try:
                save_settings(self._path, self._unsaved_sections)
            except InputError as error:
                self._save_error = error.cause
            else:
                self._unsaved_sections, self._save_error = {}, None


def _serialize_regions(settings: Settings) -> dict[str, Any]:
    keys: Any = {"camera": {"masks", "fov_deg"}, "zones": True, "lines": True}
    return settings.model_dump(mode="json", include=keys)


def _merge_changes(old: Any, new: Any) -> Any:
    """Return `new`, with the keys of `old` that it omits at any depth."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merge_changes(old.get(key), value) for key, value in new.items()}
