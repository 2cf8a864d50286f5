"""File output that never overwrites a previous result, and never leaves a partial write."""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from masthead.errors import InputError

_logger = logging.getLogger(__name__)


@contextmanager
def attach_path_to_errors(path: Path) -> Iterator[None]:
    """Re-raise an OSError with `path` as its filename, which a failed write does not carry."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def write_atomic(path: Path, data: bytes) -> None:
    """Replace `path` with `data`. After a crash it holds its old content, or all of `data`."""
    temporary_path = path.with_name(f".{uuid4().hex}.part")
    try:
        with attach_path_to_errors(path):
            with temporary_path.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, temporary_path)  # before any private data is written
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


class AtomicLineWriter:
    """Creates the text file `path`, which always ends with a complete line, even on a full disk."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("xb", buffering=0)

    def write(self, line: str) -> None:
        """Append `line` and a newline. If that fails, truncate the partial line and raise."""
        data, start = f"{line}\n".encode(), self._file.tell()
        with attach_path_to_errors(self._path):
            try:
                while data:
                    data = data[self._file.write(data) :]
            finally:
                if data:
                    self._file.truncate(self._file.seek(start))

    def close(self) -> None:
        self._file.close()


def require_absent(paths: Iterable[Path]) -> None:
    """Raise InputError if any of `paths` exists, even as a broken symbolic link."""
    for path in paths:
        if os.path.lexists(path):
            raise InputError(path, "exists already; choose another --out")


class BackupDirectory:
    """Moves files that a run would overwrite in `directory` to a new subdirectory, earlier-N."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._backup_directory: Path | None = None

    def move_to_backup(self, name: str) -> Path:
        """Return the path of `name` in the directory, after moving any existing file away."""
        path = self._directory / name
        if os.path.lexists(path):
            if not self._backup_directory:
                self._backup_directory = self._create_backup_directory()
                _logger.warning(
                    "files that this run would replace are moved to %s", self._backup_directory
                )
            path.rename(self._backup_directory / name)
        return path

    def _create_backup_directory(self) -> Path:
        for number in count(1):
            with suppress(FileExistsError):
                (path := self._directory / f"earlier-{number}").mkdir()
                break
        return path
