"""The console's options, for the commands that can serve it."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from masthead.console.broadcaster import Broadcaster
    from masthead.lookout import Lookout
    from masthead.pipeline.sink import ReportSink

HOST, PORT = "127.0.0.1", 8360

Serve = Annotated[bool, typer.Option("--serve", help="Show the console, in a browser.")]
Port = Annotated[
    int, typer.Option(min=0, max=65535, help="The console's port; 0 selects a free one.")
]
Host = Annotated[
    str,
    typer.Option(
        metavar="ADDRESS", help="0.0.0.0 opens the console to other devices, behind a token."
    ),
]


@contextmanager
def serve_console(
    lookout: Lookout,
    host: str,
    port: int,
    config: Path | None = None,
    log_path: Path | None = None,
    *,
    has_source: bool = True,
) -> Iterator[Broadcaster]:
    """Start the console and yield its broadcaster. After the block, serve on until Ctrl-C."""
    from masthead.console.server import Console

    console = Console(
        lookout,
        host=host,
        port=port,
        settings_path=config,
        log_path=log_path,
        has_source=has_source,
    )
    with closing(console):
        for url in console.urls:
            print(f"The console is at {url}", file=sys.stderr, flush=True)
        yield console.broadcaster
        if has_source and console.broadcaster.latest is None:
            return  # no frame was read, and the error has been printed
        with suppress(KeyboardInterrupt):
            print("The console stays up until Ctrl-C.", file=sys.stderr, flush=True)
            console.serve_until_interrupted()


def create_console_sinks(broadcaster: Broadcaster, speed: float = 1.0) -> list[ReportSink]:
    """Return the sinks that play a source in the console, at `speed` times real time."""
    from masthead.outputs.playback import PlaybackPacer
    from masthead.pipeline.sink import CallbackSink

    return [PlaybackPacer(speed), CallbackSink(broadcaster.publish)]
