"""`masthead calibrate`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masthead.cli import watch_options
from masthead.cli.options import Json
from masthead.errors import InputError, print_error

if TYPE_CHECKING:
    from masthead.calibration.calibrator import CalibrationResult, Estimate
    from masthead.nmea.sentences import TimestampedLine
    from masthead.sources.frame import Frame


def run_calibration(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A recording (its last run), or a video.")
    ],
    config: Annotated[
        Path,
        typer.Option(dir_okay=False, metavar="FILE", help="The settings to start from and change."),
    ] = Path("masthead.toml"),
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the settings' cameras it is.")
    ] = None,
    nmea: Annotated[Path | None, typer.Option(metavar="LOG", help="A video's NMEA log.")] = None,
    nmea_start: watch_options.NmeaStart = 0,
    nmea_rate: watch_options.NmeaRate = None,
    frame_rate: watch_options.FrameRate = None,
    start: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How much of it to skip.")
    ] = 0,
    duration: Annotated[
        float, typer.Option(min=1, max=1800, metavar="SECONDS", help="How much of it to use.")
    ] = 600,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Find the camera's field of view, bow offset and delay, and judge its colours by night."""
    from masthead.calibration import calibrator
    from masthead.config.writer import save_settings
    from masthead.lookout import Lookout
    from masthead.nmea.logs import read_log
    from masthead.sources.camera_urls import is_camera
    from masthead.sources.files import read_frames
    from masthead.storage.camera_runs import list_watches
    from masthead.storage.replay import read_all_frames, read_camera_name

    runs = next(reversed(list_watches(Path(source), camera)), [])
    if is_camera(source) or (Path(source).is_dir() and not runs):
        raise typer.BadParameter("give a video, or what `watch --record` made", param_hint="SOURCE")
    if runs and nmea:
        raise typer.BadParameter("a recording holds its own NMEA", param_hint="--nmea")
    lookout = Lookout(config=config if config.exists() else None)
    if len(runs) == 1:
        camera = read_camera_name(runs[0])
    if len(runs) > 1 or (camera is None and lookout.settings.cameras):
        raise typer.BadParameter("there are several cameras: name one", param_hint="--camera")
    try:
        if camera:  # as the only camera, with all its keys in `[camera]`
            settings = lookout.settings.select_camera(camera)
            lookout = lookout.with_settings(settings.with_changes(cameras=[{"name": camera}]))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--camera") from error
    if frame_rate is not None:
        try:
            lookout.change(camera={"rate_hz": frame_rate})
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="--frame-rate") from error
    recorded_lines: list[TimestampedLine] = []
    lines = read_log(nmea, nmea_start, nmea_rate) if nmea else recorded_lines
    if runs:
        frames = read_all_frames(runs[0], recorded_lines)
    else:
        frames = read_frames(source, lookout.settings.camera.rate_hz, require_timing=True)
    result = calibrator.calibrate_camera(_select_interval(frames, start, duration), lines, lookout)

    changes = result.to_settings_changes(lookout.settings)
    print(_format_json(result) if as_json else "\n".join(_format_lines(result)))
    if changes and not dry_run:
        previous = lookout.settings.model_dump()
        save_settings(config, {"cameras": {camera: changes["camera"]}} if camera else changes)
        for section, values in changes.items():
            for key, value in values.items():
                name = f"{camera or section}.{key}"
                print_error(f"{config}: {name} = {value} (was {previous[section][key]})")
    raise typer.Exit(0 if changes else 1)


def _select_interval(frames: Iterator[Frame], start_s: float, duration_s: float) -> Iterator[Frame]:
    """Yield `duration_s` of `frames` from `start_s`. An error after the first is only printed."""
    first_s = None
    try:
        for frame in frames:
            first_s = (frame.time_s or 0) if first_s is None else first_s
            elapsed_s = (frame.time_s or 0) - first_s - start_s
            if elapsed_s > duration_s:
                return
            if elapsed_s >= 0:
                yield frame
    except InputError as error:
        if first_s is None:
            raise
        print_error(error)


def _format_json(result: CalibrationResult) -> str:
    def to_dict(estimate: Estimate | None) -> dict[str, float] | None:
        return {"value": estimate.value, "within": estimate.error} if estimate else None

    return json.dumps(
        {
            "colours": result.color_legibility,
            "fov_deg": to_dict(result.fov_deg),
            "distortion": result.distortion,
            "bow_offset_deg": to_dict(result.bow_offset_deg),
            "delay_s": to_dict(result.delay_s),
            "vessels": result.vessel_count,
            "lacks": result.hints,
        }
    )


def _format_lines(result: CalibrationResult) -> Iterator[str]:
    from masthead.calibration.colors import LEGIBILITY_MESSAGES

    vessel_count = result.vessel_count
    basis = f"{vessel_count} AIS vessel(s)" if vessel_count else "the attitude sensor's axes"
    for label, estimate, unit in (
        ("Field of view", result.fov_deg, "degrees"),
        ("Bow offset", result.bow_offset_deg, f"degrees, by {basis}"),
        ("Delay", result.delay_s, "s"),
    ):
        text = f"{estimate.value:.2f} +- {estimate.error:.2f} {unit}" if estimate else "not found"
        yield f"{label:<15}{text}"
    yield f"{'Night colours':<15}{LEGIBILITY_MESSAGES[result.color_legibility]}"
    yield from result.hints
