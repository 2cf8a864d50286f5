"""Finds and reads the files of a dataset, which may have been created on another computer."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from masthead.errors import InputError
from masthead.sources.directories import list_children

_logger = logging.getLogger(__name__)


def log_warning(source: object, message: str) -> None:
    """Log what was assumed or skipped in `source`, a path or a location in a file."""
    _logger.warning("%s: %s", source, message)


def warn_about_paths(source: object, paths: Sequence[Path], message: str) -> None:
    """Log `message` with the count of `paths` and one example, unless `paths` is empty."""
    if paths:
        log_warning(source, f"{message}: {len(paths)}, such as {paths[0].name}")


def normalize_name(name: str) -> str:
    """Return `name` with single spaces and in Unicode NFC, since macOS stores names in NFD."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def find_subdirectories(parent: Path, *names: str) -> list[Path]:
    """Return the directories in `parent` whose lower-case name is among `names`."""
    return [path for path in list_children(parent) if path.name.lower() in names and path.is_dir()]


def read_text(path: Path) -> str:
    """Return the UTF-8 text of `path`. Raise InputError with the line of an invalid byte."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line_number}", "not UTF-8 text") from error


def iter_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the location ("path:line") and the stripped text of each line that is not blank."""
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield f"{path}:{line_number}", line.strip()


def parse_path(text: str) -> PurePosixPath:
    """Return the path in `text`, which may have Windows or POSIX separators."""
    return PurePosixPath(text.strip().replace("\\", "/"))


def locate_path(text: str, bases: Iterable[Path], min_part_count: int = 2) -> Path | None:
    """Return the path in `text` under the first of `bases` where it exists, or None.

    The dataset may have moved, so leading parts are dropped in turn, down to `min_part_count`.
    """
    parts, bases = parse_path(text).parts, list(bases)
    for start in range(max(len(parts) - min_part_count, 0) + 1):
        tail = str(PurePosixPath(*parts[start:]))
        spellings = dict.fromkeys([tail, normalize_name(tail), unicodedata.normalize("NFD", tail)])
        for path in (base / spelling for base in bases for spelling in spellings):
            if path.exists():
                return path
    return None
