"""The `masthead` command. Each subcommand imports its libraries only when it runs."""

import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from masthead.cli import paper, paper_classifier
from masthead.cli.calibrate import run_calibration
from masthead.cli.demo import run_demo
from masthead.cli.evaluate import run_evaluation
from masthead.cli.events import list_events
from masthead.cli.lights import show_lights
from masthead.cli.models import list_models
from masthead.cli.options import handle_errors
from masthead.cli.scan import scan_archive
from masthead.cli.simulate import run_simulation
from masthead.cli.train import export_weights, train_model
from masthead.cli.watch import watch_sources
from masthead.errors import print_error

_COMMANDS: dict[str, Callable[..., None]] = {
    "watch": watch_sources,
    "demo": run_demo,
    "scan": scan_archive,
    "events": list_events,
    "calibrate": run_calibration,
    "lights": show_lights,
    "simulate": run_simulation,
    "train": train_model,
    "evaluate": run_evaluation,
    "export": export_weights,
    "models": list_models,
}
_PAPER_COMMANDS: dict[str, Callable[..., None]] = {
    "sizes": paper.print_sizes,
    "light-sets": paper.generate_light_datasets,
    "compare": paper.compare_variants,
    "appendix": paper_classifier.print_appendix,
    "indicator-sets": paper_classifier.generate_indicator_datasets,
    "classifier-tables": paper_classifier.print_classifier_tables,
    "direct-or-lights": paper_classifier.print_direct_comparison,
    "identifiers": paper_classifier.compare_identifiers,
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
paper_app = typer.Typer(help="Rerun the tables of the two papers.", no_args_is_help=True)
app.add_typer(paper_app, name="paper")
for group, commands in ((app, _COMMANDS), (paper_app, _PAPER_COMMANDS)):
    for name, command in commands.items():
        group.command(name)(handle_errors(command))


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_error(record.getMessage())


def _open_missing_streams() -> None:
    """Connect each standard stream that was closed at start, as by `2>&-`, to the null device.

    Its descriptor would otherwise go to a recording or a socket, which would receive its text.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115 (it stays open)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"masthead {version('masthead')}")
        raise typer.Exit


@app.callback()
def configure_process(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A camera lookout for ships: hulls by day, navigation lights by night."""
    _open_missing_streams()
    logging.getLogger("masthead").handlers = [_StderrHandler()]
