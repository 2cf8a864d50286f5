"""Writes changes into a settings file, preserving its comments, layout and line endings."""

import errno
import os
import re
import stat
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, Item, Table

from masthead.config.settings import Settings, attribute_errors_to_file
from masthead.file_io import write_atomic

_BOM = "\ufeff"
# Strings are matched too, so that a # inside one is not taken for a comment.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\[\s\S]|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"'''
    r"""|'''[\s\S]*?'{3,5}|'[^']*'|(?P<comment>#.*)"""
)


def save_settings(path: Path, sections: Mapping[str, Any]) -> None:
    """Merge `sections`, such as `{"camera": {"fov_deg": 62}}`, into the file at `path`.

    `cameras` maps names to changes. None or [] removes a key. Raise InputError, leaving the file
    unchanged, if it is read-only or the result would not be valid settings.
    """
    path = path.resolve()  # so that a symbolic link is preserved
    with attribute_errors_to_file(path):
        original = ""
        if path.exists():
            # An atomic replacement ignores the file's own permissions, and so does root.
            if not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
                raise PermissionError(errno.EACCES, "the file is read-only")
            original = path.read_text("utf-8", newline="")
        old_text = original.removeprefix(_BOM).replace("\r\n", "\n")
        document = tomlkit.parse(old_text)
        _merge_table(document, {key: sections[key] for key in sections if key != "cameras"})
        for name, changes in sections.get("cameras", {}).items():
            _merge_camera(document, name, changes)
        new_text = _restore_comments(old_text, tomlkit.dumps(document))
        Settings.from_toml(new_text)
        if "\r\n" in original:
            new_text = new_text.replace("\n", "\r\n")
        write_atomic(path, (_BOM * original.startswith(_BOM) + new_text).encode())


def _merge_camera(document: Any, name: str, changes: Mapping[str, Any]) -> None:
    table = next((t for t in document.get("cameras", ()) if t.get("name") == name), None)
    if table is None:
        raise ValueError(f"no camera is named {name!r}")
    _merge_table(table, changes)
    for key, value in changes.items():
        # Without the key, the camera would inherit the file's default.
        if value in ([], ()) and (key in document or key in document.get("camera", ())):
            table[key] = []


def _merge_table(table: Any, changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if value in (None, [], ()):
            table.pop(key, None)
        elif isinstance(value, Mapping):
            if not isinstance(table.get(key), Mapping):
                table[key] = {}
            _merge_table(table[key], value)
        elif key in table:
            _replace_value(table, key, value)
        else:
            trailer = _pop_trailer(table)
            table[key] = value
            _append_trailer(table, trailer)


def _replace_value(container: Any, key: str | int, value: Any) -> None:
    """Set `container[key]` to `value`, editing in place so that unchanged parts keep their text."""
    old_value = container[key]
    if isinstance(old_value, Mapping) and isinstance(value, Mapping):
        _merge_table(old_value, dict.fromkeys(old_value) | dict(value))
    elif isinstance(old_value, list) and isinstance(value, list | tuple):
        _replace_items(old_value, value)
    elif old_value != value:
        container[key] = value


def _replace_items(items: Any, values: Sequence[Any]) -> None:
    """Edit the array or array of tables `items` to equal `values`."""
    old_keys, new_keys = [*map(_to_match_key, items)], [*map(_to_match_key, values)]
    opcodes = SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes()
    for _, old_start, old_end, new_start, new_end in reversed(opcodes):
        for index, value in enumerate(values[new_start:new_end], old_start):
            if index < old_end:
                _replace_value(items, index, value)
            else:
                trailer = _pop_trailer(items[index - 1]) if isinstance(items, AoT) and index else []
                items.insert(index, value)
                _append_trailer(items[index], trailer)
        for index in reversed(range(old_start + new_end - new_start, old_end)):
            del items[index]


def _pop_trailer(table: Any) -> list[Item]:
    """Remove and return the comments and blank lines that end `table` and precede the next one."""
    trailer: list[Item] = []
    while isinstance(table, Table) and table.value.body and table.value.body[-1][0] is None:
        trailer.insert(0, table.value.body.pop()[1])
    return trailer


def _append_trailer(table: Any, trailer: list[Item]) -> None:
    for item in trailer:
        table.add(item)


def _to_match_key(value: Any) -> Hashable:
    """Return what identifies `value` in an array: a table's name, or else its content."""
    if isinstance(value, Mapping):
        return _to_match_key(value.get("name"))
    return tuple(map(_to_match_key, value)) if isinstance(value, list | tuple) else value


def _restore_comments(old_text: str, new_text: str) -> str:
    """Return `new_text` with each comment that it has lost put back, where `old_text` had it.

    tomlkit deletes an item's comments with it, including those that introduce the next table.
    """
    old_comments = _find_comments(old_text)
    lost_counts = Counter(old_comments.values()) - Counter(_find_comments(new_text).values())
    new_lines, result = new_text.split("\n"), []
    opcodes = SequenceMatcher(None, old_text.split("\n"), new_lines, autojunk=False).get_opcodes()
    for tag, old_start, old_end, new_start, new_end in opcodes:
        for index in range(old_start, old_end) if tag != "equal" else ():
            if index in old_comments and lost_counts[old_comments[index]] > 0:
                lost_counts[old_comments[index]] -= 1
                result.append(old_comments[index])
        result += new_lines[new_start:new_end]
    return "\n".join(result)


def _find_comments(text: str) -> dict[int, str]:
    """Return the comments in the TOML document `text`, by line index."""
    return {
        text.count("\n", 0, match.start()): match["comment"]
        for match in _STRING_OR_COMMENT.finditer(text)
        if match["comment"]
    }
