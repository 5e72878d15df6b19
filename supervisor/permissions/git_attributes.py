"""Keeping guarded files out of `git diff`, `git show` and `git log -p`, which name none of them.

To those commands, git presents such a file as binary.
"""

import contextlib
import os
from pathlib import Path

from ...protocol.system.atomic import replace_file
from ..git.client import find_repository
from .gate import Gate
from .masked_git import quoted


async def write_attributes(gate: Gate, folder: Path) -> Path | None:
    """The file stands in for the user's global one, so it begins with that."""
    if (repository := find_repository(gate.git.folder)) is None:
        return None
    lines = [
        f"{quoted(pattern.removeprefix('!') + below)} {'!' if pattern.startswith('!') else '-'}diff"
        for pattern in gate.withheld_below(repository.top)
        for below in ("", "/**")
    ]
    folder.mkdir(exist_ok=True)
    content = b"\n".join([await _users_own(gate), *map(os.fsencode, lines), b""])
    replace_file(path := folder / "gitattributes", content, syncs=False)
    return path


async def _users_own(gate: Gate) -> bytes:
    named = await gate.git.read("config", "--global", "--includes", "--path", "core.attributesFile")
    config = gate.git.env.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    with contextlib.suppress(OSError):
        return Path(named.removesuffix("\n") if named else f"{config}/git/attributes").read_bytes()
    return b""
