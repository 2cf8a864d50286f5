"""Keeps compiled models in the user's cache directory, since compiling dominates start-up."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from masthead.file_io import write_atomic

MAX_FILE_COUNT = 40  # enough for several installations, which each use about ten
_CHECKSUM_BYTES = sha256().digest_size


def load_or_compile(key: bytes, compile_model: Callable[[], bytes]) -> bytes:
    """Return the cached result of `compile_model`, which must depend only on `key`.

    A missing or corrupt file is replaced. If the cache is not writable, each call compiles.
    """
    path = None
    with suppress(OSError, RuntimeError):  # RuntimeError: the user has no home directory
        directory = user_cache_path("masthead", appauthor=False) / "models"
        path = directory / f"{sha256(key).hexdigest()}.blob"
        content = path.read_bytes()
        if sha256(blob := content[_CHECKSUM_BYTES:]).digest() == content[:_CHECKSUM_BYTES]:
            return blob
    blob = compile_model()
    if path:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(path, sha256(blob).digest() + blob)
            _remove_oldest_files(path.parent)
    return blob


def _remove_oldest_files(directory: Path) -> None:
    paths = sorted(directory.glob("*.blob"), key=lambda path: path.stat().st_mtime)
    for path in paths[:-MAX_FILE_COUNT]:
        path.unlink()
