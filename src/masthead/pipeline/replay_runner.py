"""Replays a recording: the same frames, NMEA lines, settings and acknowledgements."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from masthead.config.settings import Settings
from masthead.errors import InputError
from masthead.pipeline.runner import FrameTask, RunOptions, SourceRunner
from masthead.pipeline.sensors import NmeaSource
from masthead.report import DEFAULT_MIN_SCORE
from masthead.storage.camera_runs import read_watch_records
from masthead.storage.replay import read_camera_name


class ReplayRunner(SourceRunner):
    """Starts from the recorded settings, overridden by those that the user has set.

    It reads no frame ahead, since settings can change between two frames.
    """

    def __init__(self, runs: Sequence[Path], options: RunOptions) -> None:
        """`runs` are the directories of one watch: one for each camera."""
        super().__init__(options)
        self._runs = runs

    def read_tasks(self) -> Iterator[FrameTask | InputError]:
        session, recorded, nmea = self._options.create_session(), None, None
        try:
            for record in read_watch_records(self._runs):
                if recorded is None:
                    names = record.settings.camera_names
                    present = set(map(read_camera_name, self._runs))
                    session.watched_cameras = [name for name in names if name in present]
                    defaults = Settings().with_changes(cameras=[{"name": name} for name in names])
                    overrides = _find_changes(defaults, session.settings)
                    session.settings = record.settings.with_changes(**overrides)
                    if session.min_score == DEFAULT_MIN_SCORE:
                        session.min_score = record.min_score
                elif record.settings is not recorded and record.settings != recorded:
                    session.change(**_find_changes(recorded, record.settings))
                recorded = record.settings
                if record.nmea_lines is not None:
                    nmea = nmea or NmeaSource()
                    nmea.add_lines(record.nmea_lines)
                for contact, alarm in record.acknowledged:
                    session.acknowledge(contact, alarm=alarm)
                yield FrameTask(record.frame, session, nmea)
        except InputError as error:
            yield error
        except ValueError as error:  # the overrides conflict with the recorded settings
            yield InputError(self._runs[0], error)


def _find_changes(before: Settings, after: Settings) -> dict[str, Any]:
    """Return the values of `after` that differ from `before`, as `with_changes` takes them.

    Cameras are compared by name, and those that `before` lacks are ignored.
    """

    def dump_camera(settings: Settings) -> dict[str, Any]:
        return settings.camera.model_dump() | settings.model_dump(include={"zones", "lines"})

    def dump_values(settings: Settings) -> dict[str, Any]:
        shared = [name for name in settings.camera_names if name in before.camera_names]
        cameras = {name: dump_camera(settings.select_camera(name)) for name in shared}
        return settings.model_dump() | {"cameras": cameras}

    def compare_values(old: Any, new: Any) -> Any:
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return new
        return {key: compare_values(old[key], new[key]) for key in new if old[key] != new[key]}

    return dict(compare_values(dump_values(before), dump_values(after)))
