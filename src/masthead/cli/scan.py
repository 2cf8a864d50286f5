"""`masthead scan`."""

import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masthead.cli.options import (
    Backend,
    Decoder,
    Device,
    DistantModel,
    Model,
    SearchInterval,
    VerifierModel,
)
from masthead.cli.signals import SignalHandler
from masthead.colregs import Status
from masthead.errors import InputError, print_error, to_printable
from masthead.report import DEFAULT_MIN_SCORE

if TYPE_CHECKING:
    from masthead.archives.video_task import VideoResult, VideoTask
    from masthead.lookout import Lookout


def scan_archive(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Videos, or directories of them.")
    ],
    db: Annotated[Path, typer.Option(metavar="FILE", help="The event log to add to.")],
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Local processes.", show_default="one for each core")
    ] = None,
    rescan: Annotated[
        bool, typer.Option("--rescan", help="Replace the rows of videos that the log already has.")
    ] = False,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Camera, lines and zones, in TOML.")
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out contacts that score less.")
    ] = DEFAULT_MIN_SCORE,
    own: Annotated[Status | None, typer.Option(metavar="STATUS", help="As for watch.")] = None,
    fov: Annotated[float | None, typer.Option(metavar="DEG", help="As for watch.")] = None,
    hull_model: Model = "hull",
    distant_model: DistantModel = None,
    verifier_model: VerifierModel = None,
    backend: Backend = "openvino",
    device: Device = "CPU",
    decoder: Decoder = None,
    search_interval: SearchInterval = None,
) -> None:
    """Add the passages, alarms and line crossings in an archive of videos to an event log."""
    from masthead.archives.planning import list_videos, plan_tasks
    from masthead.lookout import Lookout
    from masthead.storage.event_writer import EventWriter

    try:
        lookout = Lookout(
            own=own,
            fov=fov,
            config=config,
            min_score=min_score,
            hull_model=hull_model,
            distant_model=distant_model,
            verifier_model=verifier_model,
            backend=backend,
            device=device,
            decoder=decoder,
            search_interval=search_interval,
        )
    except (InputError, ValueError) as error:
        print_error(error)
        raise typer.Exit(2) from error
    errors: list[InputError] = []

    def report_error(error: InputError) -> None:
        errors.append(error)
        print_error(error)

    if not (videos := list_videos(paths, report_error)):
        raise typer.Exit(1)
    scanned_count = row_count = 0
    writer = EventWriter(db, lookout.settings.event_log.budget_gb)
    with closing(writer), SignalHandler().handle_signals():
        tasks, skipped_count = plan_tasks(videos, writer, report_error, rescan=rescan)
        with closing(_run_tasks(lookout, tasks, ray, jobs)) as results:
            for task, batch, error_message in results:
                if error_message:
                    report_error(InputError(task.path, error_message))
                if batch:
                    row_count += writer.complete_scan(
                        task.run_id, task.fingerprint, batch, error_message
                    )
                    scanned_count += 1
    summary = f"Videos scanned: {scanned_count}. Rows written to {db}: {row_count}."
    if skipped_count:
        summary += f" Already in the log: {skipped_count} (--rescan scans them again)."
    print(to_printable(summary), file=sys.stderr)
    if writer.deleted_row_count:
        cause = f"{writer.deleted_row_count} old rows were deleted to stay in event_log.budget_gb"
        report_error(InputError(db, cause))
    raise typer.Exit(int(bool(errors)))


def _run_tasks(
    lookout: Lookout, tasks: Sequence[VideoTask], ray_address: str | None, job_count: int | None
) -> Generator[VideoResult]:
    """Yield the result of each of `tasks`, with a progress bar if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    from masthead.archives.local_workers import scan_locally
    from masthead.archives.ray_workers import scan_on_cluster
    from masthead.inference.backend import count_cores

    if not tasks:
        return
    console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Scanning", total=sum(task.size_bytes for task in tasks))
        completed_bytes = 0

        def show_progress(partial_bytes: float) -> None:
            progress.update(bar, completed=completed_bytes + partial_bytes)

        if ray_address is None:
            results = scan_locally(lookout, tasks, job_count or count_cores(), show_progress)
        else:
            results = scan_on_cluster(lookout, tasks, ray_address)
        with closing(results):
            for result in results:
                completed_bytes += result.task.size_bytes
                show_progress(0)
                yield result
