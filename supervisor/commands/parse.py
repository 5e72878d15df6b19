"""Telling a slash command or a `!` command from a message."""

import os
import re
from collections.abc import Callable
from typing import get_args

from ..settings.schema import Permission

SLASH = re.compile(r"/(\w[\w:.-]*)(?:\s+(.*))?", re.DOTALL)
_LIKE_A_COMMAND = re.compile(r"[A-Za-z][\w:-]*")


def as_command(text: str, is_typed: bool, is_known: Callable[[str], bool]) -> str | None:
    """None for a message. Only a user's typing can run a shell command or loosen the mode in passing."""
    line = text.strip()
    if match := SLASH.fullmatch(line):
        name = match[1]
        if is_known(name):
            return line
        is_a_path = os.path.exists(f"/{name}")  # As in "/tmp is full".
        return line if _LIKE_A_COMMAND.fullmatch(name) and not is_a_path else None
    if is_typed and line.removeprefix("use ") in get_args(Permission) and line.startswith("use "):
        return f"/permissions {line.removeprefix('use ')}"
    return line if is_typed and line.startswith("!") else None
