"""`masthead watch`."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masthead.cli import integration_options, watch_options
from masthead.cli.event_log_options import (
    Database,
    find_existing_log,
    open_log_sinks,
    select_log_path,
)
from masthead.cli.keyboard import start_keyboard_listener
from masthead.cli.options import (
    Backend,
    Decoder,
    Device,
    DistantModel,
    Model,
    SearchInterval,
    VerifierModel,
    exit_on_error,
)
from masthead.cli.serving import HOST, PORT, Host, Port, Serve, create_console_sinks, serve_console
from masthead.cli.signals import SignalHandler
from masthead.colregs import Status
from masthead.errors import InputError, print_error, to_printable
from masthead.report import DEFAULT_MIN_SCORE

if TYPE_CHECKING:
    from masthead.config.settings import AlarmSettings
    from masthead.pipeline.sink import ReportSink

LIVE_COMMAND_TIMEOUT_S = 2.0  # for which a stopped live watch waits for a running alarm command
_NO_SOURCE = "name a picture, a video or a camera, or list [[cameras]] in --config"


def watch_sources(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            envvar="MASTHEAD_SOURCE",  # where other users of this computer cannot read a password
            help="Images, videos, directories, recordings; or one rtsp://, http:// or /dev/video.",
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="One report a frame, as JSON Lines.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="A directory for annotated results and reports.jsonl."),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out contacts that score less.")
    ] = DEFAULT_MIN_SCORE,
    own: Annotated[
        Status | None,
        typer.Option(metavar="STATUS", help="Own ship's, such as power_driven or sailing."),
    ] = None,
    fov: Annotated[
        float | None, typer.Option(metavar="DEG", help="The camera's horizontal field of view.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Camera, own ship and limits, in TOML.")
    ] = None,
    camera: watch_options.Camera = None,
    serve: Serve = False,
    port: Port = PORT,
    host: Host = HOST,
    nmea: watch_options.Nmea = None,
    nmea_start: watch_options.NmeaStart = 0,
    nmea_rate: watch_options.NmeaRate = None,
    frame_rate: watch_options.FrameRate = None,
    ttm: watch_options.Ttm = None,
    record: watch_options.Record = None,
    db: Database = None,
    signalk: integration_options.SignalK = None,
    mqtt: integration_options.Mqtt = None,
    webhook: integration_options.Webhooks = None,
    hull_model: Model = "hull",
    distant_model: DistantModel = None,
    verifier_model: VerifierModel = None,
    spot_model: Model = "spots",
    light_model: Model = "lights",
    identifier: Model = "identifier",
    backend: Backend = "openvino",
    device: Device = "CPU",
    decoder: Decoder = None,
    search_interval: SearchInterval = None,
) -> None:
    """Say which vessels are in pictures and videos, what they are, and who must keep clear."""
    import cv2

    from masthead.lookout import Lookout
    from masthead.nmea.logs import read_log
    from masthead.outputs.alarm_notifier import validate_command
    from masthead.outputs.streams import isolate_standard_streams
    from masthead.outputs.watchdog import Watchdog
    from masthead.pipeline.sink import CallbackSink
    from masthead.pipeline.source_resolution import has_recording, is_live, list_camera_sources

    sources, no_source_error = sources or [], typer.BadParameter(_NO_SOURCE, param_hint="SOURCE")
    needs_source = not serve or as_json or out or nmea or ttm or record or signalk or camera
    if needs_source and not (sources or config):
        raise no_source_error
    if math.isnan(min_score):
        raise typer.BadParameter("must be a number", param_hint="--min-score")
    cv2.setNumThreads(1)  # whole frames already run in parallel
    try:
        lookout = Lookout(
            own=own,
            fov=fov,
            config=config,
            min_score=min_score,
            hull_model=hull_model,
            distant_model=distant_model,
            verifier_model=verifier_model,
            spot_model=spot_model,
            light_model=light_model,
            identifier=identifier,
            backend=backend,
            device=device,
            decoder=decoder,
            search_interval=search_interval,
        )
        if frame_rate is not None:
            lookout.change(camera={"rate_hz": frame_rate})
        cameras = {} if sources else list_camera_sources(lookout.settings, camera)
        is_camera = is_live(sources, cameras)
        if camera and not has_recording(sources):  # a recording has its own cameras
            lookout.settings.get_camera(camera)
        if sources or cameras:
            log_path = watch_options.apply_options(
                lookout, sources, cameras, nmea or [], ttm or [], record
            )
            is_linked = is_camera and not log_path
            integration_options.apply_options(
                lookout, signalk, mqtt, webhook or [], has_live_inputs=is_linked
            )
            validate_command(lookout.settings.alarms.command)
            log = read_log(log_path, nmea_start, nmea_rate) if log_path else None
    except (InputError, ValueError) as error:
        print_error(error)
        raise typer.Exit(2) from error
    signals = SignalHandler()
    if not (sources or cameras):
        if needs_source:
            raise no_source_error
        db = db or find_existing_log(lookout.settings.event_log)
        console = serve_console(lookout, host, port, config, db, has_source=False)
        with signals.handle_signals(), console:
            return

    has_failed = False

    def report_error(error: object) -> None:
        nonlocal has_failed
        has_failed = True
        print_error(error)

    def print_summary(error_type: object, *_: object) -> None:
        if out and not (has_failed or error_type):
            directory = to_printable(str(out))
            print(f"\nAnnotated results and reports.jsonl are in {directory}", file=sys.stderr)

    settings = lookout.settings
    with ExitStack() as stack:
        stack.enter_context(isolate_standard_streams(is_live=is_camera))
        stack.enter_context(exit_on_error())
        stack.push(print_summary)
        if is_camera:  # a signal is its normal end
            stack.enter_context(suppress(KeyboardInterrupt))
        stack.enter_context(signals.handle_signals())
        if is_camera and not (settings.own.status or settings.shore):
            print_error(
                "own ship's status is not set (--own), so there is no advice or collision alarm"
                + (" until Signal K gives it" if settings.signalk.url else "")
            )
        event_log = settings.event_log
        db = stack.enter_context(select_log_path(db, event_log, is_live=is_camera, is_served=serve))
        sinks: list[ReportSink] = []
        if serve:
            broadcaster = stack.enter_context(serve_console(lookout, host, port, config, db))
            live_sink = CallbackSink(broadcaster.publish, "the console")
            sinks = [live_sink] if is_camera else create_console_sinks(broadcaster)
        if is_camera or log or serve or settings.own.status or settings.zones or cameras:
            start_keyboard_listener(lookout)
        outputs = _open_outputs(
            stack, settings.alarms, out, report_error, as_json=as_json, is_live=is_camera
        )
        outputs = [*outputs, *stack.enter_context(open_log_sinks(db, event_log, is_live=is_camera))]
        sinks += outputs if is_camera else [CallbackSink(partial(signals.write_sinks, outputs))]
        # Reports that scroll past on the same screen already show progress.
        if sys.stderr.isatty() and not (is_camera or (as_json and sys.stdout.isatty())):
            sinks.append(stack.enter_context(_show_progress(sources or [*cameras.values()])))
        reports = lookout.watch(
            *sources,
            on_error=report_error,
            nmea=log,
            ttm=ttm or (),
            mqtt=mqtt,
            webhooks=webhook or (),
            sinks=sinks,
            camera=camera,
        )
        watchdog = Watchdog()
        for _ in stack.enter_context(closing(reports)):
            watchdog.notify_progress()
    raise typer.Exit(int(has_failed))


def _open_outputs(
    stack: ExitStack,
    alarms: AlarmSettings,
    output_directory: Path | None,
    on_error: Callable[[object], None],
    *,
    as_json: bool,
    is_live: bool,
) -> Sequence[ReportSink]:
    """Return the sinks for alarms, standard output and `output_directory`. `stack` closes them."""
    from masthead.outputs.alarm_notifier import COMMAND_TIMEOUT_S, AlarmNotifier
    from masthead.outputs.alarm_printer import AlarmPrinter
    from masthead.outputs.terminal import JsonLinesPrinter, TablePrinter
    from masthead.pipeline.queued_sink import QueuedSink, close_sinks

    sinks: list[ReportSink] = []
    if alarms.command:  # first, so that it starts before a write can block
        timeout_s = LIVE_COMMAND_TIMEOUT_S if is_live else COMMAND_TIMEOUT_S
        sinks.append(AlarmNotifier(alarms.command, on_error, timeout_s))
    printer = JsonLinesPrinter() if as_json else TablePrinter()
    sinks += [printer, AlarmPrinter(use_bell=alarms.bell)]
    if output_directory:
        from masthead.outputs.directory_writer import DirectoryWriter

        sinks.append(DirectoryWriter(output_directory, on_error, is_live=is_live))
    if is_live:
        queued_sinks = [QueuedSink(sink, owns_sink=True) for sink in sinks]
        stack.callback(close_sinks, queued_sinks)
        return queued_sinks
    for sink in sinks:
        if hasattr(sink, "close"):
            stack.callback(sink.close)
    return sinks


@contextmanager
def _show_progress(sources: list[str]) -> Iterator[ReportSink]:
    """Yield a sink that advances a progress bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from masthead.pipeline.sink import CallbackSink
    from masthead.sources.files import estimate_frame_count, list_files

    total = 0
    for source in sources:
        with suppress(InputError):
            total += sum(estimate_frame_count(file) or 0 for file in list_files(source))
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as progress:
        task = progress.add_task("Watching", total=total or None)
        yield CallbackSink(lambda _: progress.advance(task))
