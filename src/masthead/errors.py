"""Errors that the user can correct, each formatted as one line."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class MastheadError(Exception):
    """An argument, setting or input from the caller is unusable."""


class InputError(MastheadError):
    """A source cannot be read. The message names `source` and `cause`."""

    def __init__(self, source: object, cause: str | Exception) -> None:
        self.source = str(source)
        self.cause = getattr(cause, "strerror", None) or str(cause)
        super().__init__(source, self.cause)

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


def format_validation_error(error: ValidationError) -> str:
    """Return the first problem in `error` as "dotted.key: message"."""
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'"
    message = problem["msg"].removeprefix("Value error, ").replace("tuple", "list")
    return f"{key}: {message}" if key else message


def describe_error(error: BaseException) -> str:
    """Return the cause of `error`, without the details that differ between its occurrences."""
    if isinstance(error, MastheadError):
        return str(error)
    return getattr(error, "strerror", None) or type(error).__name__


def to_printable(text: str) -> str:
    """Return `text` with control and unencodable characters escaped, for a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def print_error(error: object) -> None:
    """Print `error` on standard error, as one line. Library code uses `logging` instead."""
    # One write, so that lines from different threads do not mix.
    sys.stderr.write(f"masthead: {to_printable(str(error))}\n")
