"""Writing bosun's private JSON files, which several sessions may change at once."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...protocol.system.atomic import lock_directory, replace_file
from .validation import parse_object, read_small_file


@contextmanager
def edit_json(path: Path) -> Iterator[dict[str, Any]]:
    """The file's values, saved when the block ends. Keys that this version does not know are kept."""
    with lock_directory(path.parent):
        values = parse_object(read_small_file(path), path, is_rewritten=True)
        yield values
        text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
        write_private(path, text.encode(errors="backslashreplace"))


def write_private(path: Path, content: bytes) -> None:
    """Write a file that may hold a token. Only its owner can read it, whatever its mode was."""
    make_private(path)
    replace_file(path, content, new_mode=0o600)


def make_private(path: Path) -> None:
    with suppress(FileNotFoundError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


def save_setting(home: Path, key: str, value: Any) -> None:
    """Only this key, and only in the user's own file. None removes it."""
    with edit_json(home / "settings.json") as values:
        values[key] = value
        if value is None:
            del values[key]
