"""Options and error handling that the commands share."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated

import typer

from masthead.errors import InputError, MastheadError, print_error, to_printable

_TRAIN_PACKAGES = (
    "huggingface_hub",
    "lightning",
    "nncf",
    "onnx",
    "safetensors",
    "sklearn",
    "torch",
)
_INSTALL_HINT = "pip install 'masthead[train]', where Masthead is installed"

Model = Annotated[str, typer.Option(metavar="MODEL", help="A shipped model's name, or a path.")]
DistantModel = Annotated[
    str | None,
    typer.Option(metavar="MODEL", show_default="distant, with hull and hull-large"),
]
VerifierModel = Annotated[
    str | None,
    typer.Option(metavar="MODEL", show_default="verifier, with the shipped detectors"),
]
Backend = Annotated[str, typer.Option(metavar="NAME", help="openvino or onnxruntime.")]
Device = Annotated[
    str, typer.Option(metavar="NAME", help="CPU, GPU or NPU; with onnxruntime, CUDA and so on.")
]
Decoder = Annotated[
    str | None, typer.Option(metavar="NAME", help="A hardware video decoder, such as cuda.")
]
SearchInterval = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        show_default="0.2",
        help="The longest time between full searches of a video; 0 searches every frame.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Shores = Annotated[
    list[Path] | None,
    typer.Option(
        "--shore", help="Night photographs with no vessel: a file or a directory. Repeatable."
    ),
]


def handle_errors[**P](command: Callable[P, None]) -> Callable[P, None]:
    """Return `command`, wrapped so that an error the user can correct prints as one line."""

    @wraps(command)
    def run_command(*args: P.args, **kwargs: P.kwargs) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # names may hold any letter
        with exit_on_error():
            command(*args, **kwargs)

    return run_command


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Print an error that the user can correct as one line, and exit with status 1."""
    try:
        yield
    except BrokenPipeError:
        raise  # the pipe's reader has exited, which Typer handles silently
    except MastheadError as error:
        print_error(error)
        raise typer.Exit(1) from error
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith(_TRAIN_PACKAGES):
            raise
        print_error(f"this needs the extra 'train', for {error.name}: {_INSTALL_HINT}")
        raise typer.Exit(1) from error
    except OSError as error:
        print_error(InputError(error.filename, error) if error.filename else error)
        raise typer.Exit(1) from error


def list_image_paths(paths: list[Path] | None) -> list[Path]:
    from masthead.sources.files import list_files

    return [Path(file) for path in paths or () for file in list_files(path)]


def print_metrics(title: str, metrics: dict[str, float]) -> None:
    print(to_printable(title))
    for name, value in metrics.items():
        print(f"  {to_printable(name):<44}{value:>7.{0 if isinstance(value, int) else 2}f}")
