"""Lists directories, excluding hidden files and those that operating systems create."""

from collections.abc import Callable, Iterator
from pathlib import Path

from masthead.errors import InputError

# Trash and thumbnail directories, whose images the user did not select.
_SYSTEM_NAMES = frozenset(
    {"$recycle.bin", "#recycle", "@eadir", "__macosx", "lost+found", "system volume information"}
)


def list_children(directory: Path) -> list[Path]:
    """Return the visible entries of `directory`, sorted by name."""
    return sorted(filter(_is_visible, directory.glob("*")))


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".") and path.name.lower() not in _SYSTEM_NAMES


def _raise_error(error: InputError) -> None:
    raise error


def list_files_recursively(
    directory: Path, on_error: Callable[[InputError], None] = _raise_error
) -> list[Path]:
    """Return the visible files below `directory`, sorted by name.

    Symbolic links are followed, since large collections are assembled from them. `on_error` is
    called for each directory that cannot be listed.
    """

    def iter_files(current: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
        try:
            resolved = current.resolve()
            paths = [] if resolved in ancestors else sorted(filter(_is_visible, current.iterdir()))
            subdirectories = set(filter(Path.is_dir, paths))
        except OSError as error:
            on_error(InputError(current, error))
            return
        for path in paths:
            yield from (
                iter_files(path, ancestors | {resolved}) if path in subdirectories else [path]
            )

    return list(iter_files(directory, frozenset()))
