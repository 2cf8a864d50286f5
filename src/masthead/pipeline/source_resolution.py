"""Selects a runner for each source that the user names."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from masthead.config.settings import Settings
from masthead.errors import InputError
from masthead.pipeline.file_runner import FileRunner, Source
from masthead.pipeline.runner import RunOptions, SourceRunner
from masthead.pipeline.synchronized_runner import SynchronizedRunner
from masthead.sources.camera_urls import is_camera
from masthead.sources.files import list_files
from masthead.storage.segments import get_segment_name


def list_camera_sources(settings: Settings, camera: str | None = None) -> dict[str, str]:
    """Return the source of each of `[[cameras]]`, or only of `camera`, by name.

    Raise ValueError if one has none, or if live cameras and files are mixed.
    """
    sources = {}
    for entry in settings.cameras if camera is None else [settings.get_camera(camera)]:
        if entry.source is None:
            raise ValueError(f"camera {entry.name!r} has no source")
        sources[entry.name] = os.path.expanduser(entry.source)  # noqa: PTH111 (it may be a URL)
    if len(set(map(is_camera, sources.values()))) > 1:
        raise ValueError("the cameras' sources must be all live, or all video files")
    return sources


def is_live(sources: Sequence[Source], cameras: Mapping[str, str] | None = None) -> bool:
    """Return whether `sources` is one live camera, or if there are none, `cameras` are live.

    Raise ValueError if `sources` has a camera among others.
    """
    named = sources or (cameras or {}).values()
    has_camera = any(isinstance(source, str) and is_camera(source) for source in named)
    if has_camera and len(sources) > 1:
        raise ValueError("a live camera must be the only source: list several as [[cameras]]")
    return has_camera


def has_recording(sources: Sequence[Source]) -> bool:
    return any(_list_watches(source, None) for source in sources)


def create_runners(
    sources: Sequence[Source], cameras: Mapping[str, str], options: RunOptions
) -> Iterator[SourceRunner]:
    """Yield runners in order, for `sources` or else for `cameras`.

    Consecutive files share one, so that they are read concurrently.
    """
    if is_live(sources, cameras):
        from masthead.pipeline.live_runner import LiveRunner

        addresses = [(options.camera, str(sources[0]))] if sources else [*cameras.items()]
        yield LiveRunner(dict(addresses), options)
        return
    if not sources:
        yield SynchronizedRunner(cameras, options)
    for watches, group in groupby(sources, partial(_list_watches, camera=options.camera)):
        if not watches:
            yield FileRunner(list(group), options)
            continue
        from masthead.pipeline.replay_runner import ReplayRunner

        for directory in group:
            yield from (ReplayRunner(runs, options) for runs in watches)
            if options.camera is None:
                yield FileRunner(_list_other_files(str(directory)), options)


def _list_watches(source: Source, camera: str | None) -> list[list[Path]]:
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112 (no raise)
        from masthead.storage.camera_runs import list_watches

        return list_watches(Path(source), camera)
    return []


def _list_other_files(directory: str) -> list[str]:
    """Return the images and videos in `directory` that are not part of a recording."""
    try:
        return [file for file in list_files(directory) if not get_segment_name(Path(file))]
    except InputError:  # there are none
        return []
